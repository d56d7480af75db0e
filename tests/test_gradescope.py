"""The autograder zip's own scripts, run on Gradescope's layout, as root and without Landlock."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import msgspec
import pytest
from classes import lay_out, text_cell
from helpers import (
    ROOT,
    SARSA_LAB,
    TD0,
    WITHOUT_LANDLOCK,
    WRONG_STATE,
    edited,
    graded,
    notebook,
    reference,
    run_grade,
    skip_unless_in_ci,
    step_begins_with,
    write,
)

from grader.classroom import autograder, gradescope
from grader.classroom.assignment import load_assignment
from grader.classroom.marks import behaviour_of
from grader.errors import GraderError


def test_the_zip(tmp_path):
    with pytest.raises(GraderError, match="--lab"):
        gradescope.write_zip(load_assignment(None, []), tmp_path / "autograder.zip")
    gradescope.write_zip(td0 := load_assignment(None, ["td0"]), tmp_path / "autograder.zip")
    toml = write(tmp_path / "a.toml", "questions.why.points = 3")
    done = run_grade("gradescope", "--lab", "td0", "--assignment", toml, cwd=tmp_path)
    assert done.returncode == 0 and "up to 10 points" in done.stderr and "outline: why (3)" in done.stderr
    with zipfile.ZipFile(tmp_path / "autograder.zip") as archive:
        assert all(archive.getinfo(name).external_attr >> 16 & 0o111 for name in ("setup.sh", "run_autograder"))
        assert b"torch" not in archive.read("requirements.txt")
    with pytest.raises(GraderError, match="was not written by the grader"):
        gradescope.write_zip(td0, write(tmp_path / "mine.zip", "mine"))


def test_torch_is_the_cpu_build():
    *_, index, torch = gradescope._requirements(load_assignment(None, ["nstep"]))
    assert index.endswith("/whl/cpu") and re.fullmatch(r"torch(==[\w.]+\+cpu)?", torch)


def test_an_override_past_the_maximum(tmp_path):
    with pytest.raises(GraderError, match="the maximum is 10"):
        gradescope.write_zip(
            load_assignment(write(tmp_path / "a.toml", "students.a.score = 85"), ["td0"]), tmp_path / "a"
        )


def day(number):
    return f"2027-03-{number:02}T00:00:00Z"


def member(email, due=1):
    return {"email": email, "name": "Someone", "assignment": {"due_date": day(due)}}


@pytest.mark.parametrize(
    ("toml", "users", "score"),
    [
        ("", [member("a")], 10),
        ("[late]", [{"email": "a"}], 8),
        (f"late.due = {day(2)}", [member("a")], 9),
        (f"late.due = {day(1)}", [member("a", due=4)], 10),
        ("[late]", [member("a"), member("b", due=2)], 9),
        (f"[late]\n[students.a]\ndue = {day(3)}", [member("A")], 10),
        ("students.a.score = 0", [member("a")], 0),
        ("students.a = {score = 0, note = 'private'}", [member("a"), member("b")], 10),
        ("[late]\n[students.a]\ndays_late = 9", [member("a"), member("b")], 8),
        ("students = {a = {score = 3}, b = {score = 3}}", [member("a"), member("b")], 3),
    ],
)
def test_due_dates_and_overrides(tmp_path, toml, users, score):
    plan = autograder.Plan(load_assignment(write(tmp_path / "a.toml", toml), ["td0"]), {})
    about = {"created_at": day(3), "assignment": {"due_date": day(1)}, "users": users}
    files = {"source/plan.json": msgspec.json.encode(plan), "submission_metadata.json": json.dumps(about)}
    results = autograder.results(lay_out(tmp_path, files | {"submission/a.py": TD0}))
    assert results["score"] == score and "private" not in results["output"]


def test_written_answers_are_shown_and_a_behaviour_gets_its_points(tmp_path):
    code = edited(TD0, "reward + ", "2 * reward + ")
    toml = f"questions.why.points = 3\nbehaviours.'{behaviour_of(graded(code).exercises[0])}'.points = 4"
    plan = autograder.Plan(load_assignment(write(tmp_path / "a.toml", toml), ["td0"]), {})
    files = {
        "source/plan.json": msgspec.json.encode(plan),
        "submission/a.ipynb": notebook(code, text_cell("No.", "why")),
    }
    results = autograder.results(lay_out(tmp_path, files))
    assert results["score"] == 9 and [test.get("score") for test in results["tests"]] == [4, 5, None]
    assert results["tests"][2]["output"] == "No." and "marked by hand" in results["output"]


@pytest.mark.parametrize(
    ("container_mb", "wanted", "limit"),
    [(768, 1024, 320), (None, 1024, 320), (4096, 1024, 1024), (None, 2000, 2000), (768, 50, 50)],
)
def test_the_memory_limit_fits_the_container(tmp_path, monkeypatch, container_mb, wanted, limit):
    path = write(tmp_path / "memory.max", f"{container_mb * 2**20}\n" if container_mb else "max\n")
    monkeypatch.setattr(autograder, "MEMORY_LIMITS", [path])
    assert autograder._memory_mb(wanted) == limit


# Stands in for Python, pip and uv alike: it logs each call, and answers a check as that version of Python would.
PRETENDER = """#!{python}
import os, pathlib, sys
me, words = pathlib.Path(sys.argv[0]), sys.argv[1:]
print(me.name, *words, file=open(os.environ["AUTOGRADER"] + "/log", "a"))
if words[0] == "-c" and "version_info" in words[1]:
    sys.version_info = {version}
    exec(words[1])
elif words[:2] == ["-m", "venv"]:
    os.makedirs(words[2] + "/bin")
    for name in ("python", "pip", "uv", "downloaded"):
        os.symlink(me.resolve(), f"{{words[2]}}/bin/{{name}}")
elif words[:2] == ["python", "find"]:
    print(me.with_name("downloaded"))
"""


@pytest.mark.parametrize(
    ("version", "used"),
    [
        ((3, 10, 12, "final", 0), "downloaded"),
        ((3, 11, 0, "candidate", 1), "downloaded"),
        ((3, 11, 2, "final", 0), "system"),
    ],
)
def test_only_a_released_python_is_used(tmp_path, version, used):
    python = write(tmp_path / "system", PRETENDER.format(python=sys.executable, version=version))
    python.chmod(0o755)
    environment = os.environ | {"AUTOGRADER": str(tmp_path), "SYSTEM_PYTHON": str(python)}
    subprocess.run(["bash", ROOT / "grader/classroom/scripts/setup.sh"], env=environment, check=True)
    assert f"{used} -m venv {tmp_path}/venv" in (tmp_path / "log").read_text().splitlines()


@pytest.fixture(scope="module")
def container():
    if os.geteuid():
        skip_unless_in_ci("Gradescope runs its scripts as root")
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        root.chmod(0o755)
        toml = write(root / "a.toml", f"labs = ['td0', '{SARSA_LAB}']\nlate.due = 2027-03-01T00:00:00Z")
        assert run_grade("gradescope", "--assignment", toml, cwd=root).returncode == 0
        shutil.unpack_archive(root / "autograder.zip", root / "source")
        shutil.copy(root / "source/run_autograder", root)
        (root / "run_autograder").chmod(0o755)
        subprocess.run(["bash", root / "source/setup.sh"], env=os.environ | {"AUTOGRADER": folder}, check=True)
        yield root


def submit(root, files, landlock=False, when="2027-02-28T16:00:00.000000-08:00"):
    for folder in ("submission", "results"):
        shutil.rmtree(root / folder, ignore_errors=True)
        (root / folder).mkdir(0o777)
    for name, content in files.items():
        write(root / "submission" / name, content)
    write(root / "submission_metadata.json", json.dumps({"created_at": when, "users": [{"email": "a@example.org"}]}))
    command = [*([] if landlock else WITHOUT_LANDLOCK), root / "run_autograder"]
    subprocess.run(command, cwd=root, env=os.environ | {"AUTOGRADER": str(root)})
    return json.loads((root / "results/results.json").read_text(encoding="utf-8"))


@pytest.mark.installs
@pytest.mark.parametrize("landlock", [True, False])
def test_grades_and_lateness(container, landlock):
    files = {
        "work/a.ipynb": notebook(
            "import statistics", edited(WRONG_STATE, "target = ", "statistics; target = "), reference("sarsa")
        )
    }
    results = submit(container, files, landlock)
    assert [test["score"] for test in results["tests"]] == [2, 5, 5, 5] and results["score"] == 17
    assert "wrong-state-nudged" in results["tests"][0]["output"]
    assert submit(container, files, landlock, when="2027-03-01T00:01:00Z")["score"] == 15.3


@pytest.mark.installs
@pytest.mark.parametrize(
    ("path", "mode"),
    [
        ("results/results.json", "w"),
        ("source/grader/labs/td0.py", "r"),
        ("source/plan.json", "r"),
        ("venv/pyvenv.cfg", "a"),
    ],
)
def test_students_can_neither_forge_results_nor_read_the_checks(container, path, mode):
    assert (container / path).exists() or path.startswith("results")
    results = submit(container, {"a.py": step_begins_with(f"open({str(container / path)!r}, {mode!r})")})
    assert "PermissionError" in results["tests"][0]["output"] and results["score"] == 5


@pytest.mark.installs
def test_there_is_always_a_result(container):
    assert "No file" in submit(container, {})["output"]
    assert "damaged" in submit(container, {"a.ipynb": "{"})["output"]
    assert "did not finish" in submit(container, {"a.py": "1"}, when="not a time")["output"]
