"""The one comparison, of numbers and of lists and dicts of them at any depth."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from grader.drivers.plain import COLUMN, Plain, numbers_in

Path = tuple[Any, ...]
RELATIVE = 1e-6  # some eight roundings of a float32


class Difference(NamedTuple):
    path: Path
    expected: Plain
    got: Plain

    @property
    def is_of_shape(self) -> bool:
        return isinstance(self.expected, list | dict) or isinstance(self.got, list | dict)


def close(expected: Plain, got: Plain, tolerance: float) -> bool:
    return bool(expected == got) or next(differences(expected, got, tolerance), None) is None


def differences(expected: Plain, got: Plain, tolerance: float, path: Path = ()) -> Iterator[Difference]:
    """A list of one counts as its item, and an absent entry as zero. Attributes that are not expected are ignored."""
    if type(expected) is list and type(got) is list and len(expected) == len(got):
        for index, (one, other) in enumerate(zip(expected, got, strict=True)):
            if one != other:
                yield from differences(one, other, tolerance, (*path, index))
    elif isinstance(expected, int | float) and isinstance(got, int | float):
        is_exact = type(expected) is not float and type(got) is not float
        if expected != got and (is_exact or not abs(expected - got) <= tolerance + RELATIVE * abs(expected)):
            yield Difference(path, expected, got)
    elif type(expected) is list and len(expected) == 1:
        yield from differences(expected[0], got, tolerance, (*path, 0))
    elif type(got) is list and len(got) == 1:
        yield from differences(expected, got[0], tolerance, path)
    elif _is_column(expected) or _is_column(got):
        one, other = rows_of(expected), rows_of(got)
        if all(type(rows) is list and all(type(row) is list for row in rows) for rows in (one, other)):
            yield from differences(one, other, tolerance, path)
        else:
            yield Difference(path, one, other)
    elif type(expected) is dict and type(got) is dict:
        yield from _entries(expected, got, tolerance, path)
    elif expected != got:
        yield Difference(path, expected, got)


def _entries(expected: Plain, got: Plain, tolerance: float, path: Path) -> Iterator[Difference]:
    for key in {**expected, **got}:
        if key in expected and key in got:
            if expected[key] != got[key]:
                yield from differences(expected[key], got[key], tolerance, (*path, key))
        elif key in expected or not str(key).startswith("."):
            only = expected.get(key, got.get(key))
            if isinstance(only, str | tuple) or not all(abs(number) <= tolerance for number in numbers_in(only)):
                yield Difference((*path, key), expected.get(key), got.get(key))


def _is_column(value: Plain) -> bool:
    return type(value) is dict and value.keys() == {COLUMN}


def rows_of(value: Plain) -> Plain:
    return value[COLUMN] if _is_column(value) else value


def at(value: Plain, path: Path) -> Plain:
    """What stands at a path, or None."""
    for key in path:
        value = rows_of(value)
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and isinstance(key, int):
            value = value[key] if key < len(value) else None
        elif key != 0:
            return None
    return rows_of(value)
