"""Whose files are whose, from the way that Canvas, Moodle, nbgrader or a person laid them out."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from grader.classroom.files import File
from grader.errors import Unreadable
from grader.submission.read import SUFFIXES

MOODLE = re.compile(r"(?P<name>.*?)_(?P<id>\d+)_assignsubmission_(?:file|onlinetext|\w+?(?=_|$))_?(?P<file>.*)")
CANVAS = re.compile(r"(?P<name>.*?)_(?P<late>LATE_)?(?P<id>\d+)_(?:(?P<upload>\d+)_(?P<file>.+)|(?:text|link)\.html)")
CANVAS_ANONYMOUS = re.compile(
    r"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[^_]+)_(?:(?P<upload>\d+)_(?P<file>.+)|\w+\.html)"
)


@dataclass
class Student:
    key: str  # unique in the class
    name: str
    id: str = ""
    flagged_late: bool = False
    files: dict[str, File] = field(default_factory=dict)  # by the path that the student gave each, oldest first

    def handed_in(self) -> datetime | None:
        """From nbgrader's timestamp.txt. Raises Unreadable if there is one that makes no sense."""
        stamps = [file for file in self.files.values() if file.name == "timestamp.txt"]
        text = stamps[-1].read()[:100].decode(errors="replace").strip() if stamps else ""
        if not text:
            return None
        when, _, zone = text.rpartition(" ")
        with suppress(ValueError, LookupError, OSError):
            if zone[0].isalpha():
                return datetime.fromisoformat(when).replace(tzinfo=ZoneInfo(zone))
            moment = datetime.fromisoformat(text)
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        raise Unreadable(f"timestamp.txt holds no time that can be read ({text!r}), so no lateness was counted.")


def students_in(files: list[File]) -> list[Student]:
    students = {file.path: Student(file.path, file.name, files={file.name: file}) for file in files if file.escapes}
    placed = _below_wrappers([(file.path.split("/"), file) for file in files if not file.escapes])
    canvas = _canvas_names({parts[0] for parts, _ in placed})
    for (top, *rest), file in sorted(
        placed, key=lambda each: int(canvas[each[0][0]]["upload"] or 0) if each[0][0] in canvas else 0
    ):
        if found := MOODLE.fullmatch(top) or canvas.get(top):
            student = students.setdefault(found["id"], Student(found["id"], _tidy(found["name"]), found["id"]))
            student.flagged_late |= bool(found.groupdict().get("late"))
            own = "/".join(filter(None, [found["file"], *rest])) or top
        else:
            key = f"{top}/" if rest else top
            name = re.sub(rf"(?i)({'|'.join(map(re.escape, (*SUFFIXES, '.zip')))})$", "", top)
            student, own = students.setdefault(key, Student(key, _tidy(name))), "/".join(rest) or top
        if own in student.files:  # the later upload keeps the name, and the earlier one is still listed
            student.files[f"{len(student.files)}/{own}"] = student.files.pop(own)
        student.files[own] = file
    return sorted(students.values(), key=lambda student: (student.name.casefold(), student.key))


def _below_wrappers(placed: list[tuple[list[str], File]]) -> list[tuple[list[str], File]]:
    """Look through folders that merely wrap the class, and in an nbgrader course only at `submitted`."""
    while placed:
        folders = {parts[0] for parts, _ in placed if parts[1:]}
        if "submitted" in folders and folders <= {"submitted", "source", "release", "autograded", "feedback"}:
            return [(parts[1:], file) for parts, file in placed if parts[0] == "submitted" and parts[1:]]
        top = placed[0][0][0]
        is_one_student = (
            MOODLE.fullmatch(top)
            or (top.lower().endswith(".zip") and CANVAS.fullmatch(top))
            or any(parts[2:] == ["timestamp.txt"] for parts, _ in placed)
        )
        if is_one_student or any(parts[0] != top or not parts[1:] or not parts[1] for parts, _ in placed):
            break
        placed = [(parts[1:], file) for parts, file in placed]
    return placed


def _canvas_names(names: set[str]) -> dict[str, re.Match[str]]:
    """Names such as hw_1_2_alice.ipynb only look like Canvas's, where each upload has its own number."""
    found = {name: match for name in names if (match := CANVAS_ANONYMOUS.fullmatch(name) or CANVAS.fullmatch(name))}
    uploads = [match["upload"] for match in found.values() if match["upload"]]
    owners = {(match["name"], match["id"]) for match in found.values()}
    plausible = len({id for _, id in owners}) == len(owners) and len(
        {(m["id"], m["upload"]) for m in found.values() if m["upload"]}
    ) == len(uploads)
    return found if plausible and (len(owners) > 1 or len(found) < 3) else {}


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name)
