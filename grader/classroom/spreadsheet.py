"""CSV files as platforms export them and spreadsheets save them."""

import csv
import io
from collections.abc import Iterable
from itertools import dropwhile, islice
from pathlib import Path

from grader.errors import GraderError
from grader.report.results import printable

MAX_BYTES = 100_000_000
FORMULA = "=", "+", "-", "@"


def read_csv(path: Path, strict: bool = False) -> tuple[list[list[str]], str]:
    """Its rows from the header on, none shorter than that, and its delimiter. `strict` refuses a stray quote."""
    from bs4.dammit import UnicodeDammit  # 90 ms to import

    if path.stat().st_size > MAX_BYTES:
        raise GraderError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB.")
    data = path.read_bytes()
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise GraderError(f"{path} is a workbook. Save it as CSV.")
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    csv.field_size_limit(MAX_BYTES)  # Moodle's online text has no limit of its own
    delimiter = max(",;\t", key=lambda each: _width(text, each))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=strict)
    try:
        rows = list(dropwhile(lambda row: sum(map(bool, row)) < 3, reader))  # a title, or a sep= line
    except csv.Error as error:
        raise GraderError(
            f"{path} is not a CSV file ({error}). Look for a stray quotation mark on or above line {reader.line_num}."
        ) from error
    return [row + [""] * (len(rows[0]) - len(row)) for row in rows if row], delimiter


def write_csv(table: Iterable[Iterable[object]], delimiter: str = ",") -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(table)
    return text.getvalue().encode("utf-8-sig")  # the mark tells Excel that this is UTF-8


def as_text(cell: str) -> str:
    return escaped(printable(cell))


def escaped(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(FORMULA) else cell


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].lstrip().startswith(FORMULA) else cell


def _width(text: str, delimiter: str) -> int:
    """That of the first row that could be the header."""
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    return next((len(row) for row in islice(rows, 20) if sum(map(bool, row)) > 2), 0)
