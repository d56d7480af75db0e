"""Note the calls that a notebook makes on its exercises."""

import functools
import inspect
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from grader.authoring.storing import Unsupported, is_environment, store_all
from grader.drivers.plain import is_network
from grader.drivers.stored import KIND, Stored

ALWAYS_NOTED, SECONDS_OF_NOTING = 6, 0.5  # calls in each statement; and for each exercise, beyond those
MOST_CALLS, MOST_OBJECTS = 300, 60


@dataclass
class Life:
    """What has been done with one object."""

    instance: Any
    first_calls: dict[str, dict[str, Stored]] = field(default_factory=dict)  # each method's arguments
    calls: list[str] = field(default_factory=list)  # the first few hundred
    set_directly: set[str] = field(default_factory=set)
    attributes: dict[str, Stored] | None = field(default_factory=dict)  # after its latest call, if that is an early one
    is_in_call: bool = False


@dataclass
class Example:
    arguments: dict[str, Stored]  # with the defaults filled in
    passed: set[str]  # the arguments that the call itself gave
    globals: dict[str, Stored]
    where: str
    is_direct: bool  # made by a cell, and not by another exercise
    life: Life | None
    earlier: list[str]  # the methods that had been called on the object
    state: dict[str, Stored]
    set_directly: set[str]
    raised: str = ""


class Recorder:
    def __init__(self, names: dict[str, Any], globals_read: Mapping[str, set[str]]) -> None:
        """`globals_read` has an entry for each exercise."""
        self.examples: dict[str, list[Example]] = {target: [] for target in globals_read}
        self.unsupported: dict[str, str] = {}  # by exercise: why a call could not be kept
        self.where = ""
        self.calls: Counter[str] = Counter()  # in the statement that is running
        self._names, self._globals_read = names, globals_read
        self._lives: dict[int, Life] = {}
        self._wrapped: list[tuple[Any, str, Any]] = []
        self._seconds: dict[str, float] = defaultdict(float)
        self._depth = 0

    def wrap(self) -> None:
        """Whatever has been defined since the last time: each exercise, and every method of a class that has one."""
        for target in self.examples:
            owner, _, name = target.rpartition(".")
            if not owner and callable(function := self._names.get(name)) and not hasattr(function, "is_noted"):
                self._names[name] = self._noted(target, function, has_self=False)
                self._wrapped.append((None, name, function))
            if inspect.isclass(kind := self._names.get(owner)):
                for method in dir(kind):
                    self._wrap_method(kind, owner, method)

    def _wrap_method(self, kind: type, owner: str, name: str) -> None:
        own = inspect.getattr_static(kind, name)
        function = own.fget if isinstance(own, property) else getattr(own, "__func__", own)
        is_hers = inspect.isfunction(function) and "-packages" not in inspect.unwrap(function).__code__.co_filename
        is_exercise = f"{owner}.{name}" in self.examples
        is_plain = function is own and (name in ("__init__", "__len__", "__call__") or not name.startswith("__"))
        if is_hers and (is_exercise or is_plain) and getattr(function, "is_noted", "") != f"{owner}.{name}":
            noted = self._noted(f"{owner}.{name}", function, has_self=not isinstance(own, staticmethod))
            self._wrapped.append((kind, name, own))
            setattr(
                kind,
                name,
                noted if function is own else own.getter(noted) if isinstance(own, property) else type(own)(noted),
            )

    def unwrap(self) -> None:
        for holder, name, original in self._wrapped:
            if holder:
                setattr(holder, name, original)
            else:
                self._names[name] = original

    def _noted(self, target: str, function: Any, has_self: bool) -> Callable[..., Any]:
        signature, is_exercise = inspect.signature(function), target in self.examples

        @functools.wraps(function)
        def noted(*positional: Any, **keywords: Any) -> Any:
            life = self._life(positional[0]) if has_self else None
            is_outermost = life is not None and not life.is_in_call

            def arguments() -> tuple[dict[str, Any], set[str]]:
                given = dict([*signature.bind(*positional, **keywords).arguments.items()][has_self:])
                defaults = {
                    n: each.default
                    for n, each in signature.parameters.items()
                    if type(each.default) in (int, float, bool)
                }
                return {name: (defaults | given)[name] for name in signature.parameters if name in defaults | given}, {
                    *given
                }

            if life and is_outermost and life.attributes is not None:
                now = attributes_of(life.instance)
                life.set_directly |= {name for name in now if now[name] != life.attributes.get(name, ...)}
            example = self._example(target, arguments, life) if is_exercise else None
            if life and is_outermost:
                _extend(life, target.rpartition(".")[2], arguments)
                life.is_in_call = True
            self._depth += is_exercise
            try:
                return function(*positional, **keywords)
            except Exception as error:
                if example:
                    example.raised = f"{type(error).__name__}: {error}"
                raise
            finally:
                self._depth -= is_exercise
                if life and is_outermost:
                    is_followed = len(life.calls) < ALWAYS_NOTED
                    life.is_in_call, life.attributes = False, attributes_of(life.instance) if is_followed else None

        noted.is_noted = target  # type: ignore[attr-defined]
        return noted

    def _life(self, instance: object) -> Life | None:
        if id(instance) not in self._lives and len(self._lives) < MOST_OBJECTS and not inspect.isclass(instance):
            self._lives[id(instance)] = Life(instance)
        return self._lives.get(id(instance))

    def _example(self, target: str, arguments: Callable[[], Any], life: Life | None) -> Example | None:
        """The first few calls of each statement are kept, and then ever fewer."""
        self.calls[target] += 1
        count, began = self.calls[target], time.thread_time()
        if (count > ALWAYS_NOTED and count & count - 1) or self._seconds[target] > SECONDS_OF_NOTING:
            return None
        try:
            values, passed = arguments()
            read = {name: self._names[name] for name in sorted(self._globals_read[target]) if name in self._names}
            state = attributes_of(life.instance) if life else {}
            known = {**read, **(_attributes(life.instance) if life else {})}
            earlier = life.calls[: -life.is_in_call or None] if life else []
            facts = self.where, not self._depth, life, earlier, state, {*life.set_directly} if life else set[str]()
            example = Example(_stored(values, known), passed, storable(read), *facts)
        except TypeError:  # the call does not fit the signature, as it is about to find
            return None
        except Unsupported as error:
            self.unsupported.setdefault(target, f"{error}, in {self.where}")
            return None
        self.examples[target].append(example)
        self._seconds[target] += time.thread_time() - began
        return example


def _extend(life: Life, method: str, arguments: Callable[[], Any]) -> None:
    life.calls += [method] * (len(life.calls) < MOST_CALLS)
    if method not in life.first_calls:
        with suppress(Unsupported, TypeError):
            life.first_calls[method] = _stored(arguments()[0], {})


def _stored(arguments: Mapping[str, Any], known: Mapping[str, Any]) -> dict[str, Stored]:
    stored: dict[str, Stored] = {}
    for name, value in arguments.items():
        try:
            stored |= store_all({name: value}, {**known, **arguments})
        except Unsupported as error:
            if not is_environment(value):
                raise Unsupported(f"`{name}` is {error}") from None
            stored[name] = {KIND: "unsupported", "what": str(error)}  # a training loop has no need of it
    return stored


def _attributes(instance: Any) -> dict[str, Any]:
    own = dict(getattr(instance, "__dict__", {}))
    if is_network(instance):
        public = {name: each for name, each in own.items() if not name.startswith("_")}
        return {**public, **instance._modules, **instance._parameters}
    return own


def attributes_of(instance: Any) -> dict[str, Stored]:
    return storable(_attributes(instance))


def storable(values: Mapping[str, Any]) -> dict[str, Stored]:
    """Those of the values that can be kept as data."""
    stored: dict[str, Stored] = {}
    for name in values:
        with suppress(Unsupported):
            stored |= store_all({name: values[name]}, values)
    return stored
