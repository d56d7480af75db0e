"""Checks that hold code to a solution's recorded results, as a made lab has them."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import msgspec
from msgspec import Struct

from grader.drivers.compare import at, close
from grader.drivers.plain import Plain, numbers_in
from grader.mistakes.mistake import Mistake
from grader.mistakes.working import Working
from grader.report.results import Example, Row, show
from grader.shapes.check import Check, Reading, Theory
from grader.shapes.choices import MAX_OUTCOMES_SHOWN, Chooses, Situation, Tally, worst
from grader.shapes.function import Computes, inputs_in_words
from grader.shapes.marks import Mark, is_same, mark_of
from grader.shapes.shape import Call

FAILS = "fails"


class Record(Struct, eq=False, omit_defaults=True):
    """What a rule did on each case, by the case's id. It is left out where that is what the solution did."""

    id: str = ""  # of its mistake. None for the solution, or for another reading that is accepted.
    what: str = ""  # or that reading's note
    hint: str = ""
    implies: str = ""
    tier: int = 0
    is_slip: bool = False
    marks: dict[str, Mark | str] = {}
    chances: dict[str, list[list[float]]] = {}  # for each of a case's aspects
    draws: int = 0  # from which those were estimated
    example: Example | None = None
    chooses = False
    parameters = ()


class Aspect(Struct, omit_defaults=True):
    """One thing about a random outcome: which of some values it has, or between which edges it lies."""

    path: list[Any]
    measure: str = "value"  # or "size", or how many of its entries are "distinct"
    values: list[Plain] = []
    edges: list[float] = []

    def measured(self, outputs: Plain) -> Plain:
        value = at(outputs, tuple(self.path))
        if self.measure == "value":
            return value
        if self.measure == "size":
            return len(numbers_in(value))
        return len({*map(repr, value)}) if isinstance(value, list) else 0

    def category(self, outputs: Plain, tolerance: float) -> int:
        """One past the last, for what the solution never gave."""
        value = self.measured(outputs)
        if self.edges:
            (number,) = numbers_in(value) if len(numbers_in(value)) == 1 else [math.nan]
            return bisect(self.edges, number) if math.isfinite(number) else len(self.edges) + 1
        return next((n for n, each in enumerate(self.values) if close(each, value, tolerance)), len(self.values))

    def labels(self, name: str) -> list[str]:
        if self.edges:
            limits = [f"{edge:.3g}" for edge in self.edges]
            inner = (f"{name} from {low} to {high}" for low, high in pairwise(limits))
            return [f"{name} below {limits[0]}", *inner, f"{name} above {limits[-1]}", "anything else"]
        words = {"value": name, "size": f"numbers in {name}", "distinct": f"different entries in {name}"}[self.measure]
        values = (next(iter(each.values())) if not self.path and len(each) == 1 else each for each in self.values)
        return [*(f"{words} = {show(each)}".removeprefix(" = ")[:70] for each in values), "anything else"]


@dataclass(eq=False)
class FromRecords(Check):
    records: Sequence[Record] = field(default=(), kw_only=True)
    combines = False

    def readings(self, required: str | None) -> tuple[list[Reading], list[Theory]]:
        others = (Reading(each, [each.what] * bool(each.what)) for each in self.records if not each.id)
        return [Reading(self.rule, []), *others], []

    def _theories(self, rule: Any, is_slip: bool) -> list[list[Theory]]:
        tiers: list[list[Theory]] = [[], [], [], []]
        for each in self.records:
            if each.id and each.is_slip == is_slip:
                known: list[Mistake | Record] = [*self.library, *self.records]
                wider = next((one for one in known if one.id == each.implies), None)
                implied = Mistake(wider.id, wider.what, wider.hint) if wider and each.implies else None
                tiers[each.tier].append(
                    Theory((Mistake(each.id, each.what, each.hint, (), None, None, implied, is_slip),), each)
                )
        return tiers

    def nameable(self, id: str = "") -> list[Mistake]:
        recorded = (each.mistakes[0] for each in self.all_theories())
        return [each for each in (*recorded, *self.library) if id in ("", each.id)]

    def illustration(self, theory: Theory, call: Call, constant: float) -> Example | None:
        return theory.rule.example  # type: ignore[no-any-return]


@dataclass(eq=False)
class RecordedResults(FromRecords, Computes):
    """A case also has the `expected` outputs, and may have the solution's `working`."""

    def outcomes(self, rule: Any, call: Call) -> Iterator[Plain]:
        return iter([call.case["expected"]])

    def fits(self, rule: Any, call: Call) -> bool:
        if (mark := rule.marks.get(call.case["id"])) is None:
            return close(call.case["expected"], call.outputs, call.tolerance)
        return mark != FAILS and is_same(
            mark_of(call.case["expected"], call.outputs, call.tolerance), mark, call.tolerance
        )

    def explains(self, rule: Any, wrong: list[Call], calls: list[Call]) -> bool:
        return Check.explains(self, rule, wrong, calls)

    def working(self, rule: Any, call: Call) -> Working:
        return msgspec.convert(call.case.get("working", {}), Working)


@dataclass(eq=False)
class RecordedChances(FromRecords, Chooses):
    """A case also has its `aspects`. Each has one more category than it lists, which the solution never gave."""

    def aspects(self, call: Call) -> list[Aspect]:
        return self._cached(("aspects", call.case["id"]), lambda: msgspec.convert(call.case["aspects"], list[Aspect]))

    def categories(self, call: Call) -> list[Counter[Any]]:
        if "categories" not in call.outputs:
            call.outputs["categories"] = counted(self.aspects(call), call.outputs["outcomes"], call.tolerance)
        return call.outputs["categories"]  # type: ignore[no-any-return]

    def counts(self, call: Call) -> dict[Any, int]:
        return {
            show(next(iter(each.values()), None)) if any(numbers_in(each)) or 0 in numbers_in(each) else None: n
            for each, n in call.outputs["outcomes"]
        }

    def observed(self, call: Call) -> Plain:
        return [sorted(each.items()) for each in self.categories(call)]

    def predict(self, rule: Any, call: Call) -> Any:
        return rule.chances.get(call.case["id"]) or self.rule.chances[call.case["id"]]

    def tally(self, rule: Any, calls: list[Call]) -> Tally:
        tally: Tally = {}
        for call in calls:
            for number, (chances, counts) in enumerate(
                zip(self.predict(rule, call), self.categories(call), strict=True)
            ):
                tally.setdefault(Situation(tuple(chances), (call.case["id"], number)), Counter()).update(counts)
        return tally

    def worst(self, rule: Any, calls: list[Call]) -> tuple[float, Situation | None]:
        return worst(self.tally(rule, calls), rule.draws)

    def example(self, rule: Any, wrong: list[Call], observed: Plain = None) -> Example:
        call, situation = wrong[0], self.worst(rule, wrong)[1]
        assert situation
        counts, aspect = self.tally(rule, wrong)[situation], self.aspects(call)[situation.name[1]]  # type: ignore[index]
        shares = zip(
            aspect.labels(self.label(tuple(aspect.path)) if aspect.path else ""), situation.chances, strict=True
        )
        rows = [
            (abs(counts[n] / counts.total() - due), Row(label, "", f"{due:.0%}", f"{counts[n] / counts.total():.0%}"))
            for n, (label, due) in enumerate(shares)
            if due or counts[n]
        ]
        least = sorted((gap for gap, _ in rows), reverse=True)[:MAX_OUTCOMES_SHOWN][-1]
        shown = [row for gap, row in rows if gap >= least][:MAX_OUTCOMES_SHOWN]
        story = f"`{self.shape.driver.target}` is called {counts.total()} times with"  # type: ignore[attr-defined]
        return Example(story, shown, inputs=inputs_in_words(call.case))


def counted(aspects: list[Aspect], outcomes: list[tuple[Plain, int]], tolerance: float) -> list[Counter[Any]]:
    found: list[Counter[Any]] = [Counter() for _ in aspects]
    for outputs, count in outcomes:
        for counts, aspect in zip(found, aspects, strict=True):
            counts[aspect.category(outputs, tolerance)] += count
    return found
