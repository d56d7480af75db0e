"""Grade a class: `grade FOLDER_OR_ZIP --out DIR`."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec

from grader.cases import grader_digest, public_cases
from grader.catalogue import LabRef, built_in, load
from grader.classroom.assignment import Assignment
from grader.classroom.dispatch import Dispatcher
from grader.classroom.files import list_files
from grader.classroom.gradebook import Gradebook
from grader.classroom.overview import class_page
from grader.classroom.roster import Student, students_in
from grader.classroom.rows import Row, grades_csv, results_jsonl
from grader.classroom.store import Store
from grader.classroom.work import Work
from grader.errors import GraderError
from grader.report.html import page
from grader.report.results import Report
from grader.sitting import Settings

Say = Callable[[str], None]
MAX_LISTED = 20


class Options(NamedTuple):
    out: Path
    assignment: Path | None = None
    jobs: int | None = None
    gradebook: Path | None = None
    column: str | None = None
    scheduler: str | None = None
    unconfined: bool = False


def grade_class(source: Path, assignment: Assignment, options: Options, say: Say) -> None:
    if options.out.resolve() == source.resolve():
        raise GraderError("--out must be another folder than the submissions' own.")
    gradebook = options.gradebook and Gradebook(options.gradebook, options.column)
    students = students_in(list_files(source, {*filter(None, [options.out, options.gradebook, options.assignment])}))
    if not students:
        raise GraderError(f"{source} holds no submissions.")
    for warning in assignment.check_overrides([student.known_as for student in students]):
        say(warning)
    store = Store(options.out)
    for name in ("results.jsonl", "grades.csv", "index.html", *(["upload.csv", "unmatched.txt"] if gradebook else [])):
        store.check_ours(name)
    for ref in assignment.labs:
        public_cases(ref)  # an instructor's lab is drawn once here, not in every process
    with Dispatcher[tuple[Student, str]](
        len(students), options.jobs, options.scheduler, options.unconfined
    ) as dispatcher:
        assignment.labs = assignment.labs or _commonest_labs(students, say)
        dispatcher.check_confinement()
        with store:
            settings = assignment.settings()._replace(private_cases=store.private_cases(assignment.labs))
            rows, reused = _grade(students, settings, assignment, store, dispatcher)
            labs = [load(ref) for ref in assignment.labs]
            points = {f"{lab.name}.{each.name}": each.points for lab in labs for each in lab.exercises}
            max_score = sum(settings.points.get(name, default) for name, default in points.items())
            store.write("results.jsonl", results_jsonl(rows))
            store.write("grades.csv", grades_csv(rows, list(points)))
            store.write("index.html", class_page(rows, [lab.name for lab in labs], max_score).encode())
            _summarise(students, rows, reused, say)
            if gradebook:
                upload, unmatched = gradebook.filled(rows, max_score)
                store.write("upload.csv", upload)
                store.write("unmatched.txt", "".join(f"{line}\n" for line in unmatched).encode())
                _list(unmatched, "unmatched.txt", say)
                say(f"Upload {options.out / 'upload.csv'} as it is. Left unmatched: {len(unmatched)}.")
            store.finish()
    say(f"Open {options.out / 'index.html'} for the class, or {options.out / 'grades.csv'} for the marks.")


def _commonest_labs(students: list[Student], say: Say) -> list[LabRef]:
    held = [labs for student in students if (labs := Work.of(student).labs())]
    counts = Counter(ref for labs in held for ref in labs)
    if not counts:
        raise GraderError("No submission holds any lab. Name one with --lab.")
    refs = [ref for ref in built_in() if 2 * counts[ref] > len(held) or counts[ref] == max(counts.values())]
    named = ", ".join(f"{ref.name} (in {counts[ref]} of {len(students)})" for ref in refs)
    say(f"Grading everyone on what most submissions hold: {named}. To choose otherwise, use --lab.")
    return refs


def _grade(
    students: list[Student],
    settings: Settings,
    assignment: Assignment,
    store: Store,
    dispatcher: Dispatcher[tuple[Student, str]],
) -> tuple[list[Row], int]:
    """Every student's row, with their page written as soon as it is known; and how many results were reused."""
    salt = grader_digest() + msgspec.json.encode([settings, *map(public_cases, settings.labs)])
    rows: dict[str, Row] = {}
    with _progress(len(students)) as advance:

        def done(student: Student, report: Report) -> None:
            row = rows[student.key] = Row.of(student, report, assignment)
            shown = row.limited_to(assignment.policy.feedback)
            store.write(row.feedback, page(shown, row.student, row.remarks()).encode())
            advance()

        def still_to_grade() -> Iterator[tuple[tuple[Student, str], Work]]:
            for student in students:
                work = Work.of(student)
                if report := store.recall(key := work.digest(salt)):
                    done(student, report)
                else:
                    yield (student, key), work

        reused = len(students)
        for (student, key), report in dispatcher.grade(still_to_grade(), settings):
            store.remember(key, report)
            done(student, report)
            reused -= 1
    return [rows[student.key] for student in students], reused


@contextmanager
def _progress(total: int) -> Iterator[Callable[[], None]]:
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True), transient=True
    ) as bar:
        task = bar.add_task("Grading", total=total)
        yield lambda: bar.advance(task)


def _summarise(students: list[Student], rows: list[Row], reused: int, say: Say) -> None:
    ungraded = [f"{row.submission}: {row.message}" for row in rows if row.status != "graded"]
    again = f" {reused} unchanged results were reused." if reused else ""
    passed = sum(row.passed for row in rows)
    say(f"{len(rows)} submissions: {passed} with full marks, {len(ungraded)} not graded.{again}")
    _list(ungraded, "grades.csv", say)
    remarks = []
    for student, row in zip(students, rows, strict=True):
        if (notebooks := sum(".ipynb" in path for path in student.files)) > 1:
            remarks.append(f"{row.student} has {notebooks} notebooks. The one graded is {row.submission}.")
        if row.max_score and (row.final_score or 0) > row.max_score:
            remarks.append(f"{row.student}'s final score is above the maximum.")
    _list(remarks, "grades.csv", say)


def _list(lines: list[str], file: str, say: Say) -> None:
    for line in lines[:MAX_LISTED]:
        say(f"  {line}")
    if lines[MAX_LISTED:]:
        say(f"  and {len(lines) - MAX_LISTED} more, in {file}")
