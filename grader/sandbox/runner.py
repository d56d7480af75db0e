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
from typing import IO, NoReturn

import msgspec
import numpy as np

from grader.drivers.code import Code
from grader.drivers.packages import seed_all
from grader.sandbox.messages import LAB_FAULT, MAIN, TOO_BIG, TOO_SLOW, Failure, Limits, Load, Reply, Run, receive, send
from grader.sandbox.printing import Printed
from grader.sandbox.stand_ins import OLD_NUMPY_NAMES, loading
from grader.sandbox.student import StudentCode
from grader.sandbox.watching import MAX_EVENTS, Watcher


def prepare() -> None:
    """What every worker has in common. Chance is seeded, so that the same file always gets the same grade."""
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")
    vars(np).update({name: each for name, each in OLD_NUMPY_NAMES.items() if name not in vars(np)})
    gc.set_threshold(20_000)
    np.random.bit_generator.randbits = random.Random(0).getrandbits  # type: ignore[attr-defined]
    np.random.RandomState(0).choice(range(2), p=np.ones(2) / 2)  # numpy sets up much on first use: once for all workers
    seed_all(0)
    null = os.open(os.devnull, os.O_RDWR)
    for standard_stream in (0, 1, 2):
        os.dup2(null, standard_stream)
    os.close(null)


class Runner:
    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self._requests, self._replies = requests, replies
        self._code = Code({}, {})
        self._watcher: Watcher | None = None

    def serve(self, confine: Callable[[Limits], None]) -> NoReturn:
        try:
            load: Load = pickle.loads(receive(self._requests))
            confine(load.limits)
            load.data.unpack()
            random.seed(0)
            sys.argv[:] = ["submission"]
            try:
                self._student, self._request = StudentCode(load), load
            except Exception as error:
                self._reply(Reply(fatal=Failure(LAB_FAULT, f"The lab's own code fails there: {error!r}.")))
                raise
            sys.stdout = sys.stderr = self._printed = Printed(lambda: self._code.last_call)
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
        reply, watcher, student = Reply(), None, self._student
        if run.watched:
            self._watcher = watcher = self._watcher or Watcher(self._request, run.watched, self._printed)
            student = watcher.student
        for index, case in enumerate(run.cases):
            self._code = code = Code(vars(student.main), student.given, run.set_aside, student.kept)
            self._printed.clear()
            seed_all(case.get("seed", 0))
            if watcher:
                watcher.begin(code, run.substitutes[index] if run.substitutes else None)
            try:
                seen = msgspec.msgpack.encode(run.driver(code, case))
            except MemoryError:
                raise
            except BaseException as error:
                seen, failure = msgspec.msgpack.encode(None), student.describe(error)
                call, printed = code.describe_last_call(), self._printed.by(code.last_call)
                reply.failures[index] = msgspec.structs.replace(failure, call=call, printed=printed)
            reply.seen.append(msgspec.Raw(seen))
        if watcher and not run.substitutes:
            reply.events, reply.printed = watcher.events, watcher.printed()
            reply.is_cut_short = len(watcher.events) >= MAX_EVENTS
        return reply

    def _interrupted(self, number: int, frame: FrameType | None) -> NoReturn:
        """The grader is about to end us for passing a limit: say where the code had got to."""
        place = self._student.place(traceback.walk_stack(frame))
        call, printed = self._code.describe_last_call(), self._printed.by(self._code.last_call)
        self._reply(Reply(fatal=Failure(TOO_SLOW, "", place, call, printed=printed)))
        os._exit(0)

    def _reply(self, reply: Reply) -> None:
        send(self._replies, msgspec.msgpack.encode(reply))
