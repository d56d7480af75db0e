"""A page for each written question, with everyone's answers together."""

import hashlib
from collections.abc import Sequence

from grader.classroom.marksheet import label
from grader.classroom.pages import as_lines, framed, macros
from grader.classroom.rows import slug
from grader.classroom.standing import Standing, works
from grader.judge.questions import full_name
from grader.shapes.exercise import Question


def question_page_of(name: str) -> str:
    return f"questions/{slug(name)[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:4]}.html"


def question_page(name: str, question: Question, everyone: Sequence[Standing]) -> bytes:
    """The answers in the order of marks.csv."""
    answers = []
    for each, row in works(everyone):
        text = next((one.text for one in row.answers if full_name(one.lab, one.question) == name), None)
        mark = next(mark for mark in row.marks if mark.item == name)
        elsewhere = "" if (file := row.answered_in.get(name, row.submission)) == row.submission else file
        answers.append((label(each.student), each.link(), row, text, elsewhere, mark))
    return framed(f"Answers: {name}", macros("question.html").answers(name, question, answers, as_lines))
