"""Time what the peers have no counterpart for, in this environment: python tests/benchmark/alone.py"""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import nbformat
import psutil
from nbclient import NotebookClient
from notebooks import answer, cell, notebook, small, write
from peers import start
from run import PROJECT, seconds

BIN = Path(sys.executable).parent
# One slip in each lab's reference. Four students in five make it.
SLIPS = {
    "td0": ("self.discount * self", "self"),
    "nstep": ("gamma * total", "total"),
    "cliff-world": ("< self.grid_w", "<= self.grid_w"),
    "q-learning": ("self.discount * self", "self"),
    "expected-sarsa": ("self.discount * expected", "expected"),
    "dyna-q": ("self.gamma * self.q_values[next_state]", "self.q_values[next_state]"),
    "dyna-q-plus": ("self.gamma * self.q_values[next_state]", "self.q_values[next_state]"),
}
IN_TORCH = (
    "cnn(np.array([first.state, last.state], dtype=np.float32))",
    "cnn(torch.from_numpy(np.array([first.state, last.state])))",
)


def lab_row(folder, lab, in_torch=False):
    right = (PROJECT / "reference" / f"{lab.replace('-', '_')}.py").read_text()
    right = (
        "import torch\n" + right.replace(*IN_TORCH).replace("np.array(targets)", "torch.stack(targets)")
        if in_torch
        else right
    )
    name = lab + " in torch" * in_torch
    for number in range(300):
        code = right.replace(*SLIPS[lab]) if number % 5 else right
        write(folder / name / f"s{number}.ipynb", notebook([cell(f"{code}# {number}")]))
    one = statistics.median(seconds([BIN / "grade", f"{name}/s1.ipynb"], folder, 1) for _ in range(5))
    each = seconds([BIN / "grade", name, "--out", f"{name} out", "--jobs", "2"], folder) / 300
    print(f"| `{name}` | {one * 1000:.0f} ms | {each * 1000:.1f} ms |")


def class_row(folder, students):
    for number in range(students):
        write(folder / f"class{students}/s{number}.ipynb", small(number))
    began, peak = time.perf_counter(), 0
    process = start([BIN / "grade", f"class{students}", "--out", f"out{students}", "--jobs", "2"], folder)
    while process.poll() is None:
        peak = max(peak, psutil.Process(process.pid).memory_info().rss)
        time.sleep(0.05)
    print(f"| A class of {students:,} | {time.perf_counter() - began:.1f} s; {peak / 1e6:.0f} MB in the parent |")


def check_rows():
    timed = "began = time.perf_counter(); check(TDAgent); print(time.perf_counter() - began)"
    sources = ["import time, numpy as np; from grader import check", answer(2)[0], *[timed] * 6]
    client = NotebookClient(nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, sources)]))
    first, *warm = (float(each.outputs[-1].text) for each in client.execute().cells[2:])
    print(f"| `check(TDAgent)`, first; then warm | {first * 1000:.0f} ms; {statistics.median(warm) * 1000:.0f} ms |")


def page_row(path):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.perf_counter()
        page.goto(path.as_uri())
        loaded = time.perf_counter()
        page.click("#students th:nth-child(3)")
        page.screenshot()
        print(f"| Its class page: open; sort | {loaded - began:.2f} s; {time.perf_counter() - loaded:.2f} s |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        print("| Lab | One wrong notebook | A class of 300, a notebook |\n|---|---|---|")
        for lab in SLIPS:
            lab_row(folder, lab)
        lab_row(folder, "nstep", in_torch=True)
        print("\n| Work | Time |\n|---|---|")
        check_rows()
        plugin = [seconds([BIN / "pytest", "--grade", "td0/s1.ipynb"], folder, 1) for _ in range(5)]
        print(f"| `pytest --grade`, whole process | {statistics.median(plugin) * 1000:.0f} ms |")
        for students in (1000, 10_000):
            class_row(folder, students)
        page_row(folder / "out10000/index.html")
