"""Judge the actions that an agent returns by how often each comes, never by their order."""

import math
from collections.abc import Callable
from typing import Any

from grader.labs.drivers.agents import Table
from grader.labs.kit.episodes import Setup, Steps
from grader.labs.kit.lab import Draw, Kinds
from grader.labs.kit.rule import Case, Entries, Facts, Mistake, Rerun, Rule
from grader.report.results import Example, Row, show

# By Chernoff's bound, right code passes a surprise of t with a chance below 2·exp(−t). A submission meets fewer
# than 5,000 comparisons, so with 30 the chance of any false alarm is below one in a billion.
WRONG = 30
UNLIKE_THE_MISTAKE = 9
DOUBTFUL = 3.3  # enough to make us look again, with four times the draws
DRAWS, MOST_DRAWS = 100, 1600


def surprise(share: float, chance: float, draws: int) -> float:
    """draws × the Kullback–Leibler divergence of a share from its chance."""
    pairs = [(seen, due) for seen, due in ((share, chance), (1 - share, 1 - chance)) if seen > 1e-12]
    return draws * sum(seen * math.log(seen / due) if due > 1e-12 else math.inf for seen, due in pairs)


class Choices(Steps):
    """Many actions in each of two states. `kinds` says what the cases must cover."""

    seen = list[dict[int | str | None, int]]
    random_cases = private_cases = 0

    def __init__(self, setup: Setup, kinds: Kinds) -> None:
        super().__init__(setup, "actions")
        self.driver, self._kinds = setup.driver.sample_actions, kinds  # type: ignore[assignment]

    def draw(self, draw: Draw, readable: bool) -> Case:
        case = super().draw(draw, readable)
        # A step this small changes no value, so ties stay ties whether the agent acts before or after updating.
        return {"info": case["info"] | {"step_size": 1e-30}, "table": case["table"], "draws": DRAWS}

    def readable_kinds(self) -> Kinds:
        return self._kinds

    def corner_kinds(self) -> Kinds:
        return {}

    def calls(self, case: Case, seen: list[Any]) -> list[Facts]:
        if [sum(counts.values()) for counts in seen] != [case["draws"]] * 2 or min(min(c.values()) for c in seen) < 0:
            raise ValueError("the counts do not add up")
        shared = case["info"] | {"case": case, "table": case["table"], "draws": case["draws"]}
        return [shared | {"state": state, "left": 1 - state, "counts": counts} for state, counts in enumerate(seen)]

    def idle(self, case: Case) -> list[Any]:
        return [{None: case["draws"]}] * 2

    def describe(self, case: Case) -> str:
        return super().describe(case).replace(", step_size 1e-30", "")

    def probes(self, cases: list[Case]) -> list[Case]:
        return []


class Acting(Rule):
    """Subclasses give `chances`."""

    table: Table
    state: int
    left: int
    counts: dict[Any, int]
    draws: int

    def chances(self, state: int) -> list[float]:
        raise NotImplementedError

    def acts_in(self) -> int:
        return self.state

    def expected(self) -> Entries:
        return dict(enumerate(self.chances(self.acts_in())))

    def observed(self) -> Entries:
        return {action: count / self.draws for action, count in self.counts.items()}

    def before(self, key: Any) -> float:
        return 0.0

    def close(self, expected: float, observed: float) -> bool:
        return surprise(observed, expected, self.draws) < (UNLIKE_THE_MISTAKE if self.mistaken else WRONG)

    def follow_up(self) -> Case | None:
        observed = self.observed()
        worst = max(surprise(observed.get(key, 0), chance, self.draws) for key, chance in self.expected().items())
        settled = worst < DOUBTFUL or self.draws >= MOST_DRAWS or (worst > WRONG and self.draws > DRAWS)
        return None if settled else self.case | {"draws": 4 * self.draws}

    def idle(self) -> bool:
        return not any(action in range(len(self.expected())) for action in self.counts)

    def example(self, observed: Entries | None = None) -> Example:
        expected, observed = self.expected(), self.observed() if observed is None else observed
        rows = [
            Row(f"returned {show(key)}", "", f"{expected.get(key, 0):.0%}", f"{observed.get(key, 0):.0%}")
            for key in list({**expected, **observed})[:8]
        ]
        return Example(f"Arrived {self.draws} times in state {self.state}, {self.story()}", rows)


def possible_action(acting: type[Acting]) -> type[Rule]:
    """For ordinary steps: the action must be one that `acting` could choose, before or after the update."""

    class PossibleAction(Rule):
        state: int
        action: Any
        table: Table
        changes: dict[tuple[int, int], float]

        def possible(self, after_update: bool) -> list[int]:
            rule = acting(self.__dict__)
            if after_update:
                row = [self.changes.get((self.state, action), old) for action, old in enumerate(self.table[self.state])]
                rule = rule.but(table={self.state: row})
            return [action for action, chance in enumerate(rule.chances(self.state)) if chance]

        def agrees(self) -> bool:
            return self.action in self.possible(False) or self.action in self.possible(True)

        def expected(self) -> Entries:
            return {"action": " or ".join(map(str, self.possible(True)))}

        def observed(self) -> Entries:
            return {"action": self.action}

        def story(self) -> str:
            return f"Arrived in state {self.state}, {acting(self.__dict__).story()}"

    return PossibleAction


def _always(test: Callable[[Acting], bool]) -> Callable[[list[Acting], Rerun], bool]:
    return lambda calls, rerun: all(map(test, calls))


NO_ACTION = Mistake(
    "nothing-returned",
    "You return nothing, so the environment gets no action.",
    "End with `return action`, on every path through the function.",
    evidence=lambda calls, rerun: any(None in call.counts for call in calls),
    expected=lambda a: {None: 1.0},
)
ANY_POLICY = [
    NO_ACTION,
    Mistake(
        "not-an-action",
        "What you return is not an action.",
        "Return one whole number, the index of the action.",
        evidence=_always(lambda a: all(isinstance(action, str) for action in a.counts)),
    ),
    Mistake(
        "action-for-wrong-state",
        "The action you return was chosen for the state you left.",
        "The agent is about to act in the state it landed on. Choose a new action for that one, and return it.",
        acts_in=lambda a: a.left,
    ),
    Mistake(
        "action-never-changes",
        "You return the same action every time, whatever the state.",
        "Choose a new action for the state you landed on, and return that one.",
        evidence=lambda calls, rerun: all(
            one.counts == other.counts and len(one.counts) == 1 and isinstance(next(iter(one.counts)), int)
            for one, other in zip(calls[::2], calls[1::2], strict=True)
        ),
    ),
    Mistake(
        "state-returned",
        "You return the state.",
        "Return the action that the agent is to take there.",
        expected=lambda a: {a.state: 1.0},
    ),
]
