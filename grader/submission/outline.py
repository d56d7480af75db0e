"""A module's statements, and which of them a set of names depends on."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set

from grader.errors import Unreadable
from grader.submission.names import Statement, analyse
from grader.submission.read import Cell

MAX_STATEMENTS = 10_000


class Outline:
    def __init__(self, cells: Iterable[Cell]) -> None:
        self.cells = [analyse(cell.label, cell.source) for cell in cells if cell.kind == "code"]
        self.statements = [statement for cell in self.cells for statement in cell.analysed]
        if len(self.statements) > MAX_STATEMENTS:
            raise Unreadable(f"The file has more than the limit of {MAX_STATEMENTS:,} top-level statements.")
        self.bound: dict[str, Statement] = {name: each for each in self.statements for name in each.binds}
        self._touches = self._follow_changes()

    def select(self, wanted: Set[str], supplied: Set[str] = frozenset()) -> list[Statement]:
        """The statements that leave `wanted` as Run All would, in order. `supplied` names need no definition."""
        needs, reach = self._follow_reads(supplied)
        live = _closure(wanted, reach)
        selected = []
        for statement, touches, reads in reversed([*zip(self.statements, self._touches, needs, strict=True)]):
            if live & touches - supplied or (statement.is_star_import and any(map(self._is_unknown, live - supplied))):
                selected.append(statement)
                if statement.replaces:
                    live -= statement.binds
                live |= reads
        return selected[::-1]

    def reach(self, wanted: Set[str], supplied: Set[str]) -> set[str]:
        """The globals that using the wanted names may read."""
        return _closure(wanted, self._follow_reads(supplied)[1])

    def definitions_of(self, owner: str, name: str) -> Iterator[tuple[Statement, ast.FunctionDef]]:
        """Each `def` that becomes the method `owner.name` or, where there is no class, the function `name`."""
        latest = None
        for statement in self.statements:
            match statement.node:
                case ast.ClassDef(found, body=body) if found == owner:
                    yield from (
                        (statement, each) for each in body if isinstance(each, ast.FunctionDef) and each.name == name
                    )
                case ast.FunctionDef(found) as function if found == name:
                    latest = statement, function
                    if owner in (name, ""):
                        yield latest
                case ast.Assign([ast.Attribute(ast.Name(found), method)]) if latest and (found, method) == (
                    owner,
                    name,
                ):
                    yield latest

    def undefined(self, statements: Iterable[Statement]) -> set[str]:
        read = {name for statement in statements for name in statement.reads | statement.reads_later}
        return {name for name in read - self.bound.keys() if not hasattr(builtins, name)}

    def _is_unknown(self, name: str) -> bool:
        """Could a star import be what defines the name?"""
        return not hasattr(builtins, name) and not (name in self.bound and self.bound[name].imports)

    def _follow_changes(self) -> list[set[str]]:
        """For each statement, the names that it may bind or change, also through aliases and functions."""
        latest: dict[str, Statement] = {}
        same: dict[str, set[str]] = {}
        touches = []
        for statement in self.statements:
            if statement.replaces:
                for name in statement.binds:
                    same.pop(name, None)
            for alias, name in statement.aliases:
                same.setdefault(alias, set()).update({name}, same.get(name, ()))
            # `CONFIG.update(…)` changes a value; `np.save(…)` and `Agent.demo()` do not.
            changed = statement.changes | {name for name in statement.sends_to if _is_value(latest.get(name))}
            for function, arguments in statement.calls.items():
                if function in latest:
                    globals_changed, changes_arguments = latest[function].effects_of_calling
                    changed |= globals_changed | (arguments if changes_arguments else set())
            touches.append(statement.binds.union(changed, *(same.get(name, ()) for name in changed)))
            latest.update(dict.fromkeys(statement.binds, statement))
        return touches

    def _follow_reads(self, supplied: Set[str]) -> tuple[list[set[str]], dict[str, set[str]]]:
        """What each statement reads as it runs, and what using each name at the end would go on to read."""
        reach: dict[str, set[str]] = defaultdict(set)
        needs = []
        for statement, touches in zip(self.statements, self._touches, strict=True):
            needs.append(_closure(statement.reads, reach) if statement.calls else statement.reads)
            carried = statement.reads_later.union(*(reach[name] for name in statement.reads))
            for name in touches - supplied:
                reach[name] = carried if statement.replaces and name in statement.binds else reach[name] | carried
        return needs, reach


def _closure(names: Set[str], reach: dict[str, set[str]]) -> set[str]:
    found, pending = set(names), list(names)
    while pending:
        new = reach.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found


def _is_value(binding: Statement | None) -> bool:
    return binding is not None and not binding.imports and not isinstance(binding.node, ast.ClassDef)
