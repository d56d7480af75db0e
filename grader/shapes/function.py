"""A function or a method is called on set inputs, and held to the rule's result, changes and gradients."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from random import Random
from typing import Any

from msgspec.structs import replace

from grader.drivers.code import Case, Code
from grader.drivers.compare import RELATIVE, Path, at, close, differences
from grader.drivers.function import CHANGE, GRADIENT, RESULT, Function, Outputs
from grader.drivers.plain import Plain, key_text, numbers_in
from grader.drivers.stand_in import replaced
from grader.drivers.stored import Builder, Stored, kind_of
from grader.mistakes.roles import role_of
from grader.report.results import Example, show
from grader.shapes.check import Check, Sample
from grader.shapes.choices import Chooses
from grader.shapes.shape import Call, Calls, Shape
from grader.shapes.updates import RATES

CALL = "a call"
TOLERANCE = 1e-5  # of the largest number in play: work in float32 always meets it
MORE_ROUNDS = 4
MAX_INPUT_SHOWN = 240
MAX_PROBED, PROBES = 40, 90


@dataclass(eq=False)
class FunctionCalls(Shape):
    """A case also has an `id`, its `tolerance`, and says whether it is `small` enough to serve as an example."""

    driver: Function
    load_cases: Callable[[], list[Case]]
    draw: Any = None  # its inputs, where they are at hand
    hidden: list[Case] = field(default_factory=list)
    seen = list[tuple[Outputs, int]]

    def __post_init__(self) -> None:
        self.name = self.driver.target

    def cases(self) -> list[Case]:
        return self.load_cases()

    def own_hidden_cases(self) -> list[Case]:
        return self.hidden

    def fresh_cases(self, seed: int, times: int) -> list[Case]:
        return self.draw.fresh(seed, 3 * times) if self.draw else []

    def more_cases(self, round: int) -> list[Case]:
        again = (case | {"draws": 4 * case["draws"], "seed": 10_000 * (round + 1)} for case in self.cases())
        return list(again) if round < MORE_ROUNDS else []

    def small_cases(self, kind: str) -> Any:
        return self.draw and self.draw.strategy(small=True)

    def calls(self, case: Case, seen: Any, set_aside: frozenset[str], calls: Calls) -> None:
        if sum(count for _, count in seen) != case.get("draws", 1) or min(count for _, count in seen) < 1:
            raise ValueError("the counts do not add up")
        outputs = {"outcomes": seen} if "draws" in case else seen[0][0]
        calls[CALL].append(Call(case["arguments"], outputs, case["tolerance"], case))

    def idle(self, case: Case) -> Any:
        return [({}, case.get("draws", 1))]

    def alone(self, call: Call, changed: dict[str, Any]) -> Case | None:
        if not changed:
            return call.case
        return call.case | {"arguments": call.inputs | changed, "id": None}

    def probes(self, call: Call) -> list[Case]:
        """The same case, with each of its fractions moved a little, so that a maximum stays where it is."""
        chance, leaves = Random(0), fractions(call.case)

        def moved(value: float, is_rate: bool) -> float:
            return chance.uniform(0.2, 0.95) if is_rate else value + chance.uniform(-0.4, 0.4)

        changes = ({path: moved(value, _rate(path) != "") for path, value in leaves.items()} for _ in range(PROBES))
        return (
            [with_leaves(call.case, each) | {"id": None} for each in changes] if 0 < len(leaves) <= MAX_PROBED else []
        )

    def describe(self, case: Case) -> str:
        return ", ".join(inputs_in_words(case))

    def sizes(self, case: Case) -> dict[str, int]:
        return dict(case.get("sizes", {}))


def as_plain(stored: Stored) -> Plain:
    """What `plain` would make of the value, without building it."""
    match kind_of(stored):
        case None if isinstance(stored, list):
            return [as_plain(each) for each in stored]
        case None if isinstance(stored, dict):
            return {repr(key): as_plain(each) for key, each in stored.items()}
        case None:
            return stored
        case "dict":
            keys = (tuple(key["items"]) if kind_of(key) == "tuple" else key for key in stored["keys"])
            return dict(zip(map(key_text, keys), as_plain(stored["values"]), strict=True))
        case "float":
            return float(stored["text"])
        case "object":
            return {f".{name}": as_plain(each) for name, each in stored["attributes"].items()}
        case "distribution":
            return as_plain(stored["parameters"])
        case "world" if stored["P"]:
            return {".P": as_plain(stored["P"])}
    words = {"random": "a random generator", "seed_number": "a seed", "optimizer": "plain SGD", "network": "a network"}
    return as_plain(stored["items"]) if "items" in stored else words.get(stored["$"], stored.get("name"))


def inputs_of(case: Case) -> dict[str, Stored]:
    state = {f"self.{name}": value for name, value in case.get("state", {}).items()}
    return {**state, **case.get("globals", {}), **case["arguments"]}


def inputs_in_words(case: Case) -> list[str]:
    texts = (f"{name} = {show(as_plain(value))}" for name, value in inputs_of(case).items())
    return [text if len(text) <= MAX_INPUT_SHOWN else text[:MAX_INPUT_SHOWN] + "…" for text in texts]


def leaves_of(stored: Stored, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each number, flag and text, with its path in the stored form."""
    if kind_of(stored) in ("network", "optimizer"):
        return
    if isinstance(stored, list | dict):
        for key, each in stored.items() if isinstance(stored, dict) else enumerate(stored):
            if not kind_of(stored) or key in ("items", "values", "attributes", "parameters", "P"):
                yield from leaves_of(each, (*path, key))
    else:
        yield path, stored


def fractions(case: Case) -> dict[Path, float]:
    """The inputs that may be moved a little and still make sense: floats, other than flags."""
    parts = {part: case[part] for part in ("arguments", "state", "globals") if part in case}
    floats = ((path, value) for path, value in leaves_of(parts) if type(value) is float)
    return {path: value for path, value in floats if role_of(path[1]) not in ("done", "continues")}


def with_leaves(stored: Stored, leaves: dict[Path, Any]) -> Stored:
    if () in leaves:
        return leaves[()]
    copy = stored.copy()
    for key in {path[0] for path in leaves}:
        copy[key] = with_leaves(stored[key], {path[1:]: each for path, each in leaves.items() if path[0] == key})
    return copy


def _rate(path: Path) -> str:
    return RATES.get(role_of(path[1]) or "", "") if len(path) == 2 else ""


def _leaf_name(case: Case, path: Path) -> str:
    name, stored = "self." * (path[0] == "state") + path[1], case[path[0]][path[1]]
    fields = None
    for before, key in pairwise(path[1:]):
        if before == "items" and isinstance(key, int) and fields:
            name += f".{fields[key]}"
        elif isinstance(key, int) or not kind_of(stored):
            name += f".{key}" if before == "attributes" else f"[{key!r}]"
        fields, stored = stored.get("fields") if kind_of(stored) else None, stored[key]
    return str(name)


def tolerance_for(case: Case, outputs: Plain, factor: float = TOLERANCE) -> float:
    numbers = [number for number in [*fractions(case).values(), *numbers_in(outputs)] if type(number) is float]
    return factor * max(1, *map(abs, numbers), 0)


@dataclass(eq=False)
class Computes(Check):
    shape: FunctionCalls
    solution: Code | None = None  # where the rule runs: a made lab's notebook, or else on its own
    charge: Callable[..., list[str]] | None = None  # (the path of a wrong entry, the inputs) → the parts that it costs
    tell: Callable[..., str] | None = None  # the inputs → the example's story

    def run(self, rule: Any, case: Case) -> list[tuple[Outputs, int]]:
        driver, code = self.shape.driver, self.solution
        assert code
        if not code.names:
            return replace(driver, target="rule", adapter="")(Code({"rule": rule.function}, code.given), case)
        with replaced(code, driver.target, lambda _: rule.function):
            return driver(code, case)

    def predict(self, rule: Any, call: Call) -> Plain:
        return self.run(rule, call.case)[0][0]

    def outcomes(self, rule: Any, call: Call) -> Iterator[Plain]:
        """A whole class meets the same cases, so each rule is run on each only once."""
        if call.case["id"] is None:
            return super().outcomes(rule, call)
        key = rule.tree, rule.constant, call.case["id"]
        return iter(self._cached(key, lambda: list(Check.outcomes(self, rule, call))))

    def fits(self, rule: Any, call: Call) -> bool:
        return any(not any(differences(each, call.outputs, call.tolerance)) for each in self.outcomes(rule, call))

    def explains(self, rule: Any, wrong: list[Call], calls: list[Call]) -> bool:
        """Wrong numbers may be far larger than right ones, and so may their rounding."""

        def fits(call: Call) -> bool:
            largest = max(filter(math.isfinite, map(abs, numbers_in(call.outputs))), default=0)
            tolerance = max(call.tolerance, RELATIVE * largest)
            return any(close(each, call.outputs, tolerance) for each in self.outcomes(rule, call))

        return all(map(fits, wrong)) and all(map(fits, calls))

    def costs(self, rule: Any, wrong: list[Call]) -> set[str]:
        if not self.charge:
            return set(self.parts)
        faults = ((each.path, call) for call in wrong for each in self.faults(rule, call))
        entries = ((tuple(_bare(key) for key in path[1:]), call) for path, call in faults)
        return {title for entry, call in entries for title in self.charge(entry, **self.built(call))}

    def built(self, call: Call) -> dict[str, Any]:
        """The inputs as the rule gets them."""
        code = self.solution or Code({}, {})
        return self._cached(("built", call.case["id"] or repr(call.inputs)), lambda: Builder(code, 0).all(call.inputs))

    def given(self, call: Call) -> dict[str, Plain]:
        return {name: as_plain(each) for name, each in inputs_of(call.case).items()}

    def before(self, call: Call) -> Plain:
        def watched() -> Plain:
            inputs = inputs_of(call.case)
            names = (name for name in self.shape.driver.watched if name in inputs)
            return {name: as_plain(inputs[name]) for name in names if kind_of(inputs[name]) != "network"}

        return self._cached(("before", call.case["id"]), watched) if call.case["id"] else watched()

    def is_idle(self, call: Call) -> bool:
        result, changes = call.outputs.get(RESULT), self.changes(call, call.outputs)
        return not changes and not any(number == number and number for number in numbers_in(result))

    def changes(self, call: Call, outputs: Plain) -> set[str]:
        """The inputs that are different in these outputs."""
        before = self.before(call) | {name: {} for name in outputs if name.startswith(CHANGE)}
        after = {name: outputs.get(name) for name in before}
        return {each.path[0] for each in differences(before, after, call.tolerance)}

    def label(self, path: Path) -> str:
        if str(path[0]).startswith((GRADIENT, CHANGE)) and path[1:] and str(path[1]).isdigit():
            path = path[:1] + path[2:]
        if path[0] == RESULT and path[1:] and self.shape.driver.adapter:  # it names the parts of its result
            path = (_bare(path[1]), *path[2:])
        return super().label(path)

    def example(self, rule: Any, wrong: list[Call], observed: Plain = None) -> Example:
        example, call = super().example(rule, wrong, observed), wrong[0]
        if all(row.label.startswith((CHANGE, GRADIENT)) for row in example.rows):  # one number says as much as six
            example.rows = [row for row in example.rows if row.yours != row.expected][:2] or example.rows[:2]
        if self.tell:
            example.story = self.tell(**self.built(call))
        else:
            example.story = f"`{self.shape.name}`{' is called twice' * (self.shape.driver.calls > 1)} with"
            example.inputs = inputs_in_words(call.case)
        return example

    def samples(self, rule: Any, call: Call, example: Call) -> list[Sample]:
        """Of the first entry that is wrong in the example."""
        if call is not example and call.case["id"] is not None:
            return []
        path = next(each.path for each in self.faults(rule, example))
        yours, leaves = at(call.outputs, path), fractions(call.case)
        if type(yours) is not float or str(path[0]).startswith((GRADIENT, CHANGE)):
            return []
        rates = {_rate(leaf): value for leaf, value in leaves.items() if _rate(leaf)}
        values = {_leaf_name(call.case, leaf): value for leaf, value in leaves.items() if not _rate(leaf)}
        expected = at(self.expected(rule, call), path) if self.solution else None
        return [Sample(self.label(path), "for inputs like the example's", rates, values, yours, expected)]


@dataclass(eq=False)
class ChoosesAmong(Chooses):
    """A function that returns one index at random. The rule gives each one's chance."""

    def predict(self, rule: Any, call: Call) -> tuple[float, ...]:
        return tuple(rule({name: as_plain(value) for name, value in call.inputs.items()}))

    def counts(self, call: Call) -> dict[Any, int]:
        results = ((outputs.get(RESULT), count) for outputs, count in call.outputs["outcomes"])
        return {each if each is None or type(each) is int else show(each)[:40]: count for each, count in results}

    def story(self, call: Call) -> str:
        return f"with {', '.join(inputs_in_words(call.case))}"


def _bare(key: object) -> object:
    return key.strip("'") if isinstance(key, str) else key
