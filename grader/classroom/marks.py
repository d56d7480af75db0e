"""The points that count for each exercise and question: those of marks.csv, else a behaviour's, else the checks'."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from grader.classroom.assignment import HandMark
from grader.errors import GraderError, suggestion
from grader.judge.questions import full_name
from grader.report.results import ExerciseResult, Report, show


class Entry(NamedTuple):
    """What someone has typed into marks.csv."""

    points: float | None = None
    comment: str = ""
    version: str = ""  # of the answer that they were marking


class ItemMark(Struct):
    item: str  # an exercise or a written question, by its full name
    out_of: float
    automatic: float | None
    by_hand: float | None
    comment: str
    behaviour: str  # for a wrong answer with no name: its group's
    version: str  # changes with the written answer, or with the automatic points
    is_stale: bool  # it was marked by hand in another version

    @property
    def points(self) -> float | None:
        return self.automatic if self.by_hand is None else self.by_hand

    @property
    def in_words(self) -> str:
        if self.points is None:
            return f"not marked yet, out of {show(self.out_of)}"
        is_changed = self.automatic not in (None, self.points)
        changed = f", given by hand in place of the checks' {show(self.automatic)}" if is_changed else ""
        return f"{show(self.points)}/{show(self.out_of)}{changed}"


def item_marks(
    report: Report,
    maxima: Mapping[str, float],
    behaviours: Mapping[str, HandMark],
    entries: Mapping[str, Entry],
    earlier: Iterable[str] = (),
) -> list[ItemMark]:
    """`earlier` are the behaviours that the same files had before. New cases give a behaviour a new name, so an answer
    that is still wrong keeps one that the instructor has marked."""
    kept = {key.rpartition("/")[0]: key for key in earlier if key in behaviours}
    results = {full_name(each.lab, each.name): each for each in report.exercises}
    answers = {full_name(each.lab, each.question): each.text for each in report.answers}
    marks = []
    for item, out_of in maxima.items():
        result, entry = results.get(item), entries.get(item, Entry())
        automatic = float(result.score) if result else None
        behaviour = (kept.get(item) or behaviour_of(result)) if result and result.status != "passed" else ""
        shared = behaviours.get(behaviour) or HandMark()
        by_hand, comment = shared.points if entry.points is None else entry.points, entry.comment or shared.comment
        version = "v" + _digest(automatic, answers.get(item) or "")[:6]  # a spreadsheet takes no letter for a number
        is_stale = entry.version not in ("", version)
        marks.append(ItemMark(item, out_of, automatic, by_hand, comment, behaviour, version, is_stale))
    return marks


def total(marks: Sequence[ItemMark]) -> float | None:
    """None while anything has no points, which is not the same as 0."""
    points = [each.points for each in marks if each.points is not None]
    return round(sum(points), 4) if len(points) == len(marks) else None


def behaviour_of(result: ExerciseResult) -> str:
    """Equal for wrong answers with no name that give the same numbers, or the same error, and lose the same parts."""
    if result.mistakes or result.status in ("passed", "missing"):
        return ""
    lost = [part.title for part in result.parts if not part.score]
    digest = _digest(result.status, result.behaviour, result.message, lost, result.passes_examples)
    return f"{result.lab}.{result.name}/{digest[:10]}"


def check_behaviours(behaviours: Iterable[str], marks: Iterable[ItemMark]) -> None:
    shown = {each.behaviour for each in marks}
    for key in (key for key in behaviours if key not in shown):
        raise GraderError(
            f"No answer has the behaviour {key!r}.{suggestion(key, shown)} "
            "If it is not mistyped, its answers have changed: take it out of the assignment, and run this again."
        )


def _digest(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()
