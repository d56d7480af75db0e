"""Run a shape's cases on a student's code, and turn what comes back into calls."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from grader.drivers.code import Case
from grader.sandbox.messages import Failure, Garbled, Reply, Run, decode
from grader.sandbox.worker import Stopped, Worker
from grader.shapes.shape import Calls, Shape

SetAside = frozenset[str]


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
            return self._observe(
                shape, cases, aside, self.worker.run(Run(shape.driver, cases, aside, **watching)) if cases else Reply()
            )
        except Stopped as stop:
            return Observed(defaultdict(list), [(None, stop.failure)], [], Reply())

    def _observe(self, shape: Shape, cases: list[Case], aside: SetAside, reply: Reply) -> Observed:
        observed = Observed(defaultdict(list), [], [], reply)
        for index, (case, seen) in enumerate(zip(cases, reply.seen, strict=True)):
            if failure := reply.failures.get(index):
                observed.crashes.extend([] if shape.excuses(case, failure) else [(case, failure)])
                continue
            try:
                shape.calls(case, decode(seen, shape.seen), aside, observed.calls)
            except (Garbled, ValueError, OverflowError, LookupError, TypeError) as error:
                raise self.worker.garbled(Garbled("it sent results that cannot be those of its case")) from error
            observed.completed.append(case)
        return observed
