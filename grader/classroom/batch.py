"""Grade a class: `grade FOLDER_OR_ZIP --out DIR`."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec

from grader.catalogue import LabRef, built_in, grader_digest, load, public_cases
from grader.classroom.assignment import Assignment
from grader.classroom.choice import Outcome
from grader.classroom.dispatch import Dispatcher
from grader.classroom.enrolment import Enrolment
from grader.classroom.excluded import FROM_A_GRADEBOOK, RESULTS, with_exclusions
from grader.classroom.files import list_files
from grader.classroom.gradebook import Gradebook, read_gradebook
from grader.classroom.overview import class_page
from grader.classroom.roster import roster_of
from grader.classroom.rows import Row, files_csv, grades_csv, page_of, results_jsonl
from grader.classroom.store import Store, opened
from grader.classroom.students import Student
from grader.classroom.summary import lateness_warnings, listed, summary
from grader.classroom.work import Work
from grader.errors import GraderError
from grader.report.html import page
from grader.report.results import printable

Say = Callable[[str], None]


class Options(NamedTuple):
    out: Path
    assignment: Path | None = None
    jobs: int | None = None
    gradebook: Path | None = None
    column: str | None = None
    roster: Path | None = None
    layout: Sequence[str] = ()
    scheduler: str | None = None
    unconfined: bool = False


class Class(NamedTuple):
    students: list[Student]  # each gets a row
    absent: list[Student]  # in the gradebook, with no work and no score from the instructor
    unmatched: dict[str, str]  # by a student's key
    passed_over: dict[str, str]  # by path


def grade_class(source: Path, assignment: Assignment, options: Options, say: Say) -> None:
    out = options.out
    if out.resolve() == source.resolve():
        raise GraderError("--out must be another folder than the submissions' own.")
    gradebook = read_gradebook(options.gradebook, options.column) if options.gradebook else None
    everyone = _class_in(source, assignment, gradebook, options)
    students = everyone.students
    with Dispatcher[str](len(students), options.jobs, options.scheduler, options.unconfined) as dispatcher:
        assignment.labs = assignment.labs or _commonest_labs(students, say)
        assignment.check_scores()
        dispatcher.check_confinement()
        with opened(out) as store:
            results = (name for name in RESULTS if gradebook or name not in FROM_A_GRADEBOOK)
            store.check_ours([*results, *map(page_of, students)])
            rows, reused = _grade(students, assignment, store, dispatcher)
            points = assignment.points()
            max_score, labs = sum(points.values()), [load(ref).name for ref in assignment.labs]
            store.write("index.html", class_page(rows, labs, max_score).encode())
            store.write("files.csv", files_csv(students, rows, everyone.passed_over))
            store.write("results.jsonl", results_jsonl(rows))
            store.write("grades.csv", grades_csv(rows, list(points)))
            unmatched = _fill(gradebook, everyone, rows, max_score, store) if gradebook else []
            store.finish()
    for line in (*summary(rows, reused, everyone.passed_over), *lateness_warnings(students, assignment)):
        say(line)
    if gradebook:
        for line in listed("Left out of the gradebook", unmatched, "unmatched.txt"):
            say(line)
        say(gradebook.describe(max_score))
        say(f"Upload {out / 'upload.csv'} {'once you have looked over those' if unmatched else 'as it is'}.")
    say(f"Open {out / 'index.html'} for the class, or {out / 'grades.csv'} for the marks.")


def _class_in(source: Path, assignment: Assignment, gradebook: Gradebook | None, options: Options) -> Class:
    enrolment = Enrolment(gradebook, read_gradebook(options.roster) if options.roster else None)
    ours = {*filter(None, [options.out, options.gradebook, options.roster, options.assignment])}
    files = with_exclusions(list_files(source, ours))
    found, passed_over = roster_of(files, source.resolve().name, assignment.labs, enrolment, options.layout)
    if not found:
        example = next((f" {path} was passed over: {why}." for path, why in passed_over.items()), "")
        raise GraderError(f"{source} holds no submissions.{example}")
    students, absent, unmatched = enrolment.enrol(found)
    assignment.check_names(students + absent)
    students += [student for student in absent if assignment.override(student).score is not None]
    absent = [student for student in absent if assignment.override(student).score is None]
    students.sort(key=lambda student: (student.name.casefold(), student.key))
    return Class(students, absent, unmatched, passed_over)


def _commonest_labs(students: list[Student], say: Say) -> list[LabRef]:
    held = [labs for student in students if (labs := Work.of(student.uploads).labs())]
    counts = Counter(ref for labs in held for ref in labs)
    if not counts:
        raise GraderError("No submission holds any lab. Name one with --lab.")
    refs = [ref for ref in built_in() if 2 * counts[ref] > len(held) or counts[ref] == max(counts.values())]
    named = ", ".join(f"{ref.name} (in {counts[ref]} of {len(students)})" for ref in refs)
    say(f"Grading everyone on what most submissions hold: {named}. To choose otherwise, use --lab.")
    return refs


def _grade(
    students: list[Student], assignment: Assignment, store: Store, dispatcher: Dispatcher[str]
) -> tuple[list[Row], int]:
    """Every student's row, with their page written as soon as it is known; and how many results were reused."""
    settings = assignment.settings()._replace(private_cases=store.private_cases(assignment.labs))
    salt = grader_digest() + msgspec.json.encode([settings, *map(public_cases, settings.labs)])
    rows: dict[str, Row] = {}
    waiting: dict[str, list[Student]] = {}  # by their work's digest, which a group's members share
    outcomes: dict[str, Outcome] = {}
    with _progress(len(students)) as advance:

        def done(student: Student, outcome: Outcome) -> None:
            row = rows[student.key] = Row.of(student, outcome, assignment)
            shown = row.limited_to(assignment.policy.feedback)
            store.write(row.feedback, page(shown, row.student, row.remarks()).encode())
            advance()

        def still_to_grade() -> Iterator[tuple[str, Work]]:
            for student in students:
                work = Work.of(student.uploads)
                if outcome := outcomes.get(key := work.digest(salt)) or store.recall(key):
                    done(student, outcome)
                elif key in waiting:
                    waiting[key].append(student)
                else:
                    waiting[key] = [student]
                    yield key, work

        for key, outcome in dispatcher.grade(still_to_grade(), settings):
            store.remember(key, outcomes.setdefault(key, outcome))
            for student in waiting[key]:
                done(student, outcome)
    return [rows[student.key] for student in students], store.recalled


def _fill(gradebook: Gradebook, everyone: Class, rows: list[Row], max_score: float, store: Store) -> list[str]:
    """Write the file to upload, and give a line for each submission and each person that has no mark in it."""
    scores, problems, left = {}, [], []
    for student, row in zip(everyone.students, rows, strict=True):
        if not student.person:
            problems.append(f"{row.submission or student.name}: {everyone.unmatched[student.key]}")
        elif gradebook.is_excused(student.person):
            left.append((student.person, "excused"))
        elif row.final_score is None:
            left.append((student.person, "a draft" if row.score is not None else f"the submission is {row.status}"))
        else:
            scores[student.person] = row.final_score
    left += [(student.person, everyone.unmatched[student.key]) for student in everyone.absent if student.person]
    problems += [f"{person.name} ({person.id}): {why}, so left as it was" for person, why in sorted(left)]
    store.write("unmatched.txt", "".join(f"{printable(line)}\n" for line in problems).encode())
    store.write("upload.csv", gradebook.filled(scores, max_score))
    return problems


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
