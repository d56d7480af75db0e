"""One student's files, read into memory so that any machine can grade them."""

import hashlib
import posixpath
import re
from typing import NamedTuple

from grader.catalogue import LabRef, load
from grader.classroom.roster import Student
from grader.detect import named_labs
from grader.errors import GraderError, Unreadable
from grader.grading import grade_submission
from grader.report.results import Report
from grader.sandbox.launch import confinement_gaps
from grader.sitting import Settings
from grader.submission.find import cells_defining
from grader.submission.read import MAX_FILE_BYTES, SUFFIXES, Cell, Submission, read_cells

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
        """The notebooks and scripts or, if there are none, the first other file, to say what is wrong with it."""
        files = [(own, file) for own, file in student.files.items() if own.lower().endswith(SUFFIXES)]
        uploads, size = [], 0
        for own, file in files or sorted(student.files.items(), key=lambda item: item[1].name == "timestamp.txt")[:1]:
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
        readable = [cells for upload in self.uploads if isinstance(cells := upload.cells(), list)]
        try:
            return {ref for cells in readable for ref in named_labs(cells)}
        except Unreadable:
            return set()

    def grade(self, settings: Settings) -> Report:
        read = [(upload, upload.cells()) for upload in self.uploads]
        chosen, cells = (
            max(reversed(read), key=lambda each: _preference(each[0], each[1], settings)) if read[1:] else read[0]
        )
        if isinstance(cells, str):
            return Report(chosen.path, "unreadable", cells)
        # Canvas numbers a file that is uploaded again: helpers-1.py.
        own = {
            re.sub(r"-\d+\.py$", ".py", each.own_path): each.data
            for each in self.uploads
            if each is not chosen and not each.problem
        }
        folder = posixpath.dirname(chosen.own_path)
        report = grade_submission(
            Submission(chosen.path, cells, lambda path: own.get(posixpath.join(folder, path))), settings
        )
        if others := [
            each.own_path + (f" ({why})" if isinstance(why, str) else "") for each, why in read if each is not chosen
        ]:
            more = f" and {len(others) - 10} more" if others[10:] else ""
            report.notes.insert(0, f"Graded {chosen.own_path}. Also handed in: {', '.join(others[:10])}{more}.")
        return report


def _preference(upload: Upload, cells: list[Cell] | str, settings: Settings) -> tuple[int, ...]:
    """Most of the labs; then readable; then fewest blanks; then a notebook. Of equals, the last wins."""
    is_notebook = ".ipynb" in upload.own_path.lower()
    if isinstance(cells, str):  # a damaged notebook is more likely the work than a helper that holds none of it
        return 0, is_notebook, 0
    labs = [load(ref) for ref in settings.labs]
    classes = sum(bool(cells_defining(cells, lab.definition)) for lab in labs)
    methods = sum(bool(cells_defining(cells, name)) for lab in labs for name in lab.methods)
    blanks = sum(cell.source.count("raise NotImplementedError") for cell in cells)
    return (classes + 1, -blanks, is_notebook) if classes else (bool(methods), is_notebook, 0)


def grade_all(works: list[Work], settings: Settings, unconfined: bool) -> list[Report]:
    """The task that an executor runs, here or on a cluster."""
    if not unconfined and (gaps := confinement_gaps()):
        raise GraderError(
            f"Students' code cannot be confined here: {'; '.join(gaps)}. It could read and change your files. "
            "Grade on Linux 5.13 or later or, if you accept the risk, add --unconfined."
        )
    return [work.grade(settings) for work in works]
