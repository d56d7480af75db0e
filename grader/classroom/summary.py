"""What the instructor is told in the terminal when a class has been graded."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from grader.classroom.assignment import Assignment
from grader.classroom.excluded import FEEDBACK_ZIP, MARKS
from grader.classroom.final_mark import counted
from grader.classroom.handback import Handback
from grader.classroom.rows import Row
from grader.classroom.students import Student
from grader.submission.platforms import MOODLE

MAX_LISTED = 20


def grading(
    students: Sequence[Student], rows: Sequence[Row], reused: int, passed_over: Mapping[str, str]
) -> Iterator[str]:
    handed_in = [row for student, row in zip(students, rows, strict=True) if student.uploads]
    ungraded = [f"{row.submission or row.student}: {row.message}" for row in handed_in if row.status != "graded"]
    again = f" {reused} unchanged results were reused." if reused else ""
    passed = sum(row.has_full_marks for row in rows)
    yield f"{counted(len(handed_in), 'submission')}: {passed} with full marks, {len(ungraded)} not graded.{again}"
    yield from listed("Not graded", ungraded, "grades.csv")
    choices = [
        f"{row.student}, {each.lab}: {each.file}, as {each.why}" for row in rows for each in row.choices if each.why
    ]
    yield from listed("Chosen among several files", choices, "files.csv")
    damaged = [f"{path}: {why}" for row in rows if row.score is not None for path, why in row.unread.items()]
    yield from listed("Graded without a file that cannot be read", damaged, "files.csv")
    stale = [f"{row.student}, {mark.item}" for row in rows for mark in row.marks if mark.is_stale]
    yield from listed("Changed since it was marked by hand (clear its `version` in marks.csv)", stale, "index.html")
    yield from listed("Passed over", [f"{path}: {why}" for path, why in passed_over.items()], "files.csv")


def handing_back(handback: Handback, students: Sequence[Student], out: Path) -> Iterator[str]:
    left_out = [
        f"{each.real_name}: {handback.left_out[each.key]}" for each in students if each.key in handback.left_out
    ]
    yield from listed(
        f"Left out of {FEEDBACK_ZIP}, so send their pages from {out / 'feedback'}", left_out, "index.html"
    )
    if handback.platform:
        yield f"Hand back {out / FEEDBACK_ZIP} with {handback.platform}'s bulk upload, once the marks are final."
    else:
        yield f"The pages to hand back are in {out / 'feedback'}."
    if handback.lacks_worksheet:
        yield "If students worked in groups, first run this again with Moodle's worksheet as --gradebook."


def lateness_warnings(students: Sequence[Student], assignment: Assignment) -> Iterator[str]:
    """Where a [late] table cannot do what the instructor may take it to."""
    if not (late := assignment.policy.late):
        return
    timed = next((student.platform for student in students for upload in student.uploads if upload.time), None)
    if timed and late.due:
        yield f"{timed}'s times have no zone. They were read at `due`'s offset, {late.due:%z}."
    elif not late.due and (timed or any(each.file.name == "timestamp.txt" for one in students for each in one.uploads)):
        yield "[late] has no `due`, so the times of handing in were not counted."
    in_moodle = [student for student in students if student.platform == MOODLE]
    if in_moodle and all(not student.person or student.person.late_by is None for student in in_moodle):
        yield "Moodle tells lateness only in its worksheet, in English. Without that as --gradebook, none was counted."


def next_steps(rows: Sequence[Row], out: Path) -> Iterator[str]:
    if waiting := sum(row.status == "graded" and row.final_score is None and bool(row.unmarked) for row in rows):
        yield (
            f"Written answers are still to be marked for {counted(waiting, 'student')}, with no final mark until then. "
            f"Fill in {out / MARKS}, and run this again."
        )
    yield f"Open {out / 'index.html'} for the class, or {out / 'grades.csv'} for the marks."


def listed(title: str, lines: Sequence[str], file: str) -> Iterator[str]:
    if lines:
        yield f"{title}:"
    yield from (f"  {line}" for line in lines[:MAX_LISTED])
    if lines[MAX_LISTED:]:
        yield f"  and {len(lines) - MAX_LISTED} more, in {file}"
