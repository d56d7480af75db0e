"""The n-step Q-learning target (Mnih et al., 2016, algorithm S2), which its lesson calls `eligibility_trace`."""

import ast
import random
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import Any

from grader.labs.drivers.series import GAMMA, NETWORK_NAME, Network, Step, features, run_batch
from grader.labs.kit import st
from grader.labs.kit.episodes import draw_reward, draw_table
from grader.labs.kit.lab import Check, Draw, Exercise, Kinds, Lab, Trial
from grader.labs.kit.rule import Case, Convention, Entries, Facts, Mistake, Rerun, Rule, Sample
from grader.labs.kit.update import bracketed
from grader.report.results import Timeline, show
from grader.submission.outline import Outline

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
        return f"{which}: {_in_words(series)}. Q(last state) = {show(self.q[series[-1].state])}"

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


def _in_words(series: Series) -> str:
    states, actions, rewards, _ = map(list, zip(*series, strict=True))
    ending = "done" if series[-1].done else "not done"
    return f"states {show(states)}, actions {show(actions)}, rewards {show(rewards)}, {ending}"


def _no_return_arrives(calls: list[Targets], rerun: Rerun) -> bool:
    rows = [(call, row) for call in calls for row in call.targets]
    return bool(rows) and all(any(_same(call, row, known) for known in call.q) for call, row in rows)


def _same(call: Targets, row: list[float], other: list[float]) -> bool:
    return len(row) == len(other) and all(map(call.close, row, other))


def _last_state_trained(calls: list[Targets], rerun: Rerun) -> bool:
    moving = [call for call in calls if len(call.batch) == 1 and call.batch[0][0].state != call.batch[0][-1].state]
    return bool(moving) and all(call.inputs == [features(call.batch[0][-1].state)] for call in moving)


def _done_depends_on_last_values(calls: list[Targets], rerun: Rerun) -> bool:
    """Raise only the last state's values. If the return of a finished series moves with them, it bootstraps."""
    q, series = (
        [[1.0, 2.0, 3.0], [-4.0, -5.0, -6.0], [7.0, 9.0, 8.0]],
        [[0, 0, 1, False], [1, 0, 2, False], [2, 0, 10, True]],
    )
    runs = [rerun({"q": [*q[:2], [value + lift for value in q[2]]], "batch": [series]}) for lift in (0, 100)]
    if not all(run and [*map(len, run[0].targets)] == [3] for run in runs):
        return False
    moved = [high - low for low, high in zip(runs[0][0].targets[0], runs[1][0].targets[0], strict=True)]
    return any(abs(by) > 0.01 and abs(by - 100) > 0.01 for by in moved) or sum(abs(by) > 0.01 for by in moved) == 1


WRONG_STATE = Mistake(
    "wrong-state-nudged",
    "You train the last state of the series.",
    "The rewards followed the first action in the first state. Use `series[0].state`, and that state's row of values.",
    evidence=_last_state_trained,
    trained=lambda t, series: series[-1].state,
    row=lambda t, series: t.q[series[-1].state],
)
BOOTSTRAPS_PAST_END = Mistake(
    "discount-in-terminal",
    "You add the network's value of the last state even when the series is done, though nothing follows the end.",
    "Start from max Q of the last state only when `series[-1].done` is false.",
    evidence=_done_depends_on_last_values,
    done=lambda t, series: False,
)
NOT_THE_MAXIMUM = Mistake(
    "bootstrap-not-the-maximum",
    "You bootstrap from the lowest value of the last state.",
    "Q-learning assumes the best action from there on: take the maximum over the last state's values.",
    best=lambda t, values: min(values),
)
BOOTSTRAP_DISCOUNT = Mistake(
    "bootstrap-discounted-wrongly",
    "The value of the last state is not discounted at all.",
    "It lies n steps ahead, so its weight is γⁿ. Folding backwards from it gives that by itself.",
    bootstrap=lambda t, series: t.best(t.looks_at(series)) / t.gamma() ** (len(series) - 1),
)
LAST_STEP_TWICE = Mistake(
    "last-step-counted-twice",
    "You fold in the last step's reward as well, though the value that you start from already stands for that step.",
    "Fold over all steps but the last: `series[:-1]`.",
    folded=lambda t, series: series,
)
INDENTATION = Mistake(
    "wrong-indentation",
    "Only the first series of the batch comes back.",
    "Append once for each series, inside the loop over the batch, and return after that loop.",
    kept=lambda t: t.batch[:1],
)
WRONG_ACTION = Mistake(
    "wrong-action-nudged",
    "The return goes to the last step's action.",
    "It is the first action that led to these rewards: `series[0].action`.",
    taken=lambda t, series: series[-1].action,
)
OTHERS_CHANGED = Mistake(
    "other-actions-changed",
    "The actions that were not taken get the target 0.",
    "Start from the network's own values for the first state, so that only the action taken has an error.",
    row=lambda t, series: [0.0] * len(t.q[0]),
)
STEP_LEFT_OUT = Mistake(
    "step-left-out",
    "The first step's reward is missing from the return.",
    "Fold over every step but the last: `series[:-1]`.",
    folded=lambda t, series: series[1:-1],
)
MISTAKES = [
    Mistake(
        "no-write-back",
        "The targets are the network's own values. The return never reaches the row.",
        "Store it: `target[series[0].action] = the return`, and append that same row.",
        evidence=_no_return_arrives,
        target=lambda t, series: t.row(series),
    ),
    WRONG_STATE,
    WRONG_STATE.also("Your inputs are the last states of the series.", trained=lambda t, series: series[-1].state),
    WRONG_STATE.also(
        "Your target row holds the values of the last state of the series, not the first.",
        row=lambda t, series: t.q[series[-1].state],
    ),
    BOOTSTRAPS_PAST_END,
    Mistake(
        "done-from-first-step",
        "You read `done` from the first step, where it is false unless that is the only step.",
        "Only the last step can be done: `series[-1].done`. Note that -0 is 0.",
        implies=BOOTSTRAPS_PAST_END,
        done=lambda t, series: series[0].done,
    ),
    Mistake(
        "done-reversed",
        "You bootstrap when the series is done, and not when it goes on.",
        "Swap the two branches.",
        implies=BOOTSTRAPS_PAST_END,
        done=lambda t, series: not series[-1].done,
    ),
    Mistake(
        "no-bootstrap",
        "A series that is not done gets nothing for what follows it.",
        "Start its return from max Q of the last state.",
        done=lambda t, series: True,
    ),
    Mistake(
        "bootstraps-from-first-state",
        "You bootstrap from the first state's values.",
        "What follows the series is valued by its last state.",
        looks_at=lambda t, series: t.q[series[0].state],
    ),
    Mistake(
        "maximum-over-both-states",
        "You take the maximum over the values of the first and the last state together.",
        "Take it over the last state's row alone.",
        looks_at=lambda t, series: t.q[series[0].state] + t.q[series[-1].state],
    ),
    Mistake(
        "argmax-for-max",
        "You bootstrap from the best action's index, not its value.",
        "Use `max`, not `argmax`.",
        best=lambda t, values: values.index(max(values)),
    ),
    Mistake(
        "maximum-starts-at-zero",
        "When all of the last state's values are negative, your maximum is 0.",
        "Start the search from the first value, or call `max`.",
        best=lambda t, values: max(0, *values),
    ),
    NOT_THE_MAXIMUM,
    NOT_THE_MAXIMUM.also("You bootstrap from the mean value of the last state.", best=lambda t, v: sum(v) / len(v)),
    NOT_THE_MAXIMUM.also("You bootstrap from the sum of the last state's values.", best=lambda t, values: sum(values)),
    NOT_THE_MAXIMUM.also(
        "You bootstrap from the value of the action taken in the last step.",
        bootstrap=lambda t, series: t.looks_at(series)[series[-1].action],
    ),
    BOOTSTRAP_DISCOUNT,
    BOOTSTRAP_DISCOUNT.also(
        "The value of the last state is discounted once, however far ahead it lies.",
        bootstrap=lambda t, series: t.best(t.looks_at(series)) / t.gamma() ** (len(series) - 2),
    ),
    BOOTSTRAP_DISCOUNT.also(
        "The value of the last state is discounted once too often.",
        bootstrap=lambda t, series: t.best(t.looks_at(series)) * t.gamma(),
    ),
    BOOTSTRAP_DISCOUNT.also(
        "The value of the last state is discounted ten times, whatever the length of the series.",
        bootstrap=lambda t, series: t.best(t.looks_at(series)) * t.gamma() ** (11 - len(series)),
    ),
    BOOTSTRAP_DISCOUNT.also(
        "The value that the return starts from is discounted once, however far ahead it lies.",
        tail=lambda t, series: Targets.tail(t, series) / t.gamma() ** (len(series) - 2),
    ),
    BOOTSTRAP_DISCOUNT.also(
        "The value that the return starts from is discounted ten times, whatever the length of the series.",
        tail=lambda t, series: Targets.tail(t, series) * t.gamma() ** (11 - len(series)),
    ),
    BOOTSTRAP_DISCOUNT.also(
        "The value that the return starts from is not discounted at all.",
        tail=lambda t, series: Targets.tail(t, series) / t.gamma() ** (len(series) - 1),
    ),
    Mistake(
        "folded-forwards",
        "You fold the rewards from first to last, so the earliest is discounted most.",
        "Go backwards: `reversed(series[:-1])`.",
        order=lambda t, steps: steps,
    ),
    LAST_STEP_TWICE,
    STEP_LEFT_OUT,
    STEP_LEFT_OUT.also("The last reward but one is missing from the return.", folded=lambda t, series: series[:-2]),
    STEP_LEFT_OUT.also("Only the first step's reward is in the return.", folded=lambda t, series: series[:-1][:1]),
    STEP_LEFT_OUT.also("You fold over all steps but the first, not the last.", folded=lambda t, series: series[1:]),
    Mistake(
        "no-discount", "The rewards are summed without a discount.", "Fold reward + γ × return.", gamma=lambda t: 1
    ),
    Mistake(
        "wrong-discount",
        "Your discount is {constant}.",
        "This lab uses γ = 0.99.",
        constant=(0.001, 0.9999),
        gamma=lambda t: t.constant,
    ),
    Mistake(
        "gamma-added",
        "You add γ where you should multiply by it.",
        "The discount is a factor: reward + γ × return.",
        fold=lambda t, reward, later: reward + t.gamma() + later,
    ),
    Mistake(
        "reward-discounted",
        "You discount each reward together with what follows it, so every term is discounted once too often.",
        "Only what comes after a reward is discounted: reward + γ × return.",
        fold=lambda t, reward, later: t.gamma() * (reward + later),
    ),
    Mistake(
        "discount-on-wrong-term",
        "You discount the reward, and not the return that follows it.",
        "Fold reward + γ × return.",
        fold=lambda t, reward, later: t.gamma() * reward + later,
    ),
    Mistake(
        "return-added-to-itself",
        "Each step adds to the return where it should replace it.",
        "Use `=`, not `+=`: the right side already holds the return so far.",
        fold=lambda t, reward, later: later + reward + t.gamma() * later,
    ),
    Mistake(
        "return-added-to-row",
        "You add the return to the network's value.",
        "The return is the target itself, so it replaces that entry. Training does the nudging.",
        n_step_return=lambda t, series: t.row(series)[t.taken(series)] + t.fold_from(t.tail(series), series),
    ),
    WRONG_ACTION,
    WRONG_ACTION.also("The return always goes to action 0.", taken=lambda t, series: 0),
    WRONG_ACTION.also("The return always goes to the last entry of the row.", taken=lambda t, series: -1),
    WRONG_ACTION.also(
        "The return goes to the action with the highest value.",
        taken=lambda t, series: t.row(series).index(max(t.row(series))),
    ),
    OTHERS_CHANGED,
    OTHERS_CHANGED.also(
        "Every action gets the return as its target.",
        target=lambda t, series: [t.n_step_return(series)] * len(t.q[0]),
    ),
    INDENTATION,
    INDENTATION.also("Only the last series of the batch comes back.", kept=lambda t: t.batch[-1:]),
    INDENTATION.also("Only the last series' input comes back.", kept_inputs=lambda t: t.batch[-1:]),
    INDENTATION.also("Only the last series' target comes back.", kept_targets=lambda t: t.batch[-1:]),
    Mistake(
        "wrong-shape",
        "What you return is not a state and a row of action values for each series.",
        "Append one input and one target for each series, and return `inputs, targets` in that order.",
        evidence=lambda calls, rerun: any(
            [*map(len, call.inputs + call.targets)] != [3] * len(call.batch) + [len(call.q[0])] * len(call.batch)
            for call in calls
        ),
    ),
    INDENTATION.also(
        "A row comes back for each step, not for each series.",
        kept=lambda t: [series for series in t.batch for _ in series[1:]],
    ),
    INDENTATION.also(
        "The return is stored inside the loop over the steps, so a series of one step never gets it.",
        target=lambda t, series: Targets.target(t, series) if len(series) > 1 else t.row(series),
    ),
]

CONVENTIONS = [
    Convention(
        "paper",
        "A finished series starts from its last reward, as in the paper.",
        Mistake(
            "last-reward-kept",
            "You start a finished series from its last reward.",
            "This assignment follows the lesson, which starts it from 0.",
            ending=lambda t, series: series[-1].reward,
        ),
    ),
    Convention(
        "lesson",
        "A finished series starts from 0, as in the lesson. That is accepted, but it loses the last reward, often the "
        "only one that says how the episode ended: rewards 1, 2, 10 give 2.98 where the paper gives 12.781.",
        Mistake(
            "last-reward-dropped",
            "You start a finished series from 0, which loses its last reward.",
            "This assignment follows the paper: start from `series[-1].reward`.",
            ending=lambda t, series: 0,
        ),
    ),
]


class Batches(Trial):
    name = "batches"
    driver = staticmethod(run_batch)
    seen = tuple[list[list[float]], list[list[float]]]
    random_cases = 4

    def draw(self, draw: Draw, readable: bool) -> Case:
        states, actions = (4, 3) if readable else (draw(st.integers(4, 12)), draw(st.integers(2, 7)))
        n = draw(st.integers(2, 3) if readable else st.sampled_from([10, 1, 2, 5, 10, 14]))
        batch = []
        for _ in range(draw(st.integers(1, 2 if readable else 5))):
            done = draw(st.booleans())
            length = n + 1 - (draw(st.integers(0, n)) if done else 0)
            visited = st.lists(st.integers(0, states - 1), min_size=length, max_size=length, unique=readable)
            steps = [[state, draw(st.integers(0, actions - 1)), draw_reward(draw, readable)] for state in draw(visited)]
            batch.append([[*step, done and index == length - 1] for index, step in enumerate(steps)])
        if not readable and n == 1 and len(batch) > 3:  # as large as a batch from a replay memory
            batch = (batch * 40)[:130]
        return {"q": draw_table(draw, states, actions, readable), "batch": batch}

    def readable_kinds(self) -> Kinds:
        def telling(series: list[Any], done: bool) -> bool:
            _, actions, rewards, ends = zip(*series, strict=True)
            return len(set(rewards)) == len(series) > 2 and 0 != actions[0] != actions[-1] and ends[-1] == done

        return {
            "not done": lambda case: len(case["batch"]) == 1 and telling(case["batch"][0], False),
            "done": lambda case: len(case["batch"]) == 1 and telling(case["batch"][0], True),
            "negative values": lambda case: max(map(max, case["q"])) < 0 and telling(case["batch"][0], False),
            "one step": lambda case: len(case["batch"][0]) == 1,
            "two series": lambda case: len(case["batch"]) == 2 and case["batch"][0][0] != case["batch"][1][0],
        }

    def corner_kinds(self) -> Kinds:
        def ends(case: Case) -> set[tuple[int, bool]]:
            return {(len(series), series[-1][3]) for series in case["batch"]}

        return {
            "the lesson's length": lambda case: {(11, False), (11, True)} <= ends(case),
            "longer": lambda case: (15, False) in ends(case),
            "a large batch": lambda case: {(2, False), (2, True), (1, True)} <= ends(case) and len(case["batch"]) > 99,
            "a first state twice": lambda case: (
                len({series[0][0] for series in case["batch"]}) < len(case["batch"]) > 3
            ),
            "back where it began": lambda case: any(len(s) > 2 and s[0][0] == s[-1][0] for s in case["batch"]),
        }

    def calls(self, case: Case, seen: Any) -> list[Facts]:
        batch = [[Step(*step) for step in series] for series in case["batch"]]
        largest = max(sum(abs(step.reward) for step in series) for series in batch) + max(
            abs(v) for row in case["q"] for v in row
        )
        facts = {"case": case, "q": case["q"], "batch": batch, "inputs": seen[0], "targets": seen[1]}
        return [facts | {"tolerance": 2e-6 * largest}]  # the sums are made in float32

    def idle(self, case: Case) -> Any:
        return [], []

    def describe(self, case: Case) -> str:
        first = _in_words([Step(*step) for step in case["batch"][0]])
        return f"a batch of {len(case['batch'])} series{', the first' if case['batch'][1:] else ''} with {first}"

    def sizes(self, case: Case) -> dict[str, int]:
        return {"actions": len(case["q"][0]), "steps in a series": min(map(len, case["batch"])) - 1}

    def probes(self, cases: list[Case]) -> list[Case]:
        chance = random.Random(0)

        def series(done: bool) -> list[list[Any]]:
            states = enumerate(chance.sample(range(30), 3))
            return [[state, chance.randrange(4), chance.uniform(-9, 9), done and k == 2] for k, state in states]

        q = [[chance.uniform(-9, 9) for _ in range(4)] for _ in range(30)]
        return [{"q": q, "batch": [series(done)]} for done in (False, True) * 60]


def networks(outline: Outline, definition: str) -> dict[str, Callable[[], object]]:
    """The grader's network stands in for `cnn`, and for any other global that plays such a part."""
    reads = outline.reach({definition}, {"cnn"}) - {definition}
    renamed = [name for name in reads if NETWORK_NAME.search(name) and _could_be_network(outline, name)]
    objects = [name for name in renamed if name not in outline.bound or not outline.bound[name].reads_later]
    return dict.fromkeys(["cnn", *(objects if objects or "cnn" in reads else renamed)], Network)


def _could_be_network(outline: Outline, name: str) -> bool:
    if name not in outline.bound:  # left for the grader to supply, unless it is a slip for a `cnn` that exists
        return "cnn" not in outline.bound and name != "nn"
    match outline.bound[name].node:
        case ast.Import() | ast.ImportFrom() | ast.ClassDef() | ast.Assign(value=ast.Constant(int() | float() | str())):
            return False
    return True


def timeline(call: Targets, run: object) -> Timeline:
    index = call.wrong_series()
    series, yours = call.batch[index], call.observed().get(("targets", index, call.batch[index][0].action))
    return Timeline("What the return is made of", call.terms(series), call.n_step_return(series), show(yours))


PARTS = {
    "returns each series' first state as its input": 1,
    "leaves the other actions' values as the network gave them": 1,
    "gives the return of a series that is not done": 4,
    "gives the return of a series that is done": 4,
}
LAB = Lab(
    "nstep",
    "Build n-step Q-learning targets from a replay memory",
    "eligibility_trace",
    [Exercise("eligibility_trace", [Check(PARTS, Batches(), Targets, MISTAKES, CONVENTIONS)])],
    lesson=2,
    traits={"state", "reward", "done"},
    allows_torch=True,
    supply=networks,
    picture=timeline,
)
