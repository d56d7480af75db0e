"""The command, the API, the notebook check and pytest."""

import json
import os
import subprocess
import sys

import nbformat
import pytest
from helpers import (
    GRADE,
    LABS,
    STEP_WRITE,
    TD0,
    WRONG_STATE,
    edited,
    execute,
    notebook,
    reference,
    run_grade,
    step_begins_with,
    write,
)

import grader


def in_kernel(folder, *sources):
    """Each cell's outputs, from a real kernel."""
    cells = [nbformat.v4.new_code_cell(source) for source in ("from grader import check", *sources)]
    return [
        cell.outputs for cell in execute(nbformat.v4.new_notebook(cells=cells), folder, allow_errors=True).cells[1:]
    ]


def printed(outputs):
    return "".join(output.text for output in outputs if output.output_type == "stream").strip()


def verdicts(report):
    return [(each["name"], each["status"], each["score"], each["mistakes"]) for each in report["exercises"]]


def run_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-rA", "-p", "no:cacheprovider", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")


def test_all_four_give_the_same_verdicts(tmp_path):
    sources = [TD0, WRONG_STATE, step_begins_with("1 / 0"), step_begins_with("raise NotImplementedError")]
    outputs = in_kernel(tmp_path, *(cell for source in sources for cell in (source, "print(check(TDAgent).to_json())")))
    for source, shown in zip(sources, outputs[1::2], strict=True):
        path = write(tmp_path / "a.ipynb", notebook(source))
        report, command = grader.grade(path), run_grade(path, "--json")
        expected = verdicts(json.loads(report.to_json()))
        assert verdicts(json.loads(command.stdout)) == verdicts(json.loads(printed(shown))) == expected
        tests = run_pytest(tmp_path, "--grade", "a.ipynb")
        assert command.returncode == tests.returncode == (not report.passed)
        for each in report.exercises:
            assert f"{'PASSED' if each.status == 'passed' else 'FAILED'} a.ipynb::td0.{each.name}" in tests.stdout
            assert all(mistake.what in tests.stdout for mistake in each.mistakes)


def test_the_check_grades_what_the_kernel_holds_now(tmp_path):
    score = "print(check(TDAgent).score)"
    outputs = in_kernel(
        tmp_path,
        edited(TD0, "reward + ", "ONE * reward + "),
        "ONE = 2; globals()['ONE'] = 1",
        score,
        WRONG_STATE + "\n(",  # never runs
        "1 / 0\n" + WRONG_STATE,  # never gets that far
        score,
        "TDAgent.agent_end = lambda self, reward: reward",
        score,
        TD0.replace("TDAgent", "Mine"),
        "print(check(Mine, lab='td0').score)",
        "print(check(len).status)",
        "get_ipython().history_manager.input_hist_raw += ['a = 1; b = 2'] * 9000",
        "print(check(TDAgent).exercises[1].notes)",
    )
    assert [text for each in outputs if (text := printed(each))] == ["10", "10", "5", "10", "not-graded", "[]"]


def test_the_check_shows_once_leaves_the_kernel_alone_and_survives_a_loop(tmp_path):
    state = "(np.random.get_state()[1].tolist(), random.getstate(), sorted(n for n in globals() if n[0] != '_'))"
    outputs = in_kernel(
        tmp_path,
        "import random; before = 0",
        step_begins_with("while True: pass"),
        f"before = {state}",
        "check(TDAgent)",
        f"print(before == {state})",
    )
    (shown,) = outputs[3]
    assert "timeout" in shown.data["text/html"] and "while True: pass" in shown.data["text/plain"]
    assert printed(outputs[4]) == "True" and not os.listdir(tmp_path)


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
def test_a_wrong_call_gets_one_clear_line(tmp_path, arguments, message):
    write(tmp_path / "a.py", TD0)
    done = run_grade(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1) and message in done.stderr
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
    assert [run_grade(path, "--html", tmp_path / "page.html").returncode for _ in range(2)] == [1, 1]
    assert "no-write-back" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_labs_new_and_explain(tmp_path):
    listed = run_grade("labs").stdout
    assert [line.split()[0] for line in listed.splitlines() if line[0] != " "] == LABS
    assert subprocess.run([*GRADE, "new", "nstep"], cwd=tmp_path).returncode == 0
    assert grader.grade(tmp_path / "nstep.ipynb").score == 0
    assert "values[1]   5        4.2        5" in run_grade("explain", "no-write-back", "--lab", "td0").stdout


def test_lab_chooses_among_those_held(tmp_path):
    path = write(tmp_path / "a.ipynb", notebook(reference("cliff-world"), TD0))
    assert [grader.grade(path, labs).max_score for labs in ([], ["td0"], ["nstep"])] == [20, 10, 10]
    assert grader.grade(path, ["nstep"]).exercises[0].status == "missing"
