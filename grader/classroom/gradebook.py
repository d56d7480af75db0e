"""A platform's gradebook: who is in it, and the column that takes the marks. Every other cell stays as it was."""

import re
import unicodedata
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path

from grader.classroom.spreadsheet import read_csv, write_csv
from grader.classroom.students import Person
from grader.errors import GraderError, suggestion
from grader.report.results import show
from grader.submission.platforms import BLACKBOARD, BRIGHTSPACE, CANVAS, MOODLE

GITHUB = "GitHub Classroom"
SECONDS_IN = {"year": 365 * 86400, "day": 86400, "hour": 3600, "min": 60, "sec": 1}


def read_gradebook(path: Path, column: str | None = None) -> "Gradebook":
    table, delimiter = read_csv(path)
    for kind in (GitHubRoster, Brightspace, Blackboard, Canvas, Moodle):
        if table[1:] and kind.fits([*map(_tidy, table[0])], table[1:]):
            return kind(path, table, delimiter, column)
    raise GraderError(
        f"{path} lists no students as an export of Canvas (Student, ID, …), Moodle (Identifier, …), Blackboard or "
        "Brightspace (Username, …) or GitHub Classroom (identifier, github_username, …) does. "
        "Export it again, and leave its columns as they are."
    )


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip()


class Gradebook:
    platform: str

    def __init__(self, path: Path, table: list[list[str]], delimiter: str, column: str | None) -> None:
        self._path, self._table, self._delimiter = path, table, delimiter
        self._header = [*map(_tidy, table[0])]
        self._groups = self._titled(r"(gr(ou|u|oe)p+[eo]?|team)([ _]?name)?")
        self._logins = self._titled(r"[^|<(\[]*(\bid\b|id$|mail|user ?name|login|identifier)[^|<(\[]*")
        self._column = self._find_column(column)
        self.people = [person for line in range(1, len(table)) if (person := self._person(line)).id]
        self._maxima = {person.line: self._maximum(person.line) for person in self.people}

    @staticmethod
    def fits(header: list[str], body: list[list[str]]) -> bool:
        raise NotImplementedError

    def is_excused(self, person: Person) -> bool:
        return self._cell(person.line, self._column).upper() in ("EX", "EXEMPT")

    def describe(self, max_score: float) -> str:
        """Where the marks go, and on what scale."""
        most = next((most for most, *_ in self._maxima.values()), 0)
        scale = (
            f"scaled to its maximum of {show(most)}" if most else f"out of {show(max_score)}, as it gives no maximum"
        )
        return f"The marks are in the column {self._header[self._column]!r}, {scale}."

    def filled(self, scores: Mapping[Person, float], max_score: float) -> bytes:
        """The file to upload. Scores are scaled to the column's maximum, where it has one."""
        table = [list(row) for row in self._table]
        for person, score in scores.items():
            most, mark, decimals = self._maxima[person.line]
            text = f"{score / max_score * (most or max_score):.{max(decimals, 2)}f}"
            table[person.line][self._column] = text.replace(".", mark or ".")
        return write_csv(table, self._delimiter)

    def _person(self, line: int) -> Person:
        raise NotImplementedError

    def _grade_columns(self) -> list[int]:
        raise NotImplementedError

    def _maximum_text(self, line: int) -> str | None:
        return None

    def _is_decimal_mark(self, mark: str) -> bool:
        """For a number such as 40.000, which may also be forty thousand."""
        return mark == "." and self._delimiter != ";"

    def _maximum(self, line: int) -> tuple[float, str, int]:
        """The number, its decimal mark and how many decimals it has."""
        if (text := self._maximum_text(line)) is None:
            return 0, "", 0
        text = f"{float(text):.2f}" if re.fullmatch(r"\d(\.\d+)?E\+0\d", text) else text
        number = re.fullmatch(r"(\d+|\d{1,3}(?:[.,\s']\d{3})+(?=[.,]))(?:([.,])(\d+))?", text)
        where = f"In {self._path}, the maximum for {self._header[self._column]!r}"
        if not number or (number[2] and number[2] in number[1]):
            raise GraderError(f"{where} is not a number: {text!r}.")
        whole, mark, decimals = number.groups("")
        if len(decimals) == 3 and len(whole) < 4 and not self._is_decimal_mark(mark):
            raise GraderError(f"{where} is {text!r}, which can be read in two ways. Write it with two decimals.")
        return float(re.sub(r"\D", "", whole) + f".{decimals or 0}"), mark, len(decimals)

    def _find_column(self, wanted: str | None) -> int:
        header, columns = self._header, self._grade_columns()
        if wanted:
            bare = (re.sub(r" (\(\d+\)|\[.*\|.*|Points Grade.*)$", "", title) for title in header)
            columns = [
                i for i, title in enumerate(bare) if wanted.casefold() in (header[i].casefold(), title.casefold())
            ]
        if len(columns) != 1:
            options = ", ".join(repr(header[i]) for i in columns or range(len(header)))
            hint = suggestion(wanted, header) if wanted and not columns else ""
            raise GraderError(
                f"Say which column of {self._path} takes the grades, with --column: one of {options}.{hint}"
            )
        return columns[0]

    def _titled(self, pattern: str) -> list[int]:
        return [i for i, title in enumerate(self._header) if re.fullmatch(pattern, title, re.IGNORECASE)]

    def _cell(self, line: int, *columns: int) -> str:
        return _tidy(self._table[line][columns[0]]) if columns else ""

    def _named(self, line: int, id: str, name: str) -> Person:
        logins = tuple(login for column in self._logins if (login := self._cell(line, column).removeprefix("#")))
        return Person(line, id.removesuffix(".0"), name, logins, self._cell(line, *self._groups))

    def _last_first(self, line: int, last: list[int], first: list[int]) -> str:
        return f"{self._cell(line, *last)}, {self._cell(line, *first)}".strip(", ")


class Canvas(Gradebook):
    platform = CANVAS

    @staticmethod
    def fits(header: list[str], body: list[list[str]]) -> bool:
        return len(header) > 3 and "ID" in (header[1].upper(), header[2].upper())

    def _person(self, line: int) -> Person:
        id = 1 if self._header[1].upper() == "ID" else 2
        return self._named(line, self._cell(line, id), self._last_first(line, [0], [1] * (id - 1)))

    def _grade_columns(self) -> list[int]:
        totals = self._titled(r".*(Current|Final) (Score|Points|Grade).*")
        after_section = [i for section in self._titled("Section")[:1] for i in range(section + 1, len(self._header))]
        return self._titled(r".*\(\d+\)") or [
            i for i in after_section if i not in (*totals, *self._groups) and self._header[i]
        ]

    def _maximum_text(self, line: int) -> str | None:
        """Above the students stands a row with no id, and the points possible."""
        cells = (self._cell(above, self._column) for above in range(1, self.people[0].line))
        return next((cell for cell in cells if not re.search("Muted|Posting|^$", cell)), None)


class Moodle(Gradebook):
    platform = MOODLE

    @staticmethod
    def fits(header: list[str], body: list[list[str]]) -> bool:
        column = next((i for i, title in enumerate(header) if title.casefold() == "identifier"), 0)
        identifiers = [_tidy(row[column]) for row in body if sum(map(bool, row)) > 1]
        return 2 * sum(bool(re.search(r"\D\d+$", each)) for each in identifiers) > len(identifiers)

    def _person(self, line: int) -> Person:
        identifier, status = self._cell(line, *self._titled("Identifier"), 0), self._cell(line, *self._titled("Status"))
        names = self._titled("Full name") or [1] * (1 not in self._titled("Status"))  # none for blind marking
        person = self._named(line, re.split(r"\D", identifier)[-1], self._cell(line, *names) or identifier)
        late = re.search(r"((?:\d+ \w+ )+)late\b", status)
        units = re.findall(rf"(\d+) ({'|'.join(SECONDS_IN)})", late[1] if late else "")
        is_english = re.match("Submitted|Draft|No submission|Reopened", status, re.IGNORECASE)
        return person._replace(
            logins=(identifier, *person.logins),
            late_by=timedelta(seconds=sum(int(n[:9]) * SECONDS_IN[unit] for n, unit in units)) if is_english else None,
            draft=status.casefold().startswith("draft"),
        )

    def _grade_columns(self) -> list[int]:
        return self._titled("Grade")

    def _maximum_text(self, line: int) -> str:
        return self._cell(line, *self._titled("Maximum Grade"), *range(self._column + 1, len(self._header)))

    def _is_decimal_mark(self, mark: str) -> bool:
        """A course chooses how many decimals it shows, and Moodle writes them in the user's language."""
        return mark == "." or not self._grade_columns()


class Blackboard(Gradebook):
    platform = BLACKBOARD

    @staticmethod
    def fits(header: list[str], body: list[list[str]]) -> bool:
        return any(re.search(r"\| *\w+$", title) for title in header) and not Canvas.fits(header, body)

    def _person(self, line: int) -> Person:
        """In any language, the first columns are the last name, the first name and the username."""
        name = self._last_first(line, self._titled("Last Name") or [0], self._titled("First Name") or [1])
        return self._named(line, self._cell(line, *self._titled("Username"), 2), name)

    def _grade_columns(self) -> list[int]:
        return self._titled(r"(?!(Weighted )?Total \[|Overall Grade).*\| *\w+")

    def _maximum_text(self, line: int) -> str | None:
        about = re.search(r"\[[^\[]*: *([^\[]*)\] *\|", self._header[self._column])
        return about and re.sub(r"(?<=\d) (?!Percentage|Letter|Text|Complete)\D+$", "", about[1])


class Brightspace(Gradebook):
    platform = BRIGHTSPACE

    @staticmethod
    def fits(header: list[str], body: list[list[str]]) -> bool:
        return any(re.search("(?i)End-of-Line Indicator|OrgDefinedId", title) for title in header)

    def _person(self, line: int) -> Person:
        columns = [*self._titled("Org ?Defined ?Id"), *self._titled("Username")]
        ids = (self._cell(line, column).removeprefix("#") for column in columns)
        name = self._last_first(line, self._titled("Last Name"), self._titled("First Name"))
        return self._named(line, next(filter(None, ids), ""), name)

    def _grade_columns(self) -> list[int]:
        return self._titled(r".* Points Grade( <.*>)?")

    def _maximum_text(self, line: int) -> str | None:
        most = re.search(r"(?i)Max ?Points: *([^ >]*)", self._header[self._column])
        return most and most[1]


class GitHubRoster(Gradebook):
    """It has no column for marks, so it is given one."""

    platform = GITHUB

    def __init__(self, path: Path, table: list[list[str]], delimiter: str, column: str | None) -> None:
        title = column or "score"
        if title.casefold() not in (each.strip().casefold() for each in table[0]):
            table = [
                [*row[: len(table[0])], "" if number else title, *row[len(table[0]) :]]
                for number, row in enumerate(table)
            ]
        super().__init__(path, table, delimiter, title)

    @staticmethod
    def fits(header: list[str], body: list[list[str]]) -> bool:
        return {"identifier", "github_username"} <= {title.casefold() for title in header}

    def _person(self, line: int) -> Person:
        id, username = (self._cell(line, *self._titled(title)) for title in ("identifier", "github_username"))
        name = self._cell(line, *self._titled("name")) or id
        return Person(
            line, id.removesuffix(".0") or username, name, (username,) * bool(username), self._cell(line, *self._groups)
        )

    def _grade_columns(self) -> list[int]:
        return []
