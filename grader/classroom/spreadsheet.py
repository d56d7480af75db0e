"""CSV files as platforms export them and spreadsheets save them."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import dropwhile, islice
from pathlib import Path

from grader.errors import GraderError

MAX_BYTES = 100_000_000


def read_csv(path: Path) -> tuple[list[list[str]], str]:
    """Its rows from the header on, each as long as that, and its delimiter."""
    from bs4.dammit import UnicodeDammit  # 90 ms to import

    if path.stat().st_size > MAX_BYTES:
        raise GraderError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB.")
    data = path.read_bytes()
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise GraderError(f"{path} is a workbook. Save it as CSV, or use the platform's own export.")
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    csv.field_size_limit(MAX_BYTES)  # Moodle's online text has no limit of its own
    delimiter = max(",;\t", key=lambda each: _width(text, each))
    try:
        rows = list(dropwhile(lambda row: sum(map(bool, row)) < 3, _rows(text, delimiter)))  # a title, or a sep= line
    except csv.Error as error:
        raise GraderError(f"{path} is not a CSV file ({error}). Use the platform's own export.") from error
    return [row + [""] * (len(rows[0]) - len(row)) for row in rows if row], delimiter


def write_csv(table: Iterable[Iterable[object]], delimiter: str = ",") -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(table)
    return text.getvalue().encode("utf-8-sig")  # the mark tells Excel that this is UTF-8


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)


def _width(text: str, delimiter: str) -> int:
    """That of the first row that could be the header."""
    return next((len(row) for row in islice(_rows(text, delimiter), 20) if sum(map(bool, row)) > 2), 0)
