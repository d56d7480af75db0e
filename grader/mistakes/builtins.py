"""What an edited rule may call. Each takes numbers, lists, arrays and tensors alike."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")
MAX_OUTCOMES = 2000
MAX_LOOP_SECONDS = 0.5
LONGEST_PASS = 0.1  # seconds that one pass may count for, so that a pause for garbage collection stops no right rule
_choices = threading.local()


class Unbounded(Exception):
    """A rule does not come to an end soon enough."""


def any_of(options: Iterable[T]) -> T:
    """A choice that the student's code made unseen. A call fits the rule if some choice explains it."""
    options = list(options)
    made: list[tuple[int, int]] = getattr(_choices, "made", [])
    script = getattr(_choices, "script", [])
    made.append((script[len(made)] if len(made) < len(script) else 0, len(options)))
    return options[made[-1][0]]


def outcomes(run: Callable[[], T]) -> Iterator[T]:
    """What `run` gives, for every way that its unseen choices could go."""
    script: list[int] = []
    for _ in range(MAX_OUTCOMES):
        made: list[tuple[int, int]] = []
        _choices.script, _choices.made = script, made
        try:
            outcome = run()
        finally:
            vars(_choices).clear()
        yield outcome
        while made and made[-1][0] == made[-1][1] - 1:
            made.pop()
        if not made:
            return
        script = [taken for taken, _ in made[:-1]] + [made[-1][0] + 1]
    raise Unbounded(f"`any_of` leaves more than {MAX_OUTCOMES:,} ways for one call to go")


def bounded(items: Iterable[T]) -> Iterable[T]:
    """Every loop of a rule runs over this."""
    return items if type(items) in (range, tuple) and len(items) < 1000 else _timed(items)  # type: ignore[arg-type]


def _timed(items: Iterable[T]) -> Iterator[T]:
    spent, last = 0.0, 0.0
    for count, item in enumerate(items):
        if count > 20:
            now = time.thread_time()
            spent, last = spent + min(now - (last or now), LONGEST_PASS), now
            if spent > MAX_LOOP_SECONDS:
                raise Unbounded(f"a loop runs for more than {MAX_LOOP_SECONDS} s")
        yield item


def _each(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, list | tuple):
        return [_each(each, change) for each in value]
    return change(value)


def _flags(flags: Any, change: Callable[[Any], Any]) -> Any:
    def changed(old: Any) -> Any:
        new = change(old != 0)
        return new.to(old.dtype) if hasattr(old, "to") else new.astype(old.dtype) if hasattr(old, "astype") else new

    return _each(flags, changed)


def never(flags: Any) -> Any:
    return _flags(flags, lambda on: on != on)


def always(flags: Any) -> Any:
    return _flags(flags, lambda on: on == on)


def flipped(flags: Any) -> Any:
    return _flags(flags, lambda on: on == 0)


def scaled(values: Any, factor: float, shift: float = 0) -> Any:
    return _each(values, lambda value: factor * value + shift)


def mean(values: Iterable[float]) -> float:
    values = list(values)
    return sum(values) / len(values)


def argmax(values: Iterable[float]) -> int:
    values = list(values)
    return values.index(max(values))


def best_actions(values: list[float]) -> list[int]:
    best = max(values)
    return [action for action, value in enumerate(values) if value == best]


def at_least(value: Any, floor: float) -> Any:
    return value.clip(floor) if hasattr(value, "clip") else max(value, floor)


BUILTINS = {
    each.__name__: each
    for each in (any_of, bounded, never, always, flipped, scaled, mean, argmax, best_actions, at_least)
}
