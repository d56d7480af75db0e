"""The command, the API, `check` in a script, and pytest."""

import json
import os
import runpy
import subprocess
import sys

import pytest
from click.testing import CliRunner
from helpers import (
    LABS,
    STEP_WRITE,
    TD0,
    WRONG_STATE,
    edited,
    notebook,
    reference,
    run_grade,
    step_begins_with,
    write,
)

import grader
from grader.commands.cli import cli


def call_grade(*arguments):
    """In this process, which saves half a second."""
    return CliRunner().invoke(cli, [*map(str, arguments)], catch_exceptions=False)


def verdicts(text):
    return [(each["name"], each["status"], each["score"], each["mistakes"]) for each in json.loads(text)["exercises"]]


def run_pytest(folder, *arguments):
    """With our plugin alone, found by its entry point. Others that are installed can take seconds to load."""
    command = [sys.executable, "-m", "pytest", "-rA", "-p", "no:cacheprovider", "-p", "rl-grader", *arguments]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8")


def test_all_four_give_the_same_verdicts(tmp_path):
    sources = [TD0, WRONG_STATE, step_begins_with("1 / 0"), step_begins_with("raise NotImplementedError")]
    paths = [write(tmp_path / f"{number}.ipynb", notebook(source)) for number, source in enumerate(sources)]
    tests = run_pytest(tmp_path, *(f"--grade={path.name}" for path in paths))
    assert tests.returncode == 1
    for source, path in zip(sources, paths, strict=True):
        script = write(tmp_path / "a.py", source + "import grader\nreport = grader.check(TDAgent)")
        checked = runpy.run_path(str(script), run_name="__main__")["report"]
        report, command = grader.grade(path), call_grade(path, "--json")
        assert verdicts(command.stdout) == verdicts(checked.to_json()) == verdicts(report.to_json())
        assert command.exit_code == (not report.passed)
        for each in report.exercises:
            assert f"{'PASSED' if each.status == 'passed' else 'FAILED'} {path.name}::td0.{each.name}" in tests.stdout
            assert all(mistake.what in tests.stdout for mistake in each.mistakes)


def test_pytest_passes_right_work(tmp_path):
    write(tmp_path / "a.ipynb", notebook(TD0))
    assert run_pytest(tmp_path, "--grade", "a.ipynb").returncode == 0


def test_the_plugin_leaves_other_runs_alone(tmp_path):
    write(tmp_path / "test_own.py", "import sys\ndef test_it(): assert 'grader.judge' not in sys.modules")
    assert "1 passed" in run_pytest(tmp_path).stdout
    absent = run_pytest(tmp_path, "--grade", "absent.ipynb")
    assert absent.returncode == 2 and "No such file" in absent.stdout and "test_own" not in absent.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.ipynb"], "No such file"),
        (["a.py", "--lab", "td"], "Did you mean 'td0'?"),
        (["a.py", "--lab", "absent.py"], "Cannot read the lab"),
        (["a.py", "--lab", "a.py"], "must make a lab"),
        (["a.py", "--html", "a.py"], "is not a feedback page"),
        (["a.py", "--jobs", "2"], "--jobs is for grading a class"),
        (["."], "--out DIR"),
        (["new", "td0", "a.py"], "is left as it is"),
        (["explain", "no-writeback"], "Did you mean 'no-write-back'?"),
    ],
)
def test_a_wrong_call_gets_one_clear_line(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "a.py", TD0)
    done = call_grade(*arguments)
    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (2, "", 1) and message in done.stderr
    assert (tmp_path / "a.py").read_text() == TD0


def test_json_is_one_object_even_for_an_unreadable_file(tmp_path):
    done = run_grade(write(tmp_path / "a.ipynb", "{"), "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["status"], report["score"], report["exercises"]) == (2, "unreadable", None, [])


def test_any_locale(tmp_path):
    path = write(tmp_path / "a.py", "# γ\n" + WRONG_STATE)
    done = run_grade(path, env=os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"})
    assert done.returncode == 1 and "✗ agent_step   2/5   wrong-state-nudged" in done.stdout


def test_the_feedback_page(tmp_path):
    path = write(tmp_path / "a.py", edited(TD0, STEP_WRITE, "error * 2"))
    assert [call_grade(path, "--html", tmp_path / "page.html").exit_code for _ in range(2)] == [1, 1]
    assert "no-write-back" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_labs_new_and_explain(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    listed = call_grade("labs").stdout
    assert [line.split()[0] for line in listed.splitlines() if line[0] != " "] == LABS
    assert call_grade("new", "nstep").exit_code == 0
    assert grader.grade(tmp_path / "nstep.ipynb").score == 0
    assert "values[1]   5        4.2        5" in call_grade("explain", "no-write-back", "--lab", "td0").stdout


def test_lab_chooses_among_those_held(tmp_path):
    path = write(tmp_path / "a.ipynb", notebook(reference("cliff-world"), TD0))
    assert [grader.grade(path, labs).max_score for labs in ([], ["td0"], ["nstep"])] == [20, 10, 10]
    assert grader.grade(path, ["nstep"]).exercises[0].status == "missing"
