"""A rule: a plain function together with its code, so that it can be edited."""

import ast
import builtins
import itertools
import linecache
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

from grader.mistakes.builtins import BUILTINS, bounded
from grader.mistakes.edits import Changes, Edit, Source, applied, filled, parsed, replaced
from grader.mistakes.roles import Roles, roles_in

CONSTANT = "constant"  # in an edit, a number that the student wrote in


@dataclass(eq=False)
class Rule:
    tree: ast.FunctionDef
    file: str
    names: dict[str, Any]  # its globals
    roles: Roles
    at_hand: Set[str] = frozenset()  # inputs that it does not take, but that an edit may use
    owner: type | None = None  # the class, if it is a method
    constant: float | None = None
    unwatched: "Rule | None" = None

    @classmethod
    def of(
        cls, function: Callable[..., Any], stated: Mapping[str, str | None] = {}, at_hand: Set[str] = frozenset()
    ) -> "Rule":
        code = function.__code__
        tree = replaced(_functions_in(code.co_filename)[code.co_firstlineno], decorator_list=[])
        roles = roles_in(tree, {**{name: name for name in at_hand}, **stated})
        return cls(tree, code.co_filename, function.__globals__, roles, at_hand)

    @cached_property
    def source(self) -> Source:
        return Source(self.tree, self.roles, [node for statement in self.tree.body for node in ast.walk(statement)])

    @cached_property
    def mentions(self) -> set[str]:
        return {node.id for node in self.source.nodes if isinstance(node, ast.Name)}

    @cached_property
    def parameters(self) -> list[str]:
        own = [each.arg for each in self.tree.args.args]
        return own + sorted(self.mentions & self.at_hand - {*own})

    @cached_property
    def chooses(self) -> bool:
        """Whether one call may have several outcomes."""
        return any(name == "any_of" or getattr(self.names.get(name), "chooses", False) for name in self.mentions)

    @cached_property
    def function(self) -> Any:
        return self._with_constant(0.0)

    def _maker(self, parameter: str, changes: Changes) -> Callable[[Any], Any]:
        """Compiles the rule, with every loop bounded, inside a function that gives it one more name."""
        tree = applied(self.tree, changes)
        loops = {node: _bounded(node) for node in ast.walk(tree) if isinstance(node, ast.For | ast.While)}
        tree = replaced(applied(tree, loops) if loops else tree, name="_rule")
        if extra := self.parameters[len(tree.args.args) :]:
            tree.args = replaced(tree.args, args=[*tree.args.args, *map(ast.arg, extra)], defaults=[])
        ours: dict[str, Any] = {name: BUILTINS[name] for name in self.mentions & BUILTINS.keys() - self.names.keys()}
        ours |= {"_loop": bounded, "_forever": itertools.repeat, "__class__": self.owner}
        maker = parsed(f"def _maker({', '.join(ours)}, {parameter}): return _rule")
        module = ast.Module([replaced(maker, body=[tree, *maker.body])], [])
        defined: dict[str, Any] = {}
        exec(compile(ast.fix_missing_locations(module), self.file, "exec"), self.names, defined)
        return partial(defined["_maker"], *ours.values())

    def __call__(self, inputs: Mapping[str, Any]) -> Any:
        return self.function(*[inputs[name] for name in self.parameters])

    def with_tree(self, tree: ast.FunctionDef) -> "Rule":
        return Rule(tree, self.file, self.names, self.roles, self.at_hand, self.owner)

    def edited(self, edit: Edit) -> Iterator["Rule"]:
        """Each way to make the edit."""
        return (self.with_tree(applied(self.tree, changes)) for changes in edit(self.source))

    def unknown_names(self, original: "Rule") -> set[str]:
        """Those that an edit has brought in, and that mean nothing here."""
        bound = {node.id for node in self.source.nodes if isinstance(node, ast.Name) and type(node.ctx) is ast.Store}
        known = {*original.mentions, *self.parameters, *bound, CONSTANT}
        return self.mentions - known - self.names.keys() - BUILTINS.keys() - vars(builtins).keys()

    @cached_property
    def _with_constant(self) -> Callable[[float], Any]:
        return self._maker(CONSTANT, {})

    def with_constant(self, constant: float) -> "Rule":
        return self._with_function(self._with_constant(constant), constant)

    def watched(self, changes: Changes, see: Callable[..., Any]) -> "Rule":
        """With changes that call `_see`."""
        rule = self._with_function(self._maker("_see", changes)(see))
        rule.unwatched = self
        return rule

    def _with_function(self, function: Any, constant: float | None = None) -> "Rule":
        rule = Rule.__new__(Rule)
        vars(rule).update(vars(self), function=function, constant=constant)
        return rule


def _bounded(loop: ast.For | ast.While) -> ast.For:
    if isinstance(loop, ast.For):
        return replaced(loop, iter=filled(parsed("_loop(X)"), {"X": loop.iter}))
    header = filled(parsed("for _ in _loop(_forever(0)):\n if not X: break"), {"X": loop.test})
    return replaced(header, body=[*header.body, *loop.body])  # type: ignore[no-any-return]


@cache
def _functions_in(file: str) -> dict[int, ast.FunctionDef]:
    """By their first line, which is a decorator's if they have one."""
    nodes = ast.parse("".join(linecache.getlines(file))).body
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef))
    return {min([node.lineno, *(each.lineno for each in node.decorator_list)]): node for node in functions}
