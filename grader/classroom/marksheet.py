"""marks.csv, in which people give points and comments. Each run reads it, and writes it back with all that they typed.

A row says whose it is in one cell, with a name for people and a tag for us, so that sorting cannot part the two.
"""

import difflib
import hashlib
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from grader.classroom.marks import Entry, ItemMark
from grader.classroom.spreadsheet import as_text, escaped, read_csv, unescaped, write_csv
from grader.classroom.students import Student
from grader.classroom.tree import grouped
from grader.errors import GraderError, suggestion
from grader.report.results import show

COLUMNS = ("student", "student_id", "item", "version", "out_of", "automatic", "points", "comment")
NEEDED = ("student", "item", "points", "comment")
MAX_ERRORS = 5


def give_tags(students: Sequence[Student]) -> None:
    """From what a new download or a renamed file is least likely to change: a platform's id, or else the name."""
    names = Counter(student.name for student in students)
    for student in students:
        own = f"{student.platform}/{student.key}" if student.id or names[student.name] > 1 else student.name
        student.tag = hashlib.sha256(own.encode()).hexdigest()[:12]


def label(student: Student) -> str:
    return f"{student.group or student.real_name} #{student.tag}"


class Marksheet:
    def __init__(self, path: Path, students: Sequence[Student], maxima: Mapping[str, float]) -> None:
        self._path, self._maxima, self._delimiter = path, maxima, ","
        self._by_tag = {student.tag: student for student in students if student.uploads}
        self._by_name = grouped(self._by_tag.values(), lambda student: student.group or student.real_name)
        self._added: list[str] = []  # the titles of columns that people have added
        self._typed: dict[tuple[str, str], list[str]] = {}  # by tag and item: the points, the comment, and the added
        self._automatic: dict[tuple[str, str, str], str] = {}  # of rows with no entry, by tag, item and version
        self.entries: dict[str, dict[str, Entry]] = {}  # by tag, and by item
        self.content = path.read_bytes() if path.exists() else None
        if self.content is not None:
            self._read(path)

    def filled(self, marks: Mapping[str, Sequence[ItemMark]]) -> bytes:
        """`marks` are by tag. Written questions come first, since they must be marked."""
        blank = [""] * (2 + len(self._added))
        tables: dict[str, list[list[str]]] = {item: [] for item in self._maxima}
        for tag, student in self._by_tag.items():
            who = as_text(label(student)), "" if student.group else as_text(student.detail)
            for mark in marks[tag]:
                self._check_untouched(student, mark)
                version = self.entries[tag][mark.item].version if mark.is_stale else mark.version
                numbers = self._shown(mark.out_of), self._shown(mark.automatic)
                typed = self._typed.get((tag, mark.item), blank)
                tables[mark.item].append([*who, as_text(mark.item), version, *numbers, *typed])
        questions_first = sorted(tables.values(), key=lambda rows: any(row[5] for row in rows))
        return write_csv(
            [[*COLUMNS, *self._added], *(row for rows in questions_first for row in rows)], self._delimiter
        )

    def _check_untouched(self, student: Student, mark: ItemMark) -> None:
        """A mark that was typed over the automatic one would otherwise be lost without a word."""
        cell = self._automatic.get((student.tag, mark.item, mark.version))
        if cell and (mark.automatic is None or not abs(_number(cell) - mark.automatic) < 0.051):
            raise self._refusal([f"{label(student)}, {mark.item}: `automatic` was changed. Type marks under `points`."])

    def _refusal(self, errors: list[str]) -> GraderError:
        more = f" And {len(errors) - MAX_ERRORS} more." if errors[MAX_ERRORS:] else ""
        return GraderError(f"Nothing was changed, as {self._path} needs mending. {' '.join(errors[:MAX_ERRORS])}{more}")

    def _shown(self, number: float | None) -> str:
        """Where spreadsheets use semicolons, 2.5 would be the second of May."""
        return "" if number is None else show(number).replace(".", "," if self._delimiter == ";" else ".")

    def _read(self, path: Path) -> None:
        table, self._delimiter = read_csv(path, strict=True)
        header = [title.strip().casefold() for title in table[0]] if table else []
        if lacking := [title for title in NEEDED if header.count(title) != 1]:
            raise GraderError(
                f"{path} needs one column called {lacking[0]!r}. Put it back or, if the file is not the grader's, "
                "move it away."
            )
        added = [column for column, title in enumerate(header) if title not in COLUMNS]
        self._added, errors = [table[0][column] for column in added], []
        for row in table[1:]:
            cells = dict(zip(header, (unescaped(cell).strip() for cell in row), strict=False))
            typed = [cells["points"], escaped(cells["comment"]), *(row[column] for column in added)]
            try:
                if (beyond := row[len(header) :]) and (any(beyond) or cells["comment"].isdigit()):
                    raise ValueError(f"the row is too long. Put quotes around a cell that holds {self._delimiter!r}.")
                if any(cell.strip() for cell in typed):
                    self._enter(cells, typed)
            except ValueError as error:
                errors.append(f"{cells['student'] or 'no student'}, {cells['item'] or 'no item'}: {error}")
            if not cells["points"] and not cells["comment"]:
                key = cells["student"].rpartition("#")[2], cells["item"], cells.get("version", "")
                self._automatic[key] = cells.get("automatic", "")
        if errors:
            raise self._refusal(errors)

    def _enter(self, cells: Mapping[str, str], typed: list[str]) -> None:
        tag, item = self._tag(cells["student"]), cells["item"]
        if item not in self._maxima:
            raise ValueError(f"there is no such exercise or question here.{suggestion(item, self._maxima)}")
        if self._typed.setdefault((tag, item), typed) != typed:
            raise ValueError("two rows differ. Keep one.")
        points = _points(cells["points"], self._maxima[item])
        if points is not None or cells["comment"]:
            self.entries.setdefault(tag, {})[item] = Entry(points, cells["comment"], cells.get("version", ""))

    def _tag(self, cell: str) -> str:
        """A name alone will do, if only one student has it."""
        name, _, tag = cell.rpartition("#")
        if tag.lower() in self._by_tag:
            return tag.lower()
        if len(named := self._by_name.get(cell, [])) == 1:
            return named[0].tag
        near = difflib.get_close_matches(name.strip() or cell, self._by_name, 1)
        labels = " or ".join(repr(label(student)) for each in near for student in self._by_name[each][:MAX_ERRORS])
        way_out = f"Write {labels} if that is who is meant, or take the row out." if near else "Take the row out."
        raise ValueError(f"this names no one submission here. {way_out}")


def _points(cell: str, most: float) -> float | None:
    if not cell:
        return None
    if math.isnan(points := _number(cell)):
        raise ValueError(f"{cell[:40]!r} is not a number from 0 to {show(most)}.")
    if points > most + 1e-6:
        raise ValueError(f"{cell[:40]} is more than the maximum of {show(most)}.")
    return points


def _number(cell: str) -> float:
    """With either decimal mark."""
    return float(cell.replace(",", ".")) if re.fullmatch(r"\d+([.,]\d*)?|[.,]\d+", cell) else math.nan
