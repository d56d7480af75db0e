"""Signs that need only a function's recorded results, as a made lab has them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from grader.drivers.compare import Difference, Path, at, close, differences
from grader.drivers.function import GRADIENT, RESULT
from grader.drivers.plain import numbers_in
from grader.mistakes.mistake import Mistake, mistake
from grader.mistakes.roles import role_of
from grader.mistakes.slips import SLIPS
from grader.mistakes.updates import DISCOUNT_IN_TERMINAL, NO_WRITE_BACK, WRONG_STATE

WRONG_ORDER, CLEAR_GAP = SLIPS[0], 0.12


def _flags_of(behaviour: Any) -> list[str]:
    return [name for name in behaviour.calls[0].inputs if role_of(name) == "done"]


def _has_an_end(behaviour: Any, call: Any) -> bool:
    return any(any(numbers_in(behaviour.check.given(call)[name])) for name in _flags_of(behaviour))


def _is_wrong_only_at_ends(behaviour: Any) -> bool:
    is_tried_without = not all(_has_an_end(behaviour, call) for call in behaviour.calls)
    return is_tried_without and all(_has_an_end(behaviour, call) for call in behaviour.wrong)


def _ignores_the_end(behaviour: Any) -> bool:
    def is_the_same_without(call: Any) -> bool:
        cleared = {name: _cleared(call.inputs[name]) for name in _flags_of(behaviour)}
        return close(call.outputs, behaviour.again(call, cleared).outputs, call.tolerance)

    has_discount = any(role_of(name) == "discount" for name in behaviour.check.given(behaviour.calls[0]))
    return has_discount and _is_wrong_only_at_ends(behaviour) and all(map(is_the_same_without, behaviour.wrong[:4]))


def _cleared(flags: Any) -> Any:
    if isinstance(flags, dict):
        return flags | {"items": _cleared(flags["items"])} if "items" in flags else 0.0
    return [*map(_cleared, flags)] if isinstance(flags, list) else type(flags)(0)


def _returns_its_table_unchanged(behaviour: Any) -> bool:
    tables = [name for name in behaviour.calls[0].inputs if role_of(name) == "values"]
    return any(
        all(
            isinstance(table := behaviour.check.given(call)[name], list) and close(table, call.outputs[RESULT], 0)
            for call in behaviour.calls
        )
        for name in tables
    ) and any(role_of(name) == "step_size" for name in behaviour.calls[0].inputs)


def _changes_the_state_reached(behaviour: Any) -> bool:
    """Wherever the two differ, it is the row of the state reached that changes, and not that of the state left."""
    check, shown = behaviour.check, []
    for call in behaviour.calls:
        given = {role_of(name): value for name, value in call.inputs.items() if type(value) is int}
        if given["state"] != given["next_state"] and not _has_an_end(behaviour, call):
            before = check.before(call)
            rows = [
                {each.path[1] for each in differences(before, {n: outputs.get(n) for n in before}, call.tolerance)}
                for outputs in (check.expected(behaviour.rule, call), call.outputs)
            ]
            shown += [rows[1] == {given["next_state"]}] if rows[0] == {given["state"]} and rows[1] else []
    return len(shown) > 1 and all(shown)


def _faults(behaviour: Any) -> list[tuple[Any, Difference]]:
    return [(call, each) for call in behaviour.wrong for each in behaviour.check.faults(behaviour.rule, call)]


def _is_scaled(behaviour: Any) -> bool:
    """In each call, whatever is wrong is wrong by one factor."""
    factors: dict[int, list[float]] = {}
    for call, (_, expected, got) in _faults(behaviour):
        factors.setdefault(id(call), []).append(got / expected)
    within = all(max(each) - min(each) < 1e-3 * abs(each[0]) for each in factors.values())
    across = {f"{each[0]:.3g}" for each in factors.values()}
    return within and len(factors) > 2 and (len(across) == 1 or sum(len(each) > 2 for each in factors.values()) > 2)


def _is_wrong_at_an_edge(behaviour: Any) -> bool:
    def ends(call: Any, path: Path) -> set[str]:
        holder = at(behaviour.check.expected(behaviour.rule, call), path[:-1])
        return {name for name, index in (("first", 0), ("last", len(holder) - 1)) if path[-1] == index and holder[2:]}

    found = [ends(call, each.path) for call, each in _faults(behaviour) if len(numbers_in(call.outputs)) > 2]
    return len(found) > 2 and bool(set.intersection(*found))


def _is_shuffled(behaviour: Any) -> bool:
    def is_so(call: Any) -> bool:
        due, got = numbers_in(behaviour.check.expected(behaviour.rule, call)), numbers_in(call.outputs)
        return close(sorted(due), sorted(got), call.tolerance)

    return len(behaviour.wrong) > 2 and all(map(is_so, behaviour.wrong))


def _is_cut_to_whole(behaviour: Any) -> bool:
    return len(behaviour.wrong) > 2 and all(got == int(due) for _, (_, due, got) in _faults(behaviour))


def _only_where(behaviour: Any, holds: Callable[[Any], object]) -> bool:
    """It holds of every case that goes wrong, and most of the cases are of another sort."""
    others = [call for call in behaviour.calls if not holds(call.case)]
    return len(behaviour.wrong) > 1 and all(holds(call.case) for call in behaviour.wrong) and len(others) > 5


def _is_all_below_zero(case: Any) -> bool:
    return bool(case.get("texture") == "negative")


def _leaning(behaviour: Any) -> float:
    """How much more often than is due the likeliest outcome comes, at the least; or how much less, as a negative."""
    check, gaps = behaviour.check, []
    for situation, counts in check.tally(behaviour.rule, behaviour.calls).items():
        if (due := max(situation.chances)) > 1.2 * sorted(situation.chances)[-2]:
            gaps.append(counts[situation.chances.index(due)] / counts.total() - due)
    clear = [gap for gap in gaps if abs(gap) > CLEAR_GAP]
    return min(clear, key=abs) if clear[1:] and min(clear) * max(clear) > 0 else 0


def wrong_only_in(part: Path, name: str) -> Mistake:
    """Of a function that gives or changes several things."""
    return mistake(
        "one-part-wrong",
        f"Only {name} is wrong. All the rest is right, on every case.",
        "Go through what the exercise says of that part alone.",
        sign=lambda behaviour: all(each.path[: len(part)] == part for _, each in _faults(behaviour)),
        is_slip=True,
    )


def ignores(name: str) -> Mistake:
    """A twin of a case differs from it in one input alone, and so does its right result."""

    def sign(behaviour: Any) -> bool:
        calls = {call.case["id"]: call for call in behaviour.calls}
        twins = [
            (call, calls[call.case["twin"][1]]) for call in calls.values() if call.case.get("twin", "_")[0] == name
        ]
        return bool(twins) and all(close(one.outputs, other.outputs, 0) for one, other in twins)

    what = f"Your result stays the same when `{name}` changes, and it should not."
    return mistake("input-ignored", what, f"Find where `{name}` belongs in the computation.", sign=sign, is_slip=True)


# For a made lab, whose mistakes were recorded on its own cases alone.
RECORDED_SIGNS = [
    NO_WRITE_BACK.shown_by(_returns_its_table_unchanged),
    WRONG_STATE.shown_by(_changes_the_state_reached),
    DISCOUNT_IN_TERMINAL.shown_by(_ignores_the_end),
]
# What can still be said when no mistake explains the numbers.
SYMPTOMS = [
    mistake(
        "wrong-gradient",
        "Your values are right, but the gradients that flow from them are not.",
        "Check what is detached, and that nothing leaves torch on the way, as `.item()` and `.numpy()` make it.",
        sign=lambda behaviour: all(str(each.path[0]).startswith(GRADIENT) for _, each in _faults(behaviour)),
        is_slip=True,
    ),
    mistake(
        "end-mishandled",
        "Your result is right unless an episode ends.",
        "Work through what should happen at a step that is flagged as the end.",
        sign=_is_wrong_only_at_ends,
        is_slip=True,
    ),
    mistake(
        "wrong-scale",
        "Your numbers are the right ones times a factor.",
        "Look for a sum where a mean is due, a sign, or a factor that is missing or comes twice.",
        sign=_is_scaled,
        is_slip=True,
    ),
    mistake(
        "wrong-at-the-edge",
        "Only the entry at one end of your result is wrong.",
        "Follow the first and the last step by hand.",
        sign=_is_wrong_at_an_edge,
        is_slip=True,
    ),
    replace(WRONG_ORDER, edits=(), sign=_is_shuffled),
    mistake(
        "whole-numbers-only",
        "Your numbers are the right ones with their fractions cut off.",
        "An array of integers drops the fraction of whatever is stored in it. Make it an array of floats.",
        sign=_is_cut_to_whole,
        is_slip=True,
    ),
    mistake(
        "wrong-in-close-calls",
        "Your result is right except where a small change of the inputs would change it.",
        "So the quantity that you compare or round is a little off. Check its formula, constant by constant.",
        sign=lambda behaviour: _only_where(behaviour, lambda case: case.get("is_near_a_boundary")),
        is_slip=True,
    ),
    mistake(
        "wrong-below-zero",
        "Your result is right except where the numbers are negative.",
        "A running maximum that starts at 0 never goes below it. Start from the first value, or from −inf.",
        sign=lambda behaviour: _only_where(behaviour, _is_all_below_zero),
        is_slip=True,
    ),
]
RANDOM_SYMPTOMS = [
    mistake(
        "not-random",
        "On the same inputs you give the same result every time, where it should vary.",
        "Draw anew in every call, from the generator that you are given. One seeded in the call repeats itself.",
        sign=lambda behaviour: all(len(call.outputs["outcomes"]) == 1 for call in behaviour.calls),
        is_slip=True,
    ),
    mistake(
        "favourite-too-often",
        "The outcome that should be likeliest comes even more often than it should.",
        "Print the chances that you draw with, and compare them with the example's.",
        sign=lambda behaviour: _leaning(behaviour) > 0,
        is_slip=True,
    ),
    mistake(
        "favourite-too-seldom",
        "The outcome that should be likeliest comes less often than it should.",
        "Print the chances that you draw with, and compare them with the example's.",
        sign=lambda behaviour: _leaning(behaviour) < 0,
        is_slip=True,
    ),
]
