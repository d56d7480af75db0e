"""Turn a verdict into what the student reads: points, names, a small example, a formula, and the line."""

import hashlib
from functools import cached_property, partial
from typing import Any

from grader.authoring.lab import Lab
from grader.drivers.code import Case
from grader.drivers.plain import numbers_in
from grader.judge.diagnose import Diagnosis, attempt, diagnose, signs
from grader.judge.examples import small_example
from grader.judge.formula import recover
from grader.judge.lines import LineSearch
from grader.judge.runs import Runs, SetAside
from grader.judge.sites import Watched
from grader.judge.stoppage import describe_crash, status_of
from grader.judge.verdicts import Fault, Verdict
from grader.mistakes.updates import NOT_ADVANCED
from grader.report.results import Evidence, ExerciseResult, Finding, Part
from grader.sandbox import messages
from grader.shapes.check import Check, Sample
from grader.shapes.choices import Chooses
from grader.shapes.shape import Call
from grader.submission.blanks import empty_blocks, reads_its_input
from grader.submission.methods import defs_of
from grader.submission.program import Program

PLACEHOLDERS = ("NotImplementedError", "AssertionError", messages.INTERFACE)  # how a blank may fail
HIDDEN = "Your code is right on the cases that you can run at home, but not on a hidden one, which is not shown."


class Feedback:
    def __init__(self, lab: Lab, program: Program, runs: Runs, explains: bool) -> None:
        self._lab, self._program, self._runs, self._explains = lab, program, runs, explains
        self._has_picture = False

    def result(self, verdict: Verdict) -> ExerciseResult:
        exercise = verdict.exercise
        result = ExerciseResult(self._lab.name, exercise.name, "failed", 0, exercise.points)
        if verdict.is_wrong and (blank := self._blank(verdict)):
            result.status, result.message = "missing", blank
        elif verdict.crashed:
            self._crashed(result, verdict)
        else:
            result.notes = list(dict.fromkeys(note for reading in verdict.followed.values() for note in reading.notes))
            _award(result, exercise.parts, verdict.lost)
            for fault in verdict.faults if self._explains else ():
                self._explain(result, fault, verdict.aside, self._diagnosis(fault, verdict.aside), is_hidden=False)
            examples = [(fault, call) for fault in verdict.faults for call in fault.calls if call.case.get("example")]
            result.passes_examples = bool(examples) and all(f.check.fits(f.rules[0], call) for f, call in examples)
        return result

    def add_hidden(self, results: list[tuple[ExerciseResult, Verdict, Verdict]]) -> None:
        """Code that has seen a hidden case could tell of it, so nothing more that its worker says is shown."""
        named = [
            (result, fault, hidden.aside, self._diagnosis(fault, hidden.aside))
            for result, public, hidden in results
            if not public.is_wrong and self._explains
            for fault in hidden.faults[:1]
        ]
        self._runs.worker.end()
        for result, public, hidden in results:
            if hidden.crashed:
                result.status = status_of(hidden.crashed[1].crashes[0][1]).replace("missing", "error")  # type: ignore[assignment]
                result.score, result.parts, result.message = (
                    0,
                    [],
                    "Your code stops with an error on a hidden case, which is not shown.",
                )
            else:
                _award(result, public.exercise.parts, hidden.lost | public.lost)
            result.passes_examples |= not public.is_wrong and any(
                case.get("example") for check in public.followed for case in check.shape.cases()
            )
        for result, fault, aside, diagnosis in named:
            self._explain(result, fault, aside, diagnosis, is_hidden=True)

    def _diagnosis(self, fault: Fault, aside: SetAside) -> Diagnosis:
        check = fault.check
        if isinstance(check, Chooses):  # it takes many more draws to name a fault than to see one
            drawn = self._runs.once(check.shape, check.kind, check.examples, aside).calls[check.kind]
            fault = fault._replace(calls=fault.calls.followed_by(drawn))
        return diagnose(fault, partial(self._again, fault.check, aside))

    def _again(self, check: Check, aside: SetAside, call: Call, changed: dict[str, Any]) -> Call | None:
        case = check.shape.alone(call, changed)
        calls = self._runs.run(check.shape, [case] if case else [], aside).calls[check.kind]
        return calls[-1] if calls else None

    def _explain(
        self, result: ExerciseResult, fault: Fault, aside: SetAside, diagnosis: Diagnosis, is_hidden: bool
    ) -> None:
        check, rule = fault.check, diagnosis.rule
        if isinstance(check, Chooses) and any(each.id == NOT_ADVANCED.id for each in result.mistakes):
            return  # choices that are made for another state look like any mistake
        _name(result, diagnosis.findings)
        result.notes += filter(None, [diagnosis.note])
        if not diagnosis.findings and not result.behaviour:
            result.behaviour = _digest([check.observed(call) for call in fault.wrong])
        if not (wrong := small_example(fault, diagnosis, self._runs, aside, is_hidden)):
            result.message = HIDDEN
            return
        if not diagnosis.findings and not is_hidden and check.has_line and 4 * len(fault.wrong) < len(fault.calls):
            result.notes.append(
                f"Only {len(fault.wrong)} of {len(fault.calls)} calls go wrong. What is special about this one?"
            )
        result.evidence.append(evidence := Evidence(check.example(rule, wrong)))
        if not is_hidden and (not diagnosis.theory or diagnosis.theory.mistakes[0].is_slip):
            evidence.formulas = attempt(self._formulas, fault, rule, wrong[0], aside) or []
        others = [] if is_hidden else sorted((c for c in fault.wrong if c is not wrong[0]), key=_order_of_telling)
        # Where the fault is that two choices differ, either of their lines may be the wrong one.
        is_in_one_line = not diagnosis.theory or diagnosis.theory.rule.chooses <= rule.chooses
        search = LineSearch(self._program, self._watched, self._runs, aside, check, rule)
        search.add_to(evidence, wrong[0], others, is_in_one_line)
        if self._lab.picture and not self._has_picture and check.has_line:
            result.picture = self._lab.picture(
                check, rule, wrong[0], lambda case: self._runs.run(check.shape, [case], frozenset()).calls
            )
            self._has_picture = bool(result.picture)

    @cached_property
    def _watched(self) -> Watched:
        return Watched(self._program)

    def _formulas(self, fault: Fault, rule: Any, example: Call, aside: SetAside) -> list[Any]:
        check = fault.check

        def samples(calls: list[Call]) -> list[Sample]:
            return [sample for call in calls for sample in check.samples(rule, call, example)]

        def prepared() -> tuple[list[Sample], list[Case]]:
            graded = samples([example, *fault.calls])
            return graded, check.shape.probes(example) if graded else []

        graded, cases = fault.calls.once((check, rule, example), prepared)
        probes = self._runs.run(check.shape, cases, aside).calls[check.kind]
        return fault.calls.followed_by(probes).once(
            (recover, check, rule, example), lambda: recover(samples(probes), graded)
        )

    def _crashed(self, result: ExerciseResult, verdict: Verdict) -> None:
        assert verdict.crashed
        check, observed = verdict.crashed
        describe_crash(result, verdict.exercise, check.shape, observed, self._program)
        checks = [each for each in verdict.exercise.checks if each.shape is check.shape and each.has_line]
        for each in dict.fromkeys([check, *checks[:1]]) if result.status != "missing" else ():
            calls = observed.calls[each.kind]  # of the cases that it got through
            wrong = {one.rule: attempt(each.wrong, one.rule, calls) or [] for one in each.readings(None)[0]}
            if len(calls) > 2 and wrong[rule := min(wrong, key=lambda rule: len(wrong[rule]))]:
                _name(result, signs(each, rule, calls, wrong[rule], partial(self._again, each, verdict.aside)))

    def _blank(self, verdict: Verdict) -> str | None:
        """Why the exercise counts as not attempted, if it does."""
        owner, _, name = verdict.exercise.target.rpartition(".")
        written = [*defs_of(self._program.statements(), owner, name)]
        failure = verdict.crashed and verdict.crashed[1].crashes[0][1]
        if not written or (failure and failure.kind == "SyntaxError"):
            return None
        statement, function = written[-1]
        if failure and verdict.crashed:
            is_idle = not verdict.crashed[1].calls[verdict.crashed[0].kind] and (
                failure.kind in PLACEHOLDERS or "ellipsis" in failure.message
            )
            is_idle &= failure.place is None or function.lineno <= failure.place.line <= (function.end_lineno or 0)
        else:
            is_idle = all(map(verdict.faults[0].check.is_idle, verdict.faults[0].calls)) if verdict.faults else True
        if is_idle and not reads_its_input(function):
            return "Not attempted yet."
        if empty := empty_blocks(function, self._program.source_lines(statement.label), is_idle):
            return (
                f"Not finished yet: there is no code in the place marked for it at {statement.label}, line {empty[0]}."
            )
        return None


def _order_of_telling(call: Call) -> tuple[bool, bool, int]:
    return "second agent" in call.case, not call.case.get("small", True), call.move


def _award(result: ExerciseResult, parts: dict[str, float], lost: dict[str, str]) -> None:
    result.parts = [
        Part(title, 0 if title in lost else points, points, lost.get(title, "It holds on every case."))
        for title, points in parts.items()
    ]
    result.score = sum(part.score for part in result.parts)
    result.status = "failed" if lost else "passed"


def _name(result: ExerciseResult, findings: list[Finding]) -> None:
    named = {finding.id for finding in result.mistakes}
    result.mistakes += [finding for finding in findings if finding.id not in named]


def _digest(observed: list[Any]) -> str:
    """The same for code that gives the same numbers, rounding apart."""
    numbers = " ".join(f"{number:.4g}" for number in numbers_in(observed[:20]))
    return hashlib.sha256((numbers or repr(observed[:20])).encode()).hexdigest()[:12]
