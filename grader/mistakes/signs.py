"""Signs by which a mistake in a table's update shows, even beside some other slip that has no name."""

from typing import Any

from grader.drivers.compare import Path, close, differences
from grader.drivers.plain import numbers_in
from grader.mistakes.mistake import mistake
from grader.mistakes.updates import DISCOUNT_IN_TERMINAL, NO_WRITE_BACK, NOT_ADVANCED, WRONG_ACTION, WRONG_STATE

MOST_CALLS_PROBED = 4


def changes(call: Any, name: str) -> dict[Path, Any]:
    """The entries that a call changed, with their new values."""
    return {each.path: each.got for each in differences(call.inputs[name], call.outputs[name], call.tolerance)}


def nothing_changed(behaviour: Any) -> bool:
    name = behaviour.check.writes
    return all(call.inputs[name] == call.outputs[name] for call in behaviour.calls)


def _is_wiped(behaviour: Any) -> bool:
    name = behaviour.check.writes
    return not any(numbers_in([call.outputs[name] for call in behaviour.calls])) and not nothing_changed(behaviour)


def _first_changes(behaviour: Any) -> list[tuple[dict[str, Any], Path]]:
    """Only an episode's first update counts: later ones also go astray when the state is not remembered."""
    firsts = [call for call in behaviour.wrong if call.inputs["is_first"]]
    return [(call.inputs, path) for call in firsts for path in changes(call, behaviour.check.writes)]


def _another_state_changed(behaviour: Any) -> bool:
    return not _is_wiped(behaviour) and any(path[0] != step["state"] for step, path in _first_changes(behaviour))


def _another_action_changed(behaviour: Any) -> bool:
    return not _is_wiped(behaviour) and any(
        path[0] == step["state"] != step["next_state"] or (path[0] == step["state"] and step["done"])
        for step, path in _first_changes(behaviour)
        if path[1:] and path[1] != step["action"]
    )


def _shift(behaviour: Any, call: Any, one: dict[str, Any], other: dict[str, Any]) -> float | None:
    """How much more the same update adds to the table with the `other` inputs, if that is not down to chance."""
    name = behaviour.check.writes
    runs = [behaviour.again(call, inputs) for inputs in (one, other, one)]
    if not all(runs) or len({(run.inputs.get("action"), run.inputs.get("next_action")) for run in runs}) > 1:
        return None
    first, second, again = (sum(numbers_in(run.outputs[name])) - sum(numbers_in(run.inputs[name])) for run in runs)
    tolerance = 10 * runs[1].tolerance
    return None if not close(first, again, tolerance) else 0.0 if close(first, second, tolerance) else second - first


def _filled(table: list[Any], value: Any) -> list[Any]:
    """A table of the same size, whose entry at each path is `value` of that path."""
    rows = enumerate(table)
    return [[value(s, a) for a in range(len(row))] if isinstance(row, list) else value(s, 0) for s, row in rows]


def _end_leans_on_a_discounted_value(behaviour: Any) -> bool:
    """The discount multiplies a value: how much it matters depends on the table."""
    name = behaviour.check.writes
    for call in [call for call in behaviour.wrong if call.inputs["done"]][:1]:
        tables = (_filled(call.inputs[name], lambda s, a, by=by: by * (1 + s % 7 + a / 4)) for by in (1, 2))
        once, twice = (
            _shift(behaviour, call, {name: table, "discount": 0.3}, {name: table, "discount": 0.8}) for table in tables
        )
        return bool(once and twice is not None and not close(once, twice, 1e-4))
    return False


def _other_entries_matter(behaviour: Any) -> bool:
    """Raise every entry that has no part in the update, and see whether the result moves."""
    name = behaviour.check.writes
    if _end_leans_on_a_discounted_value(behaviour):  # which says it better
        return False
    for call in behaviour.wrong[:MOST_CALLS_PROBED]:
        step, exploring = call.inputs, {"epsilon": 1.0} if "epsilon" in call.inputs else {}
        low = _filled(step[name], lambda s, a: 1.0 + s % 7 + a / 4)
        if (probe := behaviour.again(call, {name: low, **exploring})) is None:
            continue
        own, ahead = (step["state"], probe.inputs.get("action", 0)), None if step["done"] else step["next_state"]
        high = _filled(low, lambda s, a, own=own, ahead=ahead: 1.0 + s % 7 + a / 4 + 5 * ((s, a) != own and s != ahead))
        is_own_entry_alone = [(*path, 0)[:2] for path in changes(probe, name)] == [own]
        if is_own_entry_alone and _shift(behaviour, call, {name: low, **exploring}, {name: high, **exploring}):
            return True
    return False


TRANSITION_SIGNS = [
    NO_WRITE_BACK.shown_by(nothing_changed),
    WRONG_STATE.shown_by(_another_state_changed, "You changed the value of another state than the one you just left."),
    WRONG_ACTION.shown_by(_another_action_changed),
    DISCOUNT_IN_TERMINAL.shown_by(_end_leans_on_a_discounted_value),
    mistake(
        "table-wiped",
        "After your update the whole table is back at zero.",
        "Make the table once. What is learnt is kept from one episode to the next.",
        sign=_is_wiped,
    ),
    mistake(
        "wrong-entry-read",
        "Your result depends on an entry of the table that has no part in this update.",
        "Check each index. Only the entry being updated and the values of the state landed on may be read.",
        sign=_other_entries_matter,
    ),
    mistake(
        "self-loop-mishandled",
        "Your update is right, except when the agent lands on the state that it left.",
        "Then both values are the same entry. Read all that you need before you write, and treat it like any step.",
        sign=lambda behaviour: (
            all(
                call.inputs["state"] == call.inputs["next_state"] and not call.inputs["done"]
                for call in behaviour.wrong
            )
            and len(behaviour.wrong) > 2
        ),
    ),
    mistake(
        "terminal-update-dropped",
        "The step that ends an episode is never learnt from.",
        "It pays a reward like any other, often the one that matters most. Update first, and leave the loop after.",
        sign=lambda behaviour: (
            not nothing_changed(behaviour)
            and all(call.inputs["is_last"] and not changes(call, behaviour.check.writes) for call in behaviour.wrong)
        ),
    ),
]

# For the steps before which an agent is seen to hold another state or action than its true one.
MEMORY_SIGNS = [
    NOT_ADVANCED.shown_by(
        lambda behaviour: (
            all(call.inputs["memory"][0] == call.inputs["first_state"] for call in behaviour.calls)
            and any(call.inputs["state"] != call.inputs["first_state"] for call in behaviour.calls)
        )
    ),
    mistake(
        "wrong-state-remembered",
        "What you store as the last state is not the state you landed on, so the next update goes astray.",
        "After the update, store the `state` that was passed in, and let nothing else overwrite it.",
        sign=lambda behaviour: any(
            call.inputs["memory"][0] not in (call.inputs["state"], call.inputs["first_state"])
            for call in behaviour.calls
        ),
    ),
    mistake(
        "action-not-remembered",
        "The action you store is not the one you return, so the next update credits an action that was not taken.",
        "Choose the action once, then store it and return it.",
        sign=lambda behaviour: any(
            call.inputs["memory"][1:] not in ([], [call.inputs["action"]]) for call in behaviour.calls
        ),
    ),
]
