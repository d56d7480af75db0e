"""Dyna-Q+: planning with a bonus for what has long gone untried (Sutton and Barto, 2018, section 8.3)."""

from typing import Any

from grader.authoring import Lab, Model, Table, any_of, rule
from grader.labs.q_learning import q_learning

lab = Lab("dyna-q-plus", "Keep exploring in a changing world: Dyna-Q+", lesson=12)

learn = rule(q_learning.function)
learn.mistake(
    "bonus-on-real-reward",
    "You add the bonus to a real reward.",
    "Only planned rewards get it. The direct update learns from what the world paid.",
    edit=[("reward", f"reward + kappa * (tau[state][action] + {aged}) ** 0.5") for aged in (0, 1)],
)


@rule
def remember(model: Model, state: int, action: int, next_state: int, reward: float, num_actions: int) -> None:
    if (state, action) not in model:
        model.update({(state, untried): (state, 0) for untried in range(num_actions)})
    model[state, action] = next_state, reward


def misdescribes(behaviour: Any) -> bool:
    faults = ((call, each) for call in behaviour.wrong for each in behaviour.check.faults(behaviour.rule, call))
    return any(
        each.got and each.expected == (call.inputs["state"], 0) and each.path[0] not in call.inputs["model"]
        for call, each in faults
    )


UNTRIED = "On a first visit, model each untried action as `(past_state, 0)`. Then store the real outcome."
remember.mistake(
    "untried-actions-not-modelled",
    "On a first visit the untried actions are left out of the model, so they can never earn a bonus.",
    UNTRIED,
    edit=("num_actions", "0"),
)
remember.mistake(
    "untried-actions-misdescribed", "The untried actions are not self-loops that pay 0.", UNTRIED, sign=misdescribes
)
remember.mistake(
    "tried-action-overwritten",
    "On a first visit the action that was taken is also modelled as a self-loop.",
    UNTRIED,
    edit=("model.update(X)", "return model.update(X)"),
)
remember.mistake("four-actions-written-in", edit=("num_actions", "4"))


@rule
def age(tau: Table, state: int, action: int) -> None:
    tau[:] = [[steps + 1 for steps in row] for row in tau]
    tau[state][action] = 0


def ages_wrongly(behaviour: Any, zeroed: bool) -> bool:
    """Some pair other than the one taken is wrong: zeroed, or else not one step older."""
    faults = ((call, each) for call in behaviour.wrong for each in behaviour.check.faults(behaviour.rule, call))
    others = [each for call, each in faults if each.path != (call.inputs["state"], call.inputs["action"])]
    return any(1 < each.expected < 100 and (each.got == 0) == zeroed for each in others)


AGEING = "Add 1 to all of `tau`, then set the entry of the state left and the action taken there to 0."
age.mistake("tau-not-reset", "The pair just taken keeps its age.", AGEING, edit=("tau[state][action] = 0", "pass"))
age.mistake("tau-not-reset", "You zero the pair before ageing all, so it ends at 1.", edit=("0", "1"))
age.mistake("tau-not-aged", "The other pairs do not each get one step older.", AGEING, edit=("steps + 1", "steps"))
age.mistake("tau-not-aged", sign=lambda behaviour: ages_wrongly(behaviour, zeroed=False))
age.mistake(
    "tau-wrong-pair",
    "You zero the age of another pair than the one just taken.",
    AGEING,
    sign=lambda behaviour: ages_wrongly(behaviour, zeroed=True),
)


@rule
def plan(
    q: Table, model: Model, tau: Table, planning_steps: int, step_size: float, discount: float, kappa: float
) -> None:
    for _ in range(planning_steps):
        state, action = any_of(model)
        next_state, reward = model[state, action]
        done = next_state == -1
        bonus = kappa * abs(tau[state][action]) ** 0.5
        target = reward + bonus if done else reward + bonus + discount * max(q[next_state])
        error = target - q[state][action]
        q[state][action] += step_size * error


BONUS = "A planned reward is the model's reward + κ × √τ, with the τ of the pair replayed, at an episode's end too."
plan.mistake("no-bonus", "Planned rewards get no bonus, so this is plain Dyna-Q.", BONUS, edit=("kappa", "0"))
plan.mistake("wrong-bonus", "Your bonus is κ × τ.", BONUS, edit=("X ** 0.5", "X"))
plan.mistake("wrong-bonus", "Your bonus is √(κ × τ).", edit=("kappa", "kappa ** 0.5"))
plan.mistake("wrong-bonus", "You subtract the bonus.", edit=("kappa", "-kappa"))
plan.mistake("wrong-bonus", "A replayed ending gets no bonus.", edit=("kappa", "0 if done else kappa"))
plan.mistake("wrong-bonus", "Your κ is {constant}.", edit=("kappa", "constant"), constant=(1e-5, 100))
plan.mistake(
    "wrong-bonus",
    "Your planning is right when κ is 0, so the slip is in the bonus.",
    sign=lambda behaviour: all(call.inputs["kappa"] for call in behaviour.wrong),
)

lab.planner("DynaQPlusAgent", learn, remember=remember, plan=plan, age=age, settings={"kappa": [0.2, 0.5, 0.0, 0.05]})
