"""feedback.zip, as Canvas's and Moodle's bulk uploads take it. A doubt about whose a file would be leaves it out."""

import io
import re
import zipfile
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.util import decode_source
from typing import IO

import msgspec

from grader.classroom.gradebook import Gradebook
from grader.classroom.letter import letter
from grader.classroom.pages import feedback_page, marked
from grader.classroom.rows import Row
from grader.classroom.students import Student, Upload
from grader.errors import Unreadable
from grader.report.results import Feedback, printable
from grader.submission.platforms import ANONYMOUS_CANVAS, CANVAS, MOODLE
from grader.submission.read import has_code_suffix, is_notebook

GROUP = re.compile(r"(?i)(?<![^\W\d_])(team|gr(ou|u|oe)p+[eo]?|pair|[eé]quip[eo])(?![^\W\d_])")
EMPTY_NOTEBOOK = b'{"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}'


class Handback:
    """Who gets a file, under which name, and why the others get none."""

    def __init__(self, students: Sequence[Student], gradebook: Gradebook | None) -> None:
        platforms = [CANVAS if each.platform == ANONYMOUS_CANVAS else each.platform for each in students]
        self.platform = max((CANVAS, MOODLE), key=platforms.count) if {CANVAS, MOODLE} & {*platforms} else ""
        self.left_out: dict[str, str] = {}  # by a student's key: why
        self.lacks_worksheet = self.platform == MOODLE and not (gradebook and gradebook.platform == MOODLE)
        self._students = students
        self._are_groups = 2 * sum(bool(GROUP.search(each.name)) for each in students) > len(students)

    def for_moodle(self, file: IO[bytes], pages: Iterator[bytes]) -> None:
        """Only the number counts, and a group's may equal some person's, so a folder is always a person's."""
        with zipfile.ZipFile(file, "w") as archive:
            for student, page in zip(self._students, pages, strict=True):
                if number := self._participant(student):
                    name = re.sub(r'[_/\\:*?"<>|]', " ", printable(student.real_name)).lstrip(".~ ")[:60] or "Student"
                    _add(archive, f"{name}_{number}_assignsubmission_file/feedback.html", page, is_packed=True)

    def for_canvas(self, file: IO[bytes], rows: Iterator[Row], feedback: Feedback) -> None:
        """Canvas shows a file under the name of the upload that it answers, so it must be of the same kind."""
        done: set[str] = set()  # all members of a group get its one file
        with zipfile.ZipFile(file, "w") as archive:
            for student, row in zip(self._students, rows, strict=True):
                if (upload := self._upload(student, row)) and student.tag not in done:
                    done.add(student.tag)
                    _add(archive, _canvas_name(upload), _returned(upload, row, feedback))

    def _participant(self, student: Student) -> str:
        if not self.lacks_worksheet:
            why = "" if student.person else "it matches no one in the worksheet"
        elif student.platform != MOODLE:
            why = "it did not come through Moodle"
        else:
            may_be_a_group = self._are_groups or student.group or GROUP.search(student.name)
            why = "it may be a group's, whose members only the worksheet gives" if may_be_a_group else ""
        if why:
            self.left_out[student.key] = why
            return ""
        return student.person.id if student.person and not self.lacks_worksheet else student.id

    def _upload(self, student: Student, row: Row) -> Upload | None:
        """The one that was graded, or else the latest that can hold text."""
        if student.platform not in (CANVAS, ANONYMOUS_CANVAS):
            self.left_out[student.key] = (
                "it did not come through Canvas" if student.uploads else "nothing was handed in"
            )
            return None
        fit = [
            each for each in student.uploads if each.order and (_is_a_zip(each) or has_code_suffix(each.downloaded_as))
        ]
        if not fit:
            self.left_out[student.key] = "Canvas takes feedback only in place of a notebook, a script or a zip"
        return max(fit, key=lambda each: (each.file.path == row.submission, each.order), default=None)


def _is_a_zip(upload: Upload) -> bool:
    """It may have been unzipped where it lay."""
    return upload.downloaded_as.lower().endswith(".zip") or upload.file.name != upload.downloaded_as


def _canvas_name(upload: Upload) -> str:
    """The download's own, since its numbers say whose it is. Canvas ignores one whose last part starts with link."""
    name = upload.downloaded_as + ".zip" * (_is_a_zip(upload) and not upload.downloaded_as.lower().endswith(".zip"))
    return re.sub(r"(_link[^_]*)(\.\w+)$", r"\1_feedback\2", name)


def _returned(upload: Upload, row: Row, feedback: Feedback) -> bytes:
    if _is_a_zip(upload):
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            _add(archive, "feedback.html", feedback_page(row, marked(row, "", feedback)), is_packed=True)
        return content.getvalue()
    prefix = _with_first_cell if is_notebook(upload.downloaded_as) else _with_comment
    lines = letter(row, feedback)
    with suppress(Unreadable, msgspec.DecodeError, ValueError, SyntaxError, LookupError, RecursionError):
        return prefix(upload.file.read(), lines)
    return prefix(EMPTY_NOTEBOOK if prefix is _with_first_cell else b"", lines)  # their file is damaged


def _with_first_cell(notebook: bytes, lines: list[str]) -> bytes:
    """The text stands in a fence that nothing in it can close. The other cells are copied without being parsed."""
    text = "\n".join(lines)
    fence = "`" * max([2, *map(len, re.findall("``+", text))]) + "`"
    cell = {"cell_type": "markdown", "metadata": {}, "source": f"# Feedback\n\n{fence}text\n{text}\n{fence}"}
    fields = msgspec.json.decode(notebook.removeprefix(BOM_UTF8), type=dict[str, msgspec.Raw])
    if msgspec.json.decode(fields.get("nbformat_minor", b"0"), type=int) >= 5:
        cell["id"] = f"feedback-{zlib.crc32(notebook[:1000]):08x}"  # the notebook may be one that came back before
    cells = msgspec.json.decode(fields["cells"], type=list[msgspec.Raw])
    return msgspec.json.encode({**fields, "cells": [cell, *cells]})


def _with_comment(script: bytes, lines: list[str]) -> bytes:
    """The first two lines are ours, as Python would obey a coding line there."""
    comment = [f"# {line}".rstrip() for line in ("Feedback", "", *lines)]
    return "\n".join([*comment, "", decode_source(script)]).encode()


def _add(archive: zipfile.ZipFile, name: str, content: bytes, is_packed: bool = False) -> None:
    """Without a time, so that the same results give the same zip. Notebooks are mostly pictures, and slow to pack."""
    member = zipfile.ZipInfo(name)
    member.external_attr = 0o100644 << 16
    archive.writestr(member, content, zipfile.ZIP_DEFLATED if is_packed else zipfile.ZIP_STORED, compresslevel=1)
