"""Grade a class: `grade FOLDER_OR_ZIP --out DIR`."""

import hashlib
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec

from grader.catalogue import grader_digest, public_cases
from grader.classroom.assignment import Assignment
from grader.classroom.choice import Outcome
from grader.classroom.commonest import commonest_labs
from grader.classroom.dispatch import Dispatcher
from grader.classroom.enrolment import Enrolment
from grader.classroom.excluded import with_exclusions
from grader.classroom.files import list_files
from grader.classroom.gradebook import Gradebook, read_gradebook
from grader.classroom.marksheet import give_tags
from grader.classroom.outputs import Outputs
from grader.classroom.overrides import check_names, override_for
from grader.classroom.roster import roster_of
from grader.classroom.store import Store, opened
from grader.classroom.students import Class, Student
from grader.classroom.work import Work
from grader.errors import GraderError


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


def grade_class(source: Path, assignment: Assignment, options: Options, say: Callable[[str], None]) -> None:
    if options.out.resolve() == source.resolve():
        raise GraderError("--out must be another folder than the submissions' own.")
    gradebook = read_gradebook(options.gradebook, options.column) if options.gradebook else None
    everyone = _class_in(source, assignment, gradebook, options)
    students = everyone.students
    with Dispatcher[str](len(students), options.jobs, options.scheduler, options.unconfined) as dispatcher:
        if not assignment.labs:
            assignment.labs, announcement = commonest_labs(students)
            say(announcement)
        assignment.check_scores(assignment.points())
        dispatcher.check_confinement()
        with opened(options.out) as store:
            outputs = Outputs(everyone, assignment, gradebook, store)
            _grade(students, assignment, store, dispatcher, outputs)
            summary = outputs.finish()
    for line in summary:
        say(line)


def _class_in(source: Path, assignment: Assignment, gradebook: Gradebook | None, options: Options) -> Class:
    enrolment = Enrolment(gradebook, read_gradebook(options.roster) if options.roster else None)
    ours = {*filter(None, [options.out, options.gradebook, options.roster, options.assignment])}
    files = with_exclusions(list_files(source, ours))
    found, passed_over = roster_of(files, source.resolve().name, assignment.labs, enrolment, options.layout)
    if not found:
        example = next((f" {path} was passed over: {why}." for path, why in passed_over.items()), "")
        raise GraderError(f"{source} holds no submissions.{example}")
    give_tags(found)
    students, absent, unmatched = enrolment.enrol(found)
    overrides = assignment.policy.students
    check_names(overrides, students + absent)
    students += [student for student in absent if override_for(overrides, student).score is not None]
    absent = [student for student in absent if override_for(overrides, student).score is None]
    names = Counter(student.real_name for student in students + absent)
    for student in students + absent:
        student.has_namesake = names[student.real_name] > 1
    return Class(sorted(students, key=Student.alphabetically), absent, unmatched, passed_over)


def _grade(
    students: list[Student], assignment: Assignment, store: Store, dispatcher: Dispatcher[str], outputs: Outputs
) -> None:
    """A student's pages are written as soon as their outcome is known, while their files are still in memory."""
    settings = assignment.settings()._replace(private_cases=store.private_cases(assignment.labs))
    judged_by = grader_digest() + msgspec.json.encode([settings, *map(public_cases, settings.labs)])
    salt = hashlib.sha256(judged_by).hexdigest()[:32]
    waiting: dict[str, list[tuple[Student, Work]]] = {}  # by their work's digest, which a group's members share
    outcomes: dict[str, Outcome] = {}
    with _progress(len(students)) as advance:

        def done(student: Student, work: Work, digest: str, outcome: Outcome) -> None:
            outputs.add(student, work, digest, outcome)
            advance()

        def still_to_grade() -> Iterator[tuple[str, Work]]:
            for student in students:
                work = Work.of(student.uploads)
                if outcome := outcomes.get(digest := work.digest()) or store.recall(salt + digest):
                    done(student, work, digest, outcome)
                elif digest in waiting:
                    waiting[digest].append((student, work))
                else:
                    waiting[digest] = [(student, work)]
                    yield digest, work

        for digest, outcome in dispatcher.grade(still_to_grade(), settings):
            store.remember(salt + digest, outcomes.setdefault(digest, outcome))
            for student, work in waiting.pop(digest):
                done(student, work, digest, outcome)


@contextmanager
def _progress(total: int) -> Iterator[Callable[[], None]]:
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console  # slow to import, and only a terminal needs it
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True), transient=True
    ) as bar:
        task = bar.add_task("Grading", total=total)
        yield lambda: bar.advance(task)
