"""The class page: who needs a look, and what should I reteach tomorrow? And a page for each written question."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from grader.classroom.assignment import HandMark
from grader.classroom.marksheet import label
from grader.classroom.pages import as_lines, framed, link, macros
from grader.classroom.rows import Row
from grader.classroom.standing import FILTERS, NEEDS_A_LOOK, Standing
from grader.classroom.tree import grouped
from grader.judge.questions import full_name
from grader.report.results import ExerciseResult, printable, show
from grader.shapes.exercise import Question

BINS = 10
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


class Assigned(NamedTuple):
    """What the page says of the assignment as a whole."""

    labs: Sequence[str]
    max_score: float
    questions: Mapping[str, Question]
    behaviours: Mapping[str, HandMark]
    passed_over: Mapping[str, str]
    files: Sequence[str]  # those of the results folder


def class_page(everyone: Sequence[Standing], assigned: Assigned) -> bytes:
    rows = [each.row for each in everyone if each.row]
    finals = sorted(row.final_score for row in rows if row.final_score is not None)
    bins = Counter(
        BINS if row.has_full_marks else min(BINS - 1, int(BINS * row.final_score / assigned.max_score + 1e-9))
        for row in rows
        if row.final_score is not None
    )
    marks = grouped((mark for _, row in _works(everyone) for mark in row.marks), lambda mark: mark.item)
    title = f"Class results: {', '.join(assigned.labs)}"
    body = macros("class.html").overview(
        title=title,
        lines=[*map(_line, everyone)],
        assigned=assigned,
        titles=FILTERS | NEEDS_A_LOOK,
        counts=Counter(fact for each in everyone for fact in each.facts),
        looks={fact: found for fact in NEEDS_A_LOOK if (found := [each for each in everyone if fact in each.facts])},
        median=round((finals[(len(finals) - 1) // 2] + finals[len(finals) // 2]) / 2, 5) if finals else None,
        histogram=[bins[index] for index in range(BINS + 1)],
        exercises=_statuses(result for row in rows for result in row.exercises),
        questions=[(name, link(question_page_of(name)), marks.get(name, [])) for name in assigned.questions],
        mistakes=_mistakes(everyone),
        behaviours=_behaviours(everyone),
    )
    return framed(title, body)


def question_page_of(name: str) -> str:
    stem = re.sub(r"\W+", "-", name).strip("-")[:40]
    return f"questions/{stem}-{hashlib.sha256(name.encode()).hexdigest()[:4]}.html"


def question_page(name: str, question: Question, everyone: Sequence[Standing]) -> bytes:
    """The answers in the order of marks.csv."""
    answers = []
    for each, row in _works(everyone):
        text = next((one.text for one in row.answers if full_name(one.lab, one.question) == name), None)
        mark = next(mark for mark in row.marks if mark.item == name)
        elsewhere = "" if (file := row.answered_in.get(name, row.submission)) == row.submission else file
        answers.append((label(each.student), each.link(), row, text, elsewhere, mark))
    return framed(f"Answers: {name}", macros("question.html").answers(name, question, answers, as_lines))


def for_instructor(text: str) -> str:
    """What a student is told, in the third person. English has the same verbs for "you" and for "they"."""
    pieces = text.split("`")
    for index in range(0, len(pieces), 2):
        piece = re.sub(AS_AN_OBJECT, r"\1 them", pieces[index])
        pieces[index] = re.sub(r"\b[Yy]ou\w*", lambda word: PRONOUNS.get(word[0], word[0]), piece)
    return "`".join(pieces)


def _line(each: Standing) -> tuple[object, ...]:
    """Of the table of students. A search also finds them by the download's name for them, and by their logins."""
    student, row, facts = each
    also = " ".join(sorted({student.name, *(student.person.logins if student.person else ())} - {student.real_name}))
    detail = " · ".join(filter(None, ["" if student.has_namesake else student.detail, student.group]))
    numbers = ["" if number is None else show(number) for number in (row and row.score, row and row.final_score)]
    texts = [" ".join(facts), ";".join(row.mistake_ids if row else ()), also, detail, *numbers, "; ".join(each.remarks)]
    return each, *map(printable, texts)


def _works(everyone: Sequence[Standing]) -> Iterable[tuple[Standing, Row]]:
    """A group's work counts once."""
    return {each.student.tag: (each, each.row) for each in everyone if each.row and each.student.uploads}.values()


def _statuses(results: Iterable[ExerciseResult]) -> dict[str, Counter[str]]:
    by_exercise = grouped(results, lambda result: full_name(result.lab, result.name))
    return {name: Counter(result.status for result in each) for name, each in by_exercise.items()}


def _mistakes(everyone: Sequence[Standing]) -> list[Mistake]:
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


def _behaviours(everyone: Sequence[Standing]) -> list[Alike]:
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
