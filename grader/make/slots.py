"""A slot is one place in an exercise's inputs, with all the values that the notebook's examples put there."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from grader.drivers.compare import Path
from grader.drivers.stored import Stored, kind_of
from grader.mistakes.roles import role_of

MOST_SEEN = 400


class Seen(NamedTuple):
    example: int
    path: Path  # in that example's case
    value: Stored


@dataclass(eq=False)
class Slot:
    key: str  # unique in the exercise, such as "P[][][]" or "info.step_size"
    name: str  # the nearest name that the code has for it
    seen: list[Seen]

    @cached_property
    def values(self) -> list[Stored]:
        return [each.value for each in self.seen]

    @property
    def role(self) -> str | None:
        return role_of(self.name)

    def part(self, key: Any, name: str = "", within: str = "") -> "Slot":
        """What each value holds under one key or index. `within` is the part of the stored form that has the keys."""
        holders = self._holders(within)
        seen = [Seen(n, (*path, key), held[key]) for n, path, held in holders if key in _keys(held)]
        return Slot(f"{self.key}.{key}", name or self.name, seen)

    def entries(self, within: str = "") -> "Slot":
        """All that its values hold, as one slot."""
        seen = (Seen(n, (*path, at), each) for n, path, held in self._holders(within) for at, each in enumerate(held))
        return Slot(f"{self.key}[]", self.name, _spread(list(seen)))

    def _holders(self, within: str) -> Iterator[Seen]:
        return (
            Seen(n, (*path, within), value[within]) if within else Seen(n, path, value) for n, path, value in self.seen
        )

    def lengths(self, of: Callable[[Stored], int]) -> list[tuple[int, int]]:
        """Each example's number, with a length that it has here."""
        return [(each.example, of(each.value)) for each in self.seen]

    def by_form(self) -> list["Slot"]:
        """Values of unlike kinds, such as None and an array, go to a slot each."""
        groups: dict[object, list[Seen]] = {}
        for each in self.seen:
            groups.setdefault(form_of(each.value), []).append(each)
        return [Slot(f"{self.key}|{n}" if n else self.key, self.name, seen) for n, seen in enumerate(groups.values())]


def form_of(value: Stored) -> object:
    match kind_of(value):
        case "array" | "tensor" as kind:
            return kind, len(value["shape"])
        case "tuple":
            return "tuple", value.get("class"), len(value["items"]) if is_record(value["items"], True) else None
        case None if isinstance(value, dict):
            return "dict"
        case None:
            return "number" if type(value) in (int, float) else type(value)
        case kind:
            return kind, value.get("name")


def is_record(entries: list[Stored], is_tuple: bool) -> bool:
    """Whether each position has a meaning of its own."""
    return len({*map(_outline, entries)}) > 1 or (is_tuple and len(entries) < 7)


def _outline(value: Stored) -> object:
    if kind_of(value) in ("array", "tensor"):
        return *value["shape"], value["dtype"][:1]
    if type(value) is dict and not kind_of(value):
        return (*((key, _outline(each)) for key, each in value.items() if each is not None),)
    return "anything" if value is None else kind_of(value) == "tuple" or form_of(value)


def _keys(holder: Stored) -> Iterable[Any]:
    return range(len(holder)) if isinstance(holder, list) else holder


def _spread(seen: list[Seen]) -> list[Seen]:
    """Of very many, each example keeps its first few."""
    if len(seen) <= MOST_SEEN:
        return seen
    examples = dict.fromkeys(each.example for each in seen)
    return [
        each for n in examples for each in [e for e in seen if e.example == n][: max(MOST_SEEN // len(examples), 64)]
    ]
