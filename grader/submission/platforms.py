"""What Canvas, Moodle, Blackboard and Brightspace say in the names that they give to files and folders."""

import re
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

CANVAS, ANONYMOUS_CANVAS = "Canvas", "Canvas, anonymous"
MOODLE, BLACKBOARD, BRIGHTSPACE = "Moodle", "Blackboard", "Brightspace"

_MOODLE = r"(.*?)_(\d+)_assignsubmission_(?:file|onlinetext|\w+?(?=_|$))_?(.*)"
_BLACKBOARD = r"(.+?)_attempt_(\d{4}(?:-\d\d){5})(?:\.txt|_(.+))"
_BRIGHTSPACE = r"(\d+)-\d+ - (.+?) - ([^-]*\b\d{4}\b[^-]*?)(?: - (.+))?"
_ANONYMOUS_CANVAS = r"(LATE_)?anon_([^_]+)_(?:(\d+)_(.+)|\w+\.html)"
_CANVAS_ENDING = r"(LATE_)?(0|[1-9]\d*)_(?:(0|[1-9]\d*)_(.+)|(?:text|link)\.html)"
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905


class Label(NamedTuple):
    platform: str
    name: str  # of a student or a group. Blackboard gives none.
    id: str  # for Blackboard, the assignment's title and the username, which only a receipt can tell apart
    file: str  # as the student named it. Nothing for a student's folder, a receipt or a text entry.
    upload: int = 0  # grows from one upload to the next, where the platform gives an order
    time: datetime | None = None  # on the platform's own clock, with no zone
    late: bool = False

    @property
    def owner(self) -> tuple[str, str, str]:
        return self.platform, self.name, self.id


def labels(entry: str) -> list[Label]:
    """The ways to read a file's or a folder's name as a platform's, the likeliest first.

    Only Canvas's can have two: team_1_501_7_td.py is upload 501 by user 1, or else upload 7 by user 501 for team_1.
    They are also the only ones that an ordinary name can take by chance.
    """
    if "_attempt_" in entry and (found := re.fullmatch(_BLACKBOARD, entry)):
        with suppress(ValueError):
            return [
                _timed(
                    Label(BLACKBOARD, "", found[1], found[3] or ""), datetime.strptime(found[2], "%Y-%m-%d-%H-%M-%S")
                )
            ]
    if " - " in entry and (found := re.fullmatch(_BRIGHTSPACE, entry)):
        return [_timed(Label(BRIGHTSPACE, found[2], found[1], found[4] or ""), _brightspace_time(found[3]))]
    if "_" not in entry:
        return []
    if found := re.fullmatch(_MOODLE, entry):
        return [Label(MOODLE, found[1], found[2], found[3])]
    if found := re.fullmatch(_ANONYMOUS_CANVAS, entry):
        return [_canvas(ANONYMOUS_CANVAS, "anon", found)]
    first = re.fullmatch(rf"(\S*?)_{_CANVAS_ENDING}", entry)
    names = [first[1], f"{first[1]}_{first[3]}"] if first else []
    endings = ((name, re.fullmatch(_CANVAS_ENDING, entry[len(name) + 1 :])) for name in names)
    return [_canvas(CANVAS, name, ending) for name, ending in endings if ending and entry.startswith(name)]


def original_name(file: str) -> str:
    """A file's name before Canvas or a browser made it unique: helpers-1.py, helpers-<uuid>.py, helpers (1).py."""
    return re.sub(r"(?<=.)(?:-[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|-\d{1,2}| ?\(\d+\)){1,3}(?=\.\w+$)", "", file)


def _canvas(platform: str, name: str, ending: re.Match[str]) -> Label:
    late, user, upload, file = ending.groups("")
    return Label(platform, name, user, file, int(upload[:18] or 0), late=bool(late))


def _timed(label: Label, time: datetime | None) -> Label:
    return label._replace(upload=int(f"{time:%Y%m%d%H%M%S}"), time=time) if time else label


def _brightspace_time(text: str) -> datetime | None:
    """As in "Sep 20, 2024 935 PM" or "20 September, 2024 2135". In another language there is none."""
    date = re.search(r"(\d\d?)\D+(\d{4})\D+(\d\d?)\D?(\d\d)\W*([ap]?)", text.lower())
    month = next((number for number, name in enumerate(_MONTHS, 1) if name in text.lower()), None)
    if date and month:
        day, year, hour, minute = map(int, date.groups()[:4])
        with suppress(ValueError):
            return datetime(year, month, day, hour % 12 + 12 * (date[5] == "p") if date[5] else hour, minute)
    return None
