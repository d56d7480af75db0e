"""A row for each student, and the two files that hold them all: results.jsonl and grades.csv."""

import csv
import hashlib
import io
import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

import msgspec

from grader.classroom.assignment import Assignment, Mark
from grader.classroom.roster import Student
from grader.errors import Unreadable
from grader.report.results import Report, printable, show


class Row(Report):
    student: str = ""
    student_id: str = ""
    days_late: float = 0
    late_penalty: float | None = None
    final_score: float | None = None  # after the penalty or an override
    override_note: str = ""
    feedback: str = ""  # the page's path in the results folder

    @classmethod
    def of(cls, student: Student, report: Report, assignment: Assignment) -> "Row":
        handed_in, notes = None, report.notes
        try:
            handed_in = student.handed_in(report.submission) if assignment.policy.late else None
        except Unreadable as error:
            notes = [*notes, str(error)]
        mark = assignment.mark(report.score, student.known_as, handed_in, student.flagged_late)
        stem = re.sub(r"\W+", "-", student.name).strip("-")[:40]
        page = f"feedback/{stem}-{hashlib.sha256(student.key.encode()).hexdigest()[:8]}.html"
        return cls(
            **msgspec.structs.asdict(msgspec.structs.replace(report, notes=notes)),
            student=student.name,
            student_id=student.id,
            days_late=mark.days_late,
            late_penalty=mark.penalty,
            final_score=mark.final,
            override_note=mark.note,
            feedback=page,
        )

    @property
    def link(self) -> str:
        return quote(self.feedback)

    @property
    def mistake_ids(self) -> list[str]:
        return list(dict.fromkeys(mistake.id for exercise in self.exercises for mistake in exercise.mistakes))

    @property
    def problems(self) -> list[str]:
        unnamed = [
            f"{each.name} {each.status}" for each in self.exercises if each.status != "passed" and not each.mistakes
        ]
        return self.mistake_ids + unnamed

    def remarks(self) -> list[str]:
        return Mark(self.days_late, self.late_penalty, self.final_score, self.override_note).remarks(self.score)


def results_jsonl(rows: Sequence[Row]) -> bytes:
    return msgspec.json.Encoder().encode_lines(rows)


def grades_csv(rows: Sequence[Row], exercises: Sequence[str]) -> bytes:
    """What could not be graded is blank, never 0."""
    totals = ["score", "max_score", "days_late", "late_penalty", "final_score"]
    table: list[list[object]] = [
        ["student", "student_id", "submission", "status", *exercises, *totals, "mistakes", "reason", "feedback"]
    ]
    for row in rows:
        scores = {f"{each.lab}.{each.name}": each.score for each in row.exercises}
        unscored = [f"{each.name}: {each.status}." for each in row.exercises if each.status not in ("passed", "failed")]
        reason = " ".join(filter(None, [row.message, *unscored, *row.notes, row.override_note]))
        numbers = [*map(scores.get, exercises), *(getattr(row, name) for name in totals)]
        texts = (
            [row.student, row.student_id, row.submission, row.status],
            ["; ".join(row.mistake_ids), reason, row.feedback],
        )
        table.append(
            [
                *map(as_text, texts[0]),
                *("" if each is None else show(each) for each in numbers),
                *map(as_text, texts[1]),
            ]
        )
    return write_csv(table).encode("utf-8-sig")  # the mark tells Excel that this is UTF-8


def as_text(cell: str) -> str:
    return defused(printable(cell))


def defused(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def write_csv(table: Iterable[Iterable[object]], delimiter: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(table)
    return text.getvalue()
