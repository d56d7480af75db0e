"""A student's feedback as plain text, to go into their own notebook or script.

The terminal's rendering takes longer for one student than all else that is done for them after judging.
"""

import textwrap
from collections.abc import Iterator
from functools import lru_cache

from grader.classroom.rows import Row
from grader.report.results import FED_BY, Evidence, Example, ExerciseResult, Feedback, printable, show

WIDTH = 100


def letter(row: Row, feedback: Feedback) -> list[str]:
    """Its lines. None holds a line break or a control character."""
    return [line for text in _paragraphs(row, feedback) for line in _wrapped(text)]


@lru_cache(maxsize=4096)
def _wrapped(text: str) -> list[str]:
    """Most of what a student is told, a classmate has been told too."""
    text = printable(text).rstrip()
    if len(text) <= WIDTH:
        return [text]
    indent = " " * min(len(text) - len(text.lstrip()), 20)
    return textwrap.wrap(text, WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def _paragraphs(row: Row, feedback: Feedback) -> Iterator[str]:
    yield from (row.headline, *row.remarks)
    for mark in row.marks_to_show:
        yield from ("", f"{mark.item}: {mark.in_words}")
        yield from (f"  {line}" for line in mark.comment.splitlines())
    if row.status != "graded":
        yield from ("", f"The automatic checks could not be run. {row.message}")
    if row.exercises:
        yield from ("", "Automatic checks. Cells and lines are numbered as in the file that you handed in.")
    for result in row.limited_to(feedback).exercises:
        yield from _exercise(result)
    for note in row.notes:
        yield from ("", note)


def _exercise(result: ExerciseResult) -> Iterator[str]:
    verdict = ", ".join(mistake.id for mistake in result.mistakes) or result.status
    yield from ("", f"{result.name} ({result.lab})   {show(result.score)}/{show(result.max_score)}   {verdict}")
    yield from (f"  {each}" for each in [result.headline] if each)
    yield from (f"  {mistake.what} {mistake.hint}" for mistake in result.mistakes)
    for evidence in result.evidence:
        yield from _evidence(evidence)
    if result.status == "failed" and result.parts[1:]:
        yield from ("", *(f"  {part.mark} {part.in_words}" for part in result.parts))
    yield from (f"  {note}" for note in result.notes)


def _evidence(evidence: Evidence) -> Iterator[str]:
    for formula in evidence.formulas:
        yield from ("", f"  Your code computes   {formula.yours}")
        if formula.expected:
            yield from (f"  It should compute    {formula.expected}", f"  {' '.join(formula.differences)}")
    if evidence.example:
        yield from _example(evidence.example)
    if line := evidence.line:
        yield from ("", f"  {line.where}, line {line.line} {line.role}:")
        yield from (f"  {'→' if n == line.line else ' '} {n:>3}  {source}" for n, source in line.in_context())
    if evidence.fed_by:
        yield from ("", f"  {FED_BY}")
        yield from (f"    {each.where}, line {each.line}:  {each.source}" for each in evidence.fed_by)


def _example(example: Example) -> Iterator[str]:
    yield from ("", f"  {example.story}", *(f"    {each}" for each in example.inputs))
    for row in example.rows:
        before = f"before {row.before}, " if row.before else ""
        yield f"    {row.label}: {before}expected {row.expected}, yours {row.yours}"
    yield from (f"  {line}" for line in example.working.splitlines())
    if example.printed:
        yield from ("  Your code printed:", *(f"    {line}" for line in example.printed.splitlines()))
