"""Installed as users would, outside the checkout."""

import json
import shutil
import subprocess
import sys
import venv

import pytest
from helpers import ROOT, step_begins_with, write
from test_selection import TORCH


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8")


@pytest.mark.installs
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_it_grades_and_holds_no_answers(tmp_path, origin):
    source = f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        clean = shutil.copytree(ROOT, tmp_path / "copy", ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
        assert run(sys.executable, "-m", "pip", "wheel", "--no-deps", clean, cwd=tmp_path).returncode == 0
        (source,) = tmp_path.glob("*.whl")
    venv.create(tmp_path / "env")
    python, grade = tmp_path / "env/bin/python", tmp_path / "env/bin/grade"
    assert run(sys.executable, "-m", "pip", "--python", python, "install", source, cwd=tmp_path).returncode == 0
    assert run(grade, ROOT / "docs/examples/right.ipynb", cwd=tmp_path).returncode == 0
    assert run(grade, "new", "td0", cwd=tmp_path).returncode == 0
    (packages,) = (tmp_path / "env").glob("lib/*/site-packages")
    assert next(packages.glob("rl_grader-*/top_level.txt")).read_text().split() == ["grader"]
    assert not [
        path for path in packages.glob("grader/**/*.py") if "def agent_step" in path.read_text(encoding="utf-8")
    ]
    peek = write(tmp_path / "peek.py", step_begins_with("import grader.labs.td0"))
    assert "PermissionError" in run(grade, peek, cwd=tmp_path).stdout
    without_torch = run(grade, write(tmp_path / "doom.py", TORCH), "--json", cwd=tmp_path)
    report = json.loads(without_torch.stdout)
    assert (without_torch.returncode, report["status"], report["score"]) == (2, "not-graded", None)
    assert "pip install torch" in report["message"]
