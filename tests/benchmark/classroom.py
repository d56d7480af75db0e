"""The CPU time that a class costs apart from judging: python tests/benchmark/classroom.py [STUDENTS]...

The whole command runs, start-up included, but each verdict is one that was reached beforehand.
"""

import json
import os
import pickle
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from notebooks import real_sized, small, write

KINDS = 10  # students whose numbers end alike make the same mistake
ROUNDS = 3
NAMES = {
    "plain names": "s{0}.ipynb",
    "Canvas": "leeann{0}_{0}_9{0}_td0.ipynb",
    "Moodle": "Ann{0} Lee_{0}_assignsubmission_file/td0.ipynb",
}
GRADEBOOKS = {
    "Canvas": ("Student,ID,Section,TD (1)", '"Lee, Ann{0}",{0},A,'),
    "Moodle": ("Identifier,Full name,Grade,Maximum Grade", "Participant {0},Ann{0} Lee,,10"),
}


def run_with_verdicts(path):
    from grader.__main__ import main
    from grader.classroom import choice, store

    verdicts = pickle.loads(path.read_bytes())

    def judged(submission, settings):
        report = pickle.loads(verdicts[int(re.search(r"\d+", submission.name)[0]) % KINDS])
        report.submission = submission.name
        for each in (each for each in report.exercises if each.status != "passed"):
            each.notes = [*each.notes, submission.name]  # in a real class, few wrong answers have the very same report
        return report

    choice.judge_submission = judged
    store.private_cases = lambda ref, seed: {}
    main()


def cpu_seconds(*command, **options):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *map(str, command)], check=True, capture_output=True, **options)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(folder, verdicts, students, layout, notebook):
    for number in range(1, students + 1):
        write(folder / "in" / NAMES[layout].format(number), notebook(number))
    options = ["--unconfined"]
    if layout in GRADEBOOKS:
        header, line = GRADEBOOKS[layout]
        (folder / "book.csv").write_text("\n".join([header, *map(line.format, range(1, students + 1))]))
        options += ["--gradebook", folder / "book.csv"]
    environment = os.environ | {"VERDICTS": str(verdicts)}
    outs = [folder / f"out{round}" for round in range(ROUNDS)]
    seconds = min(cpu_seconds(__file__, folder / "in", "--out", out, *options, env=environment) for out in outs)
    rows = [json.loads(line) for line in (outs[0] / "results.jsonl").read_text().splitlines()]
    assert sum(row["final_score"] == 10 for row in rows) == students // 5
    return seconds


def main(sizes, folder):
    import grader

    reports = (grader.grade(write(folder / "one.ipynb", small(number))) for number in range(KINDS))
    (verdicts := folder / "verdicts").write_bytes(pickle.dumps([*map(pickle.dumps, reports)]))
    print("| Students | Download | Notebooks | CPU a student |\n|---|---|---|---|")
    for students in sizes:
        for layout, notebook in [*((layout, small) for layout in NAMES), *[("Canvas", real_sized)] * (students <= 500)]:
            with tempfile.TemporaryDirectory() as scratch:
                seconds = measure(Path(scratch), verdicts, students, layout, notebook)
            print(f"| {students} | {layout} | {notebook.__name__} | {1000 * seconds / students:.2f} ms |", flush=True)


if __name__ == "__main__":
    if "VERDICTS" in os.environ:
        run_with_verdicts(Path(os.environ["VERDICTS"]))
    with tempfile.TemporaryDirectory() as scratch:
        main([*map(int, sys.argv[1:])] or [500, 10_000], Path(scratch))
