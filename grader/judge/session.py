"""One submission on one lab: select its program, and judge each exercise in one worker."""

import re
import warnings
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import NamedTuple, Self

from grader.authoring.lab import Lab
from grader.catalogue import Cases, LabRef
from grader.drivers.packages import NO_GPU, worth_preloading
from grader.errors import GraderError
from grader.judge.detect import aliases, other_interface
from grader.judge.feedback import Feedback
from grader.judge.runs import Runs
from grader.judge.verdicts import Verdict, judge_all, judge_hidden
from grader.report.results import ExerciseResult
from grader.sandbox.launch import confinement_gaps, prestart
from grader.sandbox.messages import MAIN, Limits, Load
from grader.sandbox.worker import Worker
from grader.shapes.exercise import Exercise, Question
from grader.submission.find import cells_defining, instances_of
from grader.submission.methods import defs_of, is_stub, stray_defs
from grader.submission.outline import Outline
from grader.submission.program import Program
from grader.submission.read import Cell, Submission

MAX_NOTES = 5


class Settings(NamedTuple):
    labs: Sequence[LabRef] = ()  # none: those that the submission holds
    limits: Limits = Limits()
    convention: str | None = None
    points: Mapping[str, float] = {}  # by "lab.exercise"
    private_cases: Mapping[str, Cases] = {}  # by the lab's name
    explains: bool = True  # or else only the points are wanted
    questions: Sequence[Question] = ()  # the assignment's own, beside the labs'


class Session:
    def __init__(self, lab: Lab, submission: Submission, outline: Outline, settings: Settings) -> None:
        if message := other_interface(lab, outline):
            raise GraderError(message)
        self._lab, self._submission, self._settings = lab, submission, settings
        renamed = dict(aliases(lab, outline))
        self._renamings = [*filter(None, renamed.values())]
        self._outline = outline = (
            Outline([*submission.cells, Cell("the grader", "\n".join(renamed))]) if renamed else outline
        )
        wanted = {target.name for target in lab.targets}
        supplied = lab.supplied(outline, wanted)
        withheld = supplied.keys() | instances_of(outline, {each.name for each in lab.targets if each.methods})
        self.program = program = Program(
            submission._replace(own=submission.own.with_files(lab.files)), outline, wanted, withheld
        )
        self._packages = [each for each in lab.packages if each not in lab.optional_packages or program.imports(each)]
        for package in (each for each in self._packages if not find_spec(each)):
            raise GraderError(
                f"This work needs {package}, which is not installed here. Install it with: pip install {package}"
            )
        code = "\n".join(each.text for each in program.statements())
        self._preload = worth_preloading(self._packages, code, supplied.keys())
        prestart(self._preload)
        self._data = program.data()
        load = Load(program.steps(), lab.given, supplied, settings.limits, given_up={}, data=self._data)
        self.runs = Runs(Worker(load, self._preload), settings.private_cases.get(lab.name, {}))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.runs.worker.end()

    def results(self) -> list[ExerciseResult]:
        """Hidden cases come last, once all that will be shown of the public ones has been gathered."""
        with warnings.catch_warnings(action="ignore"):  # mistaken rules give cause for many
            return self._results()

    def _results(self) -> list[ExerciseResult]:
        self._lab.warm_up()  # while the worker starts
        verdicts = judge_all(self._lab.exercises, self.runs, self._settings.convention)
        for verdict in verdicts:
            self._check_not_ours(verdict)
        feedback = Feedback(self._lab, self.program, self.runs, self._settings.explains)
        results = [feedback.result(verdict) for verdict in verdicts]
        scoring = ((result, verdict) for result, verdict in zip(results, verdicts, strict=True) if result.score)
        hidden = [(result, verdict, judge_hidden(verdict, self.runs)) for result, verdict in scoring]
        if failing := [each for each in hidden if each[2].is_wrong]:
            feedback.add_hidden(failing)
        for result, exercise in zip(results, self._lab.exercises, strict=True):
            result.notes += self._whereabouts(exercise, result) if result.status != "passed" else []
            if any(each.status not in ("passed", "failed") for each in results):
                result.picture = None
        return results

    def notes(self) -> list[str]:
        own_modules = (name for name in self.program.selected if name != MAIN and f"{name}.py" not in self._lab.files)
        return [
            *self._renamings,
            *self._data.notes(),
            *(f"`{name}` was imported from a file beside this one." for name in own_modules),
            *(f"The code ran in its own process, but not confined: {gap}." for gap in confinement_gaps(self._preload)),
        ]

    def _check_not_ours(self, verdict: Verdict) -> None:
        """What this machine lacks is not the student's fault."""
        failure = verdict.crashed and verdict.crashed[1].crashes[0][1]
        if failure and self._preload and NO_GPU.search(failure.message):
            raise GraderError("This submission moves tensors to a GPU, and the grader has none. Keep them on the CPU.")

    def _whereabouts(self, exercise: Exercise, result: ExerciseResult) -> list[str]:
        """Where else the student may think that their answer is."""
        (owner, _, name), statements = exercise.target.rpartition("."), self._outline.statements
        if result.status == "missing":
            in_text = [
                f"`{name}` is in {cell.label}, a {cell.kind} cell, which is not run. Make it a code cell."
                for cell in cells_defining(self._submission.cells, name)
                if cell.kind != "code"
            ]
            is_undefined = re.search("is not defined|Not attempted", result.message or "")
            outside = [
                f"The `{name}` in {statement.label}, line {node.lineno} is not a method of `{owner}`. "
                "Check its indentation, or that its cell begins with the right `%%add_to`."
                for statement, node in (stray_defs(statements, name) if owner and is_undefined else [])
            ]
            return (in_text + outside)[:MAX_NOTES]
        defs = [] if self._submission.is_history else defs_of(statements, owner, name)
        written = [f"{each.label}, line {node.lineno}" for each, node in defs if not is_stub(node)]
        return [f"`{name}` is defined more than once. The last one counts: {written[-1]}."] if written[1:] else []
