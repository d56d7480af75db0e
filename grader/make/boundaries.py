"""Where a result is a choice or a bin, a wrong formula shows only near the inputs at which the result changes."""

from itertools import islice

from grader.authoring.functions import Draws
from grader.drivers.code import Case
from grader.drivers.function import RESULT
from grader.drivers.plain import numbers_in
from grader.judge.diagnose import attempt
from grader.make.solving import Solver
from grader.shapes.function import fractions, with_leaves

MOST_BOUNDARIES, HALVINGS = 8, 13
MARGIN = 0.001  # of the way between two cases: near enough to show a fault, and far enough for any rounding


def near_boundaries(solver: Solver, draws: Draws, cases: list[Case]) -> list[Case]:
    """A case on each side of some boundaries. None, if the results are not whole numbers."""
    results = numbers_in([solver.outputs(case).get(RESULT) for case in cases[:8]])
    if not results or any(type(each) is float for each in results):
        return []
    pairs = (attempt(_either_side, solver, draws, case, seed) for seed, case in enumerate(cases))
    return [case for pair in islice(filter(None, pairs), MOST_BOUNDARIES) for case in pair]


def _either_side(solver: Solver, draws: Draws, case: Case, seed: int) -> list[Case]:
    """Whatever lies between two valid inputs is valid too: it is in range, and its rows sum to 1."""
    start, end = fractions(case), fractions(draws.by_chance(seed, sizes=case["sizes"] or {"": 0}))

    def at(share: float) -> Case:
        return with_leaves(case, {path: round(x + share * (end[path] - x), 9) for path, x in start.items()})  # type: ignore[no-any-return]

    first, low, high = solver.outputs(case)[RESULT], 0.0, 1.0
    if solver.outputs(at(1))[RESULT] == first:
        return []
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if solver.outputs(at(middle))[RESULT] == first else (low, middle)
    sides = (at(share) | {"is_near_a_boundary": True} for share in (max(low - MARGIN, 0), min(high + MARGIN, 1)))
    return [*filter(None, map(draws.complete, sides))]
