"""What the model should hold, and what planning should do with it."""

from typing import Any

from grader.labs.drivers.agents import Table
from grader.labs.dyna_q.trial import (
    END,
    LongPlans,
    Model,
)
from grader.labs.kit.rule import Case, Entries, Rule, Sample
from grader.labs.kit.update import Entry
from grader.labs.q_learning import QLearning
from grader.report.results import Example, Row, show


class Remembering(Rule):
    """`update_model` keeps the latest outcome of each pair."""

    model_before: Model
    model: Model
    arguments: list[Any]
    num_actions: int

    def pair(self) -> Entry:
        return self.arguments[0], self.arguments[1]

    def experienced(self) -> tuple[Any, Any]:
        return self.arguments[2], self.arguments[3]

    def outcome(self) -> tuple[Any, Any]:
        return self.experienced()

    def others(self) -> Entries:
        return {}

    def expected(self) -> Entries:
        return {**self.others(), self.pair(): self.outcome()}

    def observed(self) -> Entries:
        pairs = {**self.model_before, **self.model}
        return {pair: self.model.get(pair) for pair in pairs if self.model.get(pair) != self.before(pair)}

    def before(self, key: Entry) -> Any:
        return self.model_before.get(key)

    def label(self, key: Entry) -> str:
        return f"model[{key[0]}][{key[1]}]"

    def story(self) -> str:
        return f"update_model{show(tuple(self.arguments))}, with {self.num_actions} actions"


class RememberingStep(Remembering):
    """A step or an ending tells the model what happened."""

    left: int
    left_action: int
    state: int | None
    reward: float
    stale: bool

    def pair(self) -> Entry:
        return self.left, self.left_action

    def experienced(self) -> tuple[Any, Any]:
        return END if self.state is None else self.state, self.reward

    def observed(self) -> Entries:
        """Untried actions that appear as self-loops are `update_model`'s business."""
        changes = super().observed().items()
        return {pair: now for pair, now in changes if pair == self.pair() or self.before(pair) or now != (pair[0], 0)}

    def applies(self) -> bool:
        return not self.stale

    story = QLearning.story
    first, by_action = True, True

    def rates_in_words(self) -> str:
        return "no planning"


class Planning(QLearning):
    """Planning is right if some sequence of replays of the model leads to the table that we see."""

    model: Model
    planning_steps: int

    def replays(self) -> int:
        return self.planning_steps

    def starting_table(self) -> Table:
        return [list(row) for row in self.table]

    def remembered_outcomes(self) -> Model:
        return self.model

    def replay(self, table: Table, pair: Entry) -> Entries:
        following, reward = self.remembered_outcomes()[pair]
        state = None if following == END else following
        return self.but(table=table, left=pair[0], left_action=pair[1], state=state, reward=reward).writes()

    def expected(self) -> Entries:
        table, pairs = self.starting_table(), list(self.remembered_outcomes())
        written = {(self.left, self.left_action)} if table != self.table else set()
        # Only a pair whose value changed can have been replayed, or (None) one whose replay changes nothing.
        changed = [pair for pair in pairs if pair in self.changes][: self.replays() + 1]
        for _ in range(self.replays() if pairs else 0):
            pair = self.any_of([*changed, None])
            if pair is None:
                pair = next((each for each in pairs if each not in changed and self.is_settled(table, each)), pairs[0])
            for (state, action), value in self.replay(table, pair).items():
                table[state][action] = value
                written.add((state, action))
        return {(state, action): table[state][action] for state, action in sorted(written)}

    def is_settled(self, table: Table, pair: Entry) -> bool:
        aside = self.but(_made=[], _to_repeat=[])  # choices made in looking are not the agent's
        return all(self.close(table[s][a], value) for (s, a), value in aside.replay(table, pair).items())

    def alone(self, table: Table, reward: float, **info: float) -> Case:
        learn = ["set_model", self.left, self.left_action, END if self.state is None else self.state, reward]
        return super().alone(table, reward, **info, planning_steps=1) | {"moves": [learn, ["planning_step"]]}

    def story(self) -> str:
        known = ", ".join(f"model[{s}][{a}] = {show(outcome)}" for (s, a), outcome in list(self.model.items())[:8])
        return f"Planning with planning_steps = {self.planning_steps} and {known} ({self.rates_in_words()})"

    def working(self) -> str:
        if self.planning_steps != 1:
            return "No sequence of replays gives your table. The nearest is shown."
        return f"Replaying state {self.left}, action {self.left_action}:\n{super().working()}"

    def samples(self) -> list[Sample]:
        return super().samples() if self.planning_steps == 1 and self.changes else []


class PlanningInStep(Planning):
    """Planning starts from the directly updated table, and from a model that knows of this step."""

    model_before: Model
    planning_calls: list[Any] | None  # only counted while the student's `planning_step` does not work

    def starting_table(self) -> Table:
        table = super().starting_table()
        table[self.left][self.left_action] = QLearning(self.__dict__).new()
        return table

    def expected(self) -> Entries:
        return super().expected() if self.planning_calls is None else {"calls": min(self.replays(), 1)}

    def observed(self) -> Entries:
        return self.changes if self.planning_calls is None else {"calls": len(self.planning_calls)}

    def before(self, key: Any) -> Any:
        return None if key == "calls" else super().before(key)

    def label(self, key: Any) -> str:
        return "calls of planning_step" if key == "calls" else super().label(key)

    def story(self) -> str:
        return f"{QLearning.story(self)}, with planning_steps = {self.planning_steps}"

    def working(self) -> str:
        return "Expected: the direct update, then the replays that come nearest to your table."

    def samples(self) -> list[Sample]:
        return []


class LeavesTheRestAlone(Rule):
    """Planning reads the model, and the ages if there are any. Only real steps change them."""

    model_before: Model
    model_after: Model
    tau_before: Table | None = None
    tau: Table | None = None

    def expected(self) -> Entries:
        return {"model": self.model_before, "tau": self.tau_before}

    def observed(self) -> Entries:
        return {"model": self.model_after, "tau": self.tau}

    def example(self, observed: Entries | None = None) -> Example:
        rows = [
            Row(f"model[{pair[0]}][{pair[1]}]", "", show(outcome), show(self.model_after.get(pair)))
            for pair, outcome in self.model_before.items()
            if self.model_after.get(pair) != outcome
        ]
        return Example(
            "After one call of planning_step", rows or [Row("tau", "", show(self.tau_before), show(self.tau))]
        )


class ReachesEveryPair(Rule):
    """Drawn fairly, one of four pairs is missed in 120 replays with a chance below 10⁻¹⁴."""

    reached: dict[Entry, bool]

    def expected(self) -> Entries:
        return dict.fromkeys(self.reached, "replayed")

    def observed(self) -> Entries:
        return {pair: "replayed" if reached else "never" for pair, reached in self.reached.items()}

    def replays(self) -> int:
        return int(self.case["info"]["planning_steps"] * self.case["moves"].count(["planning_step"]))

    def follow_up(self) -> Case | None:
        if self.agrees() or self.replays() > LongPlans.REPLAYS:
            return None
        return LongPlans.replaying(self.case, 4 * LongPlans.REPLAYS, self.case["info"]["planning_steps"] == 1)

    def label(self, key: Entry) -> str:
        return f"state {key[0]}, action {key[1]}"

    def story(self) -> str:
        return f"{self.replays()} replays, {self.case['info']['planning_steps']} a call, of a model with four pairs"
