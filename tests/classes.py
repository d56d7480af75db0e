"""Ways to lay out a class, grade it and read its results."""

import csv
import io
import json
import zipfile
from concurrent.futures import Executor, Future
from unittest.mock import patch

from helpers import TD0, WRONG_STATE, notebook, run_grade, write

from grader.classroom import dispatch, store
from grader.classroom.assignment import load_assignment
from grader.classroom.batch import Options, grade_class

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


def grade_here(folder, files, labs=("td0",), toml=None, gradebook=None, roster=None, as_zip=False, **options):
    """Grade `files` into folder/out, and give what was said. Quick, as it has no pool and no private cases."""
    source = write(folder / "in.zip", zipped(files)) if as_zip else lay_out(folder / "in", files)
    texts = {"assignment": toml, "gradebook": gradebook, "roster": roster}
    paths = {name: write(folder / name, text) for name, text in texts.items() if text}
    assignment, said = load_assignment(paths.get("assignment"), labs), []
    with (
        patch.object(dispatch, "process_pool", lambda jobs: Inline()),
        patch.object(store, "private_cases", lambda ref, seed: {}),
    ):
        grade_class(source, assignment, Options(folder / "out", **paths, **options), said.append)
    return "\n".join(said)


def results(out):
    return [json.loads(line) for line in (out / "results.jsonl").read_bytes().splitlines()]


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def uploaded(out, key, column):
    return {row[key]: row[column] for row in read_csv(out / "upload.csv") if row[key]}


def uses(out):
    return {row["file"]: row["use"] for row in read_csv(out / "files.csv")}
