"""One student's zip or folder, graded on its own."""

from pathlib import Path

from grader.classroom.choice import grade_work
from grader.classroom.downloads import Downloads
from grader.classroom.excluded import with_exclusions
from grader.classroom.files import File, list_files
from grader.classroom.students import Upload
from grader.classroom.tree import Contents, tree
from grader.classroom.work import Work
from grader.errors import GraderError
from grader.judge.questions import noted
from grader.judge.session import Settings
from grader.report.results import Report


def grade_zip(path: Path, settings: Settings) -> Report:
    files = with_exclusions(list_files(path))
    root, contents = tree(files, path.name), Contents(settings.labs)
    students = Downloads(contents, {}).students(root)
    if students[1:] or contents.different_people(root):
        raise GraderError(f"{path} looks like a class. Say where its results should go, with --out DIR.")
    return _grade(students[0].uploads, settings) if students else grade_files(files, settings)


def grade_files(files: list[File], settings: Settings) -> Report:
    return _grade([Upload(file.path, file) for file in files], settings)


def _grade(uploads: list[Upload], settings: Settings) -> Report:
    return noted(grade_work(Work.of(uploads), settings), settings)
