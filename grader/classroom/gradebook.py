"""Fill in the instructor's Canvas gradebook export or Moodle grading worksheet. Every other cell stays as it was."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import dropwhile, islice
from pathlib import Path

from grader.catalogue import suggestion
from grader.classroom.rows import Row, defused, write_csv
from grader.errors import GraderError

MAX_BYTES = 100_000_000


class Gradebook:
    def __init__(self, path: Path, column: str | None) -> None:
        self._path = path
        if path.stat().st_size > MAX_BYTES:
            raise GraderError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB.")
        try:
            text = path.read_bytes().decode("utf-8-sig")
            self._delimiter = max(
                ",;\t", key=lambda each: max((len(row) for row in islice(_read(text, each), 5)), default=0)
            )
            table = list(_read(text, self._delimiter))
        except (UnicodeDecodeError, csv.Error) as error:
            raise GraderError(f"{path} is not a CSV file in UTF-8 ({error}). Use the platform's own export.") from error
        self._table = list(dropwhile(lambda row: sum(map(bool, row)) < 3, table))  # a title, or Excel's sep= line
        header = self._header = [title.strip() for title in self._table[0]] if self._table else []
        for row in self._table:
            row += [""] * (len(header) - len(row)) if row else []
        self._body = [row for row in self._table[1:] if any(row)]
        self._is_canvas = len(header) > 3 and "ID" in (header[1].upper(), header[2].upper())
        if not self._is_canvas and not (self._body and all(re.search(r"\D\d+$", row[0].strip()) for row in self._body)):
            raise GraderError(
                f"{path} is neither a Canvas export (Student, ID, …) nor a Moodle worksheet (Identifier, …)."
            )
        self._column = self._find_column(column)
        # Above Canvas's students stands a row with no id, and the points possible.
        unowned = (row for row in self._body if self._is_canvas and not self._id(row))
        self._points_row = next(
            (row for row in unowned if not re.search(r"Muted|Posting|^\s*$", row[self._column])), None
        )
        for line in self._body:
            if self._maximum(line) is None and (self._points_row or not self._is_canvas):
                found = self._maximum_text(line)
                raise GraderError(f"In {path}, the maximum for {header[self._column]!r} is not a number: {found!r}.")

    def filled(self, rows: Sequence[Row], max_score: float) -> tuple[bytes, list[str]]:
        """The file to upload, and a line for each person who did not match."""
        lines = [line for line in self._body if self._id(line)]
        by_id, by_name = defaultdict(list), defaultdict(list)
        for line in lines:
            by_id[self._id(line)].append(line)
            for name in self._names(line):
                by_name[name].append(line)
        claims: dict[int, list[Row]] = defaultdict(list)
        problems = []
        for row in rows:
            found = by_id[row.student_id] if row.student_id else by_name[_plain(row.student)]
            if not self._is_canvas and row.student_id:  # in a group download the numbers are not people's
                found = [line for line in found if _plain(row.student) in _plain(line[0] + line[1])]
            if len(found) == 1:
                claims[id(found[0])].append(row)
            else:
                problems.append(f"{row.submission}: matches {'several people' if found else 'no one'} in the gradebook")
        for line in lines:
            if problem := self._fill(line, claims[id(line)], max_score):
                problems.append(f"{line[0]} ({line[1]}): {problem}, so left as it was")
        # Students write their own names and online text. Moodle's last column may be the instructor's comments.
        kept = None if self._is_canvas else len(self._header) - 1
        table = (
            [cell if i == kept or re.fullmatch(r"[-+]?[\d.,]*", cell) else defused(cell) for i, cell in enumerate(line)]
            for line in self._table
        )
        return write_csv(table, self._delimiter).encode("utf-8-sig"), problems

    def _fill(self, line: list[str], rows: list[Row], max_score: float) -> str | None:
        if len(rows) != 1:
            return "several submissions" if rows else "no submission"
        if rows[0].final_score is None:
            return f"the submission is {rows[0].status}"
        if line[self._column].strip().upper() == "EX":
            return "excused"
        score = f"{rows[0].final_score / max_score * (self._maximum(line) or max_score):.2f}"
        line[self._column] = score.replace(".", ",") if re.search(r",\d\d?\s*$", self._maximum_text(line)) else score
        return None

    def _find_column(self, wanted: str | None) -> int:
        header = self._header
        if wanted:
            columns = [i for i, title in enumerate(header) if wanted in (title, re.sub(r" \(\d+\)$", "", title))]
        elif self._is_canvas:
            columns = [i for i, title in enumerate(header) if re.search(r"\(\d+\)$", title)]
            after_section = range(header.index("Section") + 1, len(header)) if "Section" in header else ()
            columns = columns or [
                i for i in after_section if not re.search("(Current|Final) (Score|Points|Grade)", header[i])
            ]
        else:
            columns = [i for i, title in enumerate(header) if title.casefold() == "grade"]
        if len(columns) != 1:
            options = ", ".join(repr(header[i]) for i in columns or range(len(header)))
            hint = suggestion(wanted, header) if wanted and not columns else ""
            raise GraderError(
                f"Say which column of {self._path} takes the grades, with --column: one of {options}.{hint}"
            )
        return columns[0]

    def _maximum_text(self, line: list[str]) -> str:
        if self._is_canvas:
            return self._points_row[self._column] if self._points_row else ""
        return "".join(line[self._column + 1 : self._column + 2])

    def _maximum(self, line: list[str]) -> float | None:
        """Digits in threes, then one or two decimals. Either mark may be a comma."""
        number = re.fullmatch(
            r"(\d+|\d{1,3}(?:[.,\s]\d{3})+(?=[.,]))(?:[.,](\d\d?))?", self._maximum_text(line).strip()
        )
        return float(re.sub(r"\D", "", number[1]) + f".{number[2] or 0}") if number else None

    def _id(self, line: list[str]) -> str:
        if self._is_canvas:
            return line[1 if self._header[1].upper() == "ID" else 2].strip().removesuffix(".0")
        return re.split(r"\D", line[0].strip())[-1]

    def _names(self, line: list[str]) -> set[str]:
        """What a student's file or folder might be called: a name either way round, an id, a login or an address."""
        person = line[0] if self._is_canvas else line[1]
        others = [
            cell
            for title, cell in zip(self._header, line, strict=False)
            if re.search(r"(?i)\bid\b|mail|username", title)
        ]
        names = [person, "".join(reversed(person.split(","))), *others, *(cell.partition("@")[0] for cell in others)]
        return {_plain(name) for name in names} - {""}


def _read(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name)).casefold()
