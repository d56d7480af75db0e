"""The words in which a lab says what an exercise's inputs may be.

Lists, tuples and dicts of them nest as they are. A plain value stands for itself. Hypothesis strategies work too.
A size is a number, a pair of limits, or a name such as "T", "T+1" or "H*W" that is the same throughout a case.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from random import Random
from typing import Any, TypeVar

from grader.authoring.storing import store
from grader.drivers.stored import KIND, Stored, kind_of
from grader.errors import LabError
from grader.shapes.lives import ROUND_VALUES

T = TypeVar("T")
Size = int | str | tuple[int, int]
DEFAULT_SIZES = 2, 6
# What examples tend to hide. Each case has one texture, which all its numbers share.
TEXTURES = ["plain", "negative", "ties", "zeros", "small", "flat", "plain"]


@dataclass
class Drawing:
    """The making of one case. A small one is in round numbers, each picked by Hypothesis, so that it shrinks."""

    draw: Callable[[Any], Any]
    pick_by_hypothesis: Callable[[Sequence[Any]], Any]
    chance: Random
    is_small: bool
    texture: str
    limits: Mapping[str, tuple[int, int]]
    recorded: Mapping[str, Stored]
    sizes: dict[str, int] = field(default_factory=dict)
    used: set[float] = field(default_factory=set)

    def pick(self, options: Sequence[T]) -> T:
        return self.pick_by_hypothesis(options) if self.is_small else self.chance.choice(options)

    def size(self, size: Size) -> int:
        if isinstance(size, int):
            return size
        if isinstance(size, tuple):
            low, high = size
            return self.pick(range(low, min(high, max(low + 1, 3)) + 1 if self.is_small else high + 1))
        if not (parts := re.fullmatch(r"([^\W\d]\w*(?:\*\w+)*)([+-]\d+)?", str(size).replace(" ", ""))):
            raise LabError(f"a size is a number, a pair of limits, or a name such as 'T', 'T+1' or 'H*W', not {size!r}")
        for name in (factors := parts[1].split("*")):
            if name not in self.sizes:
                low, high = self.limits.get(name, DEFAULT_SIZES)
                self.sizes[name] = self.size((low, high))
        return math.prod(self.sizes[name] for name in factors) + int(parts[2] or 0)

    def value(self, input: Any) -> Stored:
        if isinstance(input, Input):
            return input.make(self)
        if isinstance(input, list):
            return [self.value(each) for each in input]
        if type(input) is tuple:
            return {KIND: "tuple", "items": self.value([*input])}
        if isinstance(input, dict):
            values = self.value([*input.values()])
            is_plain = all(isinstance(key, str) and key != KIND for key in input)
            return (
                dict(zip(input, values, strict=True))
                if is_plain
                else {KIND: "dict", "keys": store([*input]), "values": values}
            )
        return store(self.draw(input) if hasattr(input, "do_draw") else input)


@dataclass(frozen=True)
class Input:
    make: Callable[[Drawing], Stored]
    role: str | None = None


def role_in(input: Any) -> str | None:
    return input.role if isinstance(input, Input) else None


def number(low: float | None = None, high: float | None = None, *, role: str | None = None) -> Input:
    """Any number of an ordinary size, or one between the limits."""

    def make(drawing: Drawing) -> float:
        pick, texture = drawing.pick, drawing.texture
        if low is not None and high is not None:
            share = pick([0.25, 0.7, 0.4, 0.9, 0.1, 0.55]) if drawing.is_small else drawing.chance.random()
            share = pick([0.25, 0.7]) if texture == "ties" else share
            return min(max(float(f"{low + share * (high - low):.{2 if drawing.is_small else 4}g}"), low), high) + 0.0
        if texture in ("ties", "flat") or (texture == "zeros" and pick([True, False])):
            value = 0 if texture == "zeros" else 2 if texture == "flat" else pick([2, -1, 2])
        elif drawing.is_small:
            drawing.used.add(value := pick([each for each in ROUND_VALUES if each not in drawing.used] or ROUND_VALUES))
        else:
            value = round(drawing.chance.uniform(-6, 6), 3)  # type: ignore[assignment]
        scaled = (-abs(value) if texture == "negative" else value) / (10 if texture == "small" else 1)
        if high is not None:
            return high - abs(scaled)
        return (scaled if low is None else low + abs(scaled)) + 0.0

    return Input(make, role)


def reward(*extremes: float) -> Input:
    """Now and then it is one of the `extremes`."""
    return Input(lambda d: float(d.pick(extremes)) if extremes and d.size((0, 2)) == 1 else number().make(d), "reward")


def rate(role: str | None = None, small: Sequence[float] = (0.8, 0.25), limits: Sequence[float] = (1.0,)) -> Input:
    """A number above 0 and up to 1, and now and then one of the `limits`."""

    def make(drawing: Drawing) -> float:
        if drawing.is_small:
            return drawing.pick([*small, *small, *limits])
        return (
            drawing.pick(limits)
            if limits and drawing.chance.random() < 0.2
            else round(drawing.chance.uniform(0.05, 0.99), 2)
        )

    return Input(make, "lam" if role == "λ" else role)


def discount() -> Input:
    return rate("discount", (0.5, 0.9))


def step_size() -> Input:
    return rate("step_size", (0.1, 0.25))


def epsilon() -> Input:
    return rate("epsilon", (0.3, 0.6), (0.0, 1.0))


def flag(kind: type = bool, role: str | None = None) -> Input:
    """As a float it is kept as text, which is how it is told from a number that may be moved a little."""

    def make(drawing: Drawing) -> Stored:
        value = kind(drawing.pick([False, True, False]))
        return {KIND: "float", "text": str(value)} if kind is float else value

    return Input(make, role)


def end_flag(kind: type = bool) -> Input:
    return flag(kind, "done")


def whole(low: int, high: int | str) -> Input:
    """A whole number between the limits, which are included."""
    return Input(
        lambda d: d.size((low, high)) if isinstance(high, int) else d.pick(range(low, max(d.size(high), low) + 1))
    )


def size(name: str) -> Input:
    return Input(lambda drawing: drawing.size(name))


def index(into: Size, start: int = 0, role: str | None = None) -> Input:
    return Input(lambda d: start + d.pick([*range(1, d.size(into)), 0]), role)


def one_of(*options: Any) -> Input:
    return Input(lambda drawing: drawing.value(drawing.pick(options)))


def chances(length: Size, zeros: bool = False, log: bool = False) -> Input:
    """A row that sums to 1, or its logarithms."""

    def make(drawing: Drawing) -> list[float]:
        count = drawing.size(length)
        if drawing.is_small and count < 5:
            first = [drawing.pick([0.1, 0.2, 0.25] if count > 2 else [0.25, 0.5, 0.8]) for _ in range(count - 1)]
            row = [*first, round(1 - sum(first), 9)]
        else:
            weights = [drawing.chance.randint(1 - (zeros and n > 0), 9) for n in range(count)]
            row = [weight / sum(weights) for weight in weights]
        drawing.chance.shuffle(row)
        return [*map(math.log, row)] if log else row

    return Input(make)


def one_hot(length: Size) -> Input:
    return Input(lambda d: [int(n == hot) for hot in [d.pick(range(d.size(length)))] for n in range(d.size(length))])


def items(
    length: Size,
    of: Any = None,
    *,
    last: Any = None,
    sum_to_one: int | None = None,
    chain: tuple[int, int] | None = None,
    kind: str = "list",
    maxlen: Size | None = None,
) -> Input:
    """A list, or a "tuple" or a "deque". Its `last` entry may differ.

    In a list of tuples, the entries at the index `sum_to_one` do so. With `chain=(0, 3)`, each tuple's entry 0 is the
    entry 3 of the one before, as a step's state is the last step's next state."""

    def make(drawing: Drawing) -> Stored:
        made = [drawing.value(number() if of is None else of) for _ in range(drawing.size(length))]
        if last is not None and made:
            made[-1] = drawing.value(last)
        if sum_to_one is not None:
            for each, chance in zip(made, chances(len(made)).make(drawing), strict=True):
                (each["items"] if kind_of(each) else each)[sum_to_one] = chance
        for before, after in pairwise(each["items"] if kind_of(each) else each for each in made) if chain else ():
            after[chain[0]] = before[chain[1]]  # type: ignore[index]
        if kind == "deque":
            return {KIND: kind, "items": made, "maxlen": maxlen and drawing.size(maxlen)}
        return made if kind == "list" else {KIND: kind, "items": made}

    return Input(make, role_in(of))


def array(*shape: Size, of: Any = None, dtype: str = "float64") -> Input:
    """Each entry, or each row, is drawn from `of`."""

    def make(drawing: Drawing) -> Stored:
        nested = number() if of is None else of
        for length in reversed([drawing.size(each) for each in shape]):
            nested = items(length, nested)
        entries = rows = drawing.value(nested)
        lengths = []
        while isinstance(rows, list):
            lengths.append(len(rows))
            rows = rows[0] if rows else None
        return {KIND: "array", "dtype": dtype, "shape": lengths, "items": entries}

    return Input(make, role_in(of))


def end_flags(*shape: Size) -> Input:
    return array(*shape, of=end_flag(int))


def tensor(*shape: Size, of: Any = None, dtype: str = "float32", grad: bool = False) -> Input:
    return Input(lambda d: array(*shape, of=of, dtype=dtype).make(d) | {KIND: "tensor", "grad": grad}, role_in(of))


def mapping(keys: Size | list[Any], of: Any = None, **default: Any) -> Input:
    """A dict with these keys, or with those from 0 up to a size. With `default=`, a defaultdict."""

    def make(drawing: Drawing) -> Stored:
        own = keys if isinstance(keys, list) else range(drawing.size(keys))
        values = [drawing.value(number() if of is None else of) for _ in own]
        return {KIND: "dict", "keys": store([*own]), "values": values, **drawing.value(default)}

    return Input(make, role_in(of))


def record(name: str, /, **fields: Any) -> Input:
    """A named tuple."""
    return Input(lambda d: {KIND: "tuple", "class": name, "fields": [*fields], "items": d.value([*fields.values()])})


def instance(kind: type | str, /, **attributes: Any) -> Input:
    """An object of one of the lab's own classes."""
    name = kind if isinstance(kind, str) else kind.__name__
    return Input(lambda drawing: {KIND: "object", "name": name, "attributes": drawing.value(attributes)})


def environment(states: Size, actions: Size, P: Any = None) -> Input:
    """One of Gymnasium's, as far as its sizes and its table of transitions go."""
    return Input(lambda d: {KIND: "world", "states": d.size(states), "actions": d.size(actions), "P": d.value(P)})


def distribution(kind: str, /, **parameters: Any) -> Input:
    return Input(
        lambda d: {KIND: "distribution", "name": f"torch.distributions:{kind}", "parameters": d.value(parameters)}
    )


def generator(kind: str = "default_rng") -> Input:
    """Or "RandomState", "Random" or "torch"."""
    return Input(lambda drawing: {KIND: "random", "class": kind})


def seed() -> Input:
    return Input(lambda drawing: {KIND: "seed_number"})


def optimizer(*networks: str) -> Input:
    """Plain gradient descent, on the inputs with these names."""
    return Input(lambda drawing: {KIND: "optimizer", "of": [*networks], "lr": 0.1})


def network(*sizes: Size, role: str | None = None) -> Input:
    """Linear layers with tanh between them."""

    def layer(name: str, weights: dict[str, Any] = {}, layers: Sequence[Stored] = (), **attributes: int) -> Stored:  # noqa: B006
        forms = {key: {"shape": shape, "dtype": "float32", "grad": True} for key, shape in weights.items()}
        parts = {
            "attributes": attributes,
            "weights": forms,
            "buffers": {},
            "layers": {str(n): e for n, e in enumerate(layers)},
        }
        return {KIND: "network", "name": f"torch.nn:{name}", **parts}

    def make(drawing: Drawing) -> Stored:
        widths, layers = [drawing.size(each) for each in sizes], []
        for inputs, outputs in pairwise(widths):
            weights = {"weight": [outputs, inputs], "bias": [outputs]}
            layers += [layer("Linear", weights, in_features=inputs, out_features=outputs), layer("Tanh")]
        return layer("Sequential", layers=layers[:-1]) | {"seed": drawing.chance.randrange(10**6)}

    return Input(make, role)


def as_recorded(name: str) -> Input:
    """In a made lab: the value that the notebook's example had. A network gets other weights."""

    def make(drawing: Drawing) -> Stored:
        if name not in drawing.recorded:
            raise LabError(f"as_recorded({name!r}) names nothing in the example; it has {', '.join(drawing.recorded)}")
        value = drawing.recorded[name]
        return value | {"seed": drawing.chance.randrange(10**6)} if kind_of(value) == "network" else value

    return Input(make)
