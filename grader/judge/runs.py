"""Run a shape's cases on a student's code, and turn what comes back into calls."""

from collections import defaultdict
from collections.abc import Mapping
from threading import Lock
from typing import Any, NamedTuple

from cachetools import LRUCache, cached
from msgspec import Raw, msgpack

from grader.drivers.code import Case
from grader.sandbox.messages import Failure, Garbled, Reply, Run, decode
from grader.sandbox.worker import Stopped, Worker
from grader.shapes.shape import CallList, Calls, Shape

SetAside = frozenset[str]
BYTES_REMEMBERED = 1_500_000  # of what workers have sent. Split into calls, it takes some forty times as much.


class Observed(NamedTuple):
    calls: Calls
    crashes: list[tuple[Case | None, Failure]]  # with no case, if the worker itself was stopped
    completed: list[Case]
    reply: Reply


class Runs:
    def __init__(self, worker: Worker, private_cases: Mapping[str, list[Case]]) -> None:
        self.worker, self._private_cases = worker, private_cases
        self._observed: dict[object, Observed] = {}

    def public(self, shape: Shape, aside: SetAside) -> Observed:
        return self.once(shape, "public", shape.cases(), aside)

    def hidden(self, shape: Shape, aside: SetAside) -> Observed:
        cases = [*shape.own_hidden_cases(), *self._private_cases.get(shape.name, [])]
        return self.once(shape, "hidden", cases, aside)

    def once(self, shape: Shape, key: object, cases: list[Case], aside: SetAside) -> Observed:
        """Exercises that share a shape share its runs."""
        if (shape, key, aside) not in self._observed:
            self._observed[shape, key, aside] = self.run(shape, cases, aside)
        return self._observed[shape, key, aside]

    def run(self, shape: Shape, cases: list[Case], aside: SetAside, **watching: Any) -> Observed:
        try:
            reply = self.worker.run(Run(shape.driver, cases, aside, **watching)) if cases else Reply()
        except Stopped as stop:
            return _stopped(stop)
        crashes = [(cases[n], why) for n, why in sorted(reply.failures.items()) if not shape.excuses(cases[n], why)]
        completed = {n: case for n, case in enumerate(cases) if n not in reply.failures}
        try:
            calls, _ = _split(shape, [*completed.values()], aside, [reply.seen[n] for n in completed])
        except (Garbled, ValueError, OverflowError, LookupError, TypeError):
            return _stopped(self.worker.garbled(Garbled("it sent results that cannot be those of its case")))
        return Observed(calls, [*crashes], [*completed.values()], reply)


def _stopped(stop: Stopped) -> Observed:
    return Observed(defaultdict(CallList), [(None, stop.failure)], [], Reply())


@cached(
    LRUCache(BYTES_REMEMBERED, getsizeof=lambda split: split[1]),
    key=lambda shape, cases, aside, seen: (shape, aside, msgpack.encode(cases), *map(bytes, seen)),
    lock=Lock(),
)
def _split(shape: Shape, cases: list[Case], aside: SetAside, seen: list[Raw]) -> tuple[Calls, int]:
    """With their size. Everyone's code is run, but in a class many give the same results, to the last byte."""
    calls: Calls = defaultdict(CallList)
    for case, each in zip(cases, seen, strict=True):
        shape.calls(case, decode(each, shape.seen), aside, calls)
    return calls, 500 + sum(map(len, seen))
