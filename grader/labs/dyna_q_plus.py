"""Dyna-Q+: planning with a bonus for what has long gone untried (Sutton and Barto, 2018, section 8.3)."""

import math
from typing import Any

from grader.labs.drivers.agents import Table
from grader.labs.dyna_q import (
    MODEL_MISTAKES,
    PLANNING_MISTAKES,
    DynaQ,
    Planning,
    PlanningInStep,
    Remembering,
    draw_dyna_info,
)
from grader.labs.kit import st
from grader.labs.kit.episodes import Setup
from grader.labs.kit.lab import Check, Draw, Lab, Trial
from grader.labs.kit.rule import Entries, Mistake, Rerun, Rule
from grader.labs.kit.update import Entry
from grader.report.results import show


class RememberingUntried(Remembering):
    """On a first visit the untried actions are modelled as self-loops that pay 0."""

    def untried_outcome(self) -> tuple[int, float]:
        return self.pair()[0], 0

    def untried(self) -> range:
        return range(self.num_actions)

    def others(self) -> Entries:
        state = self.pair()[0]
        known = any(pair[0] == state for pair in self.model_before)
        return {} if known else {(state, action): self.untried_outcome() for action in self.untried()}


class PlanningWithBonus(Planning):
    kappa: float
    tau: Table

    def age(self) -> float:
        return self.tau[self.left][self.left_action]

    def bonus(self) -> float:
        return self.kappa * math.sqrt(self.age())

    def paid(self) -> float:
        return self.reward + self.bonus()

    def rates(self) -> dict[str, float]:
        return super().rates() | {"κ": self.kappa}

    def values(self) -> dict[str, float]:
        return super().values() | {"√τ": math.sqrt(self.age()), "τ": self.age()}

    def working(self) -> str:
        bonus = (
            f"reward with bonus = {show(self.reward)} + {show(self.kappa)} × √{show(self.age())} = {show(self.paid())}"
        )
        return super().working().replace(":\n", f":\n{bonus}\n", 1)


class PlanningInStepWithBonus(PlanningInStep, PlanningWithBonus):
    tau_before: Table

    def expected(self) -> Entries:
        """`tau` may be aged before planning or after it."""
        return PlanningInStep.expected(self.but(tau=self.any_of([self.tau, self.tau_before])))


class Ageing(Rule):
    """Every pair gets a step older, and the one just taken is fresh."""

    tau_before: Table
    tau: Table
    left: int
    left_action: int
    stale: bool

    def taken(self) -> Entry | None:
        return self.left, self.left_action

    def fresh(self) -> float:
        return 0.0

    def aged(self, age: float) -> float:
        return age + 1

    def expected(self) -> Entries:
        taken = self.taken()
        ages = {(s, a): self.aged(age) for s, row in enumerate(self.tau_before) for a, age in enumerate(row)}
        return {taken: self.fresh(), **ages} | {taken: self.fresh()} if taken else ages

    def observed(self) -> Entries:
        return {(state, action): age for state, row in enumerate(self.tau) for action, age in enumerate(row)}

    def agrees(self) -> bool:
        return self.expected() == self.observed()

    def before(self, key: Entry) -> float:
        return self.tau_before[key[0]][key[1]]

    def applies(self) -> bool:
        return not self.stale

    def label(self, key: Entry) -> str:
        return f"tau[{key[0]}, {key[1]}]"

    def story(self) -> str:
        return f"Left state {self.left} by action {self.left_action}"


UNTRIED = Mistake(
    "untried-actions-not-modelled",
    "On a first visit the untried actions are left out of the model, so they can never earn a bonus.",
    "Model each untried action as `(past_state, 0)`: it stays put and pays nothing.",
    others=lambda m: {},
)
UNTRIED_MISTAKES = [
    UNTRIED,
    Mistake(
        "untried-actions-misdescribed",
        "The untried actions are in the model, but not as self-loops that pay 0.",
        UNTRIED.hint,
        evidence=lambda calls, rerun: any(
            call.model.get(pair, outcome) != outcome
            for call in calls
            for pair, outcome in call.others().items()
            if pair != call.pair()
        ),
    ),
    Mistake(
        "tried-action-overwritten",
        "On a first visit the action that was taken is also modelled as a self-loop.",
        "Fill in the untried actions first, then store the real outcome.",
        expected=lambda m: {m.pair(): m.outcome(), **m.others()},
    ),
    Mistake(
        "four-actions-written-in",
        "You model four actions, however many there are.",
        "Use `self.actions`.",
        untried=lambda m: range(4),
    ),
]


def _right_without_bonus(calls: list[PlanningWithBonus], rerun: Rerun) -> bool:
    cases = [call.case | {"info": call.case["info"] | {"kappa": 0.0}} for call in calls if not call.agrees()]
    return all((run := rerun(case)) and all(call.agrees() for call in run) for case in cases)


BONUS = Mistake(
    "wrong-bonus",
    "Your bonus is κ × τ.",
    "A planned reward is the model's reward + κ × √τ, with the τ of the pair replayed, at the end of an episode too.",
    bonus=lambda p: p.kappa * p.age(),
)
BONUS_MISTAKES = [
    Mistake("no-bonus", "Planned rewards get no bonus, so this is plain Dyna-Q.", BONUS.hint, bonus=lambda p: 0),
    BONUS,
    Mistake(
        BONUS.id,
        "Your planning is right when κ is 0, so the slip is in the bonus.",
        BONUS.hint,
        evidence=_right_without_bonus,
    ),
    BONUS.also("Your bonus is √(κ × τ).", bonus=lambda p: math.sqrt(p.kappa * p.age())),
    BONUS.also("You subtract the bonus.", bonus=lambda p: -p.kappa * math.sqrt(p.age())),
    BONUS.also(
        "A replayed ending gets no bonus.", bonus=lambda p: (p.state is not None) * p.kappa * math.sqrt(p.age())
    ),
    BONUS.also("Your κ is {constant}.", constant=(1e-5, 100), bonus=lambda p: p.constant * math.sqrt(p.age())),
]
REAL_BONUS = Mistake(
    "bonus-on-real-reward",
    "You add the bonus to a real reward.",
    "Only planned rewards get it. The direct update learns from what the world paid.",
    paid=lambda u: u.reward + u.kappa * math.sqrt(u.tau_before[u.left][u.left_action] + u.any_of([0, 1])),
)
NOT_RESET = Mistake(
    "tau-not-reset",
    "The pair just taken keeps its age.",
    "Add 1 to all of `tau`, then set the entry of the state left and the action taken there to 0.",
    taken=lambda t: None,
)
AGEING_MISTAKES = [
    NOT_RESET,
    NOT_RESET.also("You zero the pair before ageing all, so it ends at 1.", fresh=lambda t: 1),
    Mistake(
        "tau-not-aged",
        "The other pairs do not each get one step older.",
        NOT_RESET.hint,
        evidence=lambda calls, rerun: any(
            age not in (0, call.before(pair) + 1)
            for call in calls
            for pair, age in call.observed().items()
            if pair != call.taken()
        ),
        aged=lambda t, age: age,
    ),
    Mistake(
        "tau-wrong-pair",
        "You zero the age of another pair than the one just taken.",
        NOT_RESET.hint,
        evidence=lambda calls, rerun: any(
            age == 0 and call.before(pair) and pair != call.taken()
            for call in calls
            for pair, age in call.observed().items()
        ),
    ),
]


def draw_plus_info(draw: Draw, states: int, actions: int, readable: bool) -> dict[str, Any]:
    kappa = draw(st.sampled_from([0.2, 0.5] if readable else [0.3, 0.05, 0.001, 0.0]))
    return draw_dyna_info(draw, states, actions, readable) | {"kappa": kappa}


class DynaQPlus(DynaQ):
    setup = Setup(DynaQ.setup.driver, draw_plus_info)
    remembering = RememberingUntried
    planning = PlanningWithBonus
    planning_in_step = PlanningInStepWithBonus
    model_mistakes = (*MODEL_MISTAKES, *UNTRIED_MISTAKES)
    planning_mistakes = (*PLANNING_MISTAKES, *BONUS_MISTAKES)
    direct_mistakes = (REAL_BONUS,)

    def bookkeeping(self, trial: Trial, model_mistakes: list[Mistake]) -> list[Check]:
        ageing = Check({"ages `tau`, and zeroes the pair taken": 1}, trial, Ageing, AGEING_MISTAKES, has_line=False)
        return [*super().bookkeeping(trial, model_mistakes), ageing]


LAB = Lab(
    "dyna-q-plus", "Keep exploring in a changing world: Dyna-Q+", "DynaQPlusAgent", DynaQPlus().exercises(), lesson=7
)
