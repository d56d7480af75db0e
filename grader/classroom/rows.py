"""A student's row: what the checks found, the marks by hand and the final mark."""

import hashlib
import re

from msgspec import field
from msgspec.structs import asdict

from grader.classroom.assignment import Policy
from grader.classroom.choice import Outcome
from grader.classroom.final_mark import final_mark
from grader.classroom.marks import ItemMark, total
from grader.classroom.overrides import override_for
from grader.classroom.students import Lateness, Student
from grader.errors import Unreadable
from grader.report.results import show

DRAFT = "This is a draft that was never submitted, so it has no final score."
UNMARKED = "Not marked yet:"
NOT_FULLY_MARKED = "not fully marked yet"


class Row(Outcome):
    """`score` is the checks' alone, and `max_score` includes the written questions."""

    student: str = ""
    student_id: str = ""
    group: str = ""
    draft: bool = False
    days_late: float = 0
    late_penalty: float | None = None
    final_score: float | None = None  # after marks by hand, and the penalty or an override
    override_note: str = ""
    feedback: str = ""  # the page's path in the results folder
    is_overridden: bool = False
    marks: list[ItemMark] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # for the student: how the final score came about

    @classmethod
    def of(cls, student: Student, outcome: Outcome, marks: list[ItemMark], policy: Policy) -> "Row":
        row = cls(**asdict(outcome), student=student.real_name, student_id=student.shown_id, group=student.group)
        row.draft, row.feedback, row.marks = bool(student.person and student.person.draft), page_of(student), marks
        lateness = Lateness()
        try:
            lateness = student.lateness({path for each in row.choices for path in (each.file, *each.helpers)})
        except Unreadable as error:
            row.notes = [*row.notes, str(error)] if policy.late else row.notes
        override, is_held = override_for(policy.students, student), row.draft and not policy.accept_drafts
        mark = final_mark(policy.late, None if is_held else total(marks), override, lateness)
        row.days_late, row.late_penalty, row.final_score, row.override_note, row.remarks = mark
        row.is_overridden = override.score is not None
        if row.final_score is None:
            waiting = f"{UNMARKED} {', '.join(row.unmarked)}." if row.status == "graded" and row.unmarked else ""
            row.remarks = [*filter(None, [DRAFT * is_held, waiting]), *row.remarks]
        if row.score is not None or row.final_score is not None:
            row.max_score = row.out_of
        return row

    @property
    def out_of(self) -> float:
        return round(sum(each.out_of for each in self.marks), 4)

    @property
    def headline(self) -> str:
        if self.final_score is None:
            return "No final mark yet"
        return f"Final mark: {show(self.final_score)}/{show(self.out_of)}"

    @property
    def marks_to_show(self) -> list[ItemMark]:
        """None if the checks' report says it all. After an override, nothing is waiting to be marked."""
        if not self.answers and all(each.by_hand is None and not each.comment for each in self.marks):
            return []
        return [each for each in self.marks if not self.is_overridden or each.points is not None or each.comment]

    @property
    def has_full_marks(self) -> bool:
        return self.final_score is not None and self.final_score >= self.out_of - 1e-3

    @property
    def unmarked(self) -> list[str]:
        return [each.item for each in self.marks if each.points is None]

    @property
    def by_hand(self) -> float | None:
        """What people have added to the checks' points, or taken from them."""
        changes = [each.by_hand - (each.automatic or 0) for each in self.marks if each.by_hand is not None]
        return round(sum(changes), 4) if changes else None

    @property
    def review(self) -> str:
        return review_of(self.feedback)

    @property
    def mistake_ids(self) -> list[str]:
        return list(dict.fromkeys(mistake.id for exercise in self.exercises for mistake in exercise.mistakes))

    @property
    def problems(self) -> list[str]:
        unnamed = (each for each in self.exercises if each.status != "passed" and not each.mistakes)
        return self.mistake_ids + [f"{each.lab}.{each.name} {each.status}" for each in unnamed]

    @property
    def why_no_mark(self) -> str:
        if self.status != "graded":
            return f"the submission is {self.status}"
        return "a draft" if DRAFT in self.remarks else NOT_FULLY_MARKED


def page_of(student: Student) -> str:
    name, detail = slug(student.name), slug(student.detail)
    stem = f"{name[:25]}-{detail[:25]}" if student.has_namesake else name[:40]
    return f"feedback/{stem}-{hashlib.sha256(student.key.encode()).hexdigest()[:8]}.html"


def slug(name: str) -> str:
    return re.sub(r"\W+", "-", name).strip("-")


def review_of(page: str) -> str:
    """The instructor's page, which is kept apart from those that are handed out."""
    return page.replace("feedback/", "review/", 1)
