"""The starter: the solved notebook without its solutions, hidden tests and outputs."""

import ast
import copy
import re
from typing import Any

import nbformat

from grader.make.markers import TO_DO, Block, in_place_of, without_secrets
from grader.make.notebook import Definition, Solved, SolvedCell, is_inside
from grader.submission.names import analyse

ANSWER_HERE = "YOUR ANSWER HERE"
INSTALL = """\
# Keep the handout's files beside this notebook. On Colab, upload them all first.
try:
    from grader import check
except ImportError:
    %pip install --quiet {wheel}
    from grader import check"""


def starter(solved: Solved, wheel: str = "") -> Any:
    """With a `wheel`, its first code installs the grader from that file. A check follows each exercise."""
    has_checks = any(re.search(r"from grader import .*\bcheck\b", cell.source) for cell in solved.cells)
    last_cell = {target.partition(".")[0]: solved.definition(target)[0] for target in solved.exercises}
    cells = []
    for cell in solved.cells:
        if (source := _given_part(cell, solved)) is not None:
            cells.append(_cleared(cell, source))
        names = [name for name, last in last_cell.items() if last is cell and not has_checks]
        cells += [nbformat.v4.new_code_cell(f"check({', '.join(names)})")] if names else []
    if wheel:
        first_code = next((index for index, cell in enumerate(cells) if cell.cell_type == "code"), len(cells))
        cells.insert(first_code, nbformat.v4.new_code_cell(INSTALL.format(wheel=wheel)))
    for number, cell in enumerate(cells, 1):
        cell.id = f"cell-{number}"
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    return nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})


def _cleared(cell: SolvedCell, source: str) -> Any:
    kind = cell.saved.get("cell_type", "code")
    new = getattr(nbformat.v4, f"new_{kind}_cell", nbformat.v4.new_raw_cell)(source)
    if attachments := {name: each for name, each in cell.saved.get("attachments", {}).items() if name in source}:
        new.attachments = copy.deepcopy(attachments)
    if cell.answers:
        new.metadata.nbgrader = cell.nbgrader | {"grade_id": cell.answers}
    return new


def _given_part(cell: SolvedCell, solved: Solved) -> str | None:
    """None for a cell that students do not get."""
    is_hidden_test = cell.part == "tests" and re.search(r"(?im)^\s*#+ *hidden\b|^hidden: *true", cell.source)
    has_prompt = any(each.part == "prompt" and each.question is cell.question for each in solved.cells)
    if cell.part == "boundary" or is_hidden_test or re.match(r"(?i)\s*#+ *ignore *#* *(\n|$)", cell.source):
        return None
    if cell.part == "prompt":
        cell.answers = next((e.answers for e in solved.cells if e.question is cell.question and e.answers), "")
    if not cell.is_code and cell.part == "solution" and has_prompt:
        return None
    if not cell.is_code:
        lines = _replaced(cell.lines, {block: [ANSWER_HERE] for block in cell.hidden_blocks})
        return without_secrets("\n".join(lines))
    for whole_bodies in (False, True):  # a block inside brackets cannot be taken out alone
        source = without_secrets("\n".join(_replaced(cell.lines, _blanks(cell, solved, whole_bodies)))).rstrip()
        if len(analyse(cell.label, source).errors) <= len(analyse(cell.label, cell.source).errors):
            break
    return source if source or not cell.source.strip() else None


def _blanks(cell: SolvedCell, solved: Solved, whole_bodies: bool) -> dict[Block, list[str]]:
    blanks: dict[Block, list[str]] = {}
    exercises = [each for each in cell.definitions if each.target in {*solved.exercises, *solved.marked}]
    for block in cell.hidden_blocks:
        if any(is_inside(block, each.node) for each in cell.definitions):
            blanks[block] = in_place_of(block, cell.lines, TO_DO)
        elif held := [each for each in exercises if block.start < each.node.lineno <= block.end]:
            blanks[block] = _stubs(held, block, cell.lines)
        else:
            blanks[block] = in_place_of(block, cell.lines, [TO_DO[0], "..."])
    for _, node in exercises:
        own = [block for block in cell.hidden_blocks if is_inside(block, node)]
        is_held = any(block.start < node.lineno <= block.end for block in cell.hidden_blocks)
        if not is_held and (whole_bodies or all(block.is_empty(cell.lines) for block in own)):
            end = max([node.end_lineno or 0, *(block.end for block in own)])
            blanks = {block: lines for block, lines in blanks.items() if block not in own}
            blanks[Block(node.lineno - 1, end)] = _stub(node, cell.lines)
    return blanks


def _stubs(held: list[Definition], block: Block, lines: list[str]) -> list[str]:
    """Of a block that holds whole definitions, the first lines of the exercises and of their classes remain."""
    kept: list[str] = []
    for target, node in held:
        headers = [
            line for line in lines[block.start : node.lineno] if re.match(rf"class {target.split('.')[0]}\b", line)
        ]
        decorators = lines[node.decorator_list[0].lineno - 1 : node.lineno - 1] if node.decorator_list else []
        kept += [*(line for line in headers if line not in kept), *decorators, *_stub(node, lines), ""]
    magics = [line for line in lines[block.start : block.end] if re.match(r"%%|import |from \S+ import ", line)]
    return [*magics, *kept]


def _stub(node: ast.FunctionDef, lines: list[str]) -> list[str]:
    """The signature and the docstring, then a blank."""
    first, margin = node.body[0], lines[node.lineno - 1][: node.col_offset] + "    "
    if ast.get_docstring(node) is not None:
        head, margin = lines[node.lineno - 1 : first.end_lineno], lines[first.lineno - 1][: first.col_offset]
    else:
        head = [line for line in lines[node.lineno - 1 : first.lineno - 1] if re.match(r"\s*[^\s#]", line)]
        before_body = lines[first.lineno - 1].encode()[: first.col_offset].decode()
        head, margin = ([*head, before_body.rstrip()], margin) if before_body.strip() else (head, before_body)
    return [*head, *(margin + line for line in TO_DO)]


def _replaced(lines: list[str], blanks: dict[Block, list[str]]) -> list[str]:
    lines = lines.copy()
    for block in sorted(blanks, reverse=True):
        lines[block.start : block.end] = blanks[block]
    return lines
