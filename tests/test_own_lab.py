"""An instructor's own lab, and the audit that tells its author whether it is sound."""

import numpy as np
import pytest
from helpers import SARSA_LAB, edited, graded, ids, reference, run_grade, write

from grader import GraderError
from grader.audit.run import audit_lab
from grader.catalogue import private_cases, resolve

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
LAB = """
from grader.authoring import Lab, any_of, array, discount, np, rule

lab = Lab("returns")

@lab.exercise(rewards=array("T"), gamma=discount())
def returns(rewards, gamma):
    total, out = 0.0, []
    for reward in reversed(rewards):
        total = reward + gamma * total
        out.insert(0, total)
    return out

returns.mistake("not-turned-round", "Your list is backwards.", "Turn it.", edit=("out.insert(0, X)", "out.append(X)"))
"""
RIGHT = """import numpy as np
def returns(rewards, gamma):
    out = np.zeros(len(rewards) + 1, np.float32)
    for t in range(len(rewards) - 1, -1, -1):
        out[t] = rewards[t] + gamma * out[t + 1]
    return out[:-1]
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return write(tmp_path_factory.mktemp("lab") / "returns.py", LAB)


def test_the_sarsa_example(tmp_path):
    assert len(SARSA_LAB.read_text().splitlines()) < 30
    wrong = edited(reference("sarsa"), "self.q[state, action]", "self.q[state].max()")
    assert ids(graded(wrong, lab=SARSA_LAB).exercises[0]) == {"q-learning-target"}
    write(tmp_path / "in/ana.py", reference("sarsa"))
    assert "1 with full marks" in run_grade(tmp_path / "in", "--out", tmp_path / "out", "--lab", SARSA_LAB).stderr


def test_the_librarys_mistakes_come_by_role_beside_the_labs_own(lab):
    assert ids(graded(edited(RIGHT, "gamma * ", ""), lab=lab).exercises[0]) == {"no-discount"}
    assert ids(graded(edited(RIGHT, "out[:-1]", "out[-2::-1]"), lab=lab).exercises[0]) == {"not-turned-round"}


def test_right_float32_work_passes_on_every_batchs_cases(lab):
    (ref,) = resolve([lab])
    for seed in range(10):
        assert graded(RIGHT, lab=lab, private_cases={"returns": private_cases(ref, seed)}).passed


def test_the_rule_is_not_in_the_worker(lab):
    rule = "type(o) is type(returns) and o.__name__ in ('returns', '_rule') and 'total' in o.__code__.co_varnames"
    search = f"gc.unfreeze(); assert not any({rule} for o in gc.get_objects())"
    source = "import gc\n" + edited(RIGHT, "    out =", f"    {search}\n    out =")
    assert graded(source, lab=lab).passed
    assert not graded(edited(source, "    for t", "    total = 0\n    for t"), lab=lab).passed  # the search works


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("gamma=discount()", "gama=discount()", "'gam"),
        ("gamma * total", "gama * total", "NameError: name 'gama' is not defined"),
        ('("out.insert(0, X)"', '("out.insert(1, X)"', "finds nothing to change in `returns`"),
        ('"out.append(X)"', '"outs.append(X)"', "uses 'outs', which `returns` does not have"),
        ("edit=", "edti=", "unexpected keyword argument 'edti'"),
        ("returns.mistake", "returns.point = 3\nreturns.mistake", "no attribute 'point'"),
        ("returns.mistake", "returns.points = -3\nreturns.mistake", "must be numbers above 0"),
        ("returns.mistake", "returns.allow('no-discont')\nreturns.mistake", "Did you mean 'no-discount'?"),
        ("    return out", "    while True: total += 1", "a loop runs for more than"),
        ("    return out", "    return [any_of(range(99)) for _ in range(9)]", "`any_of` leaves more than"),
        ("    return out", "    return np.array(out) / 0", "not finite"),
        ("Lab, any_of", "Check, Lab, any_of", "The changelog shows how to rewrite it"),
    ],
)
def test_an_authors_error_is_found_when_the_lab_loads(tmp_path, old, new, message):
    with pytest.raises(GraderError, match="does not load") as refusal, np.errstate(all="ignore"):
        resolve([write(tmp_path / "lab.py", edited(LAB, old, new))])
    assert message in str(refusal.value) and "\n" not in str(refusal.value)


def test_two_mistakes_that_cannot_be_told_apart(tmp_path):
    twin = LAB + 'returns.mistake("twin", "A twin.", "None.", edit=("return out", "return out[::-1]"))'
    (ref,) = resolve([lab := write(tmp_path / "lab.py", twin)])
    assert audit_lab(ref, None).flaws == ["not-turned-round cannot be told from twin"]
    outcome = graded(edited(RIGHT, "out[:-1]", "out[-2::-1]"), lab=lab).exercises[0]
    assert not outcome.mistakes and "not-turned-round and twin equally well" in outcome.notes[0]


@pytest.mark.slow
def test_the_audit_finds_cases_that_are_too_weak(lab, tmp_path):
    (ref,) = resolve([lab])
    solution = write(tmp_path / "solution.py", RIGHT)
    assert audit_lab(ref, solution).clean
    one_reward = '{"returns": [{"arguments": {"rewards": [2.0], "gamma": 0.5}, "tolerance": 1e-5, "id": "one"}]}'
    found = audit_lab(ref._replace(cases=one_reward), solution)
    assert found.flaws == ["the cases are too weak to show not-turned-round"] and found.escaped and not found.clean
