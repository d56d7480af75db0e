"""The autograder zip's own scripts, run on Gradescope's layout, as root and without Landlock."""

import json
import os
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pytest
from helpers import (
    SARSA_LAB,
    WITHOUT_LANDLOCK,
    WRONG_STATE,
    edited,
    notebook,
    reference,
    run_grade,
    skip_unless_in_ci,
    step_begins_with,
    write,
)


def test_the_zip(tmp_path):
    assert "--lab" in run_grade("gradescope", cwd=tmp_path).stderr
    assert [run_grade("gradescope", "--lab", "td0", cwd=tmp_path).returncode for _ in range(2)] == [0, 0]
    with zipfile.ZipFile(tmp_path / "autograder.zip") as archive:
        assert all(archive.getinfo(name).external_attr >> 16 & 0o111 for name in ("setup.sh", "run_autograder"))
        assert b"torch" not in archive.read("requirements.txt")
    assert run_grade("gradescope", "--lab", "td0", "--out", write(tmp_path / "mine.zip", "mine")).returncode == 2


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
