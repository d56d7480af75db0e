"""Where each person stands, and whether the instructor should look. The class page's counts and filters are these."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from grader.classroom.enrolment import NO_SUBMISSION
from grader.classroom.final_mark import counted
from grader.classroom.pages import link
from grader.classroom.rows import DRAFT, Row
from grader.classroom.students import Student
from grader.report.results import show

STATUSES = {"graded": "Graded", "not-graded": "Not graded", "absent": "Handed in nothing"}
NEEDS_A_LOOK = {
    "no-mark": "Not graded, and given no mark",
    "unmatched": "Not matched with the gradebook",
    "draft": "Drafts that were never submitted",
    "stale": "Changed since it was marked by hand",
    "choice": "Chosen among several files",
    "damaged": "Graded without a file that cannot be read",
    "unnamed": "Wrong, with no name for the mistake",
    "not-returned": "Not in feedback.zip",
}
FILTERS = {
    "look": "Needs a look",
    "handed-in": "Handed in work",
    **STATUSES,
    "final": "With a final mark",
    "full": "With full marks",
    "uploaded": "With a mark in upload.csv",
    "unmarked": "With answers to mark",
    "late": "Late",
    "by-hand": "Adjusted by hand, or overridden",
    "excused": "Excused",
}
TOLD = "not-graded", "unmatched", "draft", "excused", "late", "by-hand", "unmarked"
TITLED = "stale", "choice", "damaged", "not-returned"


class Standing(NamedTuple):
    student: Student
    row: Row | None
    facts: dict[str, str]  # a key of FILTERS or NEEDS_A_LOOK → what more there is to say

    @property
    def status(self) -> str:
        return next((title for key, title in STATUSES.items() if key in self.facts), "Not matched")

    @property
    def remarks(self) -> list[str]:
        """What is out of the ordinary, in a few words each."""
        told = [self.facts[fact].removesuffix(".") for fact in TOLD if fact in self.facts]
        titled = [NEEDS_A_LOOK[fact].lower() for fact in TITLED if fact in self.facts]
        return told + titled + (self.row.problems if self.row else [])

    def link(self, exercise: str = "") -> str:
        return link(self.row.review, exercise) if self.row else ""


def standing(
    student: Student, row: Row | None, known: Mapping[str, Mapping[str, str]], questions: Container[str]
) -> Standing:
    """`known` are the facts that the gradebook and the handing back have shown, each by students' keys."""
    facts = {fact: whose[student.key] for fact, whose in known.items() if student.key in whose}
    if facts.get("unmatched") == NO_SUBMISSION:
        facts["absent"] = ""
        del facts["unmatched"]
    if row:
        facts |= _of_the_mark(row, questions)
        facts |= _of_the_work(row) if student.uploads else ()
    if facts.keys() & NEEDS_A_LOOK.keys():
        facts["look"] = ""
    return Standing(student, row, facts)


def works(everyone: Sequence[Standing]) -> Iterable[tuple[Standing, Row]]:
    """A group's work counts once."""
    return {each.student.tag: (each, each.row) for each in everyone if each.row and each.student.uploads}.values()


def _of_the_mark(row: Row, questions: Container[str]) -> Iterator[tuple[str, str]]:
    if row.final_score is not None:
        yield "final", ""
    if row.has_full_marks:
        yield "full", ""
    if row.days_late:
        yield "late", counted(row.days_late, "day") + " late" + f" (−{show(row.late_penalty)})" * bool(row.late_penalty)
    if row.is_overridden or any(each.by_hand is not None and each.item not in questions for each in row.marks):
        yield "by-hand", "overridden" if row.is_overridden else "adjusted by hand"


def _of_the_work(row: Row) -> Iterator[tuple[str, str]]:
    yield "handed-in", ""
    yield "graded" if row.status == "graded" else "not-graded", row.message or ""
    if row.final_score is None:
        if row.status != "graded":
            yield "no-mark", row.message or ""
        elif row.unmarked:
            yield "unmarked", f"to mark: {', '.join(row.unmarked)}"
        if DRAFT in row.remarks:
            yield "draft", "a draft"
    if stale := [each.item for each in row.marks if each.is_stale]:
        yield "stale", ", ".join(stale)
    if choices := [f"{each.file}, as {each.why}" for each in row.choices if each.why]:
        yield "choice", "; ".join(dict.fromkeys(choices))
    if row.unread and row.status == "graded":
        yield "damaged", ", ".join(row.unread)
    unnamed = [each.item for each in row.marks if each.behaviour and each.by_hand is None and not each.comment]
    if unnamed and not row.is_overridden:
        yield "unnamed", ", ".join(unnamed)
