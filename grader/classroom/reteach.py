"""What to reteach: the students who share each form of a mistake, and each behaviour that has no name."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from grader.classroom.rows import Row
from grader.classroom.standing import Standing
from grader.classroom.tree import grouped
from grader.judge.questions import full_name
from grader.report.results import ExerciseResult

MOST_ILLUSTRATED = 50  # of the behaviours, and of the forms of mistakes
PRONOUNS = {"You": "They", "you": "they", "Your": "Their", "your": "their", "yours": "theirs", "yourself": "themselves"}
AS_AN_OBJECT = r"\b(to|for|with|from|of|by|on|at|gives?|tells?|teach(?:es)?|shows?|lets?|leaves?|costs?) you\b"


@dataclass
class Alike:
    """The students who share one form of a mistake, or one behaviour, with the clearest example of it."""

    key: str
    text: str
    hint: str
    example: ExerciseResult
    links: dict[str, tuple[Standing, str]] = field(default_factory=dict)  # by a student's key: to their line
    exercises: Counter[str] = field(default_factory=Counter)
    is_illustrated: bool = False

    def add(self, each: Standing, result: ExerciseResult) -> None:
        if len(result.mistakes) < len(self.example.mistakes):
            self.example = result
        self.exercises[exercise := full_name(result.lab, result.name)] += 1
        self.links.setdefault(each.student.key, (each, each.link(exercise)))


class Mistake(NamedTuple):
    id: str
    students: int
    forms: list[Alike]


def mistakes_of(everyone: Sequence[Standing]) -> list[Mistake]:
    forms: dict[tuple[str, str], Alike] = {}
    for each in everyone:
        for result in each.row.exercises if each.row else ():
            for finding in result.mistakes:
                if (key := (finding.id, finding.what)) not in forms:
                    forms[key] = Alike(finding.id, for_instructor(finding.what), finding.hint, result)
                forms[key].add(each, result)
    _illustrate(sorted(forms.values(), key=lambda form: -len(form.links)))
    mistakes = [
        Mistake(id, len({key for form in own for key in form.links}), sorted(own, key=lambda form: -len(form.links)))
        for id, own in grouped(forms.values(), lambda form: form.key).items()
    ]
    return sorted(mistakes, key=lambda mistake: -mistake.students)


def behaviours_of(everyone: Sequence[Standing]) -> list[Alike]:
    """First those for which the lab may be too strict, and then the largest."""
    groups: dict[str, Alike] = {}
    for each in everyone:
        for result, key in _unnamed(each.row) if each.row else ():
            if key not in groups:
                groups[key] = Alike(key, _described(result), "", result)
            groups[key].add(each, result)
    return _illustrate(
        sorted(groups.values(), key=lambda group: (not group.example.passes_examples, -len(group.links)))
    )


def _illustrate(ranked: list[Alike]) -> list[Alike]:
    for each in ranked[:MOST_ILLUSTRATED]:
        each.is_illustrated = True
    return ranked


def _unnamed(row: Row) -> Iterable[tuple[ExerciseResult, str]]:
    keys = {mark.item: mark.behaviour for mark in row.marks if mark.behaviour}
    return ((result, keys[name]) for result in row.exercises if (name := full_name(result.lab, result.name)) in keys)


def _described(result: ExerciseResult) -> str:
    formulas = [formula.yours for evidence in result.evidence for formula in evidence.formulas]
    if formulas:
        return f"They compute {formulas[0]}"
    return for_instructor(result.message or "Their code gives the same wrong numbers.")


def for_instructor(text: str) -> str:
    """What a student is told, in the third person. English has the same verbs for "you" and for "they"."""
    pieces = text.split("`")
    for index in range(0, len(pieces), 2):
        piece = re.sub(AS_AN_OBJECT, r"\1 them", pieces[index])
        pieces[index] = re.sub(r"\b[Yy]ou\w*", lambda word: PRONOUNS.get(word[0], word[0]), piece)
    return "`".join(pieces)
