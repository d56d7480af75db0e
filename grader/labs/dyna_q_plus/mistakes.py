"""The mistakes that can be made in what Dyna-Q+ adds."""

import math

from grader.labs.dyna_q_plus.rule import PlanningWithBonus
from grader.labs.kit.rule import Mistake, Rerun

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
