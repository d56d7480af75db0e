"""Inside Gradescope's container: grade one submission, and write `results.json`."""

import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.catalogue import Cases
from grader.classroom.alone import grade_files
from grader.classroom.assignment import Assignment, Override
from grader.classroom.excluded import with_exclusions
from grader.classroom.files import list_files
from grader.classroom.final_mark import Mark, days_late, final_mark
from grader.classroom.marks import ItemMark, item_marks
from grader.classroom.students import Lateness
from grader.files import write_atomically
from grader.judge.questions import full_name
from grader.report.results import FORMAT_VERSION, Answer, ExerciseResult, Report, show
from grader.report.terminal import plain_text
from grader.sandbox.launch import confinement_gaps
from grader.sandbox.messages import NO_LANDLOCK, Limits

MEMORY_LIMITS = [Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")]
DEFAULT_MEMORY_MB = 768  # of Gradescope's containers
OWN_MEMORY_MB = 448  # for the grader, and a fork server that has imported torch


class Plan(Struct):
    assignment: Assignment
    private_cases: dict[str, Cases]
    format_version: int = FORMAT_VERSION


class Dates(Struct):
    due_date: datetime | None = None


class User(Struct):
    name: str | None = None
    email: str | None = None
    sid: str | int | None = None
    assignment: Dates | None = None  # with this student's extension


class Metadata(Struct):
    created_at: datetime | None = None
    assignment: Dates | None = None
    users: list[User] = []


def results(root: Path) -> dict[str, Any]:
    plan = msgspec.json.decode((root / "source" / "plan.json").read_bytes(), type=Plan)
    assignment, about = plan.assignment, Metadata()
    with suppress(FileNotFoundError):
        about = msgspec.json.decode((root / "submission_metadata.json").read_bytes(), type=Metadata)
    whole = _grade(root / "submission", plan)
    report = whole.limited_to(assignment.policy.feedback)
    marks = {each.item: each for each in item_marks(whole, assignment.exercises(), assignment.policy.behaviours, {})}
    earned = round(sum(each.points or 0 for each in marks.values()), 4)  # also where another lab could not be read
    mark = _mark(earned, assignment, about)
    remarks = [f"Not graded. {report.message}"] if report.message else report.notes
    tests = [_test(result, marks[full_name(result.lab, result.name)]) for result in report.exercises]
    tests += map(_for_markers, report.answers)
    final = [f"Final score: {show(mark.final)}."] * (mark.final != earned)
    output = "\n".join([*final, *mark.remarks, *remarks])
    return {"score": mark.final, "output": output, "output_format": "text", "tests": tests}


def _test(result: ExerciseResult, mark: ItemMark) -> dict[str, Any]:
    given = "" if mark.by_hand is None else f"Your instructor gives this answer {show(mark.by_hand)}."
    return {
        "name": f"{result.lab}: {result.name}",
        "score": mark.points,
        "max_score": result.max_score,
        "status": "passed" if result.status == "passed" or mark.points == mark.out_of else "failed",
        "output": "\n".join(filter(None, [given, mark.comment, plain_text(result)])),
        "output_format": "text",
    }


def _for_markers(answer: Answer) -> dict[str, Any]:
    """An entry with no score only informs."""
    return {
        "name": f"{full_name(answer.lab, answer.question)} (marked by hand)",
        "status": "passed" if answer.text else "failed",
        "output": answer.text or "No answer was found.",
        "output_format": "text",
    }


def _mark(score: float, assignment: Assignment, about: Metadata) -> Mark:
    """The latest of the due dates counts. A group has one score here, so it gets its members' least lateness, and
    a score or a note only if all of them have it."""
    late = assignment.policy.late
    by_name = {key.casefold(): override for key, override in assignment.policy.students.items()}
    overrides = []
    for user in about.users or [User()]:
        names = (str(name).casefold() for name in (user.email, user.sid, user.name) if name)
        override = next((by_name[name] for name in names if name in by_name), Override())
        dues = [each.due_date for each in (about.assignment, user.assignment) if each] + [
            override.due,
            late.due if late else None,
        ]
        overrides.append(replace(override, due=max((due for due in dues if due), default=None)))
    lateness = Lateness(about.created_at)
    days = min(days_late(late, each, lateness) for each in overrides)
    scores, notes = {each.score for each in overrides}, {each.note for each in overrides}
    if len(scores) > 1:
        print("An override of the score fits only some of this group, so it was not applied. Adjust theirs by hand.")
    shared = Override(scores.pop() if len(scores) == 1 else None, None, days, notes.pop() if len(notes) == 1 else "")
    return final_mark(late, score, shared, lateness)


def _grade(folder: Path, plan: Plan) -> Report:
    if NO_LANDLOCK in confinement_gaps():
        return Report("", "not-graded", "This container cannot keep the checks from your code. Tell your instructor.")
    settings = plan.assignment.settings()
    limits = replace(settings.limits, memory_mb=_memory_mb(settings.limits.memory_mb))
    files = with_exclusions(list_files(folder))
    if not files:
        return Report("", "unreadable", "No file was handed in.")
    return grade_files(files, settings._replace(limits=limits, private_cases=plan.private_cases))


def _memory_mb(wanted: int) -> int:
    """Our limit must be reached before the container's, which would end the whole run and not one exercise."""
    for path in MEMORY_LIMITS:
        with suppress(OSError, ValueError):
            if (container := int(path.read_text()) // 2**20) < 2**30:  # or else there is no limit to be seen
                return min(wanted, max(container - OWN_MEMORY_MB, container // 4))
    return wanted if wanted > Limits().memory_mb else min(wanted, DEFAULT_MEMORY_MB - OWN_MEMORY_MB)


if __name__ == "__main__":
    write_atomically(Path(sys.argv[1], "results", "results.json"), msgspec.json.encode(results(Path(sys.argv[1]))))
