"""Pictures of what a fault does. Each is given the check, the rule, a wrong call and a way to run a case."""

import math
from collections.abc import Callable
from typing import Any

from grader.drivers.agent import END
from grader.drivers.code import Case
from grader.report.results import Grids
from grader.shapes import lives
from grader.shapes.lives import Life
from grader.shapes.shape import Call, Calls

SAFE_PATH = [36, 24, 12, *range(12), 23, 35]  # up the left wall, along the top, down the right wall
MARKS = {36: "start", **dict.fromkeys(range(37, 47), "cliff"), 47: "goal"}
DISCOUNT = 0.9


def cliff_values(check: Any, rule: Any, call: Call, run: Callable[[Case], Calls]) -> Grids | None:
    """Episodes start ever further back along the path, so that with whole steps right code ends up exact."""
    paths = (SAFE_PATH[start:] for start in reversed(range(len(SAFE_PATH))))
    moves = [move for path in paths for move in lives.episode(path, [-1] * len(path))]
    endings = run(check.shape.case(Life(48, 4, 1.0, DISCOUNT, 0, [], []), 0, moves))[END]
    if len(endings) < len(SAFE_PATH):
        return None
    true = {state: -sum(DISCOUNT**k for k in range(steps)) for steps, state in enumerate(reversed(SAFE_PATH), 1)}
    learnt = enumerate(endings[-1].outputs[check.writes])
    yours = {state: value for state, value in learnt if value or state in true}
    if all(math.isclose(value, true.get(state, 0), abs_tol=0.05) for state, value in yours.items()):
        return None
    settings = f"step size 1 and discount {DISCOUNT}"
    caption = f"Each state's value after {len(SAFE_PATH)} walks along the safe path round the cliff, with {settings}"
    finite = {state: value if math.isfinite(value) else None for state, value in yours.items()}
    return Grids(caption, 4, 12, finite, dict(true), MARKS)
