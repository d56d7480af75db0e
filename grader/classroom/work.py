"""One student's files, read into memory so that any machine can grade them."""

import hashlib
import posixpath
import re
from contextlib import suppress
from typing import NamedTuple

from grader.catalogue import LabRef, load
from grader.classroom.files import File
from grader.classroom.roster import Student
from grader.detect import named_labs
from grader.errors import GraderError, Unreadable
from grader.grading import grade_submission
from grader.report.results import Report
from grader.sandbox.launch import confinement_gaps
from grader.sitting import Settings
from grader.submission.find import cells_defining
from grader.submission.read import MAX_FILE_BYTES, Cell, Submission, has_code_suffix, read_cells

MAX_BYTES_A_STUDENT = 2 * MAX_FILE_BYTES


class Upload(NamedTuple):
    own_path: str
    path: str  # inside the class's folder or zip
    data: bytes
    problem: str = ""

    def cells(self) -> list[Cell] | str:
        """Its cells, or why it has none."""
        try:
            return self.problem or read_cells(self.own_path, self.data)
        except Unreadable as error:
            return str(error)


class Work(NamedTuple):
    uploads: list[Upload]

    @classmethod
    def of(cls, student: Student) -> "Work":
        uploads, size = [], 0
        for own, file in _candidates(student):
            try:
                if size > MAX_BYTES_A_STUDENT:
                    raise Unreadable(f"The student's files pass the limit of {MAX_BYTES_A_STUDENT // 10**6} MB.")
                uploads.append(Upload(own, file.path, file.read()))
            except Unreadable as error:
                uploads.append(Upload(own, file.path, b"", str(error)))
            size += len(uploads[-1].data)
        return cls(uploads)

    @property
    def size(self) -> int:
        return sum(len(upload.data) for upload in self.uploads)

    def digest(self, salt: bytes) -> str:
        digest = hashlib.sha256(salt)
        for upload in self.uploads:
            digest.update(repr((upload.path, upload.problem, len(upload.data))).encode())
            digest.update(upload.data)
        return digest.hexdigest()

    def labs(self) -> set[LabRef]:
        return {ref for upload in self.uploads for ref in _labs_in(upload.cells())}

    def grade(self, settings: Settings) -> Report:
        read = [(upload, upload.cells()) for upload in self.uploads]
        if read[1:]:
            read.sort(key=lambda each: _preference(each[0], each[1], settings))
        *others, (chosen, cells) = read
        if isinstance(cells, str):
            return Report(chosen.path, "unreadable", cells)
        # Canvas numbers a file that is uploaded again: helpers-1.py.
        beside = (each for each in self.uploads if each is not chosen and not each.problem)
        own = {re.sub(r"-\d+\.py$", ".py", each.own_path): each.data for each in beside}
        folder = posixpath.dirname(chosen.own_path)
        submission = Submission(chosen.path, cells, lambda path: own.get(posixpath.join(folder, path)))
        report = grade_submission(submission, settings)
        if others:
            listed = [each.path + (f" ({why})" if isinstance(why, str) else "") for each, why in others[-10:]]
            more = f" and {len(others) - 10} more" if others[10:] else ""
            report.notes.insert(0, f"Graded {chosen.path}. Also handed in: {', '.join(listed)}{more}.")
        return report


def _candidates(student: Student) -> list[tuple[str, File]]:
    """The files that may be code. Without a notebook also one other, such as a PDF, since that may be the work."""
    code = [(own, file) for own, file in student.files.items() if _may_be_code(file.name)]
    if any(".ipynb" in file.name.lower() for _, file in code):
        return code
    others = [(own, file) for own, file in student.files.items() if not _may_be_code(file.name)]
    documents = [(own, file) for own, file in others if file.name not in ("", "timestamp.txt")]
    return code + documents[:1] or others[:1]


def _may_be_code(name: str) -> bool:
    return has_code_suffix(name) or (bool(name) and "." not in name)


def _preference(upload: Upload, cells: list[Cell] | str, settings: Settings) -> tuple[int, ...]:
    """Most of the labs; then fewest blanks; then a notebook. Of equals, the last wins."""
    is_notebook = ".ipynb" in upload.own_path.lower()
    if isinstance(cells, str):  # a damaged notebook is more likely the work than a helper that holds none of it
        return 0, is_notebook, 0
    blanks = sum(cell.source.count("raise NotImplementedError") for cell in cells)
    held = len(_labs_in(cells) & {*settings.labs}) + sum(
        bool(ref.source and cells_defining(cells, load(ref).definition)) for ref in settings.labs
    )
    return (held, -blanks, is_notebook) if held else (0, is_notebook, 0)


def _labs_in(cells: list[Cell] | str) -> set[LabRef]:
    with suppress(Unreadable):
        return set() if isinstance(cells, str) else set(named_labs(cells))
    return set()


def grade_all(works: list[Work], settings: Settings, unconfined: bool) -> list[Report]:
    """The task that an executor runs, here or on a cluster."""
    if not unconfined and (gaps := confinement_gaps()):
        raise GraderError(
            f"Students' code cannot be confined here: {'; '.join(gaps)}. It could read and change your files. "
            "Grade on Linux 5.13 or later or, if you accept the risk, add --unconfined."
        )
    return [work.grade(settings) for work in works]
