"""The files that hold every student's row: results.jsonl, grades.csv and files.csv."""

from collections.abc import Mapping, Sequence

import msgspec

from grader.classroom.rows import DRAFT, UNMARKED, Row
from grader.classroom.spreadsheet import as_text, write_csv
from grader.classroom.students import Student
from grader.classroom.work import may_be_code
from grader.report.results import show


def results_jsonl(rows: Sequence[Row]) -> bytes:
    return msgspec.json.Encoder().encode_lines(rows)


def grades_csv(rows: Sequence[Row], items: Sequence[str]) -> bytes:
    """What could not be graded, or is not marked yet, is blank and never 0."""
    by_hand = ["by_hand"] * any(row.by_hand is not None for row in rows)
    totals = ["score", *by_hand, "max_score", "days_late", "late_penalty", "final_score"]
    who, why = ["student", "student_id", "submission", "status"], ["mistakes", "reason", "feedback"]
    table = [[*who, *map(as_text, items), *totals, *why]]
    for row in rows:
        unscored = [f"{each.name}: {each.status}." for each in row.exercises if each.status not in ("passed", "failed")]
        held = [each for each in row.remarks if each.startswith((DRAFT, UNMARKED))]
        reason = " ".join(filter(None, [row.message, *unscored, *row.notes, *held, row.override_note]))
        numbers = [*(each.points for each in row.marks), *(getattr(row, name) for name in totals)]
        table.append(
            [
                *(as_text(getattr(row, name)) for name in who),
                *("" if each is None else show(each) for each in numbers),
                *map(as_text, ["; ".join(row.mistake_ids), reason, row.feedback]),
            ]
        )
    return write_csv(table)


def files_csv(students: Sequence[Student], rows: Sequence[Row], passed_over: Mapping[str, str]) -> bytes:
    """What became of each file that is code or was used, and of whatever is no student's."""
    table = [["file", "student", "use", "why"]]
    for student, row in zip(students, rows, strict=True):
        table += [[path, row.student, *use] for path, uses in uses_of(student, row).items() for use in uses]
    table += [[path, "", "passed over", why] for path, why in passed_over.items()]
    return write_csv(map(as_text, line) for line in table)


def uses_of(student: Student, row: Row) -> dict[str, list[tuple[str, str]]]:
    """By path: what was done with each file that is code or was used, and why."""
    uses: dict[str, list[tuple[str, str]]] = {}
    for choice in row.choices:
        uses.setdefault(choice.file, []).append((f"graded for {choice.lab}", choice.why))
        for helper in choice.helpers:
            uses.setdefault(helper, []).append((f"helper for {choice.lab}", ""))
        for other in (other for other in choice.others if other not in choice.helpers):
            scored = "" if choice.others[other] is None else f"it scores {show(choice.others[other])}, and "
            uses.setdefault(other, []).append((f"passed over for {choice.lab}", f"{scored}{choice.file} was chosen"))
    for path in row.answered_in.values():
        uses.setdefault(path, [("read for written answers", "")])
    for file in (upload.file for upload in student.uploads if may_be_code(upload.file.name)):
        why = file.excluded or row.unread.get(file.path) or "it was not needed for any lab"
        uses.setdefault(file.path, [("passed over", why)])
    return uses
