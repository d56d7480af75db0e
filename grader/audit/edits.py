"""Make one edit at a time to the graded functions of a solution."""

import ast
import difflib
from collections.abc import Callable, Iterable, Iterator, Set
from typing import NamedTuple

from grader.mistakes.edits import Changes, Source, applied
from grader.mistakes.roles import roles_in
from grader.mistakes.slips import slips

Editor = Callable[[Source], Iterable[Changes]]


class Edit(NamedTuple):
    description: str
    source: str
    line: int | None  # the one line that it changes, if it changes no other


def mutations(source: Source) -> Iterator[Changes]:
    return (changes for _, changes in slips(source))


def graded_functions(tree: ast.Module, exercises: Set[str]) -> list[ast.FunctionDef]:
    """The exercises, and the helpers that they call."""
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    names = set(exercises)
    for _ in functions:
        nodes = (node for function in functions if function.name in names for node in ast.walk(function))
        names |= {getattr(node, "attr", None) or getattr(node, "id", "") for node in nodes}
    return [function for function in functions if function.name in names]


def edits(code: str, exercises: Set[str], editor: Editor) -> list[Edit]:
    tree = ast.parse(code)
    original, found = ast.unparse(tree), {}
    for function in graded_functions(tree, exercises):
        nodes = [node for statement in function.body for node in ast.walk(statement)]
        for changes in editor(Source(function, roles_in(function, {}), nodes)):
            edited = ast.unparse(ast.fix_missing_locations(applied(tree, changes)))
            if edited != original and edited not in found:
                found[edited] = _described(function.name, original, edited)
    return list(found.values())


def _described(function: str, original: str, edited: str) -> Edit:
    old, new = original.splitlines(), edited.splitlines()
    changes = [each for each in difflib.SequenceMatcher(None, old, new, False).get_opcodes() if each[0] != "equal"]
    (_, start, _, first, _), (_, _, end, _, last) = changes[0], changes[-1]
    was, now = (" ⏎ ".join(map(str.strip, lines)) or "nothing" for lines in (old[start:end], new[first:last]))
    is_one_line = end - start == last - first == 1 and old[start].strip() != new[first].strip()
    return Edit(f"{function}: {was}  →  {now}", edited, last if is_one_line else None)
