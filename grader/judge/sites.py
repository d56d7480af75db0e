"""A copy of the student's program in which each line reports its value, and what each such line reads and writes."""

import ast
from collections.abc import Iterator
from typing import Literal, NamedTuple

from grader.mistakes.edits import applied, replaced
from grader.mistakes.working import READS
from grader.sandbox.messages import WATCH, Place, Step
from grader.submission.program import Program

Kind = Literal["value", "store", "result", "argument", "dropped", "test", "loop"]


class Site(NamedTuple):
    """Names are `function/variable` for a local, `.attribute`, and `function()` for what a function returns."""

    place: Place
    kind: Kind
    writes: str
    reads: frozenset[str]
    is_read: bool  # it only reads a value, and computes none
    guards: tuple[int, ...]  # the tests and loops that it is inside
    adds: bool = False  # it is a `+=`
    passes_on: str = ""  # the variable, or the function of the student's, whose value it merely hands on
    sets_up: bool = False  # it is in a constructor
    is_constant: bool = False

    @property
    def is_from_a_generator(self) -> bool:
        """A loop over a function of the student's own, whose items we do not see."""
        return self.kind == "loop" and self.passes_on.endswith("()")

    @property
    def variable(self) -> str:
        return self.writes.rpartition("/")[2].lstrip(".")


class Watched:
    def __init__(self, program: Program) -> None:
        self.sites: list[Site] = []
        functions = (node for each in program.statements() for node in _functions(each.node))
        self._parameters = {each.name: [a.arg for a in each.args.args if a.arg != "self"] for each in functions}
        self.modules: dict[str, list[Step]] = program.steps(self._statement)

    def _statement(self, node: ast.stmt, file: str) -> ast.stmt:
        self._file = file
        is_setting = isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant)
        if isinstance(node, ast.FunctionDef | ast.ClassDef) or is_setting:
            (node,) = self._block([node], "", ())
        return node

    def _source(self, value: ast.expr, function: str) -> str:
        match value:
            case ast.Name() | ast.Attribute():
                return _names(value, function)[0]
            case ast.UnaryOp(ast.Not(), inner) | ast.Subscript(ast.Name() as inner, ast.Constant(int())):
                return self._source(inner, function)
            case ast.Call() if _callee(value) in self._parameters:
                return f"{_callee(value)}()"
            case ast.Call(ast.Name("float" | "int" | "list") | ast.Attribute(attr="array" | "asarray"), [inner, *_]):
                return self._source(inner, function)
        return ""

    def _block(self, body: list[ast.stmt], function: str, guards: tuple[int, ...]) -> list[ast.stmt]:
        return [watched for node in body for watched in self._watched(node, function, guards)]

    def _watched(self, node: ast.stmt, function: str, guards: tuple[int, ...]) -> Iterator[ast.stmt]:
        def watch(value: ast.expr, kind: Kind, writes: str, *also_read: ast.expr, adds: bool = False) -> ast.expr:
            if isinstance(value, ast.Tuple) and kind != "loop":
                return replaced(value, elts=[watch(each, kind, writes, *also_read) for each in value.elts])
            if isinstance(value, ast.Starred):
                return value
            own = [*ast.walk(value)]
            inner = own + [each for part in also_read for each in ast.walk(part)]
            arguments = {
                argument: watch(argument, "argument", f"{callee}/{parameter}")
                for call in inner
                if isinstance(call, ast.Call) and (callee := _callee(call)) in self._parameters
                for argument, parameter in zip(call.args, self._parameters[callee], strict=False)
            }
            reads = frozenset(name for each in inner for name in _names(each, function))
            place = Place(self._file, node.lineno)
            source = "" if adds else self._source(value, function)
            sets_up = function.rstrip("_").endswith("init")
            traits = adds, source, sets_up, not any(isinstance(each, ast.Name) for each in own)
            self.sites.append(Site(place, kind, writes, reads, _only_reads(value) or traits[-1], guards, *traits))
            report = [ast.Constant(len(self.sites) - 1), applied(value, arguments) if arguments else value]
            call = ast.Call(ast.Name(WATCH, ast.Load()), report + [ast.Constant(True)] * (kind == "loop"), [])
            for new in (call, call.func, *call.args[::2]):
                ast.copy_location(new, value)
            return call

        def inside(**changed: ast.expr) -> ast.stmt:
            inner = (*guards, len(self.sites) - 1) if changed else guards
            blocks = {part: getattr(node, part) for part in ("body", "orelse", "finalbody") if hasattr(node, part)}
            return replaced(
                node, **changed, **{part: self._block(body, function, inner) for part, body in blocks.items()}
            )

        match node:
            case ast.FunctionDef(name):
                yield replaced(node, body=self._block(node.body, name, ()))
            case ast.If(test) if function:
                yield inside(
                    test=watch(
                        ast.copy_location(
                            ast.UnaryOp(ast.Not(), ast.copy_location(ast.UnaryOp(ast.Not(), test), test)), test
                        ),
                        "test",
                        "",
                    )
                )
            case ast.For(target, items) if function:
                yield inside(iter=watch(items, "loop", _written(target, function)))
            case ast.ClassDef() | ast.While() | ast.With() | ast.Try():
                yield inside()
            case ast.Assign([ast.Tuple(targets), *_], ast.Tuple(values) as both) if len(targets) == len(values):
                pairs = zip(values, targets, strict=True)
                yield replaced(
                    node, value=replaced(both, elts=[watch(v, _kind(t), _written(t, function)) for v, t in pairs])
                )
            case ast.AugAssign(
                ast.Name() as target, _, value
            ):  # its operator may be the fault, so the result is watched
                result = watch(replaced(target, ctx=ast.Load()), "value", _written(target, function), value, adds=True)
                self.sites[-1] = self.sites[-1]._replace(is_read=False)
                yield from (node, ast.copy_location(ast.Assign([target], result), node))
            case (
                ast.Assign([target, *_], value)
                | ast.AugAssign(target, _, value)
                | ast.AnnAssign(target, _, ast.expr() as value)
            ):
                adds = isinstance(node, ast.AugAssign) and isinstance(node.op, ast.Add)
                kind = "store" if isinstance(node, ast.AugAssign) else _kind(target)
                indices = [each.slice for each in ast.walk(target) if isinstance(each, ast.Subscript)]
                yield replaced(node, value=watch(value, kind, _written(target, function), *indices, adds=adds))
            case ast.Return(ast.expr() as value):
                yield replaced(node, value=watch(value, "result", f"{function}()"))
            case ast.Expr(ast.Call(ast.Attribute(owner, "append" | "insert" | "copy_"), [*first, last]) as call):
                yield replaced(
                    node, value=replaced(call, args=[*first, watch(last, "store", _written(owner, function))])
                )
            case ast.Expr(ast.Call(ast.Attribute(loss, "backward") as method) as call):
                yield replaced(node, value=replaced(call, func=replaced(method, value=watch(loss, "store", ".grad"))))
            case ast.Expr(ast.BinOp() | ast.Compare() | ast.Call() as value):
                kind = "value" if isinstance(value, ast.Call) else "dropped"
                yield replaced(node, value=watch(value, kind, ""))
            case _:
                yield node


def _functions(node: ast.stmt) -> list[ast.FunctionDef]:
    return [
        each for each in (node.body if isinstance(node, ast.ClassDef) else [node]) if isinstance(each, ast.FunctionDef)
    ]


def _only_reads(value: ast.expr) -> bool:
    if isinstance(value, ast.IfExp):
        return all(isinstance(each, ast.Constant) or _only_reads(each) for each in (value.body, value.orelse))
    return isinstance(value, READS)


def _callee(call: ast.Call) -> str:
    match call.func:
        case ast.Name(name) | ast.Attribute(ast.Name("self"), name):
            return name
    return ""


def _kind(target: ast.expr) -> Kind:
    return "store" if isinstance(target, ast.Subscript) else "value"


def _written(target: ast.expr, function: str) -> str:
    """The names in a tuple share one site, and are joined by spaces."""
    match target:
        case ast.Subscript(inner) | ast.Attribute(inner, "data") | ast.Starred(inner):
            return _written(inner, function)
        case ast.Tuple(items) | ast.List(items):
            return " ".join(_written(each, function) for each in items)
    return "".join(_names(target, function)[:1])


def _names(node: ast.AST, function: str) -> list[str]:
    match node:
        case ast.Name(name):
            return [f"{function}/{name}", f"/{name}", f"{name}()"]
        case ast.Attribute(_, name):
            return [f".{name}", f"{name}()"]
    return []
