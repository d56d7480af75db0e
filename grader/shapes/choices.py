"""Judge random choices by how often each outcome comes, never by their order."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

from grader.drivers.plain import Plain
from grader.mistakes.working import Working
from grader.report.results import Example, Row, show
from grader.shapes.check import Check
from grader.shapes.marks import Mark, mark_of
from grader.shapes.shape import Call

# By Chernoff's bound, right code passes a surprise of t with a chance below 2·exp(−t). A submission meets fewer
# than 5,000 comparisons, so with 30 the chance of any false alarm is below one in a billion.
WRONG = 30
UNLIKE_THE_MISTAKE = 13
DOUBTFUL = 4.5  # enough to make us draw more
MAX_OUTCOMES_SHOWN = 8
Chances = tuple[float, ...]


class Situation(NamedTuple):
    """Calls in the same situation have the same chances."""

    chances: Chances
    name: object = None  # situations that have one are never pooled with others


Tally = dict[Situation, Counter[Any]]


def surprise(count: float, expected: float, draws: float) -> float:
    """draws × the Kullback–Leibler divergence of a share from its chance."""
    total = 0.0
    for seen, due in ((count, expected), (draws - count, draws - expected)):
        if seen > 1e-9:
            total += seen * math.log(seen / due) if due > 1e-9 else math.inf
    return total


def worst(tally: Tally, sampled: float = math.inf) -> tuple[float, Situation | None]:
    """The greatest surprise in any event, alone or pooled over situations, and a situation that shows it.

    Where the chances were themselves estimated, from `sampled` draws, their own error is allowed for."""
    pools: dict[object, list[Any]] = {}
    for situation, counts in tally.items():
        draws = counts.total()
        for name, count, chance in _events(situation, counts):
            pool = pools.setdefault(name, [0, 0.0, 0, 0.0, situation])
            pool[0] += count
            pool[1] += draws * min(max(chance, 2 / sampled), 1 - 2 / sampled)
            pool[2] += draws
            if (excess := abs(count - draws * chance)) > pool[3]:
                pool[3:] = excess, situation
    found = ((surprise(*pool[:3]) / (1 + pool[2] / sampled), pool[4]) for pool in pools.values())
    return max(found, key=lambda each: each[0], default=(0.0, None))


def _events(situation: Situation, counts: Counter[Any]) -> Iterator[tuple[object, int, float]]:
    chances, name = situation
    yield ("impossible", name), counts.total() - sum(counts[each] for each in range(len(chances))), 0
    alike: dict[float, list[int]] = defaultdict(list)
    for outcome, chance in enumerate(chances):
        yield (situation, outcome), counts[outcome], chance
        alike[round(chance, 9)].append(outcome)
    if name is not None:
        return
    yield from ((("outcome", outcome), counts[outcome], chance) for outcome, chance in enumerate(chances))
    yield "the last", counts[len(chances) - 1], chances[-1]
    for chance, outcomes in alike.items():
        event = sum(counts[each] for each in outcomes), chance * len(outcomes)
        yield ("chance", chance), *event
        if chance == max(alike) and alike.keys() - {chance}:
            yield "the likeliest", *event
        if chance == max(alike) and outcomes[1:]:
            yield "first of the likeliest", counts[outcomes[0]], chance
            yield "last of the likeliest", counts[outcomes[-1]], chance


@dataclass(eq=False)
class Chooses(Check):
    """The rule gives each outcome's chance. A call has one `action`, or `counts` of many."""

    has_line: bool = False
    combines = False

    def counts(self, call: Call) -> dict[Any, int]:
        return call.outputs.get("counts") or {call.outputs["action"]: 1}

    def predict(self, rule: Any, call: Call) -> Chances:
        return tuple(rule(call.inputs))

    def observed(self, call: Call) -> Plain:
        return sorted(self.counts(call).items(), key=repr)

    def tally(self, rule: Any, calls: list[Call]) -> Tally:
        by_chances: dict[Chances, Counter[Any]] = defaultdict(Counter)
        for call in calls:
            counts = by_chances[self.predict(rule, call)]
            for outcome, count in self.counts(call).items():
                counts[outcome] += count
        return {Situation(chances): counts for chances, counts in by_chances.items()}

    def worst(self, rule: Any, calls: list[Call]) -> tuple[float, Situation | None]:
        return worst(self.tally(rule, calls))

    def wrong(self, rule: Any, calls: list[Call]) -> list[Call]:
        """The calls in the situation that shows the fault best."""
        amount, situation = self.worst(rule, calls)
        return [call for call in calls if situation in self.tally(rule, [call])] if amount >= WRONG else []

    def fits(self, rule: Any, call: Call) -> bool:
        return self.worst(rule, [call])[0] < UNLIKE_THE_MISTAKE

    def explains(self, rule: Any, wrong: list[Call], calls: list[Call]) -> bool:
        return all(self.worst(rule, each)[0] < UNLIKE_THE_MISTAKE for each in (wrong, calls))

    def is_in_doubt(self, rule: Any, calls: list[Call], round: int) -> bool:
        """Wrong choices get one more round too, since it takes more draws to tell mistakes apart than to see one.

        A real bias grows with every round, so the bar for doubt rises."""
        amount = self.worst(rule, calls)[0]
        return amount >= DOUBTFUL + 3 * round and (amount < WRONG or not round)

    def distance(self, rule: Any, call: Call) -> tuple[Mark, float]:
        """How an edited rule's chances differ from the rule's own, and by how much."""
        own, other = list(self.predict(self.rule, call)), list(self.predict(rule, call))
        return mark_of(own, other, 1e-6), max(abs(a - b) for a, b in zip_longest(own, other, fillvalue=0))

    def is_idle(self, call: Call) -> bool:
        return self.counts(call).keys() == {None}

    def contrast(self, rule: Any, call: Call) -> float:
        return 1

    def working(self, rule: Any, call: Call) -> Working:
        return Working()

    def story(self, call: Call) -> str:
        step = call.inputs
        if "policy" in step:
            return f"in state {step['next_state']}, where the policy is {show(step['policy'][step['next_state']])}"
        values = show([float(f"{value:.3g}") for value in step["row"]])
        return f"where the values are like {values}" + (
            f", with ε = {show(step['epsilon'])}" if "epsilon" in step else ""
        )

    def example(self, rule: Any, wrong: list[Call], observed: Plain = None) -> Example:
        counts: Counter[Any] = Counter()
        for call in wrong:
            counts.update(self.counts(call))
        expected = dict(enumerate(self.predict(rule, wrong[0])))
        shares = dict(enumerate(observed)) if observed else {each: n / counts.total() for each, n in counts.items()}
        rows = [
            Row(f"chose {show(each)}", "", f"{expected.get(each, 0):.0%}", f"{shares.get(each, 0):.0%}")
            for each in list({**expected, **shares})[:MAX_OUTCOMES_SHOWN]
        ]
        times = "" if observed else f" {counts.total()} times" if counts.total() > 1 else " once"
        return Example(f"Choosing{times} {self.story(wrong[0])}", rows)
