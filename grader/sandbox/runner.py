"""In the worker: load a student's program, then run drivers on it until the grader hangs up."""

import gc
import os
import pickle
import random
import signal
import sys
import traceback
import warnings
from collections.abc import Callable
from types import FrameType
from typing import IO, Any, NoReturn

import msgspec
import numpy as np

from grader.sandbox.messages import MAIN, TOO_BIG, TOO_SLOW, Failure, Limits, Load, Reply, Run, receive, send
from grader.sandbox.stand_ins import loading
from grader.sandbox.student import StudentCode
from grader.sandbox.subject import Subject


class _NoEntropy(np.random.bit_generator.ISeedSequence):
    def generate_state(self, n_words: int, dtype: Any = None) -> Any:
        return [0] * n_words


class RandomState(np.random.RandomState):
    """Gives the same numbers as numpy's own, which spends 85 µs on a random state that the seed then overwrites.
    Every case builds an agent, so that was a third of a worker's time."""

    def __init__(self, seed: Any = None) -> None:
        is_plain = type(seed) is int
        super().__init__(np.random.MT19937(_NoEntropy()) if is_plain else seed)  # type: ignore[arg-type]
        if is_plain:
            self.seed(seed)


def prepare() -> None:
    """What every worker has in common. Chance is seeded, so that the same file always gets the same grade."""
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")
    np.random.seed(0)
    np.random.RandomState = RandomState  # type: ignore[misc]
    gc.set_threshold(20_000)
    np.random.bit_generator.randbits = random.Random(0).getrandbits  # type: ignore[attr-defined]
    RandomState(0).choice(range(2), p=np.ones(2) / 2)  # numpy sets up much on first use; once here serves every worker
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(0)
    null = os.open(os.devnull, os.O_RDWR)
    for standard_stream in (0, 1, 2):
        os.dup2(null, standard_stream)
    os.close(null)
    sys.stdout = sys.stderr = open(1, "w", encoding="utf-8", errors="replace", closefd=False)  # noqa: SIM115


class Runner:
    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self._requests, self._replies = requests, replies
        self._subject: Subject | None = None

    def serve(self, confine: Callable[[Limits], None]) -> NoReturn:
        try:
            load: Load = pickle.loads(receive(self._requests))
            confine(load.limits)
            load.data.unpack()
            random.seed(0)
            sys.argv[:] = ["submission"]
            self._student = StudentCode(load)
            signal.signal(signal.SIGINT, self._interrupted)
            self._reply(Reply())
            try:
                with loading():
                    self._load(load)
                while True:
                    self._reply(self._run(pickle.loads(receive(self._requests))))
            except MemoryError as error:
                place = self._student.describe(error).place
            self._reply(Reply(fatal=Failure(TOO_BIG, "", place)))
        finally:
            os._exit(0)

    def _load(self, load: Load) -> None:
        for index, step in enumerate(load.modules[MAIN]):
            if index in load.given_up:
                self._student.give_up(step, load.given_up[index])
            else:
                self._student.run(step, self._student.main)
            self._reply(Reply())

    def _run(self, run: Run) -> Reply:
        subject = self._subject = Subject(self._student, run)
        reply = Reply()
        for index, case in enumerate(run.cases):
            try:
                seen = msgspec.msgpack.encode(run.driver(subject, case))
            except MemoryError:
                raise
            except BaseException as error:
                seen = msgspec.msgpack.encode(None)
                reply.failures[index] = msgspec.structs.replace(self._student.describe(error), call=subject.last_call())
            reply.seen.append(msgspec.Raw(seen))
        reply.trace = subject.tracer.events if subject.tracer else []
        return reply

    def _interrupted(self, number: int, frame: FrameType | None) -> NoReturn:
        """The grader is about to end us for passing a limit: say where the code had got to."""
        place = self._student.place(traceback.walk_stack(frame))
        self._reply(Reply(fatal=Failure(TOO_SLOW, "", place, self._subject.last_call() if self._subject else "")))
        os._exit(0)

    def _reply(self, reply: Reply) -> None:
        send(self._replies, msgspec.msgpack.encode(reply))
