"""From the examples of an exercise, the words for all the inputs that it may be given."""

import math
import re
from collections.abc import Callable
from itertools import combinations, pairwise
from operator import itemgetter
from typing import Any

from grader.authoring.storing import Unsupported
from grader.drivers.compare import close
from grader.drivers.packages import np
from grader.drivers.plain import numbers_in
from grader.drivers.stored import Stored, kind_of
from grader.make.numbers import BOUND, GEOMETRY, is_rate, is_signed, number_word
from grader.make.reading import Reading
from grader.make.sizes import Sizes
from grader.make.slots import Slot, is_record
from grader.mistakes.roles import INDICES, role_of
from grader.shapes.function import as_plain

FLAGS = re.compile(r"(?i)mask|trunc|flag|^is_|legal|valid|active|timeout|time_?limit")
VISITS = re.compile(r"(?i)n(_?sa?)?|\w*(count|visit|pull)s?\w*")
MOST_OPTIONS = 4
Change = Callable[[float], float]
# Whether the solution still runs on an example, with a slot's numbers changed.
Runs = Callable[[Slot, int, Change], bool]


class Inference:
    """Describe every slot once, to note its sizes; settle those; then describe each again for its words."""

    def __init__(self, reading: Reading, runs: Runs, template: int) -> None:
        self._reading, self._runs, self._template = reading, runs, template
        self.written = set(reading.written_sizes)
        self.sizes = Sizes(
            self.written, reading.positions, lambda slot, example, number: runs(slot, example, lambda _: number)
        )
        self.recorded: dict[str, Stored] = {}
        self._bounds: dict[str, list[float]] = {}  # "low" and "high", where the inputs have them
        self._fixed: set[float] = set()

    def describe(self, slot: Slot) -> str:
        words = list(dict.fromkeys(self._describe(each) for each in slot.by_form()))
        return f"one_of({', '.join(words)})" if words[1:] else words[0]

    def as_recorded(self, slot: Slot) -> str:
        """Whatever has to fit it keeps its size too."""
        value = next((each.value for each in slot.seen if each.example == self._template), slot.values[0])
        self.written |= _sizes_in(value)
        if type(value) in (int, float, bool, str) or value is None:
            return repr(value)
        self.recorded[slot.key] = value
        return f"as_recorded({slot.key!r})"

    def _describe(self, slot: Slot) -> str:
        first = slot.values[0]
        match kind_of(first) or type(first).__name__:
            case "bool":
                return "end_flag()" if slot.role == "done" else "flag()"
            case "int" | "float" if not kind_of(first):
                return self._number(
                    slot, [(each.example, each.value) for each in slot.seen], is_single="[]" not in slot.key
                )
            case "str":
                options = [*dict.fromkeys(map(repr, slot.values))][: 2 * MOST_OPTIONS]
                return f"one_of({', '.join(options)})" if options[1:] else options[0]
            case "array" | "tensor":
                return self._array(slot)
            case "list" | "deque" | "tuple":
                return self._sequence(slot)
            case "dict":
                return self._mapping(slot) if kind_of(first) else self._named(slot)
            case "random":
                return f"generator({first['class']!r})"
            case "optimizer":
                return f"optimizer({', '.join(map(repr, first['of']))})"
            case "distribution":
                parts = (f"{name}={self.describe(slot.part(name, name, 'parameters'))}" for name in first["parameters"])
                return f"distribution({first['name'].partition(':')[2]!r}, {', '.join(parts)})"
            case "world":
                sizes = (
                    self.sizes.length(f"{slot.key}.{n}", slot.lengths(itemgetter(n))) for n in ("states", "actions")
                )
                return f"environment({', '.join(map(repr, sizes))}, {self.describe(slot.part('P', 'P'))})"
            case "unsupported":
                raise Unsupported(f"`{slot.name}` is {first['what']}")
        return self.as_recorded(slot)

    def _number(self, slot: Slot, seen: list[tuple[int, Any]], is_single: bool, in_array: bool = False) -> str:
        values, role = [value for _, value in seen], slot.role
        is_whole = all(type(value) is int for value in values)
        if in_array and VISITS.fullmatch(slot.name) and all(value >= 0 and value == int(value) for value in values):
            return f"whole({int(min(*values, 1))}, 9)"
        if re.search("(?i)seed", slot.name) and is_whole:
            return "seed()"
        if {*values} <= {0, 1} and (role in ("done", "continues") or FLAGS.search(slot.name)):
            kind = "int" if is_whole or in_array else "float"
            return f"end_flag({kind})" if role == "done" else f"flag({kind})"
        if is_single and values[0] in self._fixed and not is_rate(slot.name, values) and role != "reward":
            return self.as_recorded(slot)
        if (
            is_whole
            and not is_rate(slot.name, values)
            and not (is_signed(slot.name) and not self._is_index(slot, seen))
        ):
            return self._whole(slot, seen, is_single)
        if is_single and self._reading.discretises and (side := _side(slot.name)):
            self._bounds[side] = [values[0]]
        elif self._lies_within_bounds(slot, values):
            return self._within(0)
        can_be_negative = min(values) < 0 or self._runs(slot, seen[0][0], lambda value: -value - 0.5)
        return number_word(slot.name, values, self._reading, is_single, can_be_negative)

    def _lies_within_bounds(self, slot: Slot, values: list[float]) -> bool:
        if len(self._bounds) < 2 or self._bounds["low"][1:]:
            return False
        is_another_kind = is_rate(slot.name, values) or slot.role == "reward" or GEOMETRY.search(slot.name)
        return not is_another_kind and self._bounds["low"][0] <= min(values) <= max(values) <= self._bounds["high"][0]

    def _is_index(self, slot: Slot, seen: list[tuple[int, Any]]) -> bool:
        return not self._runs(slot, seen[0][0], lambda value: value + 0.5)

    def _within(self, axis: int) -> str:
        low, high = self._bounds["low"][axis], self._bounds["high"][axis]
        margin = (high - low) * (0.2 if self._reading.covers_outside else -0.01)
        return f"number({low - margin:.4g}, {high + margin:.4g})"

    def _whole(self, slot: Slot, seen: list[tuple[int, int]], is_single: bool) -> str:
        self.sizes.note_whole(slot, seen, is_single)
        low, high = min(value for _, value in seen), max(value for _, value in seen)
        if slot.key in self.sizes.of:
            return f"size({self.sizes.of[slot.key].word!r})"
        if slot.key in self.sizes.indices:
            bound, start = self.sizes.indices[slot.key]
            if start < 0:
                return f"whole(1, {bound - 1 if isinstance(bound, int) else f'{bound}-1'!r})"
            return f"index({self.sizes.word_for(bound, slot.role not in INDICES and is_single)!r}{', start=1' * start})"
        if slot.role in INDICES:  # few, so that they come up again
            return f"whole({low}, {min(max(high, low + 1), low + 3)})"
        return f"whole({max(min(low, 1), -6)}, {min(max(high + 1, 4), 9)})"

    def _array(self, slot: Slot) -> str:
        first = slot.values[0]
        arrays = [
            (each.example, np.array(each.value["items"], each.value["dtype"]).reshape(each.value["shape"]))
            for each in slot.seen
        ]
        full = [(example, each) for example, each in arrays if each.size]
        if not full or self._is_layout(slot, full[0][1]) or not all(np.isfinite(each).all() for _, each in full):
            return self.as_recorded(slot)
        shape = [self._axis(slot, axis) for axis in range(len(first["shape"]))]
        dtype = next((each["dtype"] for each in slot.values if each["dtype"].startswith("float")), first["dtype"])
        if row := shape and self._row(slot, [each for _, each in full], shape[-1]):
            shape, entry = shape[:-1], row
        elif dtype == "bool":
            entry = "end_flag()" if slot.role == "done" else "flag()"
        else:
            seen = [
                (example, value) for example, each in full for value in each.ravel()[:: each.size // 200 + 1].tolist()
            ]
            entry = self._number(slot, seen, is_single=False, in_array=True)
            dtype = "float64" if entry.startswith(("number", "reward")) and not dtype.startswith("float") else dtype
        usual = "float32" if kind_of(first) == "tensor" else "float64"
        words = [*shape, *[f"of={entry}"] * (entry != "number()"), *[f"dtype={dtype!r}"] * (dtype != usual)]
        is_stopped = kind_of(first) == "tensor" and "float" in dtype and self._reading.stops_the_gradient_of(slot.name)
        words += ["grad=True"] * (is_stopped or any(each.get("grad") for each in slot.values))
        return f"{kind_of(first)}({', '.join(words)})"

    def _axis(self, slot: Slot, axis: int) -> str:
        is_leading = not axis and "[]" not in slot.key and slot.values[0]["shape"][0] > 1
        return repr(self.sizes.length(f"{slot.key}#{axis}", slot.lengths(lambda each: each["shape"][axis]), is_leading))

    def _is_layout(self, slot: Slot, array: Any) -> bool:
        """Bounds, bins or evenly spaced atoms, which the other inputs are measured against."""
        steps = np.diff(array.astype(float)) if array.ndim == 1 and len(array) > 2 else None
        is_named = re.search("(?i)atom|support|^z$|bin|edge|grid|cent(er|re)", slot.name) and not slot.role
        is_even = steps is not None and steps.min() > 0 and is_named
        is_bound = self._reading.discretises and (BOUND.search(slot.name) or GEOMETRY.search(slot.name))
        if is_even:
            self._fixed |= {array[0].item(), array[-1].item(), steps[0].item()}  # type: ignore[index]
        if is_bound and array.ndim == 1 and (side := _side(slot.name)):
            self._bounds[side] = array.tolist()
        return bool(is_even or is_bound)

    def _row(self, slot: Slot, arrays: list[Any], length: str) -> str:
        """The word for the last axis, if its entries belong together."""
        rows = [each.reshape(-1, each.shape[-1]).astype(float) for each in arrays if each.shape[-1] > 1]
        filled = [each for each in rows if each.any()]
        if not filled or slot.role in ("reward", "done", "continues", "action") or FLAGS.search(slot.name):
            return ""
        if len(self._bounds) == 2 and len(self._bounds["low"]) == rows[0].shape[1] > 1:
            return f"[{', '.join(map(self._within, range(rows[0].shape[1])))}]"
        is_binary = all(np.isin(each, (0, 1)).all() for each in filled) and not is_signed(slot.name)
        if all(each.min() >= 0 and np.allclose(each.sum(1), 1) for each in filled) and not is_signed(slot.name):
            is_policy = re.search("(?i)prob|^(pi|p|mu|t)$|policy|trans", slot.name)
            zeros = ", zeros=True" * any(each.min() == 0 for each in filled)
            return f"one_hot({length})" if is_binary and not is_policy else f"chances({length}{zeros})"
        if all(each.max() < 0 and np.allclose(np.exp(each).sum(1), 1, atol=1e-4) for each in filled):
            return f"chances({length}, log=True)"
        return ""

    def _sequence(self, slot: Slot) -> str:
        first, kind = slot.values[0], kind_of(slot.values[0]) or "list"
        within = "items" if kind != "list" else ""
        held = [each["items"] if within else each for each in slot.values]
        if not any(held):
            return self.as_recorded(slot)
        lengths = {*map(len, held)}
        fields = first.get("fields") if within else None
        fields = fields or self._reading.fields(len(held[0]), slot.name)
        is_unpacked = all(fields) and "[]" in slot.key and len(fields) > 1
        if (
            len(lengths) == 1
            and kind != "deque"
            and (is_unpacked or any(is_record(each, kind == "tuple") for each in held))
        ):
            return self._record(slot, kind, within, fields)
        if kind == "list" and all(type(each) in (int, float) for row in held for each in row):
            arrays = [np.array(each) for each in held if each]
            if self._is_layout(slot, arrays[0]):
                return self.as_recorded(slot)
        else:
            arrays = []
        seen = slot.lengths(lambda each: len(each["items"] if within else each))
        length = repr(self.sizes.length(f"{slot.key}#0", seen, is_leading="[]" not in slot.key))
        if arrays and (row := self._row(slot, arrays, length)):
            return row
        options = self._between_entries(slot.entries(within), held) + [f"kind={kind!r}"] * (kind != "list")
        if kind == "deque" and first["maxlen"]:
            options.append(
                f"maxlen={self.sizes.length(f'{slot.key}#maxlen', slot.lengths(lambda each: each['maxlen']))!r}"
            )
        return f"items({', '.join([length, *options])})"

    def _between_entries(self, entries: Slot, held: list[list[Stored]]) -> list[str]:
        """The word for an entry, and what holds between its tuples: a sum, a chain, an end that comes last."""
        words, rows = [self.describe(entries)], [as_plain(each) for each in held if each]
        widths = {len(row) if isinstance(row, list) else 0 for each in rows for row in each}
        if len(widths) > 1 or not words[0].startswith(("(", "[", "record")):
            return words
        columns, names = range(min(widths)), self._reading.fields(min(widths), entries.name)
        names = entries.values[0].get("fields", names) if kind_of(entries.values[0]) else names
        for column in columns:
            sums = [sum(numbers_in([row[column] for row in each])) for each in rows]
            is_chance = re.search("(?i)^p$|prob|chance", names[column]) or (not column and len(rows) > 2)
            if is_chance and all(math.isclose(each, 1) for each in sums):
                return [*words, f"sum_to_one={column}"]
        steps = [pair for each in rows for pair in pairwise(each)]
        states = [column for column in columns if role_of(names[column]) not in ("action", "reward", "done")]
        for one, other in combinations(states if steps else [], 2):
            varies = len({repr(before[other]) for before, _ in steps} | {repr(steps[0][0][one])}) > 1
            if varies and all(close(before[other], after[one], 0) for before, after in steps):
                ends = (
                    [words[0].replace("end_flag()", "False"), f"last={words[0]}"] if "end_flag()" in words[0] else words
                )
                return [*ends, f"chain={one, other}"]
        return words

    def _record(self, slot: Slot, kind: str, within: str, fields: list[str]) -> str:
        first, distinct = slot.values[0], [*dict.fromkeys(repr(_literal(each)) for each in slot.values)]
        is_key = slot.role in INDICES and kind == "tuple" and all(type(e) in (int, bool, str) for e in first["items"])
        if is_key and "[]" in slot.key and distinct[1:]:  # few, so that they come up again
            return f"one_of({', '.join(distinct[:MOST_OPTIONS])})"
        parts = [self.describe(slot.part(at, name, within)) for at, name in enumerate(fields)]
        if within and "class" in first:
            return f"record({first['class']!r}, {', '.join(map('{}={}'.format, fields, parts))})"
        return f"({', '.join(parts)}{',' * (len(parts) == 1)})" if within else f"[{', '.join(parts)}]"

    def _named(self, slot: Slot) -> str:
        """A short key such as "W" or "left" says less than the name of the dict."""
        parts = {key: slot.part(key, key if len(key) > 1 and not slot.role else slot.name) for key in slot.values[0]}
        return "{" + ", ".join(f"{key!r}: {self.describe(part)}" for key, part in parts.items()) + "}"

    def _mapping(self, slot: Slot) -> str:
        first, filled = slot.values[0], [each for each in slot.values if each["keys"]]
        if not filled:
            return self.as_recorded(slot)
        if all(each["keys"] == [*range(len(each["keys"]))] for each in filled):
            keys = repr(self.sizes.length(f"{slot.key}#0", slot.lengths(lambda each: len(each["keys"]))))
        elif "default" in first:  # those seen first, as in the other inputs
            seen = dict.fromkeys(_literal(key) for each in filled for key in each["keys"])
            keys = repr([*seen][: MOST_OPTIONS - 1])
        else:
            own = max(filled, key=lambda each: len(each["keys"]))["keys"]
            self.written |= {len(own)}
            keys = repr([*map(_literal, own)])
        entry, words = self.describe(slot.entries("values")), []
        if "default" in first:
            is_zeros = kind_of(first["default"]) == "array" and not any(numbers_in(first["default"]["items"]))
            size = re.match(r"array\(('[^']+'|\d+)", entry)
            zeros = f"array({size[1]}, of=0, dtype={first['default']['dtype']!r})" if is_zeros and size else ""
            words = [f"default={zeros or self.as_recorded(slot.part('default'))}"]
        return f"mapping({', '.join([keys, entry, *words])})"


def _literal(stored: Stored) -> Any:
    return tuple(map(_literal, stored["items"])) if kind_of(stored) == "tuple" else stored


def _side(name: str) -> str:
    return (
        "low" if re.search("(?i)low|^lo$|min", name) else "high" if re.search("(?i)high|^hi$|max|upper", name) else ""
    )


def _sizes_in(stored: Stored) -> set[int]:
    """Of a network, only the widths at its two ends."""
    if kind_of(stored) == "network":
        shapes = _weight_shapes(stored)
        hidden = {shape[0] for shape in shapes} & {shape[1] for shape in shapes[1:]}
        return (
            {*shapes[0][1:], shapes[-1][0], *({size for shape in shapes for size in shape} - hidden)}
            if shapes
            else set()
        )
    if type(stored) is int:
        return {stored} if stored > 1 else set()
    if kind_of(stored) in ("array", "tensor"):
        return {*stored["shape"]} - {1}
    if isinstance(stored, list):
        return {len(stored)} - {0, 1} | {
            size for each in stored[:20] if not isinstance(each, int) for size in _sizes_in(each)
        }
    return {size for each in stored.values() for size in _sizes_in(each)} if isinstance(stored, dict) else set()


def _weight_shapes(network: Stored) -> list[list[int]]:
    own = [form["shape"] for form in network["weights"].values() if form and form["shape"][1:]]
    return own + [shape for layer in network["layers"].values() for shape in _weight_shapes(layer)]
