"""A rule's working on one call: the value of each of its expressions, and the sums written out for a pencil."""

import ast
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from grader.drivers.plain import numbers_in, plain
from grader.mistakes.edits import applied, filled, parsed, replaced
from grader.mistakes.rule import Rule
from grader.report.results import show

MAX_NUMBERS, MAX_TIMES, MAX_LINES = 60, 40, 6
READS = (ast.Name, ast.Attribute, ast.Subscript, ast.Constant)


class Value(Struct, array_like=True):
    """One expression of right working."""

    numbers: list[list[float]]  # each time that it was worked out
    name: str = ""  # of the variable that it is assigned to
    is_read: bool = False  # it only reads a value, and computes none


class Working(Struct):
    values: list[Value] = []
    loops: list[int] = []  # how many times each loop went round
    lines: list[str] = []


def watched(rule: Rule, see: Callable[[ast.expr, Any], None]) -> Rule:
    """The rule, with each of its expressions reporting its value to `see`."""
    skipped: set[ast.AST] = {node.func for node in rule.source.nodes if isinstance(node, ast.Call)}
    for node in rule.source.nodes:
        if isinstance(node, ast.JoinedStr | ast.pattern | ast.arguments):
            skipped.update(ast.walk(node))
    nodes = [
        node
        for node in dict.fromkeys(rule.source.nodes)
        if isinstance(node, ast.expr) and not isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
        if node not in skipped and not isinstance(node, ast.Starred | ast.Slice | ast.Tuple | ast.Lambda)
    ]

    def report(index: int, value: Any) -> Any:
        see(nodes[index], value)
        return value

    return rule.watched({node: filled(parsed(f"_see({i}, X)"), {"X": node}) for i, node in enumerate(nodes)}, report)


class Recorder:
    """Calling its `rule` fills its `working`."""

    def __init__(self, rule: Rule) -> None:
        spelt_out = {
            node: ast.Assign([node.target], ast.BinOp(replaced(node.target, ctx=ast.Load()), node.op, node.value))
            for node in rule.source.nodes
            if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Subscript)
        }
        rule = rule.with_tree(applied(rule.tree, spelt_out))
        nodes = rule.source.nodes
        self._targets = {n.value: n.targets[0] for n in nodes if isinstance(n, ast.Assign)}
        assigned = {
            ast.unparse(n.targets[0]) for n in nodes if isinstance(n, ast.Assign) and not isinstance(n.value, READS)
        }
        self._computed = {node for node in nodes if isinstance(node, ast.Name) and node.id in assigned}
        self._loops = {node.iter for node in nodes if isinstance(node, ast.For)}
        self.rule = watched(rule, self._see)
        self.clear()

    def clear(self) -> None:
        self._latest: dict[ast.AST, Any] = {}
        self._values: dict[ast.AST, Value] = {}
        self.working = Working()

    def _see(self, node: ast.expr, value: Any) -> None:
        if node in self._loops:
            self.working.loops.append(len(value) if hasattr(value, "__len__") else _length_hint(value))
        if hasattr(value, "__next__"):
            return
        self._latest[node] = value = plain(value)
        if 0 < len(numbers := numbers_in(value)) <= MAX_NUMBERS:
            if node not in self._values:
                name = ast.unparse(self._targets[node]) if node in self._targets else ""
                self._values[node] = Value([], name, isinstance(node, READS) and node not in self._computed)
                self.working.values.append(self._values[node])
            if len(self._values[node].numbers) < MAX_TIMES:
                self._values[node].numbers.append([float(number) for number in numbers])
        if node in self._targets and type(value) in (int, float) and len(self.working.lines) < MAX_LINES:
            sum_, result = self._written(node), show(value)
            if sum_ != result or not isinstance(node, READS):
                self.working.lines.append(" = ".join(dict.fromkeys([self._label(self._targets[node]), sum_, result])))

    def _label(self, target: ast.expr) -> str:
        if isinstance(target, ast.Subscript):
            index = self._latest.get(target.slice)
            return f"{self._label(target.value)}[{ast.unparse(target.slice) if index is None else index}]"
        return ast.unparse(target).replace("_", " ")

    def _written(self, node: ast.expr) -> str:
        text = ast.unparse(self._in_numbers(node, is_first=True))
        return text.replace(" ** ", "^").replace(" * ", " × ").replace(" - ", " − ")

    def _in_numbers(self, node: ast.expr, is_first: bool = False) -> ast.expr:
        match node:
            case ast.IfExp(test, body, orelse):
                return self._in_numbers(body if self._latest.get(test) else orelse, is_first)
            case ast.BinOp(left, op, right):
                return ast.BinOp(self._in_numbers(left, is_first), op, self._in_numbers(right))
            case ast.Call(ast.Name(), [argument]) if 0 < len(numbers_in(self._latest.get(argument))) < 7:
                return replaced(node, args=[ast.Name(show(self._latest[argument]))])
        text = show(self._latest.get(node))
        return ast.Name(f"({text})" if text.startswith("-") and not is_first else text)


def _length_hint(items: Any) -> int:
    return int(items.__length_hint__()) if hasattr(items, "__length_hint__") else -1
