"""Read and write a table of values, whichever way the student's code keeps it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import compress
from operator import ne
from typing import Any

from grader.drivers.packages import np

Row = float | list[float]  # one state's value, or its actions' values
Size = tuple[int, ...]  # (states,) or (states, actions)
UNREADABLE = (LookupError, TypeError, ValueError, AttributeError, RuntimeError, OverflowError)


def read(table: Any, size: Size) -> list[Any]:
    """Raises one of UNREADABLE if it is no such table. An entry that has not been made yet holds 0, or its default."""
    if type(table) is np.ndarray and table.shape == size and table.dtype.kind in "fi":
        rows: list[Any] = table.tolist()
        return rows
    if type(table) is list and size == (len(table),) and {*map(type, table)} == {float}:
        return table.copy()
    if len(size) == 1:
        return [_number(_entry(table, state)) for state in range(size[0])]
    states, actions = range(size[0]), range(size[1])
    if _is_by_pair(table):
        return [[_number(_entry(table, (state, action))) for action in actions] for state in states]
    if _is_flat(table, size):
        return [[_number(table[state * size[1] + action]) for action in actions] for state in states]
    return [[0.0] * size[1] if (row := _entry(table, s)) is _ABSENT else _row(row, size[1]) for s in states]


_ABSENT = object()


def _entry(table: Any, key: object) -> Any:
    if not isinstance(table, Mapping) or key in table:
        return table[key]
    return table.default_factory() if isinstance(table, defaultdict) and table.default_factory else _ABSENT


def _row(row: Any, actions: int) -> list[float]:
    return [0.0] * actions if row is None or (type(row) is float and not row) else read(row, (actions,))


def _number(value: Any) -> float:
    if value is _ABSENT:
        return 0.0
    return math.nan if value is None else float(value.item() if hasattr(value, "item") else value)


def _is_by_pair(table: Any) -> bool:
    if not isinstance(table, Mapping):
        return False
    if not table:
        return isinstance(_entry(table, None), int | float)
    return isinstance(next(iter(table)), tuple)


def _is_flat(table: Any, size: Size) -> bool:
    return not isinstance(table, Mapping) and hasattr(table, "__len__") and len(table) == math.prod(size) > size[0]


def write(table: Any, rows: list[Any]) -> None:
    """As far as it can be done. What took is seen by reading the table again."""
    with suppress(*UNREADABLE):
        for state, row in enumerate(rows):
            if not isinstance(row, list):
                table[state] = row
                continue
            for action, value in enumerate(row):
                if _is_by_pair(table):
                    table[state, action] = value
                else:
                    table[state][action] = value


def candidates(variables: Mapping[str, Any], size: Size, depth: int = 1) -> Iterator[tuple[str, Any]]:
    """The variables, and their attributes, that read as such a table."""
    for name, value in list(variables.items()):
        if hasattr(type(value), "__getitem__") and not isinstance(value, str):
            with suppress(*UNREADABLE):
                if not isinstance(value, Mapping) or not any(isinstance(key, str) for key in value):
                    read(value, size)
                    yield name, value
        elif depth and type(value).__module__ == "__main__" and not callable(value):
            inner = candidates(attributes(value), size, depth - 1)
            yield from ((f"{name}.{attribute}", each) for attribute, each in inner)


def attributes(instance: object) -> dict[str, Any]:
    slots = [name for kind in type(instance).__mro__ for name in getattr(kind, "__slots__", ())]
    return {name: getattr(instance, name, None) for name in slots} | getattr(instance, "__dict__", {})


def changed_rows(was: list[Any], now: list[Any]) -> list[tuple[int, Row]]:
    return [] if now == was else [*compress(enumerate(now), map(ne, now, was))]
