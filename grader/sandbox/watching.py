"""In the worker: run a copy of the student's program whose lines report their values, or take others instead.

The worker does not know which values are right. The judge reads the report, and chooses the experiments.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec

from grader.drivers.code import Code
from grader.drivers.packages import np
from grader.drivers.plain import is_tensor, numbers_in, plain
from grader.sandbox.messages import MAIN, WATCH, Event, Load, Step, Substitute
from grader.sandbox.printing import Printed
from grader.sandbox.stand_ins import loading
from grader.sandbox.student import StudentCode

MAX_EVENTS, MAX_NUMBERS = 3000, 60


class Watcher:
    def __init__(self, load: Load, modules: dict[str, list[Step]], printed: Printed) -> None:
        self._printed = printed
        self._at_load: list[Event] = []
        self.begin(Code({}, {}), None)
        self.student = StudentCode(msgspec.structs.replace(load, modules=modules), **{WATCH: self._watch})
        with loading():
            for index, step in enumerate(modules[MAIN]):
                if index not in load.given_up:
                    self.student.run(step, self.student.main)
        self._at_load = self.events

    def begin(self, code: Code, substitute: Substitute | None) -> None:
        self._code, self._substitute = code, substitute
        self._calls: list[object] = [None]
        self._times: Counter[int] = Counter()
        self.events = list(self._at_load)

    def printed(self) -> dict[int, str]:
        return {number: text for number, call in enumerate(self._calls) if (text := self._printed.by(call))}

    def _watch(self, site: int, value: Any, is_loop: bool = False) -> Any:
        if self._code.last_call is not self._calls[-1]:
            if self._code.last_call == ("", ()) and ("", ()) in self._calls:  # the driver is trying another interface
                self.begin(self._code, self._substitute)
            self._calls.append(self._code.last_call)
        if self._substitute:
            return self._instead(self._substitute, value, is_loop) if site == self._substitute.site else value
        if len(self.events) >= MAX_EVENTS:
            return value
        self.events.append(event := Event(site, len(self._calls) - 1, [0] if is_loop else _numbers(value)))
        return _counted(value, event) if is_loop else value

    def _instead(self, substitute: Substitute, value: Any, is_loop: bool) -> Any:
        self._times[substitute.site] += 1
        if (turn := self._times[substitute.site] - 1 - substitute.first) < 0:
            return value
        if substitute.values is None:
            return [*islice(value, MAX_EVENTS)][::-1] if is_loop else not value
        return _like(value, iter(substitute.values[turn % len(substitute.values)]))


def _numbers(value: Any) -> list[float] | None:
    if type(value) in (float, int, bool):
        return [float(max(-1e300, min(value, 1e300)))] if value == value else [value]
    is_numeric = hasattr(type(value), "tolist") and np.prod(value.shape) <= MAX_NUMBERS
    if not is_numeric and not (isinstance(value, list | tuple) and len(value) <= MAX_NUMBERS):
        return None
    numbers = numbers_in(plain(value))
    return [*map(float, numbers)] if 0 < len(numbers) <= MAX_NUMBERS else None


def _counted(items: Any, event: Event) -> Iterator[Any]:
    for count, item in enumerate(items, 1):
        event.numbers = [count]
        yield item


def _like(value: Any, numbers: Iterator[float]) -> Any:
    """The numbers, in the value's own form. A tensor keeps its gradient."""
    if isinstance(value, list | tuple):
        items = [_like(each, numbers) for each in value]
        return items if isinstance(value, list) else tuple(items)
    if is_tensor(value):
        new = value.new_tensor([*islice(numbers, value.numel())]).reshape(value.shape)
        return new + (value - value.detach()) if value.requires_grad else new
    if isinstance(value, np.ndarray):
        return np.reshape([*islice(numbers, value.size)], value.shape).astype(value.dtype)
    number = next(numbers)
    return int(number) if isinstance(value, int | np.integer | np.bool_) and number.is_integer() else number
