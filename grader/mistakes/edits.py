"""Edits to a function's code, written as a pattern and what takes its place.

In a pattern, a role's name stands for whatever plays that role, and a capital letter from X to Z for any expression.
"""

import ast
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import product
from typing import Any, NamedTuple, TypeVar

from grader.mistakes.roles import NAMES, Roles

Node = TypeVar("Node", bound=ast.AST)
Changes = Mapping[Any, ast.AST]  # a node → the one that takes its place
WILDCARDS = {"X", "Y", "Z"}
MAX_SINGLE_PLACES = 4


class Source(NamedTuple):
    tree: ast.FunctionDef
    roles: Roles
    nodes: list[ast.AST]


Edit = Callable[[Source], Iterable[Changes]]  # each way in which it can be made


class Swap:
    """Pairs of a pattern and its replacement, all made at once.

    With `singly`, each place where the pattern occurs is also changed alone; if that names a role, only the places in
    a statement that mentions the role. The swap applies only to code that has the role which it `needs`.
    """

    def __init__(self, *pairs: str, singly: bool | str = False, needs: str = "") -> None:
        if len(pairs) % 2 or not all(isinstance(text, str) for text in pairs):
            raise TypeError(f"an edit is pairs of old and new code, such as ('gamma * lam', 'gamma'), not {pairs!r}")
        self.pairs, self._singly, self._needs = pairs, singly, needs

    def __call__(self, source: Source) -> Iterator[Changes]:
        if self._needs and self._needs not in source.roles:
            return
        sought = dict.fromkeys(name for text in self.pairs[::2] for name in _names(text) if _is_role(name, source))
        used = (name for text in self.pairs[1::2] for name in _names(text) if _is_role(name, source))
        if not all(role in source.roles for role in (*sought, *used)):
            return
        first = {role: parsed(players[0]) for role, players in source.roles.items()}
        for players in product(*(source.roles[role] for role in sought)):
            cast = first | {role: parsed(player) for role, player in zip(sought, players, strict=True)}
            each = [self._changes(source, cast, *pair) for pair in zip(self.pairs[::2], self.pairs[1::2], strict=True)]
            if all(each):
                changes = {old: new for found in each for old, new in found.items()}
                yield changes
                if self._singly and 1 < len(changes) <= MAX_SINGLE_PLACES:
                    places = changes if self._singly is True else beside(source, self._singly, changes)
                    yield from ({place: changes[place]} for place in places)

    def _changes(self, source: Source, cast: dict[str, Any], old: str, new: str) -> dict[ast.AST, ast.AST]:
        pattern, changes = filled(parsed(old), cast), {}
        if isinstance(pattern, ast.Call) and isinstance(parsed(new), ast.stmt):
            pattern = ast.Expr(pattern)
        kind = ast.expr if isinstance(pattern, ast.Name) and pattern.id in WILDCARDS else type(pattern)
        for node in source.nodes:
            bound: dict[str, ast.AST] = {}
            is_read = isinstance(node, kind) and not isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
            if is_read and matches(pattern, node, bound):
                replacement = filled(parsed(new), cast | bound)
                is_bare = isinstance(node, ast.stmt) and isinstance(replacement, ast.expr)
                changes[node] = ast.Expr(replacement) if is_bare else replacement
        return changes


def _is_role(name: str, source: Source) -> bool:
    """A role's name is taken literally where the code has a variable of that name in another role, or in none."""
    if name in source.roles or name == "entry":
        return True
    return name in NAMES and not any(isinstance(node, ast.Name) and node.id == name for node in source.nodes)


def beside(source: Source, role: str, places: Iterable[ast.AST]) -> list[ast.AST]:
    """The places whose own statement, or the `if` that they are the test of, mentions a role."""
    players = [parsed(player) for player in source.roles.get(role, [])]
    statements = [node for node in source.nodes if isinstance(node, ast.Assign | ast.AugAssign | ast.Return | ast.If)]
    near: set[ast.AST] = set()
    for statement in statements:
        if any(matches(player, node, {}) for node in ast.walk(statement) for player in players):
            near.update(ast.walk(statement.test if isinstance(statement, ast.If) else statement))
    return [place for place in places if place in near]


@cache
def parsed(text: str) -> Any:
    (statement,) = ast.parse(text).body
    return statement.value if isinstance(statement, ast.Expr) else statement


@cache
def _names(text: str) -> list[str]:
    return [node.id for node in ast.walk(parsed(text)) if isinstance(node, ast.Name)]


def matches(pattern: Any, node: Any, bound: dict[str, ast.AST]) -> bool:
    """Sums and products match either way round."""
    if type(pattern) is ast.Name and pattern.id in WILDCARDS and isinstance(node, ast.expr):
        if pattern.id in bound:
            return ast.unparse(bound[pattern.id]) == ast.unparse(node)
        bound[pattern.id] = node
        return True
    if type(pattern) is not type(node):
        return False
    if type(pattern) is list:
        return len(pattern) == len(node) and all(matches(*pair, bound) for pair in zip(pattern, node, strict=True))
    if not isinstance(pattern, ast.AST):
        return bool(pattern == node)
    is_commutative = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Mult)
    for form in [node, replaced(node, left=node.right, right=node.left)] if is_commutative else [node]:
        trial = dict(bound)
        if all(
            matches(getattr(pattern, f, None), getattr(form, f, None), trial) for f in pattern._fields if f != "ctx"
        ):
            bound.update(trial)
            return True
    return False


def filled(template: Any, values: Mapping[str, Any]) -> Any:
    """A new copy of a template, with some of its names replaced."""
    if type(template) is list:
        return [filled(each, values) for each in template]
    if type(template) is ast.Name and template.id in values:
        value = values[template.id]
        is_other_use = hasattr(value, "ctx") and type(value.ctx) is not type(template.ctx)
        return replaced(value, ctx=template.ctx) if is_other_use else value
    if not isinstance(template, ast.AST) or not template._fields:
        return template
    return replaced(template, **{field: filled(value, values) for field, value in ast.iter_fields(template)})


def applied(node: Any, changes: Changes) -> Any:
    """A copy with the changes made, which shares with the original whatever they leave alone."""
    if type(node) is list:
        items = [applied(each, changes) for each in node]
        return items if any(map(operator.is_not, items, node)) else node
    if not isinstance(node, ast.AST):
        return node
    if node in changes:
        return applied(changes[node], {old: new for old, new in changes.items() if old is not node})
    if not changes or type(node) in (ast.Name, ast.Constant):
        return node
    parts = ((name, part) for name, part in vars(node).items() if type(part) is not int)
    fields = {name: new for name, old in parts if (new := applied(old, changes)) is not old}
    return replaced(node, **fields) if fields else node


def replaced(node: Node, **fields: object) -> Node:
    changed = type(node).__new__(type(node))
    vars(changed).update(vars(node), **fields)
    return changed


def together(*edits: Edit) -> Edit:
    """Several edits at once."""

    def edit(source: Source) -> Iterator[Changes]:
        for each in product(*(list(edit(source)) for edit in edits)):
            yield {old: new for changes in each for old, new in changes.items()}

    return edit
