"""Dyna-Q: Q-learning that also replays a learnt model (Sutton and Barto, 2018, section 8.2)."""

from collections.abc import Callable, Sequence
from typing import Any

from grader.labs.drivers.agents import Table
from grader.labs.drivers.planners import Planner
from grader.labs.kit import st
from grader.labs.kit.agent import UPDATES, step_checks
from grader.labs.kit.control import (
    EPSILON_GREEDY,
    Q_END,
    Q_STEP,
    SARSA_TARGET,
    EpsilonGreedy,
    choices,
    draw_control_info,
)
from grader.labs.kit.episodes import Setup
from grader.labs.kit.lab import Check, Draw, Exercise, Lab, Trial
from grader.labs.kit.planning_trials import (
    END,
    DirectEndings,
    DirectSteps,
    LongPlans,
    Model,
    ModelUpdates,
    PlannedEndings,
    PlannedSteps,
    Plans,
)
from grader.labs.kit.rule import Case, Entries, Mistake, Rule, Sample
from grader.labs.kit.update import Entry
from grader.labs.kit.update_mistakes import ANY_UPDATE, BOOTSTRAPPING, ENDING, NO_WRITE_BACK, WRONG_STATE
from grader.labs.q_learning import MAXIMUM_MISTAKES, QLearning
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


MODEL_NOT_UPDATED = Mistake(
    "model-not-updated",
    "The model does not learn of this step.",
    "Call `update_model` with the state and action left, the state reached (−1 at the end) and the reward.",
    expected=lambda m: {},
)
SWAPPED_OUTCOME = Mistake(
    "model-outcome-swapped",
    "The model holds the reward first and the next state second.",
    "`model[state][action]` is `(next state, reward)`.",
    outcome=lambda m: m.experienced()[::-1],
)
WRONG_PAIR = Mistake(
    "model-wrong-pair",
    "The outcome is filed under another state or action than the ones that led to it.",
    "File it under the state left and the action taken there, before either is overwritten.",
    evidence=lambda calls, rerun: any(
        call.model.get(call.pair()) in (None, (call.pair()[0], 0))
        and any(now != (pair[0], 0) for pair, now in call.observed().items() if now and pair != call.pair())
        for call in calls
    ),
)


def _stores_wrong(part: int) -> Callable[[list[Remembering], object], bool]:
    return lambda calls, rerun: any(
        (stored := call.observed().get(call.pair()))
        and stored[part] != call.outcome()[part]
        and stored[1 - part] == call.outcome()[1 - part]
        for call in calls
    )


WRONG_NEXT_STATE = Mistake(
    "model-wrong-next-state",
    "The next state in the model is not the one that was reached.",
    SWAPPED_OUTCOME.hint,
    evidence=_stores_wrong(0),
)
WRONG_REWARD = Mistake(
    "model-wrong-reward",
    "The reward in the model is not the one that was paid.",
    "The model keeps the reward as the world paid it, not a target or a bonus.",
    evidence=_stores_wrong(1),
)
MODEL_MISTAKES = [
    Mistake(
        NO_WRITE_BACK.id,
        "The model is the same after your update as before it.",
        "Store the outcome in `self.model` itself.",
        expected=lambda m: {},
    ),
    SWAPPED_OUTCOME,
    WRONG_PAIR,
    WRONG_NEXT_STATE,
    WRONG_REWARD,
    Mistake(
        "model-forgets-actions",
        "Learning about one action wipes what the model knew about the state's other actions.",
        "Make a state's dictionary only on the first visit, then add to it.",
        evidence=lambda calls, rerun: any(
            pair != call.pair() and pair[0] == call.pair()[0] and call.before(pair) and now in (None, (pair[0], 0))
            for call in calls
            for pair, now in call.observed().items()
        ),
    ),
    Mistake(
        "model-keeps-old-outcome",
        "Once a state or a pair is in the model, a new outcome is not stored.",
        "The world can change, so always store the latest outcome.",
        evidence=lambda calls, rerun: (
            all(
                call.model.get(call.pair()) == call.outcome()
                for call in calls
                if call.observed() or not call.model_before
            )
            and any(not call.observed() and not call.agrees() for call in calls)
        ),
    ),
]
TELLING_MISTAKES = [MODEL_NOT_UPDATED, SWAPPED_OUTCOME, WRONG_PAIR, WRONG_REWARD]
STEP_MODEL_MISTAKES = [*TELLING_MISTAKES, WRONG_NEXT_STATE]
END_MODEL_MISTAKES = [
    *TELLING_MISTAKES,
    Mistake(
        "end-not-marked",
        "The model does not record that the episode ended, so planning will bootstrap past the end.",
        "Store −1 as the next state.",
        evidence=lambda calls, rerun: all(call.model.get(call.pair(), (END,))[0] != END for call in calls),
    ),
]

REPLAYS = Mistake(
    "wrong-number-of-replays",
    "You replay once, whatever `planning_steps` is.",
    "Draw a pair and update it `self.planning_steps` times.",
    replays=lambda p: 1,
)
PLANNING_MISTAKES = [
    *(mistake for mistake in ANY_UPDATE if mistake is not WRONG_STATE),
    *BOOTSTRAPPING,
    *ENDING,
    *MAXIMUM_MISTAKES,
    Mistake(
        WRONG_STATE.id,
        "Planning changed the value of a state that the model has never seen left.",
        "Update the state and action that you drew from the model, not the state they lead to or the last real one.",
        evidence=lambda calls, rerun: any({s for s, _ in call.changes} - {s for s, _ in call.model} for call in calls),
    ),
    Mistake(
        "wrong-action-nudged",
        "Planning changed the value of an action that the model does not hold for that state.",
        "Update the very action that you drew from the model.",
        evidence=lambda calls, rerun: (
            any(
                pair not in call.model and pair[0] in {s for s, _ in call.model}
                for call in calls
                for pair in call.changes
            )
            and not any({s for s, _ in call.changes} - {s for s, _ in call.model} for call in calls)
        ),
    ),
    Mistake(
        "ending-not-replayed",
        "A remembered ending is drawn but not learnt from.",
        "When the next state is −1, update towards the reward alone.",
        writes=lambda p: {} if p.state is None else {p.entry(): p.new()},
    ),
    Mistake(
        "zero-taken-as-end",
        "You treat next state 0 as the end of an episode.",
        "Only −1 marks the end.",
        future=lambda p: p.gamma() * p.ahead() if p.state else 0,
    ),
    REPLAYS,
    REPLAYS.also("You replay once too few.", replays=lambda p: max(p.planning_steps - 1, 0)),
    REPLAYS.also("You replay once too often.", replays=lambda p: p.planning_steps + 1),
    REPLAYS.also("Only the last pair drawn is updated.", replays=lambda p: min(p.planning_steps, 1)),
]
PLANNING_CHANGES_MORE = Mistake(
    "planning-changes-the-model",
    "Planning changes the model or the ages in `tau`.",
    "Planning only changes Q-values. Keep a bonus in a local variable, and leave the rest to real steps.",
    evidence=lambda calls, rerun: not all(call.agrees() for call in calls),
)
NOT_EVERY_PAIR = Mistake(
    "some-pairs-never-replayed",
    "Some of the model's pairs are never replayed.",
    "For every replay, draw afresh a state from the model, then one of the actions that it holds for that state.",
    evidence=lambda calls, rerun: not all(call.agrees() for call in calls),
)
PLANS_IN_STEP_MISTAKES = [
    Mistake("no-planning", "The agent never plans here.", "Call `self.planning_step()`.", replays=lambda p: 0),
    Mistake(
        "plans-too-early",
        "You plan before the model has learnt of this step.",
        "Update the value, then the model, then plan.",
        remembered_outcomes=lambda p: p.model_before,
    ),
]


def draw_dyna_info(draw: Draw, states: int, actions: int, readable: bool) -> dict[str, Any]:
    info = draw_control_info(draw, states, actions, readable)
    info["random_seed"] = info.pop("seed")
    return info | {"planning_random_seed": draw(st.integers(1, 9999)), "planning_steps": 0}


class DynaQ:
    """The lab, in pieces that Dyna-Q+ can replace."""

    setup = Setup(Planner("q_values", ("past_state", "past_action")), draw_dyna_info)
    remembering: type[Remembering] = Remembering
    planning: type[Planning] = Planning
    planning_in_step: type[PlanningInStep] = PlanningInStep
    model_mistakes: Sequence[Mistake] = MODEL_MISTAKES
    planning_mistakes: Sequence[Mistake] = PLANNING_MISTAKES
    direct_mistakes: Sequence[Mistake] = ()

    def bookkeeping(self, trial: Trial, model_mistakes: list[Mistake]) -> list[Check]:
        return [Check({"tells the model what happened": 1}, trial, RememberingStep, model_mistakes, has_line=False)]

    def then_plans(self, trial: Trial) -> Check:
        mistakes = PLANS_IN_STEP_MISTAKES
        return Check({"then plans": 1}, trial, self.planning_in_step, mistakes, builds_on_earlier=True, has_line=False)

    def exercises(self) -> list[Exercise]:
        setup, actions = self.setup, choices(self.setup)
        steps, endings = DirectSteps(setup), DirectEndings(setup)
        step_mistakes = [*Q_STEP, SARSA_TARGET, *MAXIMUM_MISTAKES, *self.direct_mistakes]
        updates, remembers, *acts = step_checks(steps, QLearning, step_mistakes, actions, EpsilonGreedy, EPSILON_GREEDY)
        model = Check({"stores the latest outcome": 2}, ModelUpdates(setup), self.remembering, self.model_mistakes)
        replays = Check(
            {"replays the model as Q-learning would": 4}, Plans(setup), self.planning, self.planning_mistakes
        )
        only_reads = Check(replays.parts, replays.trial, LeavesTheRestAlone, [PLANNING_CHANGES_MORE], has_line=False)
        spread = Check({"replays every pair": 1}, LongPlans(setup, "long plans"), ReachesEveryPair, [NOT_EVERY_PAIR])
        step = [
            updates,
            remembers,
            *self.bookkeeping(steps, STEP_MODEL_MISTAKES),
            self.then_plans(PlannedSteps(setup, "planned steps")),
            *acts,
        ]
        end = [
            Check({UPDATES: 3}, endings, QLearning, [*Q_END, *self.direct_mistakes]),
            *self.bookkeeping(endings, END_MODEL_MISTAKES),
            self.then_plans(PlannedEndings(setup, "planned endings")),
        ]
        return [
            Exercise("update_model", [model._replace(has_line=False)]),
            Exercise("planning_step", [only_reads, replays, spread._replace(builds_on_earlier=True, has_line=False)]),
            Exercise("agent_start", acts[:1]),
            Exercise("agent_step", step),
            Exercise("agent_end", end),
        ]


LAB = Lab("dyna-q", "Plan with a learnt model: Dyna-Q", "DynaQAgent", DynaQ().exercises(), lesson=6)
