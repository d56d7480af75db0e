"""A module's statements, and which of them a set of names depends on."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set

from grader.errors import Unreadable
from grader.submission.blocks import BLOCKS, inside, thinned
from grader.submission.names import Statement, analyse
from grader.submission.read import Cell

MAX_STATEMENTS = 10_000
Links = Mapping[str, set[str]]


class Outline:
    def __init__(self, cells: Iterable[Cell]) -> None:
        self.cells = [analyse(cell.label, cell.source) for cell in cells if cell.kind == "code"]
        self.statements = [statement for cell in self.cells for statement in cell.analysed]
        if len(self.statements) > MAX_STATEMENTS:
            raise Unreadable(f"The file has more than the limit of {MAX_STATEMENTS:,} top-level statements.")
        self.bound: dict[str, Statement] = {}  # the last statement to bind each name
        self._shared: dict[str, set[str]] = {}  # the other names that change when a name's value does
        self._touches = [self._follow(statement) for statement in self.statements]

    def select(self, wanted: Set[str], supplied: Set[str] = frozenset()) -> list[Statement]:
        """The statements that leave `wanted` as Run All would, in order. `supplied` names need no definition."""
        needs, reach = self._follow_reads(supplied)
        live = _closure(wanted, reach)
        selected = []
        for statement, touches, reads in reversed([*zip(self.statements, self._touches, needs, strict=True)]):
            if live & touches - supplied or (statement.is_star_import and any(map(self._is_unknown, live - supplied))):
                if isinstance(statement.node, BLOCKS) and not statement.is_star_import:
                    statement, reads = self._thinned(statement, live, supplied, reach)
                if statement.replaces:
                    live -= statement.binds
                selected.append(statement)
                live |= reads
        return selected[::-1]

    def reach(self, wanted: Set[str], supplied: Set[str]) -> set[str]:
        """The globals that using the wanted names may read."""
        return _closure(wanted, self._follow_reads(supplied)[1])

    def undefined(self, statements: Iterable[Statement]) -> set[str]:
        read = {name for statement in statements for name in statement.reads | statement.reads_later}
        return {name for name in read - self.bound.keys() if not hasattr(builtins, name)}

    def _is_unknown(self, name: str) -> bool:
        """Could a star import be what defines the name?"""
        return not hasattr(builtins, name) and not (name in self.bound and self.bound[name].imports)

    def _thinned(
        self, block: Statement, live: set[str], supplied: Set[str], reach: Links
    ) -> tuple[Statement, set[str]]:
        """A loop or a branch with only what the live names depend on: a sweep over γ, say, without its training."""
        reads: set[str] = set()
        writers: dict[str, list[Statement]] = defaultdict(list)
        for inner in inside(block):
            for name in self._touched_by(inner) - supplied:
                writers[name].append(inner)
        pending = set(live)
        while True:
            while pending:
                for inner in writers.pop(pending.pop(), ()):
                    pending |= (more := _closure(inner.reads, reach) - reads)
                    reads |= more
            needed = (live | reads) - supplied
            thin = thinned(block, lambda inner, needed=needed: not needed.isdisjoint(self._touched_by(inner)))  # type: ignore[misc]
            if not (pending := _closure(thin.reads, reach) - reads):  # what the headers of its loops and branches read
                return thin, reads
            reads |= pending

    def _follow(self, statement: Statement) -> set[str]:
        """Take in the next statement, and give the names that it may bind or change."""
        for name in statement.binds if statement.replaces else ():
            self._shared.pop(name, None)
        for alias, name in statement.aliases:
            self._shared.setdefault(alias, set()).add(name)
            self._shared.setdefault(name, set()).add(alias)
        if isinstance(statement.node, ast.ClassDef | ast.FunctionDef):  # it holds on to its bases and defaults
            for name in statement.reads - statement.binds:
                self._shared.setdefault(name, set()).update(statement.binds)
        touches = self._touched_by(statement)
        self.bound.update(dict.fromkeys(statement.binds, statement))
        return touches

    def _touched_by(self, statement: Statement) -> set[str]:
        # `CONFIG.update(…)` changes a value; `np.save(…)` and `Agent.demo()` do not.
        changed = statement.changes | {name for name in statement.sends_to if _is_value(self.bound.get(name))}
        for function, arguments in statement.calls.items():
            globals_changed, changes_arguments = self._effects_of_calling(function, statement.mentions)
            changed |= globals_changed | (arguments if changes_arguments else set())
        return statement.binds | _closure(changed, self._shared)

    def _effects_of_calling(self, name: str, methods: Set[str]) -> tuple[set[str], bool]:
        """The globals that a call may change, through the calls that it makes too, and whether it changes arguments."""
        changed, changes_arguments, pending, seen = set[str](), False, [(name, methods)], {name}
        for callee, called in pending:
            for function, effects in self.bound[callee].effects.items() if callee in self.bound else ():
                if function == callee or function in called:
                    changed |= effects.globals
                    changes_arguments |= effects.changes_arguments and (callee == name or function == callee)
                    pending += [(each, effects.calls) for each in effects.calls - seen]
                    seen |= effects.calls
        return changed, changes_arguments

    def _follow_reads(self, supplied: Set[str]) -> tuple[list[set[str]], Links]:
        """What each statement reads as it runs, and what using each name at the end would go on to read."""
        reach: dict[str, set[str]] = defaultdict(set)
        needs = []
        for statement, touches in zip(self.statements, self._touches, strict=True):
            needs.append(_closure(statement.reads, reach) if statement.calls and touches else statement.reads)
            carried = statement.reads_later.union(*(reach[name] for name in statement.reads))
            for name in touches - supplied:
                if name not in statement.binds:
                    reach[name] = reach[name] | carried
                elif statement.replaces:
                    reach[name] = carried
                else:  # a loop's variable does not carry all that the loop's body uses
                    sources = (reach[source] for alias, source in statement.aliases if alias == name)
                    reach[name] = reach[name].union(statement.reads_later, *sources)
        return needs, reach


def _closure(names: Set[str], links: Links) -> set[str]:
    found, pending = set(names), list(names)
    while pending:
        new = links.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found


def _is_value(binding: Statement | None) -> bool:
    return binding is not None and not binding.imports and not isinstance(binding.node, ast.ClassDef)
