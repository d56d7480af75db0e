"""The mistakes that can be made in an n-step target, and the two conventions for its end."""

from grader.labs.drivers.series import features
from grader.labs.kit.rule import Convention, Mistake, Rerun
from grader.labs.nstep.rule import Targets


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
