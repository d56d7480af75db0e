"""Signs of a mistake in the form of what a function gives back, whatever it computes."""

from typing import Any

from grader.drivers.function import RESULT
from grader.drivers.plain import numbers_in
from grader.mistakes.mistake import mistake
from grader.mistakes.updates import NO_WRITE_BACK


def _grows(behaviour: Any) -> bool:
    """The same call gives more than it did before."""
    call = behaviour.wrong[0]
    again = behaviour.again(call, {})
    return bool(again) and len(numbers_in(again.outputs)) > len(numbers_in(call.outputs))


def _nothing_stored(behaviour: Any) -> bool:
    check = behaviour.check
    due = {name for call in behaviour.wrong for name in check.changes(call, check.expected(behaviour.rule, call))}
    return bool(due) and not any(check.changes(call, call.outputs) for call in behaviour.calls)


def _changes_an_input(behaviour: Any) -> bool:
    check = behaviour.check
    due = {name for call in behaviour.calls for name in check.changes(call, check.expected(behaviour.rule, call))}
    return any(check.changes(call, call.outputs) - due for call in behaviour.wrong)


def _is_misshapen(behaviour: Any) -> bool:
    faults = (each for call in behaviour.wrong for each in behaviour.check.faults(behaviour.rule, call))
    is_misshapen = any(each.is_of_shape and each.got is not None and each.expected is not None for each in faults)
    return is_misshapen and not _grows(behaviour)


def _returns_nothing(behaviour: Any) -> bool:
    return all(RESULT in call.outputs and call.outputs[RESULT] is None for call in behaviour.calls)


FUNCTION_SIGNS = [
    NO_WRITE_BACK.shown_by(_nothing_stored),
    mistake(
        "nothing-returned",
        "The function returned nothing.",
        "End it with `return`, outside any loop.",
        sign=_returns_nothing,
    ),
    mistake(
        "argument-changed",
        "Your code changes something that it should only read.",
        "The caller still needs it as it was. Work on a copy: `+=` and `x[i] = …` change an array in place.",
        sign=_changes_an_input,
    ),
    mistake(
        "results-pile-up",
        "What you give back also holds the results of earlier calls.",
        "Make each list inside the function. A default argument or a global is made once, and keeps growing.",
        sign=_grows,
    ),
    mistake(
        "wrong-shape",
        "What you give back does not have the size or shape that is asked for.",
        "Take every size from the inputs, and compare what you build with the form that the exercise describes.",
        sign=_is_misshapen,
    ),
]
