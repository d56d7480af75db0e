"""The class page: who needs a look, and what should I reteach tomorrow?"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from grader.classroom.assignment import HandMark
from grader.classroom.pages import framed, link, macros
from grader.classroom.question_page import question_page_of
from grader.classroom.reteach import behaviours_of, mistakes_of
from grader.classroom.standing import FILTERS, NEEDS_A_LOOK, Standing, works
from grader.classroom.tree import grouped
from grader.judge.questions import full_name
from grader.report.results import ExerciseResult, printable, show
from grader.shapes.exercise import Question

BINS = 10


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
    marks = grouped((mark for _, row in works(everyone) for mark in row.marks), lambda mark: mark.item)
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
        mistakes=mistakes_of(everyone),
        behaviours=behaviours_of(everyone),
    )
    return framed(title, body)


def _line(each: Standing) -> tuple[object, ...]:
    """Of the table of students. A search also finds them by the download's name for them, and by their logins."""
    student, row, facts = each
    also = " ".join(sorted({student.name, *(student.person.logins if student.person else ())} - {student.real_name}))
    detail = " · ".join(filter(None, ["" if student.has_namesake else student.detail, student.group]))
    numbers = ["" if number is None else show(number) for number in (row and row.score, row and row.final_score)]
    texts = [" ".join(facts), ";".join(row.mistake_ids if row else ()), also, detail, *numbers, "; ".join(each.remarks)]
    return each, *map(printable, texts)


def _statuses(results: Iterable[ExerciseResult]) -> dict[str, Counter[str]]:
    by_exercise = grouped(results, lambda result: full_name(result.lab, result.name))
    return {name: Counter(result.status for result in each) for name, each in by_exercise.items()}
