"""Run one exercise's trials on a student's code, and turn what comes back into calls."""

from typing import NamedTuple

from grader.cases import Cases
from grader.labs.kit.lab import Check, Trial
from grader.labs.kit.rule import Case, Facts, Rule
from grader.sandbox.messages import Event, Failure, Garbled, Run, decode
from grader.sandbox.worker import Stopped, Worker


class Observed(NamedTuple):
    calls: list[Facts]
    crashes: list[tuple[Case, Failure]]
    completed: list[Case]


class Bench:
    def __init__(self, worker: Worker, cases: Cases, definition: str, exercise: str, broken: frozenset[str]) -> None:
        self.cases = cases
        self._worker = worker
        self._subject = definition, exercise, broken
        self._observed: dict[Trial, Observed] = {}

    def observe(self, check: Check) -> Observed:
        """The calls on the trial's own cases, with a closer look wherever the rule asks for one."""
        if check.trial not in self._observed:
            self._observed[check.trial] = self.run(check.trial, self.cases[check.trial.name])
        calls, crashes, completed = self._observed[check.trial]
        while check.rule.follow_up is not Rule.follow_up:
            doubt = next(((facts["case"], more) for facts in calls if (more := check.rule(facts).follow_up())), None)
            if doubt is None:
                break
            closer = self.run(check.trial, [doubt[1]])
            calls = [facts for facts in calls if facts["case"] is not doubt[0]] + closer.calls
            crashes = crashes + closer.crashes
        return Observed(calls, crashes, completed)

    def run(self, trial: Trial, cases: list[Case]) -> Observed:
        reply = self._worker.run(Run(trial.driver, cases, *self._subject))
        observed = Observed([], [], [])
        for index, (case, seen) in enumerate(zip(cases, reply.seen, strict=True)):
            if index in reply.failures:
                observed.crashes.append((case, reply.failures[index]))
                continue
            try:
                observed.calls.extend(trial.calls(case, decode(seen, trial.seen)))
            except (Garbled, ValueError, OverflowError, IndexError) as error:
                raise self._worker.garbled(Garbled("it sent results that cannot be those of its case")) from error
            observed.completed.append(case)
        return observed

    def explore(self, trial: Trial, *cases: Case) -> list[Facts]:
        """Further cases, only to explain a failure. Nothing that happens on them changes the verdict."""
        try:
            return self.run(trial, list(cases)).calls if cases else []
        except Stopped:
            return []

    def trace(self, trial: Trial, case: Case) -> list[Event]:
        try:
            return self._worker.run(Run(trial.driver, [case], *self._subject, trace=True)).trace
        except Stopped:
            return []
