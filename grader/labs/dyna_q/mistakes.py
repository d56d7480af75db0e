"""The mistakes that can be made in learning a model and in planning."""

from collections.abc import Callable

from grader.labs.dyna_q.rule import (
    Remembering,
)
from grader.labs.dyna_q.trial import (
    END,
)
from grader.labs.kit.rule import Mistake
from grader.labs.kit.update_mistakes import ANY_UPDATE, BOOTSTRAPPING, ENDING, NO_WRITE_BACK, WRONG_STATE
from grader.labs.q_learning import MAXIMUM_MISTAKES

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
