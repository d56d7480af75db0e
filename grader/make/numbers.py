"""From the numbers that were seen in a slot, and its name, the word for all that it may hold."""

import re
from collections.abc import Sequence

from grader.make.reading import Reading
from grader.mistakes.roles import role_of

BY_ROLE = {"discount": "discount()", "step_size": "step_size()", "epsilon": "epsilon()", "lam": 'rate("λ")'}
BOUND = re.compile(
    r"(?i)(^|_)(low|lo|high|hi|lower|upper|min|max|start|end|final|initial|init|bound|limit|range)s?(_|$)|(min|max)$"
)
GEOMETRY = re.compile(r"(?i)width|offset|scale|edges|bins|centers|centres")
CHANCE = re.compile(r"(?i)prob|^(pi|mu|p|b)(_|$)|policy|behaviou?r")
POSITIVE = re.compile(r"(?i)std|sigma|var|scale|priorit|ratio|rho|^cs?$|temp|tau|count|visit|^n$|is_weight|importance")
LOGARITHM = re.compile(r"(?i)log_?(p|pi|mu|prob|rho|ratio|like)|logp")
SIGNED = re.compile(r"(?i)logit|pref|score|grad|error|delta|adv|return|target|^g$|^h$|mean|bias")
TINY = 1e-3


def is_signed(name: str) -> bool:
    """A quantity that can be any real number, even if the examples hold only whole or only positive ones."""
    return role_of(name) in ("reward", "values", "target", "error") or bool(SIGNED.search(name))


def is_rate(name: str, values: Sequence[float]) -> bool:
    return role_of(name) in BY_ROLE and all(0 <= value <= 1 for value in values)


def number_word(name: str, values: Sequence[float], reading: Reading, is_single: bool, can_be_negative: bool) -> str:
    """`is_single` is for a number on its own, as against the entries of an array."""
    role, low, high, first = role_of(name), min(values), max(values), values[0]
    if is_rate(name, values) and not (
        role == "epsilon" and ((0 < high < TINY) or reading.calls & {"clip", "clamp", "sqrt", "std"})
    ):
        return 'number(0.3, 0.9, role="discount")' if role == "discount" and reading.iterates else BY_ROLE[role or ""]
    if is_single and (0 < high < TINY or (reading.iterates and 0 < high <= 0.01)):
        return repr(first)
    if is_single and (BOUND.search(name) or GEOMETRY.search(name) or role == "epsilon") and role != "reward":
        if reading.discretises or not first:
            return repr(first)
        ends = sorted([0.8 * first, min(1.2 * first, 1) if 0 < first <= 1 else 1.2 * first])
        return _between(*ends)
    if role == "reward":
        return "reward()"
    if LOGARITHM.search(name) and "std" not in name:
        return "number(-2.5, -0.1)" if high <= 0 else "number(-1, 1)"
    if CHANCE.search(name) and 0 <= low <= high <= 1:
        return "number(0.05, 0.95)"
    if "log" in name.lower() and "logit" not in name.lower():
        return _between(min(low, -1), max(high, 0.5))
    if is_signed(name) and can_be_negative:
        return "number()"
    if reading.discretises and low < high:
        return _between(0, 0.999) if 0 <= low <= high <= 1 else _between(low, high)
    if is_single and low > 0 and role not in ("state", "next_state", "action"):
        return "rate(limits=())" if high < 1 else _between(min(low, 1) / 3 if low < 3 else low / 3, 2.5 * high)
    if low >= 0 and (POSITIVE.search(name) or not can_be_negative or (low > 0 and len({*values}) > 7 and not role)):
        return "number(0.1, 3)"
    return _between(0, 0.999) if reading.discretises and 0 <= low <= 1 else "number()"


def _between(low: float, high: float) -> str:
    return f"number({low:.4g}, {high:.4g})"
