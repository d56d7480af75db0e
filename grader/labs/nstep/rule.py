"""What `eligibility_trace` should return."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

from grader.labs.drivers.series import GAMMA, Step, features
from grader.labs.kit.rule import Entries, Rule, Sample
from grader.labs.kit.update import bracketed
from grader.report.results import show

Series = list[Step]


class Targets(Rule):
    q: list[list[float]]
    batch: list[Series]
    inputs: list[list[float]]
    targets: list[list[float]]

    def gamma(self) -> float:
        return GAMMA

    def done(self, series: Series) -> bool:
        return series[-1].done

    def looks_at(self, series: Series) -> list[float]:
        return self.q[series[-1].state]

    def best(self, values: list[float]) -> float:
        return max(values)

    def bootstrap(self, series: Series) -> float:
        return self.best(self.looks_at(series))

    def ending(self, series: Series) -> float:
        return series[-1].reward

    def tail(self, series: Series) -> float:
        return self.ending(series) if self.done(series) else self.bootstrap(series)

    def folded(self, series: Series) -> Sequence[Step]:
        return series[:-1]

    def order(self, steps: Sequence[Step]) -> Iterable[Step]:
        return steps[::-1]

    def fold(self, reward: float, later: float) -> float:
        return reward + self.gamma() * later

    def fold_from(self, total: float, series: Series) -> float:
        for step in self.order(self.folded(series)):
            total = self.fold(step.reward, total)
        return total

    def n_step_return(self, series: Series) -> float:
        return self.fold_from(self.tail(series), series)

    def trained(self, series: Series) -> int:
        return int(series[0].state)

    def row(self, series: Series) -> list[float]:
        return self.q[series[0].state]

    def taken(self, series: Series) -> int:
        return series[0].action

    def target(self, series: Series) -> list[float]:
        row = list(self.row(series))
        row[self.taken(series)] = self.n_step_return(series)
        return row

    def kept(self) -> list[Series]:
        return self.batch

    def kept_inputs(self) -> list[Series]:
        return self.kept()

    def kept_targets(self) -> list[Series]:
        return self.kept()

    def expected(self) -> Entries:
        inputs = [features(self.trained(series)) for series in self.kept_inputs()]
        return self.entries(inputs, [self.target(series) for series in self.kept_targets()])

    def observed(self) -> Entries:
        return self.entries(self.inputs, self.targets)

    def entries(self, inputs: list[list[float]], targets: list[list[float]]) -> Entries:
        rows = len(inputs) if len(inputs) == len(targets) else (len(inputs), len(targets))
        return {
            ("rows",): rows,
            **{("inputs", index): _which_state(row) for index, row in enumerate(inputs)},
            **dict.fromkeys(product(["targets"], range(len(self.batch)), range(len(self.q[0])))),
            **{
                ("targets", index, action): value
                for index, row in enumerate(targets)
                for action, value in enumerate(row)
            },
        }

    def before(self, key: tuple[Any, ...]) -> float | None:
        row = self.q[self.batch[key[1]][0].state] if key[0] == "targets" and key[1] < len(self.batch) else []
        return row[key[2]] if row and key[2] < len(row) else None

    def costs(self, key: tuple[Any, ...]) -> set[int]:
        if key[0] == "rows" or key[1] >= len(self.batch):
            return {0}
        series = self.batch[key[1]]
        its_return = 3 if series[-1].done else 2  # worth nothing when it is paired with the wrong state
        return {0, its_return} if key[0] == "inputs" else {its_return} if key[2] == series[0].action else {1}

    def idle(self) -> bool:
        return not self.targets or self.inputs == [[]]

    def wrong_series(self) -> int:
        return next(
            (key[1] for key in self.faults(self.expected()) if key[0] != "rows" and key[1] < len(self.batch)), 0
        )

    def label(self, key: tuple[Any, ...]) -> str:
        return "rows returned" if key[0] == "rows" else f"{key[0]}[{', '.join(map(str, key[1:]))}]"

    def story(self) -> str:
        series = self.batch[self.wrong_series()]
        which = f"Series {self.wrong_series()} of a batch of {len(self.batch)}" if len(self.batch) > 1 else "One series"
        return f"{which}: {in_words(series)}. Q(last state) = {show(self.q[series[-1].state])}"

    def working(self) -> str:
        series = self.batch[self.wrong_series()]
        terms = (f"{show(weight)} × {bracketed(value)}" for _, value, weight in self.terms(series))
        return f"return = {' + '.join(terms).removeprefix('1 × ')} = {show(self.n_step_return(series))}"

    def terms(self, series: Series) -> list[tuple[str, float, float]]:
        last = "max Q" if not series[-1].done else "last reward" if self.tail(series) else "end"
        values = [*((f"reward {k}", step.reward) for k, step in enumerate(series[:-1])), (last, self.tail(series))]
        return [(label, value, GAMMA**k) for k, (label, value) in enumerate(values)]

    def steps_towards(self) -> list[float]:
        return [self.n_step_return(self.batch[self.wrong_series()])]

    def samples(self) -> list[Sample]:
        if [*map(len, self.targets)] != [len(self.q[0])] * len(self.batch):
            return []
        return [
            Sample(
                "return",
                f"for a series of 3 steps that is {'done' if series[-1].done else 'not done'}",
                {},
                {f"r{'₀₁₂'[k]}": step.reward for k, step in enumerate(series)} | self._values_in(series),
                row[series[0].action],
                self.n_step_return(series),
            )
            for series, row in zip(self.batch, self.targets, strict=True)
            if len(series) == 3
        ]

    def _values_in(self, series: Series) -> dict[str, float]:
        first, middle, last = (self.q[step.state] for step in series)
        maxima = {"max Q(s₂,·)": max(last), "max Q(s₁,·)": max(middle), "max Q(s₀,·)": max(first)}
        return maxima | {
            "Q(s₀,a₀)": first[series[0].action],
            "Q(s₂,a₂)": last[series[2].action],
            "a₀": series[0].action,
        }


def _which_state(row: list[float]) -> str:
    is_state = row and abs(row[0]) < 1e6 and row == features(int(row[0]))
    return f"state {int(row[0])}" if is_state else show(row[:4])


def in_words(series: Series) -> str:
    states, actions, rewards, _ = map(list, zip(*series, strict=True))
    ending = "done" if series[-1].done else "not done"
    return f"states {show(states)}, actions {show(actions)}, rewards {show(rewards)}, {ending}"
