"""An instructor's own lab, and the audit that tells its author whether it is sound."""

import pytest
from helpers import SARSA_LAB, edited, graded, ids, reference, run_grade, write

from grader.audit.run import audit_lab
from grader.catalogue import resolve

SARSA = reference("sarsa")
DOUBLING = """
from grader.authoring import Check, Exercise, Lab, Mistake, Rule, Trial, st

def drive(subject, case):
    return float(subject.call(subject.definition(), case["x"]))

class Numbers(Trial):
    name, driver, seen = "numbers", staticmethod(drive), float
    def draw(self, draw, readable): return {"x": draw(st.integers(3, 99))}
    def calls(self, case, seen): return [{"case": case, "x": case["x"], "result": seen}]
    def idle(self, case): return 0.0

class Doubles(Rule):
    def double(self): return 2 * self.x
    def expected(self): return {"result": self.double()}
    def observed(self): return {"result": self.result}

MISTAKES = [Mistake("squared", "You square it.", "Add it to itself.", double=lambda d: d.x * d.x)]
CHECK = Check({"doubles": 1}, Numbers(), Doubles, MISTAKES)
LAB = Lab("doubling", "Double a number", "double", [Exercise("double", [CHECK])])
"""


def audit(folder, lab, solution=None):
    (ref,) = resolve([write(folder / "lab.py", lab)])
    return audit_lab(ref, solution and write(folder / "solution.py", solution))


def test_the_sarsa_example(tmp_path):
    assert graded(SARSA, lab=SARSA_LAB).passed
    for target, mistake in (
        ("[state].max()", "q-learning-target"),
        ("[state, self.choose_action(state)]", "action-drawn-twice"),
    ):
        assert ids(graded(edited(SARSA, "[state, action]", target), lab=SARSA_LAB).exercises[0]) == {mistake}
    write(tmp_path / "in/ana.py", SARSA)
    assert "1 with full marks" in run_grade(tmp_path / "in", "--out", tmp_path / "out", "--lab", SARSA_LAB).stderr


def test_a_lab_with_its_own_driver(tmp_path):
    lab = write(tmp_path / "doubling.py", DOUBLING)
    assert graded("def double(x): return x + x", lab=lab).passed
    assert ids(graded("def double(x): return x ** 2", lab=lab).exercises[0]) == {"squared"}
    search = (
        "import gc; gc.unfreeze(); assert all(o.__name__ != 'Doubles' for o in gc.get_objects() if type(o) is type)"
    )
    assert graded(f"def double(x):\n    {search}\n    return 2 * x", lab=lab).passed


def test_a_fault_in_the_lab_is_never_the_students(tmp_path):
    report = graded(
        "def double(x): return 2 * x", lab=write(tmp_path / "lab.py", edited(DOUBLING, "2 * self.x", "self.y"))
    )
    assert (report.status, report.score) == ("not-graded", None) and "line 14" in report.message


def test_two_mistakes_that_cannot_be_told_apart(tmp_path):
    twin = edited(DOUBLING, "MISTAKES = [", "MISTAKES = [Mistake('power', 'A power.', '', double=lambda d: d.x ** 2), ")
    assert "cannot be told from squared" in audit(tmp_path, twin).flaws[0]
    outcome = graded("def double(x): return x ** 2", lab=tmp_path / "lab.py").exercises[0]
    assert not outcome.mistakes and "power and squared equally well" in outcome.notes[0]


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_cases_that_are_too_weak(tmp_path):
    weak = edited(
        DOUBLING, "st.integers(3, 99)", "st.integers(2, 99)", "    def idle", "    random_cases = 0\n    def idle"
    )
    found = audit(tmp_path, weak, "def double(x): return x + x")
    assert "too weak to show squared" in found.flaws[0] and "x * x" in found.escaped[0] and not found.clean
