"""A cell's text → Python statements, whatever magics and syntax errors it holds."""

import ast
import keyword
import re
import warnings
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple

from grader.sandbox.messages import SYNTAX_ERROR

MAX_REPAIRS = 30
MAGICS_THAT_RUN_PYTHON = {"time", "capture", "prun"}


class Parsed(NamedTuple):
    node: ast.stmt
    code: CodeType
    text: str  # the statement alone, as valid Python


class Reading:
    """One cell, read as Run All would run it, except that a syntax error costs only the definition it is in."""

    def __init__(self, label: str, source: str) -> None:
        self.label = label
        self.lines = source.split("\n")  # as the student would count them
        self.errors: list[tuple[int, str]] = []
        self.written_files: dict[str, str] = {}
        self._adding_to = ""  # in a script, the class that an `%%add_to` line has named for the functions after it
        with warnings.catch_warnings(action="ignore"):
            self.statements = list(self._read(source, 0))

    def _read(self, source: str, offset: int) -> Iterator[Parsed]:
        try:
            statements = self._parse(source, offset)
        except SyntaxError:
            statements = self._repair(_without_magics(source), offset)
        for parsed in statements:
            for statement in self._expand(parsed):
                yield statement
                if not isinstance(node := statement.node, ast.FunctionDef):
                    self._adding_to = ""
                elif self._adding_to:
                    yield from self._attach(self._adding_to, node)

    def _attach(self, owner: str, function: ast.FunctionDef) -> list[Parsed]:
        return (
            self._parse(f"{owner}.{function.name} = {function.name}", function.lineno - 1)
            if owner.isidentifier() and not keyword.iskeyword(owner)
            else []
        )

    def _parse(self, source: str, offset: int) -> list[Parsed]:
        source = "\n" * offset + source
        try:
            nodes = list(_flatten(ast.parse(source, self.label).body))
            lines = source.encode().split(b"\n")
            return [Parsed(node, compile_statement(node, self.label), _text(node, lines)) for node in nodes]
        except (RecursionError, MemoryError) as error:
            raise SyntaxError("the code is nested too deeply") from error
        except ValueError as error:
            raise SyntaxError(str(error)) from error

    def _repair(self, source: str, offset: int) -> list[Parsed]:
        """Swap each broken statement or method for one that raises its syntax error when it is needed."""
        lines = source.split("\n")
        original, stand_in = lines.copy(), ""
        for _ in range(min(MAX_REPAIRS, 3_000_000 // (len(source) + 1))):  # each repair parses the whole again
            try:
                return self._parse("\n".join(lines), offset)
            except SyntaxError as error:
                at = min(max((error.lineno or 1) - offset, 1), len(lines)) - 1
                if header := re.search(r"expected an indented block after .* on line (\d+)", error.msg):
                    at = int(header[1]) - offset - 1
                if SYNTAX_ERROR in lines[at]:
                    break
                self.errors.append((at + offset + 1, error.msg))
                stand_in = f"{SYNTAX_ERROR}({error.msg!r}, {self.label!r}, {at + offset + 1})"
                start, end = _broken_block(lines, at) if error.lineno else (0, len(lines))
                if "after function definition" in error.msg:
                    end = next((i for i in range(end, len(lines)) if _begins_a_definition(lines, i, start)), len(lines))
                    if not re.search(
                        r"(?m)^\s*[^\s#]", "\n".join(lines[at + 1 : end])
                    ):  # nothing but comments: a blank
                        stand_in = "raise NotImplementedError"
                lines[start:end] = [_raising(lines[start:end], stand_in)] + [""] * (end - start - 1)
        return self._parse(_raising(["", *original], stand_in), offset)

    def _expand(self, statement: Parsed) -> Iterator[Parsed]:
        """IPython turns magics into calls, and exported scripts keep them so. Take out the Python that they hold."""
        match statement.node:
            case ast.Expr(
                ast.Call(
                    ast.Attribute(ast.Call(ast.Name("get_ipython"))),
                    [ast.Constant(str(magic)), ast.Constant(str(argument)), *rest],
                )
            ):
                pass
            case _:
                yield statement
                return
        line = statement.node.lineno
        match rest:
            case [ast.Constant(str(body))] if magic == "add_to":
                yield from self._add_to(argument.strip(), body, line)
            case [ast.Constant(str(body))] if magic in MAGICS_THAT_RUN_PYTHON:
                yield from self._read(body, self._body_offset(body, line))
            case [ast.Constant(str(body))] if magic in ("writefile", "file"):
                self.written_files[argument.strip()] = body
            case [] if magic == "add_to":
                self._adding_to = argument
            case [] if magic == "pylab":
                yield from self._read("from numpy import *; import numpy, numpy as np", line - 1)
            case [] if magic == "time":
                yield from self._read(argument, line - 1)
            case [] if magic == "run" and (script := re.fullmatch(r"(?:-i +)?(?:\./)?(\w+)\.py", argument.strip())):
                yield from self._read(f"from {script[1]} import *", line - 1)

    def _add_to(self, owner: str, body: str, line: int) -> Iterator[Parsed]:
        """As jdc does: skip what precedes the first function, and leave each function as a global too."""
        started = False
        for statement in self._read(body, self._body_offset(body, line)):
            node = statement.node
            started = started or isinstance(node, ast.FunctionDef)
            if started:
                yield statement
            if isinstance(node, ast.FunctionDef):
                yield from self._attach(owner, node)

    def _body_offset(self, body: str, line: int) -> int:
        """Where a cell magic's body starts. A script keeps it in a string, so its lines are numbered after the end."""
        if self.lines[line - 1].lstrip().startswith("%%"):
            return line
        offset = len(self.lines)
        self.lines += body.split("\n")
        return offset


def compile_statement(node: ast.stmt, label: str, flags: int = 0) -> CodeType:
    flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    code: CodeType = compile(ast.Module([node], []), label, "exec", flags, dont_inherit=True)
    return code


def _without_magics(source: str) -> str:
    if not re.search(r"^\s*[%!?]|= *[%!]|\?\s*$|^\s*(>>>|In \[)", source, re.MULTILINE) and not re.match(
        r"(\s*\n)?[ \t]+\S", source
    ):
        return source  # nothing that IPython would change, so spare its import
    from IPython.core.inputtransformer2 import TransformerManager

    leading_blank_lines = source[: len(source) - len(source.lstrip())].count("\n")
    try:
        return "\n" * leading_blank_lines + str(TransformerManager().transform_cell(source))
    except Exception:  # its tokenizer gives up on some broken code; the repair deals with that
        return source


def _flatten(nodes: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Take apart what only groups statements, so that each can be run, or fail, without the others."""
    for node in nodes:
        match node:
            case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")])):
                for inner in _flatten(node.body):
                    yield ast.copy_location(ast.If(node.test, [inner], []), inner)
            case ast.Import(names) if len(names) > 1:
                yield from (ast.copy_location(ast.Import([name]), node) for name in names)
            case ast.ImportFrom(module, names, level) if len(names) > 1:
                yield from (ast.copy_location(ast.ImportFrom(module, [name], level), node) for name in names)
            case _:
                yield node


def _text(node: ast.stmt, lines: list[bytes]) -> str:
    if node.col_offset or isinstance(node, ast.Import | ast.ImportFrom) or getattr(node, "decorator_list", None):
        return ast.unparse(node)
    own = lines[node.lineno - 1 : node.end_lineno]
    return b"\n".join([*own[:-1], own[-1][: node.end_col_offset]]).decode()


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _broken_block(lines: list[str], at: int) -> tuple[int, int]:
    """The lines of the method, or else of the top-level statement, that line `at` belongs to."""

    def opens(index: int) -> bool:
        line = lines[index].strip()
        return bool(line) and not re.match(r"[#)\]}]|(else|elif|except|finally|return)\b", line)

    start = next((i for i in range(at, -1, -1) if opens(i) and not indent(lines[i])), 0)
    methods = [i for i in range(start + 1, at + 1) if re.match(r"\s+def\s+\w", lines[i])]
    if methods and lines[start].startswith("class"):
        start = max(i for i in methods if indent(lines[i]) <= indent(lines[methods[0]]))
    depth = indent(lines[start])
    return start, next((i for i in range(at + 1, len(lines)) if opens(i) and indent(lines[i]) <= depth), len(lines))


def _begins_a_definition(lines: list[str], index: int, broken: int) -> bool:
    """A body that was left unindented runs on to the next definition or, without a `return`, is no body at all."""
    is_body = any(re.match(r"\s*(return\b|self\.|\"\"\"|''')", line) for line in lines[broken + 1 : index + 1])
    is_definition = re.match(r"\s*(def|class|@)\b", lines[index]) and indent(lines[index]) <= indent(lines[broken])
    return bool(is_definition) or not is_body


def _raising(block: list[str], stand_in: str) -> str:
    if function := re.match(r"([ \t]*)def\s+([^\W\d]\w*)", block[0].replace("\xa0", " "), re.ASCII):
        return f"{function[1]}def {function[2]}(*args, **kwargs): {stand_in}"
    return stand_in if stand_in.startswith("raise") else " = ".join([*_names_bound(block), stand_in])


def _names_bound(lines: list[str]) -> list[str]:
    """What top-level lines that do not parse appear to define."""
    pattern = re.compile(r"(?:def|class)\s+(\w+)|(\w+)\s*=[^=]|(?:import|from)\b.*\b(\w+)\W*$")
    names = (found[found.lastindex or 0] for line in lines if (found := pattern.match(line)))
    return [name for name in names if name.isidentifier() and not keyword.iskeyword(name) and name != "__debug__"]
