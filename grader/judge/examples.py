"""Find a small example of a fault: a prepared one if any shows it, and otherwise one that Hypothesis shrinks."""

import time
from contextlib import suppress
from typing import Any

from grader.authoring.drawing import smallest
from grader.drivers.code import Case
from grader.judge.diagnose import Diagnosis, attempt
from grader.judge.runs import Runs, SetAside
from grader.judge.verdicts import Fault
from grader.shapes.choices import Chooses
from grader.shapes.shape import Call

PLAIN_ENOUGH = 0.1
MOST_CASES_SHRUNK, MOST_SECONDS_SHRUNK = 250, 3


class _OutOfTries(BaseException):
    pass


def small_example(fault: Fault, diagnosis: Diagnosis, runs: Runs, aside: SetAside, is_hidden: bool) -> list[Call]:
    """The wrong calls to show, the plainest first. None, if only a hidden case shows the fault."""
    check, rule = fault.check, diagnosis.rule

    def wrong_on(cases: list[Case]) -> list[Call]:
        wrong = check.wrong(rule, runs.run(check.shape, cases, aside).calls[check.kind])
        if diagnosis.theory and wrong and not isinstance(check, Chooses):  # it must show what has been named
            return [call for call in wrong if attempt(check.fits, diagnosis.theory.rule, call)]
        return wrong

    own = [] if is_hidden else (fault.wrong if rule is fault.rules[0] else check.wrong(rule, fault.calls))
    found, examples = [call for call in own if call.case.get("small")], check.examples
    if isinstance(check, Chooses):
        return next(filter(None, (wrong_on([case]) for case in examples)), own)
    for cases in ([], examples[:1], examples[1:]):
        found += wrong_on(cases)
        if plain := next((call for call in found if check.contrast(rule, call) >= PLAIN_ENOUGH), None):
            return [plain]
    if found:
        return [max(found, key=lambda call: check.contrast(rule, call))]
    return _shrunk(check.shape.small_cases(check.kind), wrong_on)[:1] or own[:1]


def _shrunk(strategy: Any, wrong_on: Any) -> list[Call]:
    found: dict[int, list[Call]] = {}  # by the size of its case
    tries, deadline = iter(range(MOST_CASES_SHRUNK)), time.monotonic() + MOST_SECONDS_SHRUNK

    def shows_it(case: Case) -> bool:
        if next(tries, None) is None or time.monotonic() > deadline:
            raise _OutOfTries
        if wrong := wrong_on([case]):
            found[len(repr(case))] = wrong
        return bool(wrong)

    with suppress(_OutOfTries):
        if strategy is not None:
            smallest(strategy, shows_it, MOST_CASES_SHRUNK // 2)
    return found[min(found)] if found else []
