"""What each top-level statement does with global names."""

import ast
import symtable
from collections.abc import Iterator
from functools import cached_property, lru_cache
from types import CodeType
from typing import NamedTuple

from grader.errors import Unreadable
from grader.submission.syntax import Parsed, Reading

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
_BRANCHES = (ast.If, ast.For, ast.While, ast.Try, ast.Match, ast.AsyncFor)
_COMPREHENSIONS = {"listcomp", "setcomp", "dictcomp", "genexpr"}


class Effects(NamedTuple):
    globals: set[str]  # those that it may change
    changes_arguments: bool
    calls: set[str]  # the names of functions, classes and methods


class Statement:
    def __init__(self, label: str, parsed: Parsed) -> None:
        self.label = label
        self.node, self.code, self.text = parsed
        self.binds: set[str] = set()
        self.reads: set[str] = set()  # as the statement runs
        self.reads_later: set[str] = set()  # when a function that it defines is called
        self.binds_later: set[str] = set()  # through `global`
        self.changes: set[str] = set()  # x in `x.a = …`, `x[i] = …`
        self.sends_to: set[str] = set()  # x in `x.update(…)`, which may change it
        self.calls: dict[str, set[str]] = {}  # a called name → the names passed to it
        self.aliases: list[tuple[str, str]] = []
        self.imports: list[ast.Import | ast.ImportFrom] = []
        # Whether the names it binds are sure to be bound afresh, so that no earlier binding matters.
        self.replaces = not isinstance(self.node, _BRANCHES)
        self._note_scope(symtable.symtable(self.text.replace("await ", ""), label, "exec"), later=False)
        for node in _outside_functions(self.node):
            self._note(node)
        self.is_star_import = any(node.names[0].name == "*" for node in self.imports)

    def _note_scope(self, scope: symtable.SymbolTable, later: bool) -> None:
        top = scope.get_type() == "module"
        for symbol in scope.get_symbols():
            name = symbol.get_name()
            if (symbol.is_referenced() or (not top and symbol.is_declared_global())) and (
                top or symbol.is_global() or scope.get_type() == "class"
            ):
                (self.reads_later if later else self.reads).add(name)
            if (top or symbol.is_declared_global()) and (symbol.is_assigned() or symbol.is_imported()):
                (self.binds_later if later else self.binds).add(name)
        for child in scope.get_children():
            deferred = child.get_type() == "function" and child.get_name() not in _COMPREHENSIONS
            self._note_scope(child, later or deferred)

    def _note(self, node: ast.AST) -> None:
        self.changes.update(_changed_by(node))
        match node:
            case ast.AugAssign(ast.Name(name)) | ast.Delete([ast.Name(name)]):
                self.reads.add(name)
            case ast.AnnAssign(value=None):
                self.replaces = False
            case ast.Expr(ast.Call(ast.Attribute() as method)):
                self.sends_to.update(_root(method))
            case ast.Call(ast.Name(function) | ast.Attribute(ast.Name(function)), arguments, keywords):
                passed = [*arguments, *(keyword.value for keyword in keywords)]
                self.calls.setdefault(function, set()).update(a.id for a in passed if isinstance(a, ast.Name))
            case ast.Assign([ast.Name(alias)], ast.Name(name)):
                self.aliases.append((alias, name))
            case ast.For(ast.Name(alias), ast.Tuple(items) | ast.List(items)):
                self.aliases += [(alias, item.id) for item in items if isinstance(item, ast.Name)]
            case ast.Import() | ast.ImportFrom():
                self.imports.append(node)
            case ast.FunctionDef() | ast.ClassDef():
                for decorator in node.decorator_list:
                    self.calls.update({name: set() for name in _root(decorator) if name not in self.calls})

    @cached_property
    def effects(self) -> dict[str, Effects]:
        """Of calling the function that it defines, or each of a class's own static and class methods."""
        if isinstance(node := self.node, ast.FunctionDef):
            return {node.name: self._effects(node)}
        methods = node.body if isinstance(node, ast.ClassDef) else []
        return {
            each.name: self._effects(each)
            for each in methods
            if isinstance(each, ast.FunctionDef) and [first.arg for first in each.args.args[:1]] != ["self"]
        }

    def _effects(self, function: ast.FunctionDef) -> Effects:
        changed, calls, declared = set[str](), set[str](), set[str]()
        for node in ast.walk(function):
            changed.update(_changed_by(node))
            match node:
                case ast.Expr(ast.Call(ast.Attribute(owner, "update" | "append" | "extend" | "add" | "clear" | "pop"))):
                    changed.update(_root(owner))
                case ast.Call(ast.Name(name)):
                    calls.add(name)
                case ast.Call(ast.Attribute(ast.Name(name), method)):
                    calls |= {name, method}
                case ast.Global(names):
                    declared.update(names)
        arguments = {argument.arg for argument in function.args.args}
        own_class = self.binds if function is not self.node and "cls" in changed else set()
        changed_globals = (self.binds_later & declared) | (changed & self.reads_later - arguments) | own_class
        return Effects(changed_globals, bool(changed & arguments - {"cls"}), calls)

    @cached_property
    def mentions(self) -> set[str]:
        """Every global and attribute name in the statement, at any depth."""
        return {name for code in _nested(self.code) for name in code.co_names}


class Analysis(Reading):
    def __init__(self, label: str, source: str) -> None:
        super().__init__(label, source)
        self.analysed = [Statement(label, parsed) for parsed in self.statements]


_remembered = lru_cache(maxsize=1024)(Analysis)


def analyse(label: str, source: str) -> Analysis:
    """Most cells of a class's notebooks are the template's, so cells of ordinary size are analysed only once."""
    try:
        return _remembered(label, source) if len(source) < 20_000 else Analysis(label, source)
    except RecursionError as error:
        raise Unreadable(f"The code in {label} is nested too deeply to be read.") from error


def _outside_functions(statement: ast.stmt) -> Iterator[ast.AST]:
    pending: list[ast.AST] = [statement]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, _SCOPES):
            pending += getattr(node, "decorator_list", [])
        else:
            pending += ast.iter_child_nodes(node)


def _changed_by(node: ast.AST) -> list[str]:
    match node:
        case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
            return _root(node)
        case ast.Call(ast.Name("setattr" | "delattr"), [owner, *_]):
            return _root(owner)
    return []


def _root(node: ast.expr) -> list[str]:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return [node.id] if isinstance(node, ast.Name) else []


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
