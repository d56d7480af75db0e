"""One submission on one lab: find its definition, select its program, and judge each exercise in one worker."""

import ast
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import NamedTuple, Self

from grader.cases import Cases, public_cases
from grader.catalogue import LabRef, load
from grader.detect import BARE, graded_name, wanted_names
from grader.errors import GraderError
from grader.judge.bench import Bench
from grader.judge.exercise import Judge
from grader.report.results import ExerciseResult
from grader.sandbox.launch import confinement_gaps
from grader.sandbox.messages import MAIN, Limits
from grader.sandbox.worker import Worker
from grader.submission.find import cells_defining
from grader.submission.outline import Outline
from grader.submission.program import Program
from grader.submission.read import Submission

NEEDS_TORCH = "This submission uses torch, which is not installed here. Install it with: pip install torch"
MAX_NOTES = 5


class Settings(NamedTuple):
    labs: Sequence[LabRef] = ()  # none: those that the submission holds
    limits: Limits = Limits()
    convention: str | None = None
    points: Mapping[str, float] = {}  # by "lab.exercise"
    private_cases: Mapping[str, Cases] = {}  # by the lab's name


class Sitting:
    def __init__(self, ref: LabRef, submission: Submission, outline: Outline, settings: Settings) -> None:
        self._submission, self._outline, self._settings = submission, outline, settings
        self._lab = lab = load(ref)
        self._definition = definition = graded_name(lab, outline)
        supplied = lab.supply(outline, definition)
        self._program = Program(submission, outline, wanted_names(definition, outline), supplied.keys())
        self._heavy = ("torch",) if self._program.imports("torch") else ()
        self._worker = Worker(self._program.steps(), supplied, settings.limits, self._heavy)
        private = settings.private_cases.get(lab.name, {})
        self._cases = {name: public + private.get(name, []) for name, public in public_cases(ref).items()}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._worker.end()

    def bench(self, exercise: str, broken: frozenset[str] = frozenset()) -> Bench:
        return Bench(self._worker, self._cases, self._definition, exercise, broken)

    def results(self) -> list[ExerciseResult]:
        results: list[ExerciseResult] = []
        first_wrong = None
        for exercise in self._lab.exercises:
            bench = self.bench(exercise.name, frozenset(each.name for each in results if each.status != "passed"))
            judge = Judge(self._lab, exercise, bench, self._program, self._settings.convention)
            results.append(result := judge.judge())
            if judge.failure and judge.failure.name.startswith("torch") and self._heavy and not find_spec("torch"):
                raise GraderError(NEEDS_TORCH)
            if result.status != "passed":
                result.notes += self._whereabouts(result)
            if judge.wrong_call and not first_wrong:
                first_wrong = result, judge.wrong_call, bench
        if self._lab.picture and first_wrong and all(each.status in ("passed", "failed") for each in results):
            result, call, bench = first_wrong
            result.picture = self._lab.picture(call, bench.explore)
        return results

    def notes(self) -> list[str]:
        renamed = [] if self._definition in (BARE, self._lab.definition) else [self._definition]
        return [
            *(f"`{name}` was graded as `{self._lab.definition}`." for name in renamed),
            *(f"`{name}` was imported from a file beside this one." for name in self._program.selected if name != MAIN),
            *(f"The code ran in its own process, but not confined: {gap}." for gap in confinement_gaps(self._heavy)),
        ]

    def _whereabouts(self, result: ExerciseResult) -> list[str]:
        """Where else the student may think that their answer is."""
        if result.status == "missing":
            return [
                f"`{result.name}` is in {cell.label}, a {cell.kind} cell, which is not run. Make it a code cell."
                for cell in cells_defining(self._submission.cells, result.name)[:MAX_NOTES]
                if cell.kind != "code"
            ]
        written = [
            f"{statement.label}, line {node.lineno}"
            for statement, node in self._outline.definitions_of(self._definition, result.name)
            if not isinstance(node.body[-1], ast.Raise)
        ]
        return (
            [f"`{result.name}` is defined more than once. The last one counts: {written[-1]}."] if written[1:] else []
        )
