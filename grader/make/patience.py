"""Cut short the instructor's code, or a mutant of it, when it runs for too long."""

import _thread
import gc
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
        self._collected_for, self._collecting_since = 0.0, 0.0

    def __enter__(self) -> Self:
        self._handler = signal.signal(SIGNAL, self._interrupt)
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()
        gc.callbacks.append(self._note_collection)
        return self

    def __exit__(self, *exception: object) -> None:
        gc.callbacks.remove(self._note_collection)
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
        deadline = self.clock() + limit
        with self.until(lambda: self.clock() > deadline):
            yield

    def clock(self) -> float:
        """The processor's time without garbage collection, so that a busy machine makes the same lab."""
        return (self._collecting_since or time.thread_time()) - self._collected_for

    def _note_collection(self, phase: str, details: object) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        if phase == "start":
            self._collecting_since = time.thread_time()
        elif since := self._collecting_since:
            self._collected_for, self._collecting_since = self._collected_for + time.thread_time() - since, 0.0

    def _watch(self) -> None:
        while not self._done.wait(TICK):
            if self._is_up:
                _thread.interrupt_main(SIGNAL)

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        """An import that is cut short would leave its package broken."""
        if self._is_up and not self._collecting_since and self._is_up():
            files = [each.f_code.co_filename for each, _ in traceback.walk_stack(frame)]
            if not any("importlib" in file for file in files) and not files[0].endswith(("contextlib.py", __file__)):
                raise TimeIsUp
