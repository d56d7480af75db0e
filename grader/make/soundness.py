"""Is a case within the exercise's intent? One on which right answers may differ would fail right work."""

import ast
import math
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import count
from random import Random
from types import FrameType
from typing import Any

from grader.drivers.code import Case
from grader.drivers.compare import at, close, differences
from grader.drivers.function import Outputs
from grader.drivers.plain import numbers_in
from grader.judge.diagnose import attempt
from grader.make.solving import Solver
from grader.mistakes.edits import applied, filled, parsed
from grader.mistakes.rule import Rule
from grader.mistakes.working import watched
from grader.shapes.function import fractions, with_leaves

NUDGE, SLACK = 3e-6, 10  # some thirty roundings of a float32; and how many tolerances they may move a result
LOOSER = 10  # times the threshold at which an iteration stops
Step = tuple[str, int, int]  # a helper's name, the line that called it, and one of its own lines


class Soundness:
    def __init__(self, solver: Solver, rule: Rule, examples: list[Case], exercises: set[str]) -> None:
        self._solver, self._rule, self._examples = solver, rule, examples
        self._exercises = {target.rpartition(".")[2] for target in exercises}
        self.trusts_helpers = False
        self.dropped: dict[str, int] = {}  # how many cases, by the reason

    def __call__(self, case: Case) -> bool:
        for reason, shows in (
            ("an index came out negative", self._wraps_round),
            ("rounding, or a tie that may be broken either way, decided the result", self._is_on_a_knife_edge),
            ("a helper took a branch that it takes in none of the examples", self.strays),
        ):
            with suppress(Exception):
                if shows(case):
                    self.dropped[reason] = self.dropped.get(reason, 0) + 1
                    return False
        return True

    def is_in_range(self, case: Case) -> bool:
        """For a random outcome, which a nudge tells nothing about."""
        return not attempt(self._wraps_round, case)

    def _wraps_round(self, case: Case) -> bool:
        return bool(self._negative_indices(case) - self._usual_negative_indices)

    @cached_property
    def _usual_negative_indices(self) -> set[ast.expr]:
        return {node for case in self._examples for node in self._negative_indices(case)}

    def _negative_indices(self, case: Case) -> set[ast.expr]:
        rule, found = self._watching_indices
        found.clear()
        self._solver.outputs(case, rule)
        return set(found)

    @cached_property
    def _watching_indices(self) -> tuple[Rule, set[ast.expr]]:
        slices = (node.slice for node in self._rule.source.nodes if isinstance(node, ast.Subscript))
        indices = {
            index for each in slices for index in getattr(each, "elts", [each]) if not isinstance(index, ast.UnaryOp)
        }
        found: set[ast.expr] = set()

        def see(node: ast.expr, value: Any) -> None:
            if (
                node in indices
                and "int" in str(getattr(value, "dtype", type(value)))
                and (value.min() if hasattr(value, "min") else value) < 0
            ):
                found.add(node)

        return watched(self._rule, see), found

    def _is_on_a_knife_edge(self, case: Case) -> bool:
        """Nudge the numbers, first so that equal ones stay equal, and then so that ties are broken."""
        outputs, tolerance, chance = self._solver.outputs(case), SLACK * case["tolerance"], Random(0)
        by_value = {value: chance.uniform(0.3, 1) for value in sorted({*fractions(case).values()})}
        together = (lambda value, _, sign=sign: value * (1 + sign * NUDGE * by_value[value]) for sign in (1, -1))
        if not all(close(outputs, each, tolerance) for each in self._nudged(case, together)):
            return True
        rises = [lambda share: share + 0.1, lambda share: -share - 0.1, *[lambda _: chance.uniform(-1, 1)] * 2]
        apart = list(
            self._nudged(case, (lambda v, share, f=f: v + f(share) * (10 * NUDGE * abs(v) or 1e-9) for f in rises))
        )
        moved = {each.path for other in apart for each in differences(outputs, other, 10 * tolerance)}
        takes_a_side = any(
            close(at(outputs, path), at(other, path), 10 * tolerance) for path in moved for other in apart
        )
        return takes_a_side and not self._solver.reading.settles_ties

    def _nudged(self, case: Case, nudges: Iterator[Callable[..., float]]) -> Iterator[Outputs]:
        leaves = {path: value for path, value in fractions(case).items() if path[0] != "globals" and value != 1}
        for nudge in nudges:
            moved = {path: nudge(value, n / len(leaves)) for n, (path, value) in zip(count(), leaves.items())}
            with suppress(Exception):  # as when chances no longer sum to 1
                outputs = self._solver.outputs(with_leaves(case, moved) if moved else case)
                yield from [outputs] * all(map(math.isfinite, numbers_in(outputs)))

    def strays(self, case: Case) -> bool:
        """A given helper may be wrong in a corner that its author never visited, and right answers need not use it."""
        return not self.trusts_helpers and not self._steps(case) <= self._usual_steps

    @cached_property
    def _usual_steps(self) -> set[Step]:
        return {step for case in self._examples for step in self._steps(case)}

    def _steps(self, case: Case) -> set[Step]:
        steps: set[Step] = set()

        def trace(frame: FrameType, event: str, _: object) -> Any:
            name = frame.f_code.co_qualname
            if frame.f_globals is not self._solver.code.names or not name.isidentifier() or name in self._exercises:
                return None
            steps.add((name, frame.f_back.f_lineno if frame.f_back else 0, frame.f_lineno))
            return trace

        earlier = sys.gettrace()
        sys.settrace(trace)
        try:
            self._solver.outputs(case)
        finally:
            sys.settrace(earlier)
        return steps

    def with_room_to_converge(self, case: Case) -> Case:
        """Right iterations stop at different points, so the tolerance takes in what a looser threshold would change."""
        if not self._solver.reading.iterates:
            return case
        with suppress(Exception):
            gaps = differences(self._solver.outputs(case), self._solver.outputs(case, self._stopping_sooner), 0)
            room = max((abs(got - due) for _, due, got in gaps if type(due) is float), default=0)
            return case | {"tolerance": case["tolerance"] + 2 * room}
        return case

    @cached_property
    def _stopping_sooner(self) -> Rule:
        sides = (
            side
            for node in self._rule.source.nodes
            if isinstance(node, ast.Compare)
            for side in (node.left, *node.comparators)
        )
        thresholds = [
            side
            for side in sides
            if isinstance(side, ast.Constant) or re.search(r"(?i)^(self\.)?(theta|tol|eps|thresh)", ast.unparse(side))
        ]
        looser = parsed(f"X * {LOOSER} if isinstance(X, float) else X")
        return self._rule.with_tree(
            applied(self._rule.tree, {side: filled(looser, {"X": side}) for side in thresholds})
        )
