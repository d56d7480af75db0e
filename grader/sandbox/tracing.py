"""In the worker: record which line of the student's code produced which numbers.

The worker does not know the right answer, so it reports every number; the judge picks the line.
"""

import sys
from collections.abc import Callable, Set
from types import FrameType
from typing import Any

import numpy as np

from grader.sandbox.messages import Event, Place

MAX_EVENTS = 500
MAX_TABLE_ENTRIES = 500
Numbers = dict[tuple[str, int], float | list[float]]


class Tracer:
    def __init__(self, files: Set[str]) -> None:
        self._files = files
        self._running: dict[FrameType, tuple[int, Numbers]] = {}
        self.events: list[Event] = []

    def call(self, function: Callable[..., Any], *arguments: object, **keywords: object) -> Any:
        """Trace a call, in place of any earlier one."""
        self.events = []
        sys.settrace(self._step)
        try:
            return function(*arguments, **keywords)
        finally:
            sys.settrace(None)

    def _step(self, frame: FrameType, event: str, argument: object) -> Any:
        if frame.f_code.co_filename not in self._files or len(self.events) >= MAX_EVENTS:
            return None
        if event in ("line", "return"):
            now = _numbers(frame)
            if frame in self._running:
                line, before = self._running.pop(frame)
                self.events.append(_event(Place(frame.f_code.co_filename, line), before, now))
            if event == "line":
                self._running[frame] = frame.f_lineno, now
        return self._step


def _event(place: Place, before: Numbers, after: Numbers) -> Event:
    event = Event(place, [], [])
    for key, new in after.items():
        old = before.get(key)
        if isinstance(new, float):
            event.named += [new] if new != old else []
        elif isinstance(old, list) and len(old) == len(new):
            event.stored += [now for was, now in zip(old, new, strict=True) if now != was]
    return event


def _numbers(frame: FrameType) -> Numbers:
    """The numbers and tables in a frame's variables and on its `self`. A table keeps its key only while it lives."""
    attributes = getattr(frame.f_locals.get("self"), "__dict__", {})
    found: Numbers = {}
    for name, value in (*frame.f_locals.items(), *((f"self.{name}", value) for name, value in attributes.items())):
        if isinstance(value, float | np.floating):
            found[name, 0] = float(value)
        elif isinstance(value, list) or hasattr(type(value), "tolist"):
            try:
                array = np.asarray(value if isinstance(value, list | np.ndarray) else value.tolist(), float)
            except (TypeError, ValueError, RuntimeError):
                continue
            if not array.ndim:
                found[name, 0] = float(array)
            elif array.size <= MAX_TABLE_ENTRIES:
                found[name, 0 if name.startswith("self.") else id(value)] = array.ravel().tolist()
    return found
