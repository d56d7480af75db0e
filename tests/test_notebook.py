"""`check` and `ready`, in a real kernel. For a longer search, set RL_GRADER_SEQUENCES to some hundreds."""

import os
import random
import runpy
import threading

import pytest
from helpers import ROOT, TD0, WRONG_STATE, edited, notebook, reference, step_begins_with, write
from kernels import Session, running_kernel

from grader.catalogue import LabRef
from grader.commands import notebook as commands
from grader.commands.asked import Labs, Work
from grader.judge.grading import grade_file
from grader.judge.session import Settings
from grader.sandbox.messages import Limits
from grader.submission.outline import Outline

IMPORTS, HELPER, WRONG_HELPER = "import numpy as np", "def same(x):\n    return x", "def same(x):\n    return -x"
AGENT = edited(TD0, IMPORTS + "\n", "", "reward + ", "same(reward) + ")
WRONG_AGENT = edited(WRONG_STATE, IMPORTS + "\n", "")
PATCH, WRONG_PATCH = (
    f"def end(self, reward):\n    self.values[self.last_state] += self.step_size * {error}\nTDAgent.agent_end = end"
    for error in ("(reward - self.values[self.last_state])", "reward")
)
RIGHT = [IMPORTS, HELPER, AGENT]


@pytest.fixture(scope="module")
def kernel():
    with running_kernel() as running:
        yield running


@pytest.fixture
def session(kernel, tmp_path):
    return Session(kernel, tmp_path / "td0.ipynb")


def marks(report):
    return [(each.name, each.status, each.score) for each in report.exercises]


# The saved file

VERSIONS = [
    [IMPORTS, "import numpy", "import numpy as"],
    ["ONE = 1", "ONE = 2", "ONE = 1; ONE += ONE", "ONE = one"],
    [edited(HELPER, "return ", "return ONE * "), HELPER, WRONG_HELPER, HELPER + " +"],
    [AGENT, WRONG_AGENT, AGENT + "(", "1 / 0\n" + WRONG_AGENT, AGENT + "1 / 0"],
    ["pass", PATCH, WRONG_PATCH],
]


@pytest.mark.parametrize("seed", range(int(os.environ.get("RL_GRADER_SEQUENCES", 4))))
def test_no_verdict_differs_from_the_saved_files_without_a_word(session, seed):
    chance, cells = random.Random(seed), [(versions, versions[0]) for versions in VERSIONS]
    session.save(*(source for _, source in cells))
    session.run(*(source for _, source in cells))
    for _ in range(4):
        for _ in range(chance.randint(1, 3)):
            at, versions = chance.randrange(len(cells)), chance.choice(VERSIONS)
            match chance.choice(["edit", "edit", "add", "delete", "move", "run", "run all"]):
                case "edit":
                    cells[at] = cells[at][0], chance.choice(cells[at][0])
                case "add":
                    cells.insert(at := chance.randint(0, len(cells)), (versions, chance.choice(versions)))
                case "delete" if cells[1:]:
                    del cells[at]
                case "move":
                    cells.insert(chance.randrange(len(cells)), cells.pop(at))
                case "run":
                    session.run(*(source for _, source in chance.sample(cells, min(2, len(cells)))))
                case "run all":
                    session.run(*(source for _, source in cells))
            if chance.random() < 0.5:
                session.run(*(source for _, source in cells[at : at + 1]), "pass")
            if chance.random() < 0.6:
                session.save(*(source for _, source in cells))
        differs = marks(session.check()) != marks(
            saved := grade_file(session.path, Settings([LabRef("td0")], explains=False))
        )
        text, html = " ".join(session.shown["text/plain"].split()), session.shown["text/html"]
        assert text.startswith(f"Warning: The saved file td0.ipynb gets another result, {saved.score:g}/10") == differs
        assert ("td0.ipynb gets the same mark" in text) != differs
        assert "Everything passes" not in html or saved.passed


@pytest.mark.parametrize(
    ("ran", "saved", "score", "cause"),
    [
        (RIGHT, [IMPORTS, AGENT], 5, "No cell in it defines `same`, which the kernel remembers from In [3]"),
        (RIGHT, [HELPER, AGENT], 0, "No cell in it imports `np`"),
        (RIGHT, [IMPORTS, HELPER, WRONG_AGENT], 7, "Its cell 4 has code for `TDAgent` that has not been run"),
        (RIGHT, [*RIGHT, WRONG_AGENT], 7, "Lower down, its cell 5 defines `TDAgent` again"),
        ([WRONG_HELPER, *RIGHT], [IMPORTS, WRONG_HELPER, AGENT], 7, "Its cell 3 has an earlier `same`"),
        ([*RIGHT, WRONG_PATCH, PATCH], [*RIGHT, WRONG_PATCH], 5, "Its cell 5 has an earlier `end`"),
        ([*RIGHT, "TDAgent.agent_end = None"], RIGHT, 10, "It lacks the change to `TDAgent` that you ran in In [5]"),
        ([*RIGHT, WRONG_PATCH, AGENT], [*RIGHT, WRONG_PATCH], 5, "cell 5 changes `TDAgent`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_it_says_why_the_saved_file_differs(session, ran, saved, score, cause):
    session.run(*ran)
    session.save(*saved)
    (warning,) = session.check().warnings
    assert f"another result, {score}/10" in warning and cause in warning
    assert session.shown["text/html"].index("another result") < session.shown["text/html"].index("Score ")


def test_a_file_that_is_absent_renamed_copied_or_damaged(session):
    session.run(TD0)
    write(session.path.with_name("another.ipynb"), notebook("print(1)"))
    assert "could not be confirmed" in session.check().warnings[0]
    assert "Everything passes" not in session.shown["text/html"]
    renamed = write(session.path.with_name("renamed.ipynb"), notebook(TD0))
    assert "renamed.ipynb gets the same mark" in session.check().notes[0]
    session.save(TD0)
    os.utime(session.path, (1, 1))
    write(renamed, notebook("from grader import check, ready", WRONG_STATE))
    assert "renamed.ipynb gets another result, 7/10" in session.check().warnings[0]
    write(session.path, "{")
    assert "td0.ipynb gets no mark as it is. The notebook is damaged" in session.check().warnings[0]


# The kernel


@pytest.mark.parametrize("forgetful", [False, True], ids=["", "as in an older IPython"])
def test_it_says_when_the_last_run_of_a_cell_failed(session, forgetful):
    def warnings(*sources):
        session.run(*sources)
        session.run("get_ipython().history_manager.exceptions.clear()" * forgetful, silent=True)
        report = session.check()
        assert report.score == 10
        return " ".join(report.warnings)

    session.save(*RIGHT)
    assert "cell with `TDAgent` failed (In [5]: SyntaxError on line" in warnings(*RIGHT, WRONG_AGENT + "(")
    assert "cell with `same` failed" in warnings(AGENT, "1 / 0\n" + WRONG_HELPER)
    assert not warnings(HELPER, "import numpy as np; an_experiment = 1 / 0", "also(")


def test_it_grades_what_the_kernel_holds_now(session):
    session.run(edited(TD0, "reward + ", "ONE * reward + "), "ONE = 2; globals()['ONE'] = 1")
    assert session.check().score == 10
    session.run("Right = TDAgent", WRONG_STATE, "TDAgent = Right")
    assert session.check().passed
    session.run("get_ipython().history_manager.input_hist_raw += ['a = 1; b = 2'] * 9000", TD0, WRONG_STATE)
    assert session.check().exercises[0].notes == []


def test_work_under_another_name(session):
    session.run(TD0.replace("TDAgent", "Mine"), "Other = type('Other', (), {})")
    session.save(WRONG_STATE, TD0.replace("TDAgent", "Mine"))
    report = session.check("Mine, lab='td0'")
    assert report.score == 10 and "graded on its `TDAgent`, not on `Mine`" in report.warnings[0]
    assert "No lab has a `Other`" in session.check("Other").message
    assert "Use one of its names: `argmax`" in session.check("Other, lab='bandit'").message
    assert session.check("len").status == "not-graded"


@pytest.mark.parametrize(
    "run",
    [
        "%run answer.py",
        "%run -i 'my answer.py'",
        "run answer",
        pytest.param("%run answer.ipynb", marks=pytest.mark.slow),
    ],
)
def test_definitions_from_a_file_that_is_run(session, run):
    book = notebook(
        {"cell_type": "code", "id": "a", "metadata": {}, "source": TD0, "outputs": [], "execution_count": 1}
    )
    for name, content in {"answer.py": TD0, "my answer.py": TD0, "answer.ipynb": book}.items():
        write(session.path.with_name(name), content)
    session.run(run)
    session.save("%" + run.lstrip("%"))
    assert [(each.score, each.warnings) for each in (session.check(), session.check(""))] == [(10, [])] * 2


def test_it_shows_only_the_exercises_of_what_is_passed(session):
    first_two = reference("bandit").partition("class EpsilonGreedyAgent(")[0]
    session.run(first_two)
    session.save(first_two)
    report = session.check("argmax, GreedyAgent")
    assert [each.name for each in report.exercises] == ["argmax", "GreedyAgent.agent_step"]
    assert report.passed and report.score == report.max_score and "2 of the lab's 4 exercises" in report.notes[1]
    assert len(session.check("").exercises) == 4
    session.run(TD0)
    assert marks(session.check("TDAgent.agent_end")) == [("agent_end", "passed", 5)]


def test_it_shows_once_and_leaves_the_kernel_alone(session, tmp_path):
    state = "(np.random.get_state()[1].tolist(), random.getstate(), sorted(n for n in globals() if n[0] != '_'))"
    session.run("import random; before = 0", edited(reference("dp"), "gamma * V", "V"), TD0, f"before = {state}")
    (shown,) = session.run("check()")
    assert "no-discount" in shown["data"]["text/html"] and "no-discount" in shown["data"]["text/plain"]
    assert session.printed(f"print(before == {state})") == "True" and not os.listdir(tmp_path)


def test_an_interrupt_is_one_line_and_the_next_check_is_clean(session):
    session.run(TD0, "check(TDAgent)", step_begins_with("import time; time.sleep(5)"))
    threading.Timer(0.5, session.manager.interrupt_kernel).start()
    (error,) = session.run("check(TDAgent)")
    assert error["traceback"] == ["The check was interrupted. Run it again when you like."]
    session.run(TD0)
    assert session.check().passed


@pytest.mark.parametrize("step", ["send_fds", "socket.recv"])
def test_an_interrupt_in_the_middle_of_an_exchange_with_the_fork_server(session, step):
    session.run(
        TD0,
        "check(TDAgent)",
        f"import socket, unittest.mock\nreal = socket.{step}",
        "def interrupted(*arguments):\n    real is socket.send_fds or len(arguments) == 2 or real(*arguments)\n"
        "    raise KeyboardInterrupt",
    )
    (error,) = session.run(f"with unittest.mock.patch('socket.{step}', interrupted):\n    check(TDAgent)")
    assert error["ename"] == "Interrupted" and session.check().passed


# Experiments


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (TD0, "True"),
        (WRONG_STATE, "not passed yet. What is wrong may or may not show in this experiment.\nTrue"),
        (step_begins_with("raise NotImplementedError"), "`agent_step` is not finished yet: see the check.\nFalse"),
        (step_begins_with("1 / 0"), "`agent_step` stops with an error: see the check.\nFalse"),
        (
            edited(TD0, "return self.rand", "self.rand"),
            "does not give what the experiment needs: see the check.\nFalse",
        ),
        (TD0.replace("self.choose_action(state)", "state"), "the experiment needs: see the check.\nFalse"),
    ],
    ids=["right", "wrong", "blank", "crashing", "returns nothing", "returns the state"],
)
def test_ready_grades_afresh_and_quietly(session, source, said):
    session.run(step_begins_with("1 / 0") if source == TD0 else TD0, "check(TDAgent)", source)
    outputs = session.run("print(ready(TDAgent))")
    text = "".join(each["text"] for each in outputs).strip()
    assert text.endswith(said) and text.count("\n") == said.count("\n")


def run_script(path, source):
    return runpy.run_path(str(write(path, "from grader import check, ready\n" + source)), run_name="__main__")


def test_an_endless_loop_is_not_ready(tmp_path, capsys):
    source = step_begins_with("import time; time.sleep(5)") + "is_ready = ready(TDAgent)"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(commands, "Settings", lambda labs: Settings(labs, Limits(wait_seconds=0.1)))
        assert not run_script(tmp_path / "a.py", source)["is_ready"]
    assert capsys.readouterr().out.endswith("`agent_step` runs past the time limit: see the check.\n")


def test_a_lab_beside_the_file_comes_before_a_built_in_one(tmp_path, monkeypatch):
    refs = [LabRef("own.py", edited((ROOT / "grader/labs/td0.py").read_text(encoding="utf-8"), '"td0"', '"own"'))]
    monkeypatch.setattr(commands, "labs_beside", lambda folder: refs if folder == tmp_path else [])
    source = TD0 + reference("q-learning") + "reports = check(TDAgent), check(QLearningAgent), check()"
    reports = run_script(tmp_path / "a.py", source)["reports"]
    assert [{each.lab for each in report.exercises} for report in reports] == [{"own"}, {"q-learning"}, {"own"}]


@pytest.mark.parametrize("lab", ["dqn", "a3c"])
def test_two_labs_with_one_name_are_told_apart(lab, tmp_path):
    agent = run_script(tmp_path / "a.py", "class Agent" + reference(lab).partition("class Agent")[2])["Agent"]
    assert Labs([], []).about([Work("Agent", agent)], Outline([])).labs == [LabRef(lab)]
