"""Find an author's errors when the lab loads, so that none becomes a student's."""

import math
from collections.abc import Iterable

from grader.authoring.lab import Lab
from grader.drivers.code import Case
from grader.drivers.plain import numbers_in
from grader.errors import LabError
from grader.mistakes.edits import Swap
from grader.mistakes.mistake import Mistake
from grader.report.results import show
from grader.shapes.check import Check
from grader.shapes.choices import Chooses
from grader.shapes.function import FunctionCalls
from grader.shapes.updates import Updates


def validate(lab: Lab) -> dict[str, list[Case]]:
    """Runs every rule and every edit of the lab's own, and gives the cases that were found on the way."""
    if not lab.exercises and not lab.questions:
        raise LabError("it has no exercise")
    names = [each.name for each in lab.exercises] + [each.name for each in lab.questions]
    for name, points, _ in lab.questions:
        if type(points) not in (int, float) or not 0 < points < math.inf or names.count(name) > 1:
            raise LabError(f"the question {name!r} needs a name of its own, and a number of points above 0")
    for exercise in lab.exercises:
        check_points(exercise.name, exercise.parts.values())
        for check in exercise.checks:
            check_edits(check)
    for check in (check for exercise in lab.exercises for check in exercise.checks):
        _run_rule(check)
    return {shape.name: shape.cases() for shape in lab.shapes if isinstance(shape, FunctionCalls)}


def check_points(exercise: str, points: Iterable[object]) -> None:
    for each in points:
        if not isinstance(each, int | float) or not 0 < each < math.inf:
            raise LabError(f"the points of `{exercise}` are {each!r}, and must be numbers above 0")


def check_edits(check: Check) -> None:
    conventions = (Mistake(each.name, "", "", (each.edit,)) for each in check.conventions if each.edit)
    for mistake in (*check.own_mistakes, *conventions):
        for edit in mistake.edits:
            written = f"the edit {edit.pairs!r} of {mistake.id!r}" if isinstance(edit, Swap) else f"{mistake.id!r}"
            try:
                rules = list(check.rule.edited(edit))
            except SyntaxError:
                raise LabError(f"{written} is not Python") from None
            if not rules:
                raise LabError(f"{written} finds nothing to change in `{check.rule.tree.name}`")
            if unknown := rules[0].unknown_names(check.rule):
                raise LabError(f"{written} uses {min(unknown)!r}, which `{check.rule.tree.name}` does not have")


def _run_rule(check: Check) -> None:
    name, changed = check.rule.tree.name, False
    for call in (calls := check.shape.imagined(check.kind))[:40]:
        outcomes = list(check.outcomes(check.rule, call))
        if not all(map(math.isfinite, numbers_in([*map(list, outcomes)] if isinstance(check, Chooses) else outcomes))):
            raise LabError(f"`{name}` gives {show(outcomes[0])}, which is not finite. {check.story(call)}")
        if isinstance(check, Chooses) and not math.isclose(sum(outcomes[0]), 1):
            raise LabError(f"`{name}` gives {show(outcomes[0])}, and must give chances that sum to 1")
        changed |= any(each != check.before(call) for each in outcomes)
    if isinstance(check, Updates) and check.has_line and calls and not changed:
        raise LabError(f"`{name}` leaves `{check.writes}` as it was, and must change it in place")
