"""Pictures of what a fault does. Each is given the check, the rule, a wrong call and a way to run a case."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

from grader.drivers.agent import STEP
from grader.drivers.code import Case
from grader.report.results import Grids
from grader.shapes import lives
from grader.shapes.lives import Life
from grader.shapes.shape import Call, Calls

SAFE_PATH = [36, 24, 12, *range(12), 23, 35]  # up the left wall, along the top, down the right wall
MARKS = {36: "start", **dict.fromkeys(range(37, 47), "cliff"), 47: "goal"}
DISCOUNT = 0.9


def cliff_values(check: Any, rule: Any, call: Call, run: Callable[[Case], Calls]) -> Grids | None:
    calls = run(_sweep(check.shape))[STEP]
    if len(calls) < len(SAFE_PATH) - 1:
        return None
    true = {state: -sum(DISCOUNT**k for k in range(steps)) for steps, state in enumerate(reversed(SAFE_PATH), 1)}
    learnt = enumerate(calls[-1].outputs[check.writes])
    yours = {state: value for state, value in learnt if value or state in true}
    if all(math.isclose(value, true.get(state, 0), abs_tol=0.05) for state, value in yours.items()):
        return None
    caption = f"Each state's value on the safe path, learnt backwards from the goal (step size 1, discount {DISCOUNT})"
    finite = {state: value if math.isfinite(value) else None for state, value in yours.items()}
    return Grids(caption, 4, 12, finite, dict(true), MARKS)


@cache
def _sweep(shape: Any) -> Any:
    """The steps are taken last first, so that with whole steps right code ends up exact."""
    steps = (SAFE_PATH[start : start + 2] for start in reversed(range(len(SAFE_PATH))))
    moves = [move for step in steps for move in lives.episode(step, [-1])]
    return shape.case(Life(48, 4, 1.0, DISCOUNT, 0, [], []), 0, moves)
