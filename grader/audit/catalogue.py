"""Can a lab's cases show each of the mistakes that are its own, and tell it from the others?"""

from collections.abc import Iterator
from itertools import combinations

from grader.drivers.compare import close
from grader.drivers.plain import Plain
from grader.judge.diagnose import attempt
from grader.shapes.check import Check, Theory
from grader.shapes.shape import Call

CONSTANT = 0.37


def flaws(checks: list[tuple[Check, list[Call]]]) -> Iterator[str]:
    """Each mistake is played by its own wrong rule, on the calls that a right solution met."""
    shown = [_shown(check, calls) for check, calls in checks]
    own = {each.id for check, _ in checks for each in check.own_mistakes if each.edits}
    for id in sorted(own - {theory.mistakes[0].id for each in shown for theory in each}):
        yield f"the cases are too weak to show {id}"
    for (_, calls), outcomes in zip(checks, shown, strict=True):
        for one, other in combinations(outcomes, 2):
            first, second = one.mistakes[0].id, other.mistakes[0].id
            if first != second and _agree(outcomes[one], outcomes[other], calls):
                yield f"{first} cannot be told from {second}"


def _shown(check: Check, calls: list[Call]) -> dict[Theory, list[Plain]]:
    """What each of the lab's own mistakes does, if that is not what the rule does."""

    def played(theory: Theory) -> list[Plain]:
        rule = theory.rule.with_constant(CONSTANT) if theory.limits else theory.rule
        return [attempt(check.played, rule, call) for call in calls]

    own = [each for tier in check.theories(check.rule) for each in tier if each.mistakes[0] in check.own_mistakes]
    right = played(Theory((), check.rule)) if own else []
    return {theory: outcomes for theory in own if not _agree(right, outcomes := played(theory), calls)}


def _agree(one: list[Plain], other: list[Plain], calls: list[Call]) -> bool:
    return all(close(a, b, call.tolerance) for a, b, call in zip(one, other, calls, strict=True))
