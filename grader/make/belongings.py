"""What of the notebook's surroundings travels with the lab: given code, modules, data files and packages."""

import re
import sys
from collections.abc import Iterable, Iterator, Set
from importlib.util import find_spec

from grader.errors import Unreadable
from grader.make.notebook import Solved
from grader.sandbox.messages import MAIN
from grader.sandbox.stand_ins import INERT_PACKAGES
from grader.submission.names import Statement
from grader.submission.outline import Outline
from grader.submission.program import Program
from grader.submission.read import Submission

SHORTEST_TELLING_LINE = 25


def program_for(submission: Submission, wanted: Set[str] | None) -> Program:
    return Program(submission, Outline(submission.cells), wanted, frozenset())


def given_code(solved: Solved, names: Set[str]) -> str:
    """The notebook's classes and functions of these names, but for those that hold or use a solution."""
    secret = {target.partition(".")[0] for target in (*solved.exercises, *solved.secret)}
    whole = program_for(solved.submission, None)
    outline = whole.outlines[MAIN]
    program = program_for(solved.submission, {name for name in names if not outline.reach({name}, set()) & secret})
    inner = {name: each for name, each in whole.outlines.items() if name != MAIN}
    borrowed = (
        [
            each
            for outline in reversed(inner.values())
            for each in outline.select(names | {n for s in program.statements() for n in s.mentions})
        ]
        if names
        else []
    )
    own = tuple(inner)
    return "\n".join(
        each.text for each in (*borrowed, *program.selected[MAIN]) if not any(m in own for m in _modules(each))
    )


def files_of(program: Program, submission: Submission) -> dict[str, bytes]:
    """The modules that it imports, and the data that it names."""
    own, data = submission.own, program.data()
    modules = (each.cells[0].label for name, each in program.outlines.items() if name != MAIN)
    files = {
        path.removeprefix(data.folder): content for path, content in data.files.items() if path.startswith(data.folder)
    }
    for label in modules:
        if file := own.find(own.folder + label):
            files[label] = file.read()
    return {path: content for path, content in files.items() if not path.startswith("..")}


def pictures_in(solved: Solved) -> Iterator[tuple[str, bytes]]:
    own = solved.submission.own
    for cell in (each for each in solved.cells if not each.is_code and not each.is_solution):
        for path in re.findall(r"(?:\]\(|src=[\"'])(?:\./)?([\w][\w ./-]*\.(?:png|jpe?g|gif|svg))", cell.source):
            if ".." not in path and (file := own.find(own.folder + path)):
                try:
                    yield path, file.read()
                except Unreadable:
                    continue


def holds_solution(content: bytes, solved: Solved, given_text: str) -> bool:
    definitions = (solved.definition(target) for target in solved.exercises)
    lines = (line.strip() for cell, node in definitions for line in cell.lines[node.lineno : node.end_lineno])
    return any(
        line.encode() in content for line in lines if len(line) > SHORTEST_TELLING_LINE and line not in given_text
    )


def packages_of(statements: Iterable[Statement], own_modules: Set[str]) -> list[str]:
    """Those that are installed, and are not ours, Python's or only for drawing."""
    imported = {module.partition(".")[0] for each in statements for module in _modules(each)}
    others = imported - own_modules - sys.stdlib_module_names - INERT_PACKAGES - {"numpy", "grader", ""}
    return sorted(name for name in others if (spec := find_spec(name)) and "-packages" in (spec.origin or ""))


def _modules(statement: Statement) -> list[str]:
    return [getattr(node, "module", None) or node.names[0].name for node in statement.imports]
