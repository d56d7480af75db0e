"""The mistakes that can be made in learning a model and in planning with it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from grader.mistakes.mistake import mistake
from grader.mistakes.signs import MEMORY_SIGNS, changes, nothing_changed
from grader.mistakes.updates import DISCOUNT_IN_TERMINAL, NO_WRITE_BACK, WRONG_ACTION, WRONG_STATE


def _pair(call: Any) -> tuple[int, int]:
    return call.inputs["state"], call.inputs["action"]


def _stored(call: Any) -> Any:
    return call.outputs["model"].get(_pair(call))


def _stores_wrong(part: int) -> Callable[[Any], bool]:
    def shows(call: Any) -> bool:
        due = call.inputs["next_state"], call.inputs["reward"]
        is_new = _stored(call) != call.inputs["model"].get(_pair(call))
        return bool(
            is_new and _stored(call) and _stored(call)[part] != due[part] and _stored(call)[1 - part] == due[1 - part]
        )

    return lambda behaviour: sum(map(shows, behaviour.wrong)) > len(behaviour.wrong) / 3


def _filed_elsewhere(behaviour: Any) -> bool:
    return any(
        outcome == (call.inputs["next_state"], call.inputs["reward"]) != (pair[0], 0) and outcome != _stored(call)
        for call in behaviour.wrong
        for (pair,), outcome in changes(call, "model").items()
    )


def _forgets(behaviour: Any) -> bool:
    return any(
        pair != _pair(call)
        and pair in call.inputs["model"]
        and outcome in {None, (pair[0], 0)} - {(call.inputs["next_state"], call.inputs["reward"])}
        for call in behaviour.wrong
        for (pair,), outcome in changes(call, "model").items()
    )


OUTCOME = "`model[state][action]` is `(next state, reward)`."
MODEL = [
    mistake(
        "model-outcome-swapped",
        "The model holds the reward first and the next state second.",
        OUTCOME,
        ("(next_state, reward)", "(reward, next_state)"),
    ),
    mistake(
        "model-wrong-pair",
        "The outcome is filed under another state or action than the ones that led to it.",
        "File it under the state left and the action taken there, before either is overwritten.",
        sign=_filed_elsewhere,
    ),
    mistake(
        "model-wrong-reward",
        "The reward in the model is not the one that was paid.",
        "The model keeps the reward as the world paid it, not a target or a bonus.",
        sign=_stores_wrong(1),
    ),
]
WRONG_NEXT_STATE = mistake(
    "model-wrong-next-state",
    "The next state in the model is not the one that was reached.",
    OUTCOME,
    sign=_stores_wrong(0),
)
REMEMBERING = [
    NO_WRITE_BACK.shown_by(nothing_changed, "The model is the same after your update as before it."),
    *MODEL,
    WRONG_NEXT_STATE,
    mistake(
        "model-forgets-actions",
        "Learning about one action wipes what the model knew about others.",
        "Make a state's dictionary only on the first visit, then add to it.",
        sign=_forgets,
    ),
    mistake(
        "model-keeps-old-outcome",
        "Once a state or a pair is in the model, a new outcome is not stored.",
        "The world can change, so always store the latest outcome.",
        sign=lambda behaviour: (
            not nothing_changed(behaviour)
            and all(call.inputs["model"] and not changes(call, "model") for call in behaviour.wrong)
        ),
    ),
]
NOT_TOLD = mistake(
    "model-not-updated",
    "The model does not learn of this step.",
    "Call `update_model` with the state and action left, the state reached (−1 at the end) and the reward.",
    sign=nothing_changed,
)
TELLING = [NOT_TOLD, *MODEL, WRONG_NEXT_STATE]
TELLING_THE_END = [
    NOT_TOLD,
    *MODEL,
    mistake(
        "end-not-marked",
        "The model does not record that the episode ended, so planning will bootstrap past the end.",
        "Store −1 as the next state.",
        sign=lambda behaviour: not nothing_changed(behaviour) and _stores_wrong(0)(behaviour),
    ),
]


def _changed_outside_the_model(behaviour: Any, depth: int) -> bool:
    name = behaviour.check.writes
    return any(
        path[:depth] not in {pair[:depth] for pair in call.inputs["model"]}
        for call in behaviour.wrong
        for path in changes(call, name)
    )


REPLAYS = mistake(
    "wrong-number-of-replays",
    "You replay once, whatever `planning_steps` is.",
    "Draw a pair and update it `self.planning_steps` times.",
    ("planning_steps", "1"),
)
PLANNING = [
    NO_WRITE_BACK.shown_by(nothing_changed),
    WRONG_STATE.shown_by(
        lambda behaviour: _changed_outside_the_model(behaviour, 1),
        "Planning changed the value of a state that the model has never seen left.",
    ),
    WRONG_ACTION.shown_by(
        lambda behaviour: _changed_outside_the_model(behaviour, 2) and not _changed_outside_the_model(behaviour, 1),
        "Planning changed the value of an action that the model does not hold for that state.",
    ),
    DISCOUNT_IN_TERMINAL.made_by(("done", "False", "next_state", "(state if next_state == -1 else next_state)")),
    mistake(
        "ending-not-replayed",
        "A remembered ending is drawn but not learnt from.",
        "When the next state is −1, update towards the reward alone.",
        ("entry += X", "entry += 0 if done else X"),
    ),
    mistake(
        "zero-taken-as-end",
        "You treat next state 0 as the end of an episode.",
        "Only −1 marks the end.",
        ("next_state == -1", "next_state <= 0"),
    ),
    REPLAYS,
    REPLAYS.made_by(("planning_steps", "planning_steps - 1"), what="You replay once too few."),
    REPLAYS.made_by(("planning_steps", "planning_steps + 1"), what="You replay once too often."),
    REPLAYS.made_by(("planning_steps", "min(planning_steps, 1)"), what="Only one of the pairs drawn is updated."),
]
PLANNING_CHANGES_MORE = mistake(
    "planning-changes-the-model",
    "Planning changes the model or the ages in `tau`.",
    "Planning only changes Q-values. Keep a bonus in a local variable, and leave the rest to real steps.",
    sign=bool,
)
LONG_PLANNING = [
    REPLAYS.shown_by(
        lambda behaviour: any(
            behaviour.check.observed(c)["replays in all"] != c.inputs["replays"] for c in behaviour.wrong
        ),
        "When `planning_steps` is large, you do not replay that many times.",
    ),
    mistake(
        "some-pairs-never-replayed",
        "Some of the model's pairs are never replayed.",
        "For every replay, draw afresh a state from the model, then one of the actions that it holds for that state.",
        sign=lambda behaviour: any(behaviour.check.observed(call)["pairs never replayed"] for call in behaviour.wrong),
    ),
]
TOO_EARLY = mistake(
    "plans-too-early",
    "You plan before the model has learnt of this step.",
    "Update the value, then the model, then plan.",
    ("model", "old_model", "planning_steps", "planning_steps * bool(old_model)"),
)
TOO_OFTEN = mistake(
    REPLAYS.id,
    "You plan twice after one real step.",
    "Call `self.planning_step()` once. It has its own loop over `self.planning_steps`.",
    ("planning_steps", "2 * planning_steps"),
)
THEN_PLANNING = [
    mistake("no-planning", "The agent never plans here.", "Call `self.planning_step()`.", ("planning_steps", "0")),
    TOO_EARLY,
    TOO_EARLY.shown_by(
        lambda behaviour: replace(behaviour.check, learns_last=True).explains(behaviour.rule, [], behaviour.calls),
        "You plan before the update from the real step.",
    ),
    TOO_OFTEN,
    TOO_OFTEN.made_by(("planning_steps", "planning_steps**2"), what="You plan `planning_steps` times over."),
    *MEMORY_SIGNS,
]
