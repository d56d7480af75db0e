"""Solutions written and labelled by a model that had not seen the checks or the catalogue."""

import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest
from helpers import LAB_FAILURES, graded, ids

SOLUTIONS = [
    pytest.param(path.stem, solution, id=f"{path.stem}-{solution['name']}")
    for path in sorted(Path(__file__).with_name("blind").glob("*.toml"))
    for solution in tomllib.loads(path.read_text(encoding="utf-8"))["solution"]
]
# Labelled, and on purpose not named: the first has a more exact name, and the second never shows in the table.
NOT_NAMED = {"never-advances": {"wrong-state-nudged"}, "end-bootstraps-and-only-returns": {"discount-in-terminal"}}


@pytest.mark.parametrize(("lab", "solution"), SOLUTIONS)
def test_no_false_pass_no_false_fail_and_no_wrong_name(lab, solution):
    if "torch" in solution["code"] and not find_spec("torch"):
        pytest.skip("needs torch")
    report = graded(solution["code"], lab=lab)
    assert {each.name for each in report.exercises if each.status != "passed"} == set(solution.get("wrong", {}))
    assert report.status == "graded"
    for each in report.exercises:
        labelled = set(solution.get("failures", {}).get(each.name, []))
        assert ids(each) & set(LAB_FAILURES) == labelled - NOT_NAMED.get(solution["name"], set())
