"""Whatever code gives back, as plain data, so that a list, an array and a tensor of the same numbers are the same."""

import sys
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from itertools import islice
from types import ModuleType
from typing import Any

from grader.drivers.packages import Package, np

Plain = Any  # None, a number, text, or a list or dict of these
COLUMN = "column"  # the only key of a dict that holds an array of shape (n, 1), which broadcasts unlike one of (n,)
MAX_DEPTH, MAX_TEXT, MAX_YIELDED = 12, 2000, 20
MAX_WEIGHTS_SHOWN = 12


def plain(value: Any, within: tuple[int, ...] = ()) -> Plain:
    kind = type(value)
    if kind is float or kind is bool or value is None:
        return value
    if isinstance(value, int):
        return int(value) if abs(value) < 2**63 else float(max(-(10**300), min(value, 10**300)))
    if isinstance(value, str):
        return value[:MAX_TEXT].encode(errors="replace").decode()
    if len(within) > MAX_DEPTH or id(value) in within:  # it holds itself
        return "…"
    within = (*within, id(value))
    if isinstance(value, list | tuple | deque | range):
        return [each if type(each) is float else plain(each, within) for each in value]
    if hasattr(kind, "tolist"):
        return _array(value, within)
    if isinstance(value, Mapping):
        return _mapping(value, within)
    if isinstance(value, set | frozenset):
        return sorted((plain(each, within) for each in value), key=repr)
    if isinstance(value, Iterator):
        return plain([*islice(value, MAX_YIELDED)], within)
    if hasattr(kind, "__float__") and not isinstance(value, complex):
        return float(value)
    return _object(value, within)


def _array(array: Any, within: tuple[int, ...]) -> Plain:
    items, shape = array.tolist(), [*getattr(array, "shape", ())]
    if getattr(getattr(array, "dtype", None), "kind", "f") not in "fiub" or getattr(array, "itemsize", 8) > 8:
        return plain(items, within)
    return {COLUMN: items} if len(shape) > 1 and shape[-1] == 1 and max(shape) > 1 else items


def _mapping(mapping: Mapping[Any, Any], within: tuple[int, ...]) -> Plain:
    entries = {key_text(key): plain(value, within) for key, value in mapping.items()}
    if isinstance(mapping, defaultdict) and mapping.default_factory:  # merely reading it makes entries
        default = plain(mapping.default_factory(), within)
        return {key: value for key, value in entries.items() if value != default}
    return entries


def key_text(key: Any) -> str:
    """The same text for keys that a dict takes as the same, such as 1, 1.0 and True."""
    if isinstance(key, tuple):
        return ", ".join(map(key_text, key))
    key = plain(key)
    return repr(int(key) if isinstance(key, int | float) and float(key).is_integer() else key)


def _object(value: Any, within: tuple[int, ...]) -> Plain:
    """An attribute's key starts with a dot."""
    if is_network(value):
        return {name: summary(weights) for name, weights in by_name(value).items()}
    if hasattr(type(value), "log_prob"):  # one of torch's distributions
        names = ["probs"] if hasattr(value, "probs") else ["mean", "stddev"]
    elif callable(value) or isinstance(value, ModuleType | Package) or not hasattr(value, "__dict__"):
        return f"a {type(value).__name__}"
    else:
        names = [name for name in vars(value) if not name.startswith("_")]
    return {f".{name}": plain(getattr(value, name), within) for name in names}


def is_tensor(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def is_network(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)


def by_name(network: Any) -> dict[str, Any]:
    return {f".{name}": weights for name, weights in network.named_parameters()}


def summary(weights: Any) -> list[float]:
    """A layer's numbers or, where they are many, a few weighted sums of them, which any real change will move."""
    flat = weights.detach().numpy().ravel()
    if len(flat) > MAX_WEIGHTS_SHOWN:
        flat = np.cos(np.outer([1.0, 1.7, 2.9, 4.3], np.arange(len(flat)))) @ flat / len(flat) ** 0.5
    numbers: list[float] = flat.tolist()
    return numbers


def numbers_in(value: Plain) -> list[float]:
    if isinstance(value, list | dict):
        numbers: list[float] = []
        for each in value.values() if isinstance(value, dict) else value:
            numbers += [each] if type(each) is float else numbers_in(each)
        return numbers
    return [value] if isinstance(value, int | float) else []


def whole(value: Any) -> int | str | None:
    """A state or an action as an int, however it is wrapped. Anything else, in words."""
    if type(value) is not int and hasattr(value, "item") and max(getattr(value, "shape", ()), default=1) == 1:
        value = value.item()
    if isinstance(value, int) and abs(value) < 2**31:
        return int(value)
    return None if value is None else ascii(value)[:40]
