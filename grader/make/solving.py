"""Run the instructor's solution, or an edit of it, on a case."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from grader.authoring.functions import identified
from grader.drivers.code import Case, Code
from grader.drivers.function import Function, Outputs
from grader.drivers.packages import np, seed_all
from grader.drivers.plain import Plain, numbers_in
from grader.drivers.stand_in import replaced
from grader.drivers.stored import Builder, Stored, kind_of
from grader.make.patience import Patience
from grader.make.reading import Reading
from grader.make.recording import attributes_of
from grader.mistakes.roles import roles_in
from grader.mistakes.rule import Rule
from grader.shapes.function import TOLERANCE, tolerance_for

SLOWEST_CASE = 0.1  # seconds. A student's code gets thirty times that for all the cases together.
ONCE_KEPT = 10 * SLOWEST_CASE  # so that a case which was only just quick enough does not fail later
FIRST_RUN, LEAST_PATIENCE, PATIENCE = 20, 0.02, 10  # seconds; and times the solution's own


@dataclass(eq=False)
class Solver:
    code: Code
    driver: Function
    reading: Reading
    patience: Patience
    tolerance: float = TOLERANCE
    keep_if: Callable[..., bool] | None = None
    error: BaseException | None = None  # why the latest case was refused

    def __post_init__(self) -> None:
        self._slowest: float | None = None

    @property
    def owner(self) -> str:
        return self.driver.target.rpartition(".")[0]

    def rule(self, roles: dict[str, str | None]) -> Rule:
        tree = self.reading.function
        return Rule(tree, "the solution", self.code.names, roles_in(tree, roles), owner=self.code.names.get(self.owner))

    def outcomes(self, case: Case, rule: Rule | None = None, seconds: float = ONCE_KEPT) -> list[tuple[Outputs, int]]:
        draws, began = case.get("draws", 1), self.patience.clock()
        limit = FIRST_RUN if self._slowest is None else LEAST_PATIENCE + PATIENCE * self._slowest if rule else seconds
        seed_all(case.get("seed", 0))
        with (
            replaced(self.code, self.driver.target, lambda own: rule.function if rule else own),
            self.patience.seconds(limit * max(1, draws / 30)),
        ):
            outcomes = self.driver(self.code, self._without_setup(case))
        if not rule:  # the very first run may have had imports to make
            taken = min((self.patience.clock() - began) / draws, SLOWEST_CASE)
            self._slowest = 0 if self._slowest is None else max(self._slowest, taken)
        return [(self._public(outputs), count) for outputs, count in outcomes]

    def _without_setup(self, case: Case) -> Case:
        """Where the state says all about the object, the calls that led up to it need not be made each time."""
        return case | {"setup": [], "state": case["state"] | case["private"]} if case.get("is_whole") else case

    def outputs(self, case: Case, rule: Rule | None = None) -> Outputs:
        return self.outcomes(case, rule)[0][0]

    def _public(self, outputs: Plain) -> Plain:
        """Without the attributes that students are not told of."""
        if type(outputs) is not dict:
            return outputs
        return {key: self._public(each) for key, each in outputs.items() if self._is_told(key, each)}

    def _is_told(self, key: str, value: Plain) -> bool:
        """An attribute's key starts with a dot. A layer's weights have more dots, or a number."""
        is_weights = (type(value) is list and "." in key[1:]) or key[1:2].isdigit()
        return key[:1] != "." or is_weights or self.reading.is_public(key[1:].partition(".")[0])

    def completed(self, case: Case) -> Case | None:
        """With the object's state, its tolerance and its id. None if the solution raises, stalls or is not finite."""
        try:
            if self.keep_if and not self.keep_if(**Builder(self.code, 0).all(case["arguments"])):
                return None
            case = self._with_state(case) if self.owner else case
            if not all(map(math.isfinite, numbers_in(outputs := self.outcomes(case, None, SLOWEST_CASE)[0][0]))):
                raise ArithmeticError("its result is not finite")
        except Exception as error:
            self.error = error
            return None
        return identified(case | {"tolerance": tolerance_for(case, outputs, self.tolerance)})

    def _with_state(self, case: Case) -> Case:
        attributes, is_whole = self._set_up(case)
        for name, drawn in case.get("state", {}).items():
            attributes[name] = _in_shape_of(attributes.get(name), drawn)
        public = {
            name: each
            for name, each in attributes.items()
            if self.reading.is_public(name) or name in case.get("state", ())
        }
        private = {name: each for name, each in attributes.items() if name not in public}
        builds_up = not self.reading.attributes_read.isdisjoint(
            f"self.{n}" for n in private if n in self.reading.attributes_changed
        )
        return case | {"state": public, "private": private, "is_whole": is_whole and not builds_up}

    def attributes_after_setup(self, case: Case) -> dict[str, Stored]:
        return self._set_up(case)[0]

    def _set_up(self, case: Case) -> tuple[dict[str, Stored], bool]:
        """The attributes that can be kept as data, and whether those are all."""
        seed_all(case.get("seed", 0))
        with self.patience.seconds(FIRST_RUN if self._slowest is None else SLOWEST_CASE):
            builder = Builder(self.code, case.get("seed", 0))
            self.code.names.update(builder.all(case.get("globals", {})))
            attributes = attributes_of(instance := self.driver.set_up(self.code, case, builder))
        seeds = enumerate(attributes.items(), 97 * case.get("seed", 0))
        reseeded = {name: each | {"seed": seed} if kind_of(each) == "network" else each for seed, (name, each) in seeds}
        return reseeded, attributes.keys() == getattr(instance, "__dict__", {"": ""}).keys()

    def using(self, **changes: Any) -> "Solver":
        """With another driver."""
        solver = Solver(
            self.code, replace(self.driver, **changes), self.reading, self.patience, self.tolerance, self.keep_if
        )
        solver._slowest = self._slowest
        return solver


def _in_shape_of(made: Stored, drawn: Stored) -> Stored:
    """A table that is set outright must have the size that the object made it with."""
    if kind_of(made) == kind_of(drawn) == "array" and made["shape"] != drawn["shape"] and all(made["shape"]):
        return drawn | {"shape": made["shape"], "items": np.resize(drawn["items"], made["shape"]).tolist()}
    return drawn
