"""`%run` brings in another file's definitions.

A plain `%run script.py` has globals of its own, and is read as an import. Any other, such as `%run -i` or that of a
notebook, is read here as if its cells stood in the place of the line.
"""

import re
from collections.abc import Iterator

from grader.errors import Unreadable
from grader.submission.own import OwnFiles
from grader.submission.read import Cell, has_code_suffix, read_cells

RUN = re.compile(r"""(?m)^%run +(?!(?:\./)?\w+\.py *$)(?:-\w +)*(?:"(.+?)"|'(.+?)'|(\S+)).*""")
MAX_RUNS = 500


def with_files_run(cells: list[Cell], own: OwnFiles) -> tuple[list[Cell], list[str]]:
    """The cells, with those of the files that they run, and the files' names."""
    paths: list[str] = []

    def expanded(cell: Cell, running: tuple[str, ...]) -> Iterator[Cell]:
        label, start = cell.label, 0
        for run in RUN.finditer(cell.source) if cell.kind == "code" and "%run" in cell.source else ():
            path = run[run.lastindex or 0].removeprefix("./")
            path += "" if has_code_suffix(path) else ".py"
            if path in running or not (file := own.find(own.folder + path)):
                continue
            paths.append(path)
            if len(paths) > MAX_RUNS:
                raise Unreadable(f"The submission uses `%run` more than the limit of {MAX_RUNS} times.")
            yield _piece(cell, label, start, run.start())
            for inner in _cells_of(path, file.read()):
                yield from expanded(inner, (*running, path))
            label, start = f"{cell.label}, after {path}", run.end()
        yield _piece(cell, label, start, len(cell.source)) if start else cell

    return [each for cell in cells for each in expanded(cell, ())], list(dict.fromkeys(paths))


def _piece(cell: Cell, label: str, start: int, end: int) -> Cell:
    """Its lines keep their numbers."""
    return cell._replace(label=label, source="\n" * cell.source.count("\n", 0, start) + cell.source[start:end])


def _cells_of(path: str, data: bytes) -> list[Cell]:
    try:
        cells = read_cells(path, data)
    except Unreadable as error:
        raise Unreadable(f"{path}, which the submission runs: {error}") from error
    return [each._replace(label=f"{path}, {each.label}" if each.label.startswith("cell ") else path) for each in cells]
