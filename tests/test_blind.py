"""Solutions written and labelled by a model that had not seen the checks or the catalogue."""

import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest
from helpers import LAB_FAILURES, graded, ids

SOLUTIONS = [
    pytest.param(path.stem, solution, id=f"{path.stem}-{solution['name']}")
    for path in sorted(Path(__file__).with_name("blind").rglob("*.toml"))
    for solution in tomllib.loads(path.read_text(encoding="utf-8"))["solution"]
]
# Labelled, and on purpose not named: the first has a more exact name, and the second never shows in the table.
NOT_NAMED = {"never-advances": {"wrong-state-nudged"}, "end-bootstraps-and-only-returns": {"discount-in-terminal"}}
# Wrong only in a use that the labs do not make. The page on accuracy describes each.
NOT_CAUGHT = {
    "memo-key-digits-collide",
    "table-kept-on-reinit",
    "table-like-integer-policy",
    "expectation-uses-starting-epsilon",
}


@pytest.mark.parametrize(("lab", "solution"), SOLUTIONS)
def test_no_false_pass_no_false_fail_and_no_wrong_name(lab, solution):
    if "torch" in solution["code"] and not find_spec("torch"):
        pytest.skip("needs torch")
    has_names = "right" not in solution  # then each wrong exercise is labelled, with which of the three failures it has
    report = graded(solution["code"], lab=lab, explains=has_names)
    assert report.status == "graded"
    assert report.passed == (not solution.get("wrong") or solution["name"] in NOT_CAUGHT)
    for each in report.exercises if has_names else ():
        labelled = set(solution.get("failures", {}).get(each.name, []))
        assert (each.status != "passed") == (each.name in solution.get("wrong", {}))
        assert ids(each) & LAB_FAILURES == labelled - NOT_NAMED.get(solution["name"], set())


MISLEADING = ["cached-value-stale-on-self-loop", "zero-planning-steps-becomes-ten", "action-zero-is-falsy"]


@pytest.mark.parametrize(
    ("lab", "solution"),
    [
        each
        for each in SOLUTIONS
        if each.values[1]["name"] in MISLEADING or each.id == "q-learning-loop-time-limit-as-end"
    ],
)
def test_a_line_that_only_uses_a_wrong_value_is_not_blamed(lab, solution):
    evidence = [each for result in graded(solution["code"], lab=lab).exercises for each in result.evidence]
    assert evidence and all(solution["fault_line"] in each.line.source for each in evidence if each.line)
