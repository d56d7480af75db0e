"""What the instructor is told in the terminal when a class has been graded."""

from collections.abc import Iterator, Mapping, Sequence

from grader.classroom.assignment import Assignment
from grader.classroom.rows import Row
from grader.classroom.students import Student
from grader.submission.platforms import MOODLE

MAX_LISTED = 20


def summary(rows: Sequence[Row], reused: int, passed_over: Mapping[str, str]) -> Iterator[str]:
    ungraded = [f"{row.submission or row.student}: {row.message}" for row in rows if row.status != "graded"]
    again = f" {reused} unchanged results were reused." if reused else ""
    passed = sum(row.passed for row in rows)
    yield f"{len(rows)} submissions: {passed} with full marks, {len(ungraded)} not graded.{again}"
    yield from listed("Not graded", ungraded, "grades.csv")
    choices = [
        f"{row.student}, {each.lab}: {each.file}, as {each.why}" for row in rows for each in row.choices if each.why
    ]
    yield from listed("Chosen among several files", choices, "files.csv")
    damaged = [f"{path}: {why}" for row in rows if row.score is not None for path, why in row.unread.items()]
    yield from listed("Graded without a file that cannot be read", damaged, "files.csv")
    yield from listed("Passed over", [f"{path}: {why}" for path, why in passed_over.items()], "files.csv")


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


def listed(title: str, lines: Sequence[str], file: str) -> Iterator[str]:
    if lines:
        yield f"{title}:"
    yield from (f"  {line}" for line in lines[:MAX_LISTED])
    if lines[MAX_LISTED:]:
        yield f"  and {len(lines) - MAX_LISTED} more, in {file}"
