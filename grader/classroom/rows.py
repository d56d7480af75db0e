"""A row for each student, and the files that hold them all: results.jsonl, grades.csv and files.csv."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from urllib.parse import quote

import msgspec

from grader.classroom.assignment import Assignment, Mark
from grader.classroom.choice import Outcome
from grader.classroom.spreadsheet import write_csv
from grader.classroom.students import Lateness, Student
from grader.classroom.work import may_be_code
from grader.errors import Unreadable
from grader.report.results import Report, printable, show


class Row(Outcome):
    student: str = ""
    student_id: str = ""
    group: str = ""
    draft: bool = False
    days_late: float = 0
    late_penalty: float | None = None
    final_score: float | None = None  # after the penalty or an override
    override_note: str = ""
    feedback: str = ""  # the page's path in the results folder

    @classmethod
    def of(cls, student: Student, report: Report, assignment: Assignment) -> "Row":
        row = cls(**msgspec.structs.asdict(report), student=student.name, student_id=student.id, group=student.group)
        row.draft, row.feedback = bool(student.person and student.person.draft), page_of(student)
        lateness = Lateness()
        try:
            lateness = student.lateness({path for each in row.choices for path in (each.file, *each.helpers)})
        except Unreadable as error:
            row.notes = [*row.notes, str(error)] if assignment.policy.late else row.notes
        score = report.score
        if row.draft and not assignment.policy.accept_drafts:
            score, row.notes = None, [*row.notes, "This is a draft that was never submitted, so it has no final score."]
        mark = assignment.mark(score, assignment.override(student), lateness)
        row.days_late, row.late_penalty, row.final_score, row.override_note = mark
        return row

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


def page_of(student: Student) -> str:
    stem = re.sub(r"\W+", "-", student.name).strip("-")[:40]
    return f"feedback/{stem}-{hashlib.sha256(student.key.encode()).hexdigest()[:8]}.html"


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
    return write_csv(table)


def files_csv(students: Sequence[Student], rows: Sequence[Row], passed_over: Mapping[str, str]) -> bytes:
    """What became of each file that is code or was used, and of whatever is no student's."""
    table = [["file", "student", "use", "why"]]
    for student, row in zip(students, rows, strict=True):
        uses = _uses(row)
        for file in (upload.file for upload in student.uploads):
            if file.path in uses or may_be_code(file.name):
                unused = "passed over", file.excluded or row.unread.get(file.path) or "it was not needed for any lab"
                table += [[file.path, student.name, *use] for use in uses.get(file.path, [unused])]
    table += [[path, "", "passed over", why] for path, why in passed_over.items()]
    return write_csv(map(as_text, line) for line in table)


def _uses(row: Row) -> dict[str, list[tuple[str, str]]]:
    uses: dict[str, list[tuple[str, str]]] = {}
    for choice in row.choices:
        uses.setdefault(choice.file, []).append((f"graded for {choice.lab}", choice.why))
        for helper in choice.helpers:
            uses.setdefault(helper, []).append((f"helper for {choice.lab}", ""))
        for other in (other for other in choice.others if other not in choice.helpers):
            scored = "" if choice.others[other] is None else f"it scores {show(choice.others[other])}, and "
            uses.setdefault(other, []).append((f"passed over for {choice.lab}", f"{scored}{choice.file} was chosen"))
    return uses


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    cell = printable(cell)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
