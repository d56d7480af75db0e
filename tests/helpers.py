"""Ways to make a submission and grade it."""

import json
import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from grader.catalogue import LabRef, built_in, load, resolve
from grader.judge.grading import grade_submission
from grader.judge.session import Settings
from grader.submission.outline import Outline
from grader.submission.read import Cell, Submission

ROOT = Path(__file__).parents[1]
LABS = [ref.name for ref in built_in()]
LAB_FAILURES = {"no-write-back", "wrong-state-nudged", "discount-in-terminal"}
SARSA_LAB = ROOT / "docs/examples/sarsa.py"
GRADE = [sys.executable, "-m", "grader"]
BLOCK_LANDLOCK = """
import errno, os, sys, pyseccomp
rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), "landlock_create_ruleset")
rules.load()
os.execv(sys.argv[1], sys.argv[1:])
"""
WITHOUT_LANDLOCK = [sys.executable, "-c", BLOCK_LANDLOCK]  # goes before a command


def skip_unless_in_ci(reason):
    """CI must not pass without trying the confinement."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def solved_notebook(lab):
    return (ROOT / "reference" / f"{lab.replace('-', '_')}.py").read_text(encoding="utf-8")


@cache
def reference(lab):
    """The solved notebook's graded code alone, without comments or docstrings."""
    wanted = {target.name for target in load(LabRef(lab)).targets}
    selected = Outline([Cell(lab, solved_notebook(lab))]).select(wanted, {"cnn"})
    code = re.sub(r'(?m)^ *(#.*|"""(?s:.*?)""")\n', "", "\n".join(each.text for each in selected))
    return code + "\n"


def edited(source, *pairs):
    """Replace the first occurrence of each old text with the new text that follows it."""
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in source, old
        source = source.replace(old, new, 1)
    return source


TD0 = reference("td0")
STEP_WRITE = "self.values[self.last_state] += self.step_size * error"
WRONG_STATE = edited(TD0, STEP_WRITE, "self.values[state] += self.step_size * error")


def step_begins_with(*lines):
    """The right TD(0) agent, whose `agent_step` first runs `lines`."""
    return edited(TD0, "        target = ", "".join(f"        {line}\n" for line in lines) + "        target = ")


def graded(*sources, lab=None, **settings):
    cells = [Cell(f"cell {number}", source) for number, source in enumerate(sources, 1)]
    return grade_submission(Submission("test.ipynb", cells), Settings(resolve([lab] if lab else []), **settings))


def result(report, name):
    return next(exercise for exercise in report.exercises if exercise.name == name)


def statuses(report):
    return [exercise.status for exercise in report.exercises]


def ids(exercise):
    return {mistake.id for mistake in exercise.mistakes}


def notebook(*sources):
    cells = [each if isinstance(each, dict) else {"cell_type": "code", "source": each} for each in sources]
    return json.dumps(
        {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}, indent=1, ensure_ascii=False
    )


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def run_grade(*arguments, **options):
    return subprocess.run([*GRADE, *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=300, **options)
