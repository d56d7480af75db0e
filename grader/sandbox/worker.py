"""The grader's side of a worker: send it a program and cases, and get plain data back, whatever it does."""

import pickle
import signal

import msgspec

from grader.errors import GraderError
from grader.sandbox import messages
from grader.sandbox.launch import Process, launch
from grader.sandbox.messages import MAIN, Failure, Garbled, Load, Reply, Run
from grader.sandbox.watchdog import Watchdog, out_of_memory, out_of_scratch

IMPORT_PATIENCE = 5  # times the limits: a large package takes seconds to import
MAX_STATEMENTS_GIVEN_UP = 3


class Stopped(Exception):
    """The worker passed a limit or died. The next request starts a new one."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class Worker:
    def __init__(self, load: Load, preload: tuple[str, ...]) -> None:
        self._load, self._preload = load, preload
        self._running: tuple[Process, Watchdog] | None = None

    def run(self, request: Run) -> Reply:
        for _ in range(MAX_STATEMENTS_GIVEN_UP + 1):
            if not self._running:
                self._start()
        if not self._running:
            raise Stopped(self._load.given_up[min(self._load.given_up)])
        reply = self._ask(request)
        if len(reply.seen) != len(request.cases) or not all(0 <= index < len(reply.seen) for index in reply.failures):
            raise self.garbled(Garbled("it sent results for other cases than it was given"))
        return reply

    def garbled(self, error: Garbled) -> Stopped:
        self.end()
        return Stopped(Failure(messages.DIED, f"The code interfered with the grader: {error}."))

    def _start(self) -> None:
        """Load the program. A statement that ends the worker is left out next time, and costs only what it defines."""
        given_up = self._load.given_up
        if len(given_up) > MAX_STATEMENTS_GIVEN_UP:
            return
        process = launch(self._preload)
        self._running = process, Watchdog(process, self._load.limits)
        try:
            self._ask(self._load, patience=float("inf"))  # none of the student's code has run yet
        except Stopped as stop:
            raise GraderError(f"The worker process could not be started. {stop.failure.message}") from stop
        for index, step in enumerate(self._load.modules[MAIN]):
            try:
                self._ask(None, IMPORT_PATIENCE if step.imports else 1)
            except Stopped as stop:
                given_up[index] = msgspec.structs.replace(stop.failure, place=stop.failure.place or step.place)
                return

    def _ask(self, request: Load | Run | None, patience: float = 1) -> Reply:
        assert self._running
        process, watchdog = self._running
        watchdog.begin(patience)
        last_words = None
        try:
            if request:
                messages.send(process.requests, pickle.dumps(request))
            reply: Reply = messages.decode(messages.receive(process.replies, messages.MAX_REPLY_BYTES), Reply)
            if not reply.fatal and not watchdog.verdict:
                watchdog.rest()
                return reply
            last_words = reply.fatal
        except Garbled as error:
            raise self.garbled(error) from error
        except (EOFError, OSError):
            pass
        status = self.end()
        failure = watchdog.verdict or self._cause_of_death(status, last_words)
        if last_words:
            failure = msgspec.structs.replace(last_words, kind=failure.kind, message=failure.message)
        raise Stopped(failure)

    def _cause_of_death(self, status: int, last_words: Failure | None) -> Failure:
        if last_words and last_words.kind == messages.LAB_FAULT:
            return last_words
        if last_words and last_words.kind == messages.TOO_BIG:
            return Failure(messages.TOO_BIG, out_of_memory(self._load.limits))
        if status < 0 and -status == getattr(signal, "SIGXFSZ", None):
            return Failure(messages.TOO_BIG, out_of_scratch(self._load.limits))
        how = f"exit status {status}" if status >= 0 else signal.strsignal(-status)
        return Failure(messages.DIED, f"The code ended its own process ({how}).")

    def end(self) -> int:
        if not self._running:
            return 0
        (process, watchdog), self._running = self._running, None
        watchdog.stop()
        return process.end()
