"""A student, and what they handed in."""

from contextlib import suppress
from dataclasses import dataclass, field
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
