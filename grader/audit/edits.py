"""Apply one edit at a time to the graded functions of a solution."""

import ast
import copy
import difflib
from collections.abc import Callable, Iterable, Iterator, Set
from functools import partial
from typing import NamedTuple, TypeVar

Node = TypeVar("Node", bound=ast.AST)
# Given a node and the function that it is in: what could take the node's place.
Editor = Callable[[ast.AST, ast.FunctionDef], Iterable[ast.AST]]


class Edit(NamedTuple):
    description: str
    source: str


def graded_functions(tree: ast.Module, exercises: Set[str]) -> list[ast.FunctionDef]:
    """The exercises, and the helpers that they call."""
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    names = set(exercises)
    for _ in functions:
        nodes = (node for function in functions if function.name in names for node in ast.walk(function))
        names |= {getattr(node, "attr", None) or getattr(node, "id", "") for node in nodes}
    return [function for function in functions if function.name in names]


def edits(source: str, exercises: Set[str], editor: Editor) -> list[Edit]:
    tree = ast.parse(source)
    original = ast.unparse(tree)
    found: dict[str, str] = {}
    for function in graded_functions(tree, exercises):
        owner = next(node for node in ast.walk(tree) if function in getattr(node, "body", []))
        for node, put in _places(owner, function):
            for replacement in copy.deepcopy(list(editor(node, function))):
                put(replacement)
                edited = ast.unparse(ast.fix_missing_locations(tree))
                put(node)
                if edited != original:
                    found.setdefault(edited, f"{function.name}: {_difference(original, edited)}")
    return [Edit(description, edited) for edited, description in found.items()]


def _places(parent: ast.AST, only: ast.AST | None = None) -> Iterator[tuple[ast.AST, Callable[[ast.AST], None]]]:
    """Every node below `parent`, with a way to put another in its place."""
    for field, value in ast.iter_fields(parent):
        for index, child in enumerate(value) if isinstance(value, list) else [(None, value)]:
            if isinstance(child, ast.AST) and only in (None, child):
                yield child, partial(setattr, parent, field) if index is None else partial(value.__setitem__, index)
                yield from _places(child)


def _difference(original: str, edited: str) -> str:
    lines = difflib.unified_diff(original.splitlines(), edited.splitlines(), n=0, lineterm="")
    return "  ".join(f"[{line[0]}] {line[1:].strip()}" for line in lines if not line.startswith(("---", "+++", "@@")))


def replaced(node: Node, **fields: object) -> Node:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed
