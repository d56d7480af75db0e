"""The one way from a submission to its report. The command, the API, the notebook check and a batch all take it."""

import ast
import os
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from grader.cases import Cases, public_cases
from grader.catalogue import LabRef, built_in, describe_lab_error, load, resolve
from grader.detect import BARE, definition_of, held_labs
from grader.errors import GraderError, Unreadable
from grader.judge.bench import Bench
from grader.judge.exercise import Judge
from grader.report.results import ExerciseResult, Report
from grader.sandbox.launch import confinement_gaps
from grader.sandbox.messages import MAIN, Limits
from grader.sandbox.worker import Worker
from grader.submission.find import cells_defining
from grader.submission.outline import Outline
from grader.submission.program import Program
from grader.submission.read import Submission, open_submission

NEEDS_TORCH = "This submission uses torch, which is not installed here. Install it with: pip install torch"
MAX_NOTES = 5


class Settings(NamedTuple):
    labs: list[LabRef] = []  # noqa: RUF012  (none: those that the submission holds)
    limits: Limits = Limits()
    convention: str | None = None
    points: Mapping[str, float] = {}  # by "lab.exercise"
    private_cases: Mapping[str, Cases] = {}  # by the lab's name


def grade(path: str | os.PathLike[str], labs: Iterable[str | os.PathLike[str]] = ()) -> Report:
    """Grade a notebook or a script on `labs` (names, or lab files), by default on those that it holds."""
    return grade_file(Path(path), Settings(resolve([labs] if isinstance(labs, str) else labs)))


def grade_file(path: Path, settings: Settings) -> Report:
    name = os.fsencode(path.name).decode(errors="replace")
    try:
        return grade_submission(open_submission(path, name), settings)
    except Unreadable as error:
        return Report(name, "unreadable", str(error))


def grade_submission(submission: Submission, settings: Settings) -> Report:
    try:
        return _Grading(submission, settings).report()
    except GraderError as error:
        return Report(submission.name, "unreadable" if isinstance(error, Unreadable) else "not-graded", str(error))


class _Grading:
    def __init__(self, submission: Submission, settings: Settings) -> None:
        self._submission, self._settings = submission, settings
        self._outline = Outline(submission.cells)
        self._notes: list[str] = []

    def report(self) -> Report:
        refs = self._settings.labs or held_labs(self._submission.cells, self._outline)
        if not refs:
            names = ", ".join(load(ref).definition for ref in built_in())
            raise Unreadable(f"There is nothing to grade: the file defines none of {names}.")
        exercises = []
        for ref in refs:
            try:
                exercises += self._grade_lab(ref)
            except GraderError:
                raise
            except Exception as error:
                raise GraderError(
                    f"The grader failed in the lab {ref.name}: {describe_lab_error(error, ref)}"
                ) from error
        for result in exercises:
            _reweigh(result, self._settings.points.get(f"{result.lab}.{result.name}", result.max_score))
        broken = [(cell.label, *error) for cell in self._outline.cells for error in cell.errors][:MAX_NOTES]
        self._notes += [f"Python cannot read {where}, line {line}: {why}." for where, line, why in broken]
        self._notes += [f"The code ran in its own process, but not confined: {gap}." for gap in confinement_gaps()]
        score, most = (round(sum(getattr(each, key) for each in exercises), 4) for key in ("score", "max_score"))
        return Report(self._submission.name, "graded", None, score, most, exercises, list(dict.fromkeys(self._notes)))

    def _grade_lab(self, ref: LabRef) -> list[ExerciseResult]:
        lab, outline, settings = load(ref), self._outline, self._settings
        definition = definition_of(lab, outline)
        if definition not in (None, BARE, lab.definition):
            self._notes.append(f"`{definition}` was graded as `{lab.definition}`.")
        definition = lab.definition if definition is None else definition
        supplied = lab.supply(outline, definition)
        program = Program(self._submission, outline, {definition} if definition else _methods(outline), supplied.keys())
        self._notes += [
            f"`{module}` was imported from the student's own files." for module in program.selected if module != MAIN
        ]
        private = settings.private_cases.get(lab.name, {})
        cases = {name: public + private.get(name, []) for name, public in public_cases(ref).items()}
        heavy = ("torch",) if program.imports("torch") else ()
        drivers = {module for trial in lab.trials if (module := trial.driver.__module__).startswith("grader.")}
        results: list[ExerciseResult] = []
        with Worker(program.steps(), supplied, settings.limits, heavy, drivers) as worker:
            first_wrong = None
            for exercise in lab.exercises:
                broken = frozenset(result.name for result in results if result.status != "passed")
                bench = Bench(worker, cases, definition, exercise.name, broken)
                judge = Judge(lab, exercise, bench, program, settings.convention)
                results.append(result := judge.judge())
                if heavy and judge.failure and judge.failure.kind == "ModuleNotFoundError" and not find_spec("torch"):
                    raise GraderError(NEEDS_TORCH)
                if result.status != "passed":
                    result.notes += self._whereabouts(definition, result)
                if judge.wrong_call and not first_wrong:
                    first_wrong = result, judge.wrong_call, bench
            if lab.picture and first_wrong and all(result.status in ("passed", "failed") for result in results):
                result, call, bench = first_wrong
                result.picture = lab.picture(call, bench.explore)
        return results

    def _whereabouts(self, definition: str, result: ExerciseResult) -> list[str]:
        """Where else the student may think that their answer is."""
        cells = cells_defining(self._submission.cells, result.name)
        if result.status == "missing":
            return [
                f"`{result.name}` is in {cell.label}, a {cell.kind} cell, which is not run. Make it a code cell."
                for cell in cells[:MAX_NOTES]
                if cell.kind != "code"
            ]
        written = [
            f"{statement.label}, line {node.lineno}"
            for statement, node in self._outline.definitions_of(definition, result.name)
            if not isinstance(node.body[-1], ast.Raise)
        ]
        return (
            [f"`{result.name}` is defined more than once. The last one counts: {written[-1]}."] if written[1:] else []
        )


def _methods(outline: Outline) -> set[str]:
    """The functions at the top level that take `self`, or did before a syntax error."""
    nodes = {name: each.node for name, each in outline.bound.items()}
    return {
        name
        for name, node in nodes.items()
        if isinstance(node, ast.FunctionDef)
        and (name.startswith("agent_") or [each.arg for each in node.args.args[:1]] == ["self"])
    }


def _reweigh(result: ExerciseResult, points: float) -> None:
    factor = points / result.max_score
    for scored in (result, *result.parts) if factor != 1 else ():
        scored.score, scored.max_score = round(scored.score * factor, 4), round(scored.max_score * factor, 4)
