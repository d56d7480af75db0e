"""The instructor's page for one student: the whole report, their code with its lines marked, and their other files."""

import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from markupsafe import Markup, escape

from grader.classroom.files import File
from grader.classroom.pages import as_lines, framed, link, macros
from grader.classroom.rows import Row
from grader.classroom.students import Student
from grader.classroom.tables import uses_of
from grader.classroom.work import Item, Work
from grader.errors import Unreadable
from grader.judge.questions import full_name
from grader.report.results import ExerciseResult, Line
from grader.submission.answers import without_pictures
from grader.submission.platforms import original_name
from grader.submission.read import Cell

MAX_FILES = 50
MAX_CHARACTERS, MAX_GRADED_CHARACTERS = 30_000, 1_000_000  # of a file
MAX_COPIED_BYTES = 20_000_000  # a student
COPIED = (".pdf", ".doc", ".docx", ".odt", ".png", ".jpg", ".jpeg", ".gif")  # no script in them runs as our page's


class Note(NamedTuple):
    """It stands below a line of code."""

    anchor: str  # an exercise's full name, on the one line that links to the exercise lead to
    text: str
    style: str  # "blamed", "fed" or nothing


class Shown(NamedTuple):
    path: str
    use: str
    is_graded: bool
    cells: list[tuple[str, Markup]]  # each a label and its listing
    is_cut: bool
    copy: str  # a link


def review_page(student: Student, row: Row, work: Work, marked: Markup, write: Callable[[str, bytes], None]) -> bytes:
    """Documents and pictures are copied beside the page, by `write`."""
    uses, items = uses_of(student, row), {item.path: item for item in work.items}
    graded = {path for choice in row.choices for path in (choice.file, *choice.helpers)}
    files = [upload.file for upload in student.uploads if upload.file.name and not upload.file.excluded]
    files.sort(key=lambda file: (file.path != row.submission, file.path not in graded, file.path not in uses))
    cells = {file.path: _cells(file, items.get(file.path)) for file in files[:MAX_FILES]}
    notes, copies = _notes(row, cells), dict(_copies(row, files[:MAX_FILES], write))
    shown = []
    for path, own in cells.items():
        use = "; ".join(f"{what}: {why}" if why else what for what, why in uses.get(path, ()))
        kept, is_cut = _within(own, MAX_GRADED_CHARACTERS if path in graded else MAX_CHARACTERS)
        listings = [(cell.label if own[1:] else "", _listing(cell, notes.get((path, cell.label), {}))) for cell in kept]
        shown.append(Shown(path, use, path in graded, listings, is_cut, copies.get(path, "")))
    body = macros("review.html").review(row, link(row.feedback), marked, shown, len(files) - len(shown), as_lines)
    return framed(f"Review: {row.student}", body)


def _cells(file: File, item: Item | None) -> list[Cell]:
    """A file that is not code is shown if it is text, and so is code that cannot be read as such."""
    with suppress(Unreadable):
        if item and not item.is_data:
            return item.cells()
    with suppress(Unreadable):
        if not file.name.lower().endswith(COPIED) and file.size < MAX_COPIED_BYTES:
            text = (item or file).read()[: 4 * MAX_CHARACTERS + 4].decode("utf-8-sig", errors="replace")
            return [] if "\0" in text else [Cell(file.name, text.replace("\r\n", "\n"), "raw")]
    return []


def _within(cells: list[Cell], room: int) -> tuple[list[Cell], bool]:
    """The cells that are not blank, as far as there is room, and whether any text was left out."""
    kept = []
    for cell in (cell for cell in cells if cell.source.strip()):
        source = cell.source if cell.kind == "code" else without_pictures(cell.source)
        kept.append(cell._replace(source=source[:room]))
        if (room := room - len(source)) < 0:
            break
    return kept, room < 0


def _copies(row: Row, files: list[File], write: Callable[[str, bytes], None]) -> Iterator[tuple[str, str]]:
    room = MAX_COPIED_BYTES
    for number, file in enumerate((file for file in files if file.name.lower().endswith(COPIED)), 1):
        stem, suffix = posixpath.basename(row.feedback).removesuffix(".html"), file.name.rpartition(".")[2].lower()
        with suppress(Unreadable):
            if file.size <= room:
                write(copy := f"attachments/{stem}-{number}.{suffix}", file.read())
                room -= file.size
                yield file.path, link(copy)


def _notes(row: Row, cells: dict[str, list[Cell]]) -> dict[tuple[str, str], dict[int, list[Note]]]:
    """By file and cell, and then by line."""
    notes: dict[tuple[str, str], dict[int, list[Note]]] = {}
    for choice in row.choices:
        files = (choice.file, *choice.helpers)
        code = [(path, cell) for path in files for cell in cells.get(path, ()) if cell.kind == "code"]
        for result in (result for result in row.exercises if result.lab == choice.lab and result.status != "passed"):
            anchor = full_name(result.lab, result.name)
            for path, cell, number, text, style in _places(result, code):
                notes.setdefault((path, cell.label), {}).setdefault(number, []).append(Note(anchor, text, style))
                anchor = ""
    return notes


def _places(result: ExerciseResult, code: list[tuple[str, Cell]]) -> Iterator[tuple[str, Cell, int, str, str]]:
    """The lines that the report names or, failing any, where the exercise was last defined."""
    name = f"{result.name}: {', '.join(each.id for each in result.mistakes) or result.status}."
    named = [(each.line, "blamed") for each in result.evidence if each.line]
    named += [(line, "fed") for each in result.evidence for line in each.fed_by]
    is_found = False
    for line, style in named:
        for path, cell in [(path, cell) for path, cell in code if _is_there(line, cell)][:1]:
            is_found = True
            yield path, cell, line.line, f"{name} This line {line.role}.", style
    if not is_found:
        pattern = re.compile(rf"def +{re.escape(result.name.rpartition('.')[2])}\b")
        defs = [(path, cell, found.start()) for path, cell in code for found in pattern.finditer(cell.source)]
        for path, cell, start in defs[-1:]:
            yield path, cell, cell.source.count("\n", 0, start) + 1, f"{name} No one line is singled out.", ""


def _is_there(line: Line, cell: Cell) -> bool:
    """Two modules may have one name, so the text must agree as well."""
    name = posixpath.basename(line.where)
    if cell.label != name and not (name.endswith(".py") and original_name(cell.label) == original_name(name)):
        return False
    own = cell.source.split("\n")[line.line - 1 : line.line]
    return "".join("".join(own).split()).startswith("".join(line.source.split()))


def _listing(cell: Cell, notes: dict[int, list[Note]]) -> Markup:
    text = str(escape(as_lines(cell.source.rstrip())))
    if cell.kind != "code":
        return Markup(f'<pre class="prose">{text}</pre>')
    lines = text.split("\n")
    for number in (number for number in notes if number <= len(lines)):
        style = " ".join(note.style for note in notes[number] if note.style)
        lines[number - 1] = str(macros("review.html").noted(Markup(lines[number - 1]), notes[number], style))
    return Markup(f'<ol class="listing"><li>{"<li>".join(lines)}</ol>')
