"""Whose files are whose, from the way that Canvas, Moodle, nbgrader or a person laid them out."""

import posixpath
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from grader.classroom.files import File
from grader.errors import Unreadable
from grader.submission.read import SUFFIXES, has_code_suffix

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

    @property
    def known_as(self) -> set[str]:
        return {self.id, self.name, *(file.path for file in self.files.values())} - {""}

    def handed_in(self, graded: str) -> datetime | None:
        """From nbgrader's timestamp.txt beside the graded file. Raises Unreadable if that makes no sense."""
        stamps = [
            file
            for file in self.files.values()
            if file.path == posixpath.join(posixpath.dirname(graded), "timestamp.txt")
        ]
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


Placed = list[tuple[list[str], File]]  # each file with the parts of its path that are still to be read


def students_in(files: list[File]) -> list[Student]:
    students = {file.path: Student(file.path, file.name, files={file.name: file}) for file in files if file.escapes}
    placed = _below_wrappers([(file.path.split("/"), file) for file in files if not file.escapes])
    canvas = _canvas_names({parts[0] for parts, _ in placed})
    oldest_first = {name: int(match["upload"] or 0) for name, match in canvas.items()}
    for (top, *rest), file in sorted(placed, key=lambda each: oldest_first.get(each[0][0], 0)):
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


def _below_wrappers(placed: Placed) -> Placed:
    """Look through folders that merely wrap the class, and in an nbgrader course only at `submitted`."""
    strays: Placed = []
    while folders := {parts[0] for parts, _ in placed if parts[1:]}:
        if any(parts[0] == "submitted" and parts[3:] for parts, _ in placed):
            return [(parts[1:], file) for parts, file in placed if parts[0] == "submitted" and parts[1]]
        top, inside = min(folders), [(parts[1:], file) for parts, file in placed if parts[1:]]
        beside = [(parts, file) for parts, file in placed if not parts[1:]]
        children = {parts[0] for parts, _ in inside}
        is_a_class = len(children) > 2 or any(map(MOODLE.fullmatch, children)) or _canvas_names(children)
        is_one_student = MOODLE.fullmatch(top) or (CANVAS.fullmatch(top) and top.endswith(".zip")) or "" in children
        is_one_student = is_one_student or any(parts[1:] == ["timestamp.txt"] for parts, _ in inside)
        is_among_others = any(has_code_suffix(file.name) for _, file in beside) or (beside and not is_a_class)
        if len(folders) > 1 or is_one_student or is_among_others:
            break
        placed, strays = inside, strays + beside
    return placed + strays


def _canvas_names(names: set[str]) -> dict[str, re.Match[str]]:
    """Names such as hw_1_2_alice.ipynb only look like Canvas's. In its download most files are named so, an id has
    one name, and a name is not everyone's."""
    found = {name: match for name in names if (match := CANVAS_ANONYMOUS.fullmatch(name) or CANVAS.fullmatch(name))}
    owners = {(match["name"], match["id"]) for match in found.values()}
    work = [name for name in found if ".ipynb" in name] or [name for name in found if has_code_suffix(name)]
    is_varied = len({name for name, _ in owners}) > 1 or len(work) < 2 or any(name == "anon" for name, _ in owners)
    is_most = len(found) > sum(map(has_code_suffix, names - found.keys()))
    return found if is_most and is_varied and len({id for _, id in owners}) == len(owners) else {}


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name)
