"""Find the definition that a lab grades, also under a near name."""

import ast
import difflib
import re
from collections.abc import Iterable, Set

from grader.submission.methods import all_defs
from grader.submission.outline import Outline
from grader.submission.read import Cell


def by_near_name(outline: Outline, name: str, methods: Set[str], taken: Set[str]) -> str | None:
    """The one definition whose name is `name` but for case, underscores or a slip of the finger."""
    return _only(candidate for candidate in _candidates(outline, methods, taken) if _is_near(candidate, name))


def near_method(outline: Outline, owner: str, name: str) -> str | None:
    """The one method of the class that is nearly `name`, in a file that has no `def name` at all."""
    node = outline.bound[owner].node if owner in outline.bound else None
    methods = (
        [each.name for each in node.body if isinstance(each, ast.FunctionDef)] if isinstance(node, ast.ClassDef) else []
    )
    if name in methods:
        return None
    return _only(each for each in methods if _is_near(each, name) and not all_defs(outline.statements, name))


def _is_near(candidate: str, name: str) -> bool:
    return bool(difflib.get_close_matches(_bare(candidate), [_bare(name)], cutoff=0.85))


def by_traits(outline: Outline, traits: Set[str], methods: Set[str], taken: Set[str]) -> str | None:
    """The one definition that mentions all the attribute names in `traits`."""
    candidates = _candidates(outline, methods, taken) if traits else []
    return _only(name for name in candidates if traits <= outline.bound[name].mentions)


def cells_defining(cells: Iterable[Cell], name: str) -> list[Cell]:
    """The cells, of any kind, whose text defines `name`. Quick, since nothing is parsed."""
    pattern = re.compile(rf"^[ \t]*(?:def|class) +{re.escape(name)}\b", re.MULTILINE)
    return [cell for cell in cells if name in cell.source and pattern.search(cell.source)]


def instances_of(outline: Outline, classes: Set[str]) -> set[str]:
    """The globals that hold an object of one of the classes. Graded code that reads one is not reading `self`."""
    calls = ((name, getattr(each.node, "value", None)) for name, each in outline.bound.items())
    return {name for name, call in calls if isinstance(call, ast.Call) and getattr(call.func, "id", "") in classes}


def _candidates(outline: Outline, methods: Set[str], taken: Set[str]) -> list[str]:
    """Classes that have one of the methods or, for a lab without methods, functions."""
    return [
        name
        for name, statement in outline.bound.items()
        if name not in taken
        and isinstance(statement.node, ast.ClassDef if methods else ast.FunctionDef)
        and (not methods or methods & statement.mentions)
    ]


def _bare(name: str) -> str:
    return name.lower().replace("_", "").removesuffix("agent")


def _only(names: Iterable[str]) -> str | None:
    found = list(names)
    return found[0] if len(found) == 1 else None
