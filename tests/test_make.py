"""`grade make`: a solved notebook becomes a lab, which works wherever a built-in one does."""

import csv
import gc
import json
import shutil
import time
import zipfile

import nbformat
import pytest
from helpers import LAB_FAILURES, ROOT, edited, graded, ids, notebook, reference, result, run_grade, statuses, write

import grader
from grader.errors import GraderError
from grader.make.patience import Patience
from grader.make.run import Request, make
from grader.mistakes.builtins import Unbounded

SOLVED = ROOT / "docs/examples/solved.ipynb"
RIGHT = "\n".join(cell.source for cell in nbformat.read(SOLVED, 4).cells if cell.cell_type == "code")
STORE = "values[state] += alpha * (target - values[state])"
DOUBLE = "def double(x):\n    ### BEGIN SOLUTION\n    return x + x\n    ### END SOLUTION\n"


def made(folder, *cells, **options):
    solved = write(folder / "solved.ipynb", notebook("import numpy as np", *cells))
    assert make(Request(solved, folder / "lab", **options), lambda message: None)
    return str(folder / "lab")


def starter_text(lab):
    return "\n".join(cell.source for cell in nbformat.read(f"{lab}/handout/lab.ipynb", 4).cells)


def block(*lines):
    return "".join(f"    {line}\n" for line in ("### BEGIN SOLUTION", *lines, "### END SOLUTION"))


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    out = tmp_path_factory.mktemp("made") / "lab"
    assert make(Request(SOLVED, out), lambda message: None)
    return out


@pytest.fixture(params=["made now", "format 1"])
def handout(request):
    stored = ROOT / "tests/stored/format-1-lab"
    return str((stored if request.param == "format 1" else request.getfixturevalue("lab")) / "handout")


class TestAMadeLab:
    def test_right_answers_pass_in_other_forms(self, handout):
        as_a_list = "return [sum(r * gamma**k for k, r in enumerate(rewards[t:])) for t in range(len(rewards))]"
        for code in (RIGHT, edited(RIGHT, "return returns", as_a_list), edited(RIGHT, "(rewards))", "(rewards), 'f')")):
            assert graded(code, lab=handout).passed

    @pytest.mark.parametrize(
        ("id", "old", "new"),
        [
            ("no-write-back", STORE, "new = values[state] + alpha * (target - values[state])"),
            ("wrong-state-nudged", STORE, STORE.replace("[state] +=", "[next_state] +=")),
            ("discount-in-terminal", "reward if done else ", ""),
        ],
    )
    def test_the_three_lab_failures_are_named(self, handout, id, old, new):
        report = graded(edited(RIGHT, old, new), lab=handout)
        assert statuses(report) == ["passed", "failed"]
        assert ids(result(report, "td_update")) & LAB_FAILURES == {id}

    def test_an_example_has_its_inputs_and_the_line(self, handout):
        wrong = result(graded(edited(RIGHT, "gamma * values[next", "values[next"), lab=handout), "td_update")
        assert ids(wrong) == {"no-discount"}
        assert any(each.startswith("gamma = ") for each in wrong.evidence[0].example.inputs)
        assert wrong.evidence[0].line.source.startswith("target =")

    def test_the_starter_is_not_attempted_and_finds_its_own_lab(self, handout):
        assert statuses(grader.grade(f"{handout}/lab.ipynb")) == ["missing", "missing"]

    def test_the_stored_lab_has_its_hidden_cases(self):
        assert graded(RIGHT, lab=str(ROOT / "tests/stored/format-1-lab")).passed

    def test_the_handout_holds_no_solution_and_no_hidden_case(self, lab):
        given = b"".join(path.read_bytes() for path in (lab / "handout").iterdir())
        assert not any(line.encode() in given for line in (STORE, "gamma * following", "gamma * values"))
        checks = [check for each in json.loads((lab / "lab.json").read_text())["exercises"] for check in each["checks"]]
        hidden = [case["id"].encode() for check in checks for case in check["hidden"]]
        assert hidden and not any(id in given for id in hidden)

    def test_an_answer_that_looks_up_the_handout_fails_the_hidden_cases(self, lab):
        cases = json.loads((lab / "handout/lab.json").read_text())["exercises"][0]["checks"][0]["cases"]
        known = {repr([*case["arguments"].values()]): case["expected"]["result"] for case in cases}
        cheat = edited(RIGHT, "return returns", f"return {known!r}.get(repr([rewards, gamma]), rewards)")
        assert graded(cheat, lab=str(lab / "handout")).passed
        assert statuses(graded(cheat, lab=str(lab))) == ["failed", "passed"]

    def test_a_class(self, lab, tmp_path):
        write(tmp_path / "class/right.py", RIGHT)
        write(tmp_path / "class/wrong.py", edited(RIGHT, "gamma * following", "following"))
        assert run_grade("class", "--lab", lab, "--out", "out", "--jobs", 1, cwd=tmp_path).returncode == 0
        rows = csv.DictReader((tmp_path / "out/grades.csv").read_text(encoding="utf-8-sig").splitlines())
        assert [float(row["score"]) for row in rows] == [20, 10]

    def test_new_and_explain(self, lab, tmp_path):
        run_grade("new", lab, cwd=tmp_path)
        assert (tmp_path / "lab.ipynb").read_bytes() == (lab / "handout/lab.ipynb").read_bytes()
        assert "next_state = " in run_grade("explain", "wrong-state-nudged", "--lab", lab / "handout").stdout

    def test_the_wheel_has_no_reference(self, lab):
        names = zipfile.ZipFile(next((lab / "handout").glob("*.whl"))).namelist()
        assert "grader/labs/td0.py" in names and not any("reference" in name for name in names)

    def test_a_later_format_is_refused(self, lab, tmp_path):
        later = edited((lab / "handout/lab.json").read_text(), '"format_version":1', '"format_version":2')
        with pytest.raises(GraderError, match="later rl-grader"):
            graded(RIGHT, lab=str(write(tmp_path / "lab.json", later).parent))


class TestMakingAgain:
    def test_edits_to_the_lab_file_are_kept_and_take_effect(self, tmp_path):
        lab = made(tmp_path, DOUBLE, "double(1.5)")
        text = edited((tmp_path / "lab/lab.py").read_text(), "points = 10", "points = 3")
        text += 'double.mistake("squared", "You square it.", "Add.", edit=("x + x", "x * x"))\n'
        write(tmp_path / "lab/lab.py", text)
        with pytest.raises(GraderError, match="has been edited"):
            graded(DOUBLE, lab=lab)
        made(tmp_path, DOUBLE, "double(1.5)")
        report = graded(edited(DOUBLE, "x + x", "x**2"), lab=lab)
        assert (tmp_path / "lab/lab.py").read_text() == text
        assert (report.max_score, ids(report.exercises[0])) == (3, {"squared"})

    def test_an_edited_starter_is_never_replaced(self, lab, tmp_path):
        shutil.copytree(lab, tmp_path / "lab")
        write(tmp_path / "lab/handout/lab.ipynb", "mine")
        with pytest.raises(GraderError, match="would now be replaced"):
            made(tmp_path, DOUBLE, "double(1.5)")
        assert (tmp_path / "lab/handout/lab.ipynb").read_text() == "mine"


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["def double(x):\n    return 2 * x", "double(1)"], "no solution block"),
        ([DOUBLE], "Add a cell with one example call"),
        ([edited(DOUBLE, "x + x", "x + y"), "double(1)"], "fails on its example.*`?y"),
        ([edited(DOUBLE, "x + x", "x.name"), "import os\ndouble(open(os.devnull))"], "cannot be kept as a case"),
    ],
)
def test_what_cannot_be_made_gets_one_message_and_leaves_nothing(tmp_path, cells, message):
    with pytest.raises(GraderError, match=message):
        made(tmp_path, *cells)
    assert not (tmp_path / "lab").exists()


def test_a_wrong_helper_costs_only_its_own_exercise_and_an_endless_experiment_is_cut_short(tmp_path):
    user = "def shifted(x, by):\n" + block("return double(x) - by")
    lab = made(tmp_path, DOUBLE, user, "while True:\n    shifted(1.5, 0.5)")
    assert statuses(graded(edited(DOUBLE, "x + x", "3 * x"), user, lab=lab)) == ["failed", "passed"]


def test_a_role_can_be_corrected(tmp_path):
    code = "def ahead(r, k, v):\n" + block("return r + k * v")
    lab = made(tmp_path, code, "ahead(1.0, 0.5, 2.0)")
    write(tmp_path / "lab/lab.py", (tmp_path / "lab/lab.py").read_text() + 'ahead.roles = {"k": "discount"}\n')
    made(tmp_path, code, "ahead(1.0, 0.5, 2.0)")
    assert ids(graded(edited(code, "k * v", "v"), lab=lab).exercises[0]) == {"no-discount"}


def test_a_wrong_score_in_an_argmax_is_caught_near_a_boundary(tmp_path):
    code = "import numpy as np\ndef best(q, counts):\n" + block("return int(np.argmax(q + 0.2 / np.sqrt(counts)))")
    lab = made(tmp_path, code, "best(np.array([0.6, 0.4, 0.1]), np.array([20, 3, 6]))")
    assert statuses(graded(edited(code, "sqrt(counts)", "sqrt(counts + 1)"), lab=lab)) == ["failed"]


def test_a_time_stays_inside_the_episode_and_equal_counts_are_varied_apart(tmp_path):
    rest = "def rest(rewards, t):\n" + block("return sum(rewards[k] for k in range(t, len(rewards)))")
    area = "def area(num_rows, num_tiles):\n" + block("return num_rows + 2 * num_tiles")
    lab = made(tmp_path, rest, area, "rest([1.0, 2.0, 0.5, 3.0], 0), rest([1.0, 2.0, 0.5, 3.0], 2), area(4, 4)")
    assert graded("def rest(rewards, t):\n    return rewards[t] + sum(rewards[t + 1 :])", area, lab=lab).passed
    assert statuses(graded(rest, edited(area, "2 * num_tiles", "2 * num_rows"), lab=lab)) == ["passed", "failed"]


def test_a_class_with_a_constructor(tmp_path):
    code = (
        'class Mean:\n    """Keeps `self.count` and `self.mean`."""\n'
        "    def __init__(self, mean):\n        ### BEGIN SOLUTION\n        self.count, self.mean = 0, mean\n"
        "        ### END SOLUTION\n    def add(self, reward):\n        ### BEGIN SOLUTION\n        self.count += 1\n"
        "        self.mean += (reward - self.mean) / self.count\n        ### END SOLUTION\n"
    )
    lab = made(tmp_path, code, "m = Mean(0.5)\nm.add(1.0)\nm.add(2.0)")
    assert graded(edited(code, "self.count += 1", "self.count = self.extra = self.count + 1"), lab=lab).passed
    assert statuses(graded(edited(code, " / self.count", " / 2"), lab=lab)) == ["passed", "failed"]
    assert statuses(graded(edited(code, "= 0, mean", "= 1, mean"), lab=lab)) == ["failed", "passed"]


def test_a_random_choice_is_judged_by_its_chances(tmp_path):
    code = "import numpy as np\ndef draw(probs):\n" + block("return np.random.choice(len(probs), p=probs)")
    lab = made(tmp_path, code, "draw(np.array([0.2, 0.3, 0.5]))")
    by_inversion = "int(np.searchsorted(np.cumsum(probs), np.random.random()))"
    assert graded(edited(code, "np.random.choice(len(probs), p=probs)", by_inversion), lab=lab).passed
    assert statuses(graded(edited(code, ", p=probs", ""), lab=lab)) == ["failed"]


def test_a_torch_loss_is_judged_by_its_gradients(tmp_path):
    pytest.importorskip("torch")
    code = "import torch\ndef loss(values, targets):\n" + block("return ((targets.detach() - values) ** 2).mean()")
    lab = made(tmp_path, code, "loss(torch.rand(4, requires_grad=True), torch.rand(4, requires_grad=True))")
    assert ids(graded(edited(code, ".detach()", ""), lab=lab).exercises[0]) == {"target-not-detached"}


def test_a_training_loop_is_held_to_the_rule_that_it_follows(tmp_path):
    code = reference("q-learning-loop")
    call = "import gymnasium\nq_learning(gymnasium.make('FrozenLake-v1'), 3, 0.1, 0.9, 0.2)"
    lab = made(tmp_path, code, call, exercises=["q_learning"])
    assert "q-learning-loop" in (tmp_path / "lab/lab.py").read_text()
    assert graded(code, lab=lab).passed
    assert not graded(reference("sarsa-loop").replace("def sarsa", "def q_learning"), lab=lab).passed


def test_also_leaves_out_the_inputs_on_which_right_solutions_differ(tmp_path):
    code = "def root(reward):\n" + block("return max(reward, 0) ** 0.5")
    other = write(tmp_path / "other.py", edited(code, "max(reward, 0)", "abs(reward)"))
    lab = made(tmp_path, code, "root(4.0)", also=[other])
    assert graded(other.read_text(), lab=lab).passed
    assert not graded(edited(code, " ** 0.5", ""), lab=lab).passed


def test_an_nbgrader_source_keeps_its_points_and_questions_and_loses_its_hidden_tests(tmp_path):
    def cell(kind, source, id, **marks):
        return {"cell_type": kind, "source": source, "metadata": {"nbgrader": {"grade_id": id, **marks}}}

    tests = "assert double(1.5) == 3\n### BEGIN HIDDEN TESTS\nassert double(2.5) == 5\n### END HIDDEN TESTS"
    lab = made(
        tmp_path,
        cell("code", DOUBLE, "double", solution=True),
        cell("code", tests, "tests", grade=True, points=2),
        {"cell_type": "markdown", "source": "Why double?"},
        cell("markdown", "Because two is even.", "why", solution=True, grade=True, points=3),
    )
    text = starter_text(lab)
    assert "double(1.5)" in text and "Why double?" in text and "YOUR ANSWER HERE" in text
    assert "2.5" not in text and "even" not in text
    assert graded(DOUBLE, lab=lab).max_score == 2
    assert "lab.question('why', 3)" in (tmp_path / "lab/lab.py").read_text().replace('"', "'")


def test_an_otter_source(tmp_path):
    def raw(text):
        return {"cell_type": "raw", "source": text}

    lab = made(
        tmp_path,
        raw("# ASSIGNMENT CONFIG\nrequirements: []"),
        raw("# BEGIN QUESTION\nname: q1\npoints: 4"),
        raw("# BEGIN SOLUTION"),
        "def double(x):\n    return x + x  # SOLUTION",
        raw("# END SOLUTION"),
        raw("# BEGIN TESTS"),
        "double(1.5)",
        "# HIDDEN\ndouble(2.5)",
        raw("# END TESTS"),
        raw("# END QUESTION"),
        raw("# BEGIN QUESTION\nname: q2\nmanual: true\npoints: 2"),
        {"cell_type": "markdown", "source": "Why double?"},
        raw("# BEGIN SOLUTION"),
        {"cell_type": "markdown", "source": "Because two is even."},
        raw("# END SOLUTION"),
        raw("# END QUESTION"),
    )
    text = starter_text(lab)
    assert "Why double?" in text and not any(each in text for each in ("x + x", "2.5", "even", "BEGIN"))
    assert graded(DOUBLE, lab=lab).max_score == 4
    assert statuses(grader.grade(f"{lab}/handout/lab.ipynb")) == ["missing"]


def test_a_long_garbage_collection_does_not_count_against_the_solution():
    class SlowToCollect:
        def __del__(self):
            until = time.thread_time() + 0.1
            while time.thread_time() < until:
                pass

    garbage = SlowToCollect()
    garbage.itself = garbage
    with Patience() as patience:
        with patience.seconds(0.05):
            del garbage
            gc.collect()
            time.sleep(0.03)
        with pytest.raises(Unbounded), patience.seconds(0.05):
            sum(1 for _ in range(10**8))
