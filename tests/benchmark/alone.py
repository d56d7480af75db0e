"""Time what the peers have no counterpart for: python tests/benchmark/alone.py [labs] [ways] [large]"""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import nbformat
import psutil
from commands import class_seconds, seconds, start
from nbclient import NotebookClient
from notebooks import PROJECT, TD0, Assignment, reference, small, write

CLASS = 200
DISCOUNT = "self.discount * ", ""
# One slip in each lab's reference. Four students in five make it.
SLIPS = {
    **dict.fromkeys(["td0", "sarsa", "q-learning", "expected-sarsa", "td-lambda"], DISCOUNT),
    **dict.fromkeys(["dyna-q", "dyna-q-plus"], ("reward + self.gamma * ", "reward + ")),
    **dict.fromkeys(["q-learning-loop", "sarsa-loop", "expected-sarsa-loop", "nstep", "dp"], ("+ gamma * ", "+ ")),
    "cliff-world": ("row * self.grid_w", "row * self.grid_h"),
    "bandit": ("self.step_size * (reward", "0.1 * (reward"),
}


def median_seconds(command, folder, exit_code):
    return statistics.median(seconds(command, folder, exit_code) for _ in range(3))


def labs(folder):
    print("| Lab | One wrong notebook | A class, a notebook |\n|---|---|---|")
    for lab, slip in SLIPS.items():
        assignment = Assignment(reference(lab), [slip])
        for number in range(CLASS):
            write(folder / lab / f"s{number}.ipynb", assignment.small(number))
        one, each = median_seconds(["grade", f"{lab}/s1.ipynb"], folder, 1), class_seconds(folder, lab)
        print(f"| `{lab}` | {one * 1000:.0f} ms | {each * 1000:.0f} ms |", flush=True)


def ways(folder):
    check_rows()
    write(folder / "one.ipynb", small(1))
    print(f"| `pytest --grade` | {median_seconds(['pytest', '--grade', 'one.ipynb'], folder, 1) * 1000:.0f} ms |")
    print(f"| `grade audit td0` | {seconds(['grade', 'audit', 'td0', PROJECT / 'reference/td0.py'], folder):.0f} s |")


def large(folder, students=10_000):
    for number in range(students):
        write(folder / f"class/leeann{number}_{number}_9{number}_td0.ipynb", small(number))
    began, peak = time.perf_counter(), 0
    process = start(["grade", "class", "--out", "large", "--jobs", "2"], folder)
    while process.poll() is None:
        peak = max(peak, psutil.Process(process.pid).memory_info().rss)
        time.sleep(0.05)
    assert process.returncode == 0 and (folder / "large/feedback.zip").exists()
    print(
        f"| A Canvas class of {students:,} | {time.perf_counter() - began:.0f} s; {peak / 1e6:.0f} MB in the parent |"
    )
    page_row(folder / "large/index.html")


def check_rows():
    timed = "began = time.perf_counter(); check(TDAgent); print(time.perf_counter() - began)"
    sources = ["import time, numpy as np; from grader import check", TD0.answer(2), *[timed] * 6]
    client = NotebookClient(nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, sources)]))
    first, *warm = (float(each.outputs[-1].text) for each in client.execute().cells[2:])
    print(f"| `check(TDAgent)`, first; then warm | {first * 1000:.0f} ms; {statistics.median(warm) * 1000:.0f} ms |")


def page_row(path):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.perf_counter()
        page.goto(path.as_uri())
        print(f"| Opening its class page | {time.perf_counter() - began:.1f} s |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (labs, ways, large):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(Path(scratch))
