"""Where a method's `def`s are, for telling a student which one counts or why none does."""

import ast
from collections.abc import Iterable, Iterator

from grader.submission.names import Statement

Located = tuple[Statement, ast.FunctionDef]


def all_defs(statements: Iterable[Statement], name: str) -> list[Located]:
    """Each `def name`, at any depth."""
    nodes = ((each, node) for each in statements if name in each.text for node in ast.walk(each.node))
    return [(each, node) for each, node in nodes if isinstance(node, ast.FunctionDef) and node.name == name]


def defs_of(statements: Iterable[Statement], owner: str, name: str) -> Iterator[Located]:
    """Each `def` that becomes the method `owner.name` or, where there is no class, the function `name`."""
    latest = None
    for statement in statements:
        match statement.node:
            case ast.ClassDef(found, body=body) if found == owner:
                yield from (
                    (statement, each) for each in body if isinstance(each, ast.FunctionDef) and each.name == name
                )
            case ast.FunctionDef(found) as function if found == name:
                latest = statement, function
                if owner in (name, ""):
                    yield latest
            case ast.Assign([ast.Attribute(ast.Name(found), method)]) if latest and (found, method) == (owner, name):
                yield latest


def stray_defs(statements: list[Statement], name: str) -> list[Located]:
    """Those that became no class's method: outside any class, or inside another function."""
    owners = {owner for each in statements for owner in (each.binds if isinstance(each.node, ast.ClassDef) else ())}
    placed = {node for owner in owners for _, node in defs_of(statements, owner, name)}
    return [(each, node) for each, node in all_defs(statements, name) if node not in placed and not is_stub(node)]


def is_stub(function: ast.FunctionDef) -> bool:
    return isinstance(function.body[-1], ast.Raise)
