"""One submission on one lab: find its definition, select its program, and judge each exercise in one worker."""

import re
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
from grader.submission.find import cells_defining, near_method
from grader.submission.methods import defs_of, is_stub, stray_defs
from grader.submission.outline import Outline
from grader.submission.program import Program
from grader.submission.read import Cell, Submission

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
        near = {name: found for name in sorted(lab.methods) if (found := near_method(outline, definition, name))}
        if near:
            aliases = "\n".join(f"{definition}.{name} = {definition}.{found}" for name, found in near.items())
            outline = Outline([*submission.cells, Cell("the grader", aliases)])
        self._renamed = near | ({} if definition in (BARE, lab.definition) else {lab.definition: definition})
        supplied = lab.supply(outline, definition)
        self._program = Program(submission, outline, wanted_names(definition, outline), supplied.keys())
        self._heavy = ("torch",) if self._program.imports("torch") else ()
        self._data = self._program.data()
        self._worker = Worker(self._program.steps(), supplied, settings.limits, self._heavy, self._data)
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
            if judge.failure and self._heavy and re.search("CUDA enabled|NVIDIA driver", judge.failure.message):
                raise GraderError(
                    "This submission moves tensors to a GPU, and the grader has none. Keep them on the CPU."
                )
            if result.status != "passed":
                result.notes += self._whereabouts(result)
            if judge.wrong_call and not first_wrong:
                first_wrong = result, judge.wrong_call, bench
        if self._lab.picture and first_wrong and all(each.status in ("passed", "failed") for each in results):
            result, call, bench = first_wrong
            result.picture = self._lab.picture(call, bench.explore)
        return results

    def notes(self) -> list[str]:
        return [
            *(f"`{found}` was graded as `{name}`." for name, found in self._renamed.items()),
            *(f"`{name}` was imported from a file beside this one." for name in self._program.selected if name != MAIN),
            *self._data.notes(),
            *(f"The code ran in its own process, but not confined: {gap}." for gap in confinement_gaps(self._heavy)),
        ]

    def _whereabouts(self, result: ExerciseResult) -> list[str]:
        """Where else the student may think that their answer is."""
        name, statements = result.name, self._outline.statements
        if result.status == "missing":
            in_text = [
                f"`{name}` is in {cell.label}, a {cell.kind} cell, which is not run. Make it a code cell."
                for cell in cells_defining(self._submission.cells, name)
                if cell.kind != "code"
            ]
            outside = [
                f"The `{name}` in {statement.label}, line {node.lineno} is not a method of `{self._definition}`. "
                "Check its indentation, or that its cell begins with the right `%%add_to`."
                for statement, node in (stray_defs(statements, name) if self._lab.methods and self._definition else [])
            ]
            return (in_text + outside)[:MAX_NOTES]
        if self._submission.is_history:
            return []
        written = [
            f"{each.label}, line {node.lineno}"
            for each, node in defs_of(statements, self._definition, name)
            if not is_stub(node)
        ]
        return [f"`{name}` is defined more than once. The last one counts: {written[-1]}."] if written[1:] else []
