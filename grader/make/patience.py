"""Cut short the instructor's code, or a mutant of it, when it runs for too long."""

import _thread
import math
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Self

from grader.mistakes.builtins import Unbounded

TICK = 0.01
SIGNAL = signal.SIGABRT  # it is only simulated, and every platform has this one


class TimeIsUp(BaseException):
    """Not an Exception, which her code might catch."""


class Patience:
    def __init__(self) -> None:
        self._is_up: Callable[[], bool] | None = None
        self._done = threading.Event()

    def __enter__(self) -> Self:
        self._handler = signal.signal(SIGNAL, self._interrupt)
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._done.set()
        self._thread.join()
        signal.signal(SIGNAL, self._handler)

    @contextmanager
    def until(self, is_up: Callable[[], bool]) -> Iterator[None]:
        """Raises Unbounded."""
        try:
            try:
                self._is_up = is_up
                yield
            finally:
                self._is_up = None
        except TimeIsUp:
            raise Unbounded("it runs for too long") from None

    @contextmanager
    def seconds(self, limit: float = math.inf) -> Iterator[None]:
        """Of the processor's time, so that a busy machine makes the same lab."""
        deadline = time.thread_time() + limit
        with self.until(lambda: time.thread_time() > deadline):
            yield

    def _watch(self) -> None:
        while not self._done.wait(TICK):
            if self._is_up:
                _thread.interrupt_main(SIGNAL)

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        """An import that is cut short would leave its package broken."""
        if self._is_up and self._is_up():
            files = [each.f_code.co_filename for each, _ in traceback.walk_stack(frame)]
            if not any("importlib" in file for file in files) and not files[0].endswith(("contextlib.py", __file__)):
                raise TimeIsUp
