"""Which labs, and which of their exercises, a call of `check` or `ready` asks about."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec.structs import replace

from grader.catalogue import LabRef, built_in, load
from grader.commands.kernel import functions_of
from grader.errors import GraderError
from grader.judge.detect import has_marks, held_labs, holds, name_in_file
from grader.report.results import Report
from grader.shapes.exercise import Target
from grader.submission.outline import Outline
from grader.submission.read import Cell

HANDOUT = "If your work is from a handout, keep it in the handout's folder, or give that folder as `lab`."


class Work(NamedTuple):
    """A class or a function that was passed, or one method of a class."""

    name: str  # the student's
    value: Any
    method: str = ""

    @classmethod
    def of(cls, passed: object, variables: Mapping[str, Any]) -> "Work":
        value: Any = getattr(passed, "__func__", passed) if inspect.isroutine(passed) else passed
        value, method = value if inspect.isroutine(value) or inspect.isclass(value) else type(value), ""
        owner = variables.get(value.__qualname__.partition(".")[0])
        if inspect.isclass(owner) and getattr(owner, value.__name__, None) is value:
            value, method = owner, value.__name__
        names = [name for name, each in variables.items() if each is value and not name.startswith("_")]
        return cls(names[0] if names and value.__name__ not in names else value.__name__, value, method)


class Subject(NamedTuple):
    """Some work, and what a lab calls it."""

    lab: LabRef
    target: str
    name: str  # the student's
    method: str = ""  # or else all of them

    def covers(self, target: str) -> bool:
        owner, _, method = target.partition(".")
        return owner == self.target and self.method in ("", method)


class Asked(NamedTuple):
    subjects: list[Subject]

    @property
    def labs(self) -> list[LabRef]:
        return list(dict.fromkeys(each.lab for each in self.subjects))

    @property
    def names(self) -> set[str]:
        return {each.name for each in self.subjects}

    def supplied(self, outline: Outline) -> set[str]:
        return {name for ref in self.labs for name in load(ref).supplied(outline, self.names)} - self.names

    def part_of(self, report: Report) -> Report:
        """Without the exercises of what was not passed, which may well lie further down the notebook."""
        covered = {
            (load(each.lab).name, exercise.name)
            for each in self.subjects
            for exercise in load(each.lab).exercises
            if each.covers(exercise.target)
        }
        kept = [each for each in report.exercises if (each.lab, each.name) in covered]
        if len(kept) == len(report.exercises):
            return report
        score, most = (round(sum(getattr(each, key) for each in kept), 4) for key in ("score", "max_score"))
        note = f"This is {len(kept)} of the lab's {len(report.exercises)} exercises. `check()` shows them all."
        return replace(report, exercises=kept, score=score, max_score=most, notes=[note, *report.notes])


class Labs(NamedTuple):
    """Those that the student may mean."""

    named: Sequence[LabRef]  # in the call
    beside: Sequence[LabRef]  # made labs in the notebook's folder, which come before the built-in ones

    def about(self, work: Sequence[Work], outline: Outline) -> Asked:
        return Asked([self._subject(each, outline) for each in work])

    def about_all(self, cells: list[Cell], outline: Outline, variables: Mapping[str, Any]) -> Asked:
        labs = self.named or [ref for ref in self.beside if holds(ref, cells)] or held_labs(cells, outline)
        imported = (Work(name, value) for name, value in variables.items() if functions_of(value))
        labs = labs or [each.lab for work in imported for each in self._by_name(work, work.name)] or self.beside
        if not labs:
            raise GraderError(f"There is nothing to check yet. Run the cell that holds your answer first. {HANDOUT}")
        names = ((ref, each, name_in_file(each, outline)) for ref in labs for each in load(ref).targets)
        return Asked([Subject(ref, target.name, name or target.name) for ref, target, name in names])

    def _subject(self, work: Work, outline: Outline) -> Subject:
        names = [work.name, *(each.__name__ for each in getattr(work.value, "__mro__", [work.value]))]
        for subject in (subject for name in names for subject in self._by_name(work, name)):
            return subject
        for ref, target in self._targets():
            if target.may_be_bare and work.name in target.methods:
                return Subject(ref, target.name, target.name, work.name)
            if name_in_file(target, outline) == work.name != target.name:
                return Subject(ref, target.name, work.name, work.method)
        if not self.named:
            raise GraderError(
                f'No lab has a `{work.name}`. Say which lab it is for, as in `check({work.name}, lab="td0")`. {HANDOUT}'
            )
        alike = [(ref, each) for ref, each in self._targets() if bool(each.methods) == inspect.isclass(work.value)]
        if len(alike) != 1:
            known = ", ".join(f"`{each.name}`" for _, each in self._targets())
            raise GraderError(f"That lab has no `{work.name}`. Use one of its names: {known}.")
        return Subject(alike[0][0], alike[0][1].name, work.name, work.method)

    def _by_name(self, work: Work, name: str) -> Iterator[Subject]:
        """Two labs may use one name, and so may a course's base class. The code's words tell them apart."""
        for ref, target in self._targets():
            if name in (target.name, *target.other_names) and (self.named or has_marks(target, _source(work.value))):
                yield Subject(ref, target.name, work.name, work.method if work.method in target.methods else "")

    def _targets(self) -> Iterator[tuple[LabRef, Target]]:
        return ((ref, each) for ref in self.named or [*self.beside, *built_in()] for each in load(ref).targets)


def _source(value: object) -> str:
    texts = []
    for function in (each for owner in getattr(value, "__mro__", [value]) for each in functions_of(owner)):
        with suppress(OSError):
            texts.append(inspect.getsource(function))
    return "\n".join(texts)
