"""A student's page, and what all of a class's pages share. Jinja escapes every value, so students' text stays text."""

import os
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any
from urllib.parse import quote

import msgspec
import platformdirs
from jinja2 import Environment
from jinja2.bccache import Bucket, FileSystemBytecodeCache
from markupsafe import Markup

from grader.catalogue import grader_digest
from grader.classroom.rows import Row
from grader.report.html import templates
from grader.report.results import ExerciseResult, Feedback, Report, printable


class _Compiled(FileSystemBytecodeCache):
    """Compiling the templates takes as long as a hundred students' pages. Keeping them may fail, at no other cost."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            os.makedirs(self.directory, exist_ok=True)
            super().dump_bytecode(bucket)


@cache
def _templates() -> Environment:
    folder = platformdirs.user_cache_path("rl-grader") / f"pages-{grader_digest().hex()[:16]}"
    templates().bytecode_cache = _Compiled(str(folder))
    return templates()


@cache
def macros(template: str) -> Any:
    """Calling a macro costs far less than rendering a template."""
    return _templates().get_template(template).module


def framed(title: str, body: Markup, is_for_staff: bool = True) -> bytes:
    before, between, after = _frame(is_for_staff)
    return b"".join([before, Markup.escape(printable(title)).encode(), between, body.encode(), after])


@cache
def _frame(is_for_staff: bool) -> list[bytes]:
    return _templates().get_template("frame.html").render(gap="\0", is_for_staff=is_for_staff).encode().split(b"\0")


def link(page: str, anchor: str = "") -> str:
    return f"{quote(page)}#{quote(anchor)}" if anchor else quote(page)


def as_lines(text: str) -> str:
    """As `printable`, but with its lines and their indentation."""
    text = text.expandtabs(4)
    return text if text.replace("\n", "").isprintable() else "\n".join(map(printable, text.split("\n")))


def marked(row: Row, detail: str, feedback: Feedback) -> Markup:
    """The final mark, how it came about, and as much of the checks' report as `feedback` allows."""
    checks = _checks(msgspec.json.encode(row.limited_to(feedback).exercises)) if row.exercises else ""
    body: Markup = macros("student.html").marked(row, detail, checks, as_lines)
    return body


@lru_cache(maxsize=256)
def _checks(encoded: bytes) -> Markup:
    """All who pass have the same report, as do many who share a mistake."""
    exercises = msgspec.json.decode(encoded, type=list[ExerciseResult])
    score, most = (round(sum(getattr(each, key) for each in exercises), 4) for key in ("score", "max_score"))
    body: Markup = macros("parts.html").report(Report("", "graded", None, score, most, exercises))
    return body


def feedback_page(row: Row, body: Markup) -> bytes:
    return framed(f"Feedback: {row.student}", body, is_for_staff=False)
