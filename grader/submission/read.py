"""A file's bytes → its cells."""

import json
import re
from importlib.util import decode_source
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from grader.errors import Unreadable
from grader.submission.forms import refuse_other_form, refuse_other_language
from grader.submission.own import OwnFiles, on_disk

MAX_FILE_BYTES = 100_000_000
MAX_CODE_CHARACTERS = 1_000_000
MAX_CELLS = 5_000
NOTEBOOK_SUFFIXES = (".ipynb", ".ipynb.json", ".ipynb.txt")
SUFFIXES = (*NOTEBOOK_SUFFIXES, ".py", ".py.txt")


class Cell(NamedTuple):
    label: str  # "cell 7", or a script's file name
    source: str
    kind: str = "code"
    grade_id: str = ""  # nbgrader's name for the cell


class Submission(NamedTuple):
    name: str
    cells: list[Cell]
    own: OwnFiles = OwnFiles()
    is_history: bool = False  # the cells that a kernel has run, among which redefinitions are only to be expected


class _SavedCell(msgspec.Struct):
    cell_type: str | None = None
    source: str | list[str] | None = None
    metadata: Any = None

    @property
    def text(self) -> str:
        return "".join(self.source) if isinstance(self.source, list) else self.source or ""

    @property
    def grade_id(self) -> str:
        match self.metadata:
            case {"nbgrader": {"grade_id": str(grade_id)}}:
                return grade_id
        return ""


class _SavedNotebook(msgspec.Struct):
    """Only these fields are looked at, so outputs and metadata cannot be invalid."""

    cells: list[_SavedCell] | None = None
    worksheets: list[Any] | None = None


def has_code_suffix(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def is_notebook(name: str) -> bool:
    return name.lower().endswith(NOTEBOOK_SUFFIXES)


def open_submission(path: Path, name: str) -> Submission:
    return Submission(name, read_cells(name, read_bytes(path)), files_beside(path))


def files_beside(path: Path) -> OwnFiles:
    return on_disk(path, read_bytes)


def read_bytes(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise Unreadable("This is not a regular file.")
        check_size(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise Unreadable(f"Cannot open the file: {error.strerror}.") from error


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise Unreadable(
            f"The file is larger than the limit of {MAX_FILE_BYTES // 10**6} MB. Clear its outputs and save it again."
        )


def read_cells(name: str, data: bytes) -> list[Cell]:
    text = _decode(data)
    if not text or text.isspace():
        raise Unreadable("The file is empty. Save your work and hand it in again.")
    if re.match(r"\s*<(!doctype|html|head|meta|!--|\?xml)", text, re.IGNORECASE):
        raise Unreadable("This is a saved web page, not a notebook. Download the .ipynb file itself (the raw file).")
    refuse_other_form(text)
    if is_notebook(name) or re.match(r'\s*\{\s*"(cells|metadata|nbformat\w*)"', text):
        cells = _notebook_cells(text)
        refuse_other_language(text, [cell.source for cell in cells])
    elif has_code_suffix(name):
        _refuse_conflict(text)
        cells = [Cell(re.split(r"[/\\]", name)[-1], _restore_cell_magics(_tidy(text)))]
    else:
        raise Unreadable("This is neither a notebook nor a Python file. Hand in an .ipynb or a .py file.")
    if sum(len(cell.source) for cell in cells if cell.kind == "code") > MAX_CODE_CHARACTERS:
        raise Unreadable(f"The file holds more than the limit of {MAX_CODE_CHARACTERS:,} characters of code.")
    return cells


def _decode(data: bytes) -> str:
    if data.startswith((b"%PDF", b"PK\x03\x04")):
        raise Unreadable("This is a PDF, an archive or an office document. Hand in the .ipynb or .py file itself.")
    try:
        return decode_source(data)
    except UnicodeDecodeError as error:
        line, byte = error.object.count(b"\n", 0, error.start) + 1, error.object[error.start]
        raise Unreadable(
            f"The file is not {error.encoding.upper()} text: see byte {byte:#04x} on line {line}. Save it as UTF-8."
        ) from error
    except (SyntaxError, LookupError, UnicodeError) as error:
        raise Unreadable(
            "The file is not UTF-8 text from its first lines on, or its coding line is wrong. Save it as UTF-8."
        ) from error


def _refuse_conflict(text: str) -> None:
    if marker := re.search(r"^<{7} ", text, re.MULTILINE):
        line = text.count("\n", 0, marker.start()) + 1
        raise Unreadable(f"The file has merge conflict markers (line {line}). Resolve the conflict and save it again.")


def _notebook_cells(text: str) -> list[Cell]:
    try:
        notebook = _parsed(text)
    except RecursionError as error:
        raise Unreadable("The notebook's JSON is nested far too deeply to be a notebook.") from error
    except msgspec.ValidationError as error:
        raise Unreadable(f"The file is JSON, but not a notebook: {error}.") from error
    except ValueError as error:
        _refuse_conflict(text)
        if not text.lstrip().startswith("{"):
            raise Unreadable("The file is not a notebook. If it is a Python script, name it with .py.") from error
        raise Unreadable(f"The notebook is damaged or cut off ({error}). Save or download it again.") from error
    saved = _upgrade(text) if notebook.worksheets else notebook.cells
    if saved is None:
        raise Unreadable("The file is JSON, but not a notebook: it has no cells.")
    if len(saved) > MAX_CELLS:
        raise Unreadable(f"The notebook has more than the limit of {MAX_CELLS:,} cells.")
    return [
        Cell(f"cell {number}", _tidy(cell.text), cell.cell_type or "code", cell.grade_id)
        for number, cell in enumerate(saved, 1)
    ]


def _parsed(text: str) -> _SavedNotebook:
    try:
        return msgspec.json.decode(text, type=_SavedNotebook)  # several times quicker, as it skips the outputs
    except (msgspec.DecodeError, ValueError):
        return msgspec.convert(json.loads(text), _SavedNotebook)  # `json`, like Jupyter, takes NaN and half-emoji


def _upgrade(text: str) -> list[_SavedCell]:
    import nbformat  # slow to import, and only formats older than version 4 need it

    try:
        cells = nbformat.convert(nbformat.reader.reads(text), 4).cells
        return [_SavedCell(cell.cell_type, cell.source, cell.get("metadata")) for cell in cells]
    except Exception as error:
        raise Unreadable("The notebook is in an old format and damaged. Open it in Jupyter and save it.") from error


def _restore_cell_magics(script: str) -> str:
    """Colab's export comments out a cell that has a magic, and Jupytext's the magic alone. Lines keep their numbers."""
    marker = r"^# Commented out IPython magic to ensure Python compatibility\.\n"
    commented_out = rf"(?m)(?<={marker})# %%(add_to|time|capture).*\n(#.*\n?)*"
    script = re.sub(commented_out, lambda cell: "# " + re.sub(r"(?m)^# ?", "", cell[0]), script)
    return re.sub(r"(?m)^(?:# )?%%add_to +(\w+) *$", r"get_ipython().run_line_magic('add_to', '\1')", script)


def _tidy(source: str) -> str:
    return source.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").encode(errors="replace").decode()
