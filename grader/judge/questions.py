"""Written questions. The grader gathers their answers, and people mark them."""

import msgspec

from grader.catalogue import load
from grader.judge.session import Settings
from grader.report.results import Answer, Report, show
from grader.shapes.exercise import Question
from grader.submission.answers import find_answers
from grader.submission.read import Cell


def full_name(lab: str, name: str) -> str:
    """Of an exercise or a question. An assignment's own question has no lab."""
    return f"{lab}.{name}" if lab else name


def questions_in(settings: Settings) -> dict[str, Question]:
    """By full name, with the assignment's points."""
    named = {full_name(lab, each.name): each for lab, questions in _by_lab(settings).items() for each in questions}
    return {name: each._replace(points=settings.points.get(name, each.points)) for name, each in named.items()}


def answers_in(cells: list[Cell], settings: Settings) -> list[Answer]:
    prompts = {lab: {each.name: each.prompt for each in asked} for lab, asked in _by_lab(settings).items() if asked}
    every = {name: prompt for own in prompts.values() for name, prompt in own.items()}  # any prompt ends an answer
    found = {lab: find_answers(cells, every | own) for lab, own in prompts.items()}
    return [Answer(lab, name, found[lab][name]) for lab, own in prompts.items() for name in own]


def noted(report: Report, settings: Settings) -> Report:
    """For a report that stands alone, whose score leaves the questions out."""
    if not report.answers:
        return report
    listed = ", ".join(f"`{each.name}` ({show(each.points)})" for each in questions_in(settings).values())
    notes = [f"These questions are marked by hand, and their points are not in this score: {listed}."]
    if blank := [f"`{each.question}`" for each in report.answers if not each.text]:
        notes.append(f"No answer was found for {', '.join(blank)}. Write it below the question, and save.")
    return msgspec.structs.replace(report, notes=report.notes + notes)


def _by_lab(settings: Settings) -> dict[str, list[Question]]:
    return {lab.name: lab.questions for lab in map(load, settings.labs)} | {"": [*settings.questions]}
