"""Which lengths and whole numbers move together, and which numbers are indices."""

import math
import re
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, field
from itertools import combinations_with_replacement

from grader.authoring.inputs import DEFAULT_SIZES
from grader.make.slots import Slot
from grader.mistakes.roles import INDICES

LETTERS = "NMKLJHGFEDCBA"
COUNTS = re.compile(
    r"(?i)^(n|num|number)_|^n[SA]$|_(size|dim|len|length|count)s?$|^(size|dim|length|width|height|rows|cols)$"
)
COUNT_LIMITS, RAGGED = (1, 6), (1, 3)
Values = dict[int, int]  # by the example's number
Probe = Callable[[Slot, int, int], bool]  # whether the solution runs with a slot of one example set to a number


@dataclass(eq=False)
class Size:
    name: str
    values: Values
    limits: tuple[int, int] = DEFAULT_SIZES
    is_number: bool = False  # it is an input itself, and not only a length
    is_leading: bool = False
    formula: str = ""  # if it follows from others

    @property
    def word(self) -> str:
        return self.formula or self.name

    def equals(self, values: Values, offset: int = 0) -> bool:
        shared = self.values.keys() & values.keys()
        return bool(shared) and all(self.values[each] + offset == values[each] for each in shared)


@dataclass
class Sizes:
    """Slots are first noted, all of them, and then settled."""

    written: Set[int]  # sizes that something which cannot be varied has
    positions: Set[str]  # names that the solution indexes with
    probe: Probe
    sizes: list[Size] = field(default_factory=list)
    of: dict[str, Size] = field(default_factory=dict)  # by the key of a length or of a whole number
    indices: dict[str, tuple[str | int, int]] = field(default_factory=dict)  # a key → its bound, and its start or −1
    _lengths: dict[str, tuple[Values, bool]] = field(default_factory=dict)
    _wholes: dict[str, tuple[Slot, list[tuple[int, int]], bool]] = field(default_factory=dict)

    def length(self, key: str, seen: list[tuple[int, int]], is_leading: bool = False) -> str | int | tuple[int, int]:
        filled = [(example, length) for example, length in seen if length] or seen
        if len({*filled}) > len(values := dict(filled)):
            return RAGGED if max(values.values()) < 5 else (1, 6)
        if {*values.values()} <= {0, 1} and not is_leading:
            return filled[0][1]
        self._lengths[key] = values, is_leading
        return self.of[key].word if key in self.of else 0

    def note_whole(self, slot: Slot, seen: list[tuple[int, int]], is_single: bool) -> None:
        self._wholes[slot.key] = slot, seen, is_single

    def settle(self, template: int) -> None:
        for key, (values, is_leading) in self._lengths.items():
            self.of[key] = self._same(values) or self._new(Size(self._letter(), dict(values), is_leading=is_leading))
        singles = [
            (slot, dict(seen))
            for slot, seen, is_single in self._wholes.values()
            if is_single and slot.role not in INDICES
        ]
        counts = [(slot, values) for slot, values in singles if min(values.values()) > 0 and not slot.key.endswith("]")]
        for slot, values in (each for each in counts if COUNTS.search(each[0].name) or self._must_match(*each)):
            self._count(slot, values)
        for slot, seen, _ in self._wholes.values():
            if slot.key not in self.of and (found := self._indexed(slot, seen)):
                self.indices[slot.key] = found
        for slot, values in counts:
            if slot.key not in self.of and slot.key not in self.indices:
                self.of[slot.key] = self._new(Size(self._unused(slot.name), values, COUNT_LIMITS, is_number=True))
        for size in self.sizes:
            own = size.values.get(template, next(iter(size.values.values())))
            if own in self.written and not (size.is_number and size.limits == COUNT_LIMITS and own < 4):
                size.limits = own, own
        for size in (each for each in self.sizes if each.limits[0] < each.limits[1]):
            size.formula = next(self._formulas(size), "")

    def _same(self, values: Values) -> Size | None:
        if size := next((each for each in self.sizes if each.equals(values)), None):
            size.values |= values
        return size

    def _new(self, size: Size) -> Size:
        self.sizes.append(size)
        return size

    def _letter(self) -> str:
        return self._unused(next((each for each in LETTERS if each not in {size.name for size in self.sizes}), "N"))

    def _unused(self, name: str) -> str:
        name, taken = re.sub(r"\W", "", name) or "n", {size.name for size in self.sizes}
        return next(each for n in range(1, 99) if (each := f"{name}{n}" if n > 1 else name) not in taken)

    def _must_match(self, slot: Slot, values: Values) -> bool:
        """It equals a length: in examples that differ, or else the solution cannot do with another number."""
        example, value = next(iter(values.items()))
        if not any(each.equals(values) for each in self.sizes) or value < 2:
            return False
        return len({*values.values()}) > 1 or not self.probe(slot, example, value - 1)

    def _count(self, slot: Slot, values: Values) -> None:
        size = self._same(values) if max(values.values()) > 1 else None
        if size and self._is_coincidence(size, slot, values):
            size = None
        elif size and not size.is_number:
            size.name, size.is_number = self._unused(slot.name), True
        limits = (
            DEFAULT_SIZES
            if re.search("(?i)state|action|arm|atom|bin|^n[SA]$", slot.name) and "_in_" not in slot.name
            else COUNT_LIMITS
        )
        self.of[slot.key] = size or self._new(Size(self._unused(slot.name), values, limits, is_number=True))

    def _is_coincidence(self, size: Size, slot: Slot, values: Values) -> bool:
        """Two inputs with different names are equal in the examples, and the solution does not need them to be."""
        example, value = next(iter(values.items()))
        is_a_length = any(self.of[key] is size for key in self._lengths)
        is_namesake = size.name.rstrip("0123456789") == slot.name
        return not is_a_length and not is_namesake and all(self.probe(slot, example, value + by) for by in (-1, 1))

    def _products(self, without: Size | None = None) -> Iterator[tuple[str, Values]]:
        factors = [each for each in self.sizes if each.is_number and not each.formula and each is not without]
        for count in (2, 3):
            for chosen in combinations_with_replacement(
                [each for each in factors if max(each.values.values()) > 1], count
            ):
                shared = set.intersection(*({*each.values} for each in chosen))
                yield (
                    "*".join(each.name for each in chosen),
                    {n: math.prod(each.values[n] for each in chosen) for n in shared},
                )

    def _formulas(self, size: Size) -> Iterator[str]:
        """A length may be a product of inputs, or one more than another. To tie two by chance only costs variety."""
        if any(size.name in each.formula.replace("+", "*").split("*") for each in self.sizes):
            return
        if not size.is_number:
            yield from (formula for formula, values in self._products(size) if size.equals(values))
        for other in self.sizes if size.is_leading or size.is_number else ():
            is_comparable = other.is_leading or (
                other.is_number and other.limits == DEFAULT_SIZES and not size.is_number
            )
            if (
                is_comparable
                and not other.formula
                and other.limits[0] < other.limits[1]
                and other.equals(size.values, 1)
            ):
                yield from [f"{other.name}+1"] if not size.is_number or size.limits == DEFAULT_SIZES else []

    def _indexed(self, slot: Slot, seen: list[tuple[int, int]]) -> tuple[str | int, int] | None:
        """An index is a number with which the solution runs up to some size, and no further."""
        example, lowest = seen[0][0], min(value for _, value in seen)
        bounds: list[tuple[str | int, Values]] = [*((each.name, each.values) for each in self.sizes), *self._products()]
        bounds += [(size, dict.fromkeys(dict(seen), size)) for size in sorted(self.written)]
        fitting = [
            (bound, start)
            for start in (0, 1)[: 1 + (lowest > 0)]
            for bound, sizes in sorted(bounds, key=lambda each: each[1].get(example, 0))
            if example in sizes
            and sizes[example] > 1
            and lowest >= 0
            and all(value < sizes.get(n, math.inf) + start for n, value in seen)
        ]
        size_of = {bound: sizes.get(example, 0) for bound, sizes in bounds}
        for bound, start in fitting:
            if self.probe(slot, example, size_of[bound] - 1 + start) and not self.probe(
                slot, example, size_of[bound] + start
            ):
                return bound, start
        leading = {each.name for each in self.sizes if each.is_leading}
        if slot.name in self.positions and slot.role not in INDICES:  # the solution may well run past the end
            return next(((bound, start) for bound, start in fitting if bound in leading and not start), None)
        named = [each for each in fitting if re.search(f"(?i){(slot.role or '').removeprefix('next_')}", str(each[0]))]
        # Nothing shows whether it counts from 0 or from 1, unless an example has a 0.
        return (named[0][0], -(lowest > 0)) if slot.role in INDICES and named else None

    def word_for(self, bound: str | int, is_a_time: bool) -> str | int:
        """Of T steps between T+1 states, the last is at the time T−1."""
        word = next((each.word for each in self.sizes if each.name == bound), bound)
        return word.removesuffix("+1") if is_a_time and isinstance(word, str) else word

    def limits(self) -> dict[str, tuple[int, int]]:
        return {each.name: each.limits for each in self.sizes if not each.formula}
