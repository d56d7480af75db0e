"""A solved notebook: its cells, the functions that are its exercises, and its written questions."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import jupytext
import nbformat
import yaml

from grader.errors import GraderError, suggestion
from grader.make.markers import Block, blocks_in
from grader.shapes.exercise import Question
from grader.submission.names import analyse
from grader.submission.read import Cell, Submission, is_notebook, open_submission

DEFAULT_POINTS = 10
OTTER_BOUNDARY = re.compile(
    r"(?i)\s*(?:```otter\s+)?# *(?:(begin|end) (question|solution|tests|prompt)|assignment config)"
)


class Definition(NamedTuple):
    target: str  # a function, or Class.method
    node: ast.FunctionDef


@dataclass(eq=False)
class SolvedCell:
    label: str
    saved: Any  # as nbformat has it
    part: str = ""  # in an Otter question: "solution", "tests" or "prompt". Or "boundary", for its raw cells.
    question: dict[str, Any] = field(default_factory=dict)  # the settings of the Otter question that it is in
    answers: str = ""  # the written question whose answer it holds

    def __post_init__(self) -> None:
        self.source: str = "".join(self.saved.get("source") or "").replace("\r\n", "\n").removeprefix("\ufeff")
        self.is_code: bool = self.saved.get("cell_type", "code") == "code"
        self.nbgrader: dict[str, Any] = (self.saved.get("metadata") or {}).get("nbgrader") or {}
        self.lines = self.source.split("\n")
        self.blocks = blocks_in(self.lines)
        self.definitions = [*_definitions(self.label, self.source)] if self.is_code else []

    @property
    def is_manual(self) -> bool:
        is_answer = self.nbgrader.get("solution") and (self.nbgrader.get("grade") or not self.is_code)
        return bool(is_answer or (self.part == "solution" and (self.question.get("manual") or not self.is_code)))

    @property
    def is_solution(self) -> bool:
        return bool(self.nbgrader.get("solution") or self.part == "solution" or self.blocks)

    @property
    def hidden_blocks(self) -> list[Block]:
        """nbgrader takes an answer cell without markers as one block."""
        return self.blocks or [Block(0, len(self.lines))] * bool(self.nbgrader.get("solution") or self.is_manual)


class Solved:
    def __init__(self, path: Path, named: Sequence[str] = ()) -> None:
        try:
            read = open_submission(path, path.name)
        except GraderError as error:
            raise GraderError(f"{path}: {error}") from error
        self.path, self.book = path, _book(path, read)
        self.cells = [SolvedCell(f"cell {number}", each) for number, each in enumerate(self.book.cells, 1)]
        _mark_otter_parts(self.cells)
        code = [Cell(each.label, each.source) for each in self.cells if each.is_code and each.part != "prompt"]
        self.submission = read._replace(cells=code)
        self.marked = [*dict.fromkeys(target for cell in self.cells for target in self._marked_in(cell))]
        self.exercises = [*dict.fromkeys(map(self._named, named))] or self.marked
        self.secret = [
            d.target
            for c in self.cells
            for d in c.definitions
            if any(b.start <= (d.node.end_lineno or 0) and d.node.lineno <= b.end for b in c.hidden_blocks)
        ]
        self.points: dict[str, float] = {}
        self.questions: list[Question] = []
        self._share_points()

    @property
    def title(self) -> str:
        headings = (
            re.search(r"(?m)^#+ +(\S.*)", each.source) for each in self.cells if not each.is_code and not each.part
        )
        return next((found[1].strip() for found in headings if found), "")

    def definition(self, target: str) -> tuple[SolvedCell, ast.FunctionDef]:
        """The last one counts."""
        return [(cell, each.node) for cell in self.cells for each in cell.definitions if each.target == target][-1]

    def _named(self, name: str) -> str:
        targets = [*dict.fromkeys(each.target for cell in self.cells for each in cell.definitions)]
        found = [name] if name in targets else [each for each in targets if each.endswith(f".{name}")]
        if len(found) != 1:
            advice = f" Say which: {', '.join(found)}." if found else suggestion(name, targets)
            raise GraderError(f"{self.path.name} has no one function or method {name!r}.{advice}")
        return found[0]

    def _marked_in(self, cell: SolvedCell) -> Iterator[str]:
        """Those that hold a block. Of those that a block holds, the ones that the rest of the notebook speaks of."""
        for target, node in [] if cell.is_manual else cell.definitions:
            for block in cell.hidden_blocks:
                if is_inside(block, node):
                    yield target
                elif block.start < node.lineno <= block.end:
                    others = [each.source for each in self.cells if each is not cell]
                    rest = "\n".join([*others, *cell.lines[: block.start], *cell.lines[block.end :]])
                    name = target.partition(".")[0] if node.name.startswith("__") else node.name
                    yield from [target] if re.search(rf"\b{name}\b", rest) else []

    def _share_points(self) -> None:
        """A test cell's points go to the answer above it. Those that no exercise can earn are marked by hand."""
        earned: dict[SolvedCell, float] = defaultdict(float)
        answers = [cell for cell in self.cells if cell.is_solution]
        for index, cell in enumerate(self.cells):
            above = [each for each in self.cells[: index + 1] if each in answers]
            if cell.nbgrader.get("task") or (cell.nbgrader.get("grade") and cell.is_manual):
                earned[cell] += cell.nbgrader.get("points", 0)
            elif cell.nbgrader.get("grade") and (coded := [each for each in above if not each.is_manual]):
                tested = (each for each in reversed(coded) if any(d.node.name in cell.source for d in each.definitions))
                earned[next(tested, coded[-1])] += cell.nbgrader.get("points", 0)
            elif cell.question and cell in answers:
                shared = [each for each in answers if each.question is cell.question]
                graded = [each for each in shared if self._exercises_in(each)] or shared[:1]
                earned[cell] += _otter_points(cell.question, self.cells) / len(graded) * (cell in graded)
        for cell, points in earned.items():
            if targets := self._exercises_in(cell):
                self.points |= dict.fromkeys(targets if points else [], round(points / len(targets), 4))
            elif points:
                cell.answers = str(cell.nbgrader.get("grade_id") or cell.question.get("name") or cell.label)
                before = [
                    each for each in self.cells[: self.cells.index(cell)] if not each.part and not each.is_solution
                ]
                prompt = cell if cell.nbgrader.get("task") else before[-1] if before else None
                self.questions.append(Question(cell.answers, points, prompt.source if prompt else ""))

    def _exercises_in(self, cell: SolvedCell) -> list[str]:
        return [each.target for each in cell.definitions if each.target in self.exercises and not cell.is_manual]


def is_inside(block: Block, function: ast.FunctionDef) -> bool:
    """Its closing marker, or all of an empty one, may come after the function's last statement."""
    return function.lineno <= block.start <= (function.end_lineno or 0) - block.is_one_line


def _book(path: Path, read: Submission) -> Any:
    if is_notebook(path.name) or read.cells[0].label == "cell 1":
        try:  # not by nbformat's reader, which refuses notebooks that Jupyter's rivals write
            book = nbformat.from_dict(json.loads(path.read_bytes(), strict=False))
            return book if "cells" in book else nbformat.convert(book, 4)
        except (ValueError, AttributeError, nbformat.ValidationError) as error:
            raise GraderError(f"{path} is damaged ({error}). Open it in Jupyter, and save it again.") from error
    script = read.cells[0].source
    if re.search(r"(?m)^# %%", script):
        return jupytext.reads(script, "py:percent")
    return nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(script)])


def _definitions(label: str, source: str) -> Iterator[Definition]:
    statements = analyse(label, source).analysed
    for statement, following in zip(statements, [*statements[1:], None], strict=False):
        match statement.node, following and following.node:
            case ast.ClassDef(owner, body=body), _:
                yield from (Definition(f"{owner}.{m.name}", m) for m in body if isinstance(m, ast.FunctionDef))
            case ast.FunctionDef(name) as node, ast.Assign([ast.Attribute(ast.Name(owner), added)], ast.Name(used)) if (
                name == added == used
            ):
                yield Definition(f"{owner}.{name}", node)
            case ast.FunctionDef(name) as node, _:
                yield Definition(name, node)


def _mark_otter_parts(cells: list[SolvedCell]) -> None:
    part, question = "", dict[str, Any]()
    for cell in cells:
        is_raw = cell.saved.get("cell_type") == "raw" or cell.source.lstrip().startswith("```otter")
        if is_raw and (boundary := OTTER_BOUNDARY.match(cell.source)):
            begins, what = (boundary[1] or "").lower() == "begin", (boundary[2] or "").lower()
            if what == "question":
                question = (
                    {"name": cell.label} | _settings(cell.source.replace("```otter", "").replace("```", ""))
                    if begins
                    else {}
                )
            cell.part, part = "boundary", what if begins and what != "question" else ""
        else:
            cell.part, cell.question = part, question


def _settings(text: str) -> dict[str, Any]:
    try:
        return dict(yaml.safe_load(text) or {})
    except (yaml.YAMLError, ValueError, TypeError) as error:
        raise GraderError(f"These Otter settings are not YAML: {text.strip()!r}") from error


def _otter_points(question: dict[str, Any], cells: list[SolvedCell]) -> float:
    tests = [each.source for each in cells if each.question is question and each.part == "tests"]
    match question.get("points"):
        case int() | float() as points:
            return points
        case list(points):
            return float(sum(points))
        case {"each": each}:
            return float(each * len(tests))
    return sum(float(each) for text in tests for each in re.findall(r"(?m)^points: *([\d.]+)", text)) or 1
