"""Ways to lay out a class, grade it and read its results."""

import csv
import io
import json
import re
import zipfile
from concurrent.futures import Executor, Future
from copy import deepcopy
from unittest.mock import patch

from helpers import TD0, WRONG_STATE, notebook, run_grade, write

from grader.classroom import choice, dispatch, store
from grader.classroom.assignment import load_assignment
from grader.classroom.batch import Options, grade_class
from grader.judge.grading import judge_submission

RIGHT, WRONG = notebook(TD0), notebook(WRONG_STATE)


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def lay_out(folder, files):
    for name, content in files.items():
        (folder / name).mkdir(parents=True) if name.endswith("/") else write(folder / name, content)
    return folder


def grade_into(source, out, *options):
    done = run_grade(source, "--out", out, *options)
    assert done.returncode == 0, done.stderr
    return done.stderr


def table(out):
    return {row["student"]: row for row in read_csv(out / "grades.csv")}


def scores(out, column="score"):
    return {student: row[column] for student, row in table(out).items()}


def many(folder, count):
    return lay_out(folder, {f"s{n}.py": (WRONG_STATE if n % 3 else TD0) + f"# {n}" for n in range(count)})


class Inline(Executor):
    def submit(self, function, *arguments):
        (future := Future()).set_result(function(*arguments))
        return future


VERDICTS = {}


def judged_once(submission, settings):
    """Most classes here hand in the same few answers. Code that may use another file is always judged afresh."""
    cells = [cell._replace(source=re.sub(r"(?m)^# u\d+ \d$", "#", cell.source)) for cell in submission.cells]
    if any(re.search(r"import (?!numpy as np$)|open\(", cell.source, re.MULTILINE) for cell in cells):
        return judge_submission(submission, settings)
    if (key := repr((cells, settings))) not in VERDICTS:
        VERDICTS[key] = judge_submission(submission, settings)
    report = deepcopy(VERDICTS[key])
    report.submission = submission.name
    return report


def grade_here(folder, files, labs=("td0",), toml=None, gradebook=None, roster=None, as_zip=False, **options):
    """Grade `files` into folder/out, and give what was said. Quick, as it has no pool and no private cases."""
    source = write(folder / "in.zip", zipped(files)) if as_zip else lay_out(folder / "in", files)
    texts = {"assignment": toml, "gradebook": gradebook, "roster": roster}
    paths = {name: write(folder / name, text) for name, text in texts.items() if text}
    assignment, said = load_assignment(paths.get("assignment"), labs), []
    with (
        patch.object(dispatch, "process_pool", lambda jobs: Inline()),
        patch.object(choice, "judge_submission", judged_once),
        patch.object(store, "private_cases", lambda ref, seed: {}),
    ):
        grade_class(source, assignment, Options(folder / "out", **paths, **options), said.append)
    return "\n".join(said)


def results(out):
    return [json.loads(line) for line in (out / "results.jsonl").read_bytes().splitlines()]


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def fill_in(out, entries, delimiter=",", encoding="utf-8-sig"):
    """Type into marks.csv. `entries` give cells by column, for the start of a row's student and its item."""
    rows = read_csv(out / "marks.csv")
    for (student, item), cells in entries.items():
        (row,) = (row for row in rows if row["student"].startswith(student) and row["item"] == item)
        row |= cells
    with (out / "marks.csv").open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, [*{title: None for row in rows for title in row}], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)


def text_cell(source, grade_id=None, kind="markdown"):
    return {"cell_type": kind, "source": source, "metadata": {"nbgrader": {"grade_id": grade_id}} if grade_id else {}}


def uploaded(out, key, column):
    return {row[key]: row[column] for row in read_csv(out / "upload.csv") if row[key]}


def uses(out):
    return {row["file"]: row["use"] for row in read_csv(out / "files.csv")}
