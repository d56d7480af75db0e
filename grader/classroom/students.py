"""A student, and what they handed in."""

import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from grader.classroom.files import File
from grader.errors import Unreadable
from grader.submission.own import folders_above


class Upload(NamedTuple):
    own_path: str  # as the student's code knows it
    file: File
    order: int = 0  # greater for a later upload, where the platform tells
    time: datetime | None = None
    late: bool = False
    downloaded_as: str = ""  # the platform's name for the file, or for the zip or folder that holds it


class Person(NamedTuple):
    """Someone in a gradebook."""

    line: int
    id: str
    name: str
    logins: tuple[str, ...] = ()  # usernames, addresses and other ids
    group: str = ""
    late_by: timedelta | None = None
    draft: bool = False

    @property
    def names(self) -> list[str]:
        """As the gradebook has it, and either way round."""
        last, comma, first = self.name.partition(",")
        if not comma:
            first, _, last = self.name.rpartition(" ")
        return [self.name, f"{first.strip()} {last}".strip(), f"{last}, {first.strip()}".strip(", ")]


class Lateness(NamedTuple):
    """As much as the platform tells."""

    time: datetime | None = None
    by: timedelta | None = None
    flagged: bool = False


@dataclass
class Student:
    key: str  # unique in the class
    name: str
    id: str = ""
    platform: str = ""
    uploads: list[Upload] = field(default_factory=list)
    logins: list[str] = field(default_factory=list)  # what else the download says that a gradebook may know
    person: Person | None = None
    group: str = ""  # if the uploads are a group's
    tag: str = ""  # names the work in marks.csv, so a group's members share it
    has_namesake: bool = False

    @property
    def real_name(self) -> str:
        return (self.person and self.person.name) or self.name

    @property
    def shown_id(self) -> str:
        return self.id or (self.person.id if self.person else "")

    @property
    def detail(self) -> str:
        """What tells them from a namesake."""
        return self.shown_id or (self.key if self.has_namesake else "")

    def alphabetically(self) -> tuple[str, str]:
        return unicodedata.normalize("NFKD", self.real_name).casefold(), self.key

    def as_group(self) -> "Student":
        """Without anything that is one member's alone."""
        return replace(self, name=self.group, id="", logins=[], person=None, has_namesake=False)

    @property
    def known_as(self) -> set[str]:
        """What an override may call this student."""
        enrolled = (self.person.id, *self.person.names, *self.person.logins) if self.person else ()
        return {self.id, self.name, *self.logins, *enrolled, *(() if self.group else self._paths)} - {""}

    @property
    def group_known_as(self) -> set[str]:
        return {self.group, *self._paths} if self.group else set()

    @property
    def _paths(self) -> list[str]:
        return [upload.file.path for upload in self.uploads]

    def lateness(self, used: set[str]) -> Lateness:
        """That of the latest of the files that were `used`. Raises Unreadable if a timestamp.txt makes no sense."""
        uploads = [upload for upload in self.uploads if upload.file.path in used] or self.uploads
        stamps = {upload.file.path: upload.file for upload in self.uploads if upload.file.name == "timestamp.txt"}
        times = [upload.time for upload in uploads if upload.time] or [
            time
            for upload in uploads
            for folder in folders_above(upload.file.path)
            if (stamp := stamps.get(f"{folder}timestamp.txt")) and (time := _stamped(stamp))
        ]
        by = self.person.late_by if self.person else None
        return Lateness(max(times, default=None), by, any(upload.late for upload in uploads))


class Class(NamedTuple):
    students: list[Student]  # each gets a row
    absent: list[Student]  # in the gradebook, with no work and no score from the instructor
    unmatched: dict[str, str]  # by a student's key
    passed_over: dict[str, str]  # by path


def _stamped(file: File) -> datetime | None:
    """The time in nbgrader's timestamp.txt."""
    text = file.read()[:100].decode(errors="replace").strip()
    if not text:
        return None
    when, _, zone = text.rpartition(" ")
    with suppress(ValueError, LookupError, OSError):
        if zone[0].isalpha():
            return datetime.fromisoformat(when).replace(tzinfo=ZoneInfo(zone))
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    raise Unreadable(f"timestamp.txt holds no time that can be read ({text!r}), so no lateness was counted.")
