"""What the solution's code, and the words around it, say about an exercise."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from grader.mistakes.roles import stores, target_of

DISCRETISES = {"floor", "ceil", "digitize", "searchsorted", "astype", "int", "round", "long", "floor_divide"}
CLIPS = {"clip", "clamp", "min", "max", "minimum", "maximum", "digitize", "searchsorted"}
CHANGING_METHODS = {"append", "appendleft", "add", "extend", "update", "insert", "pop", "popleft", "clear"}


class Reading:
    def __init__(self, function: ast.FunctionDef, given_text: str, own_text: str) -> None:
        """`given_text` is all that students get, and `own_text` the part of it that is about this exercise."""
        self.function, self._own, self._named = function, own_text, {*re.findall(r"[.`](\w+)", given_text)}
        self._nodes = list(ast.walk(function))

    def is_public(self, attribute: str) -> bool:
        """Whether students are told of it. Any other they may name, or do without, as they please."""
        return attribute in self._named

    @property
    def settles_ties(self) -> bool:
        which = r"\b(first|lowest|smallest|earliest|last|highest|largest|np\.argmax)\b"
        return any(
            re.search(which, each) for each in re.findall(r"(?i)[^.\n]*\b(?:tie[sd]?|equally good)\b[^\n]*", self._own)
        )

    @property
    def forbids_changes(self) -> bool:
        change = r"(modif|chang|mutat|alter|overwrit)\w*"
        denied = rf"\b(not|n't|never|without)\b[\w ]{{0,16}} {change}"
        return self._says(rf"{denied}|\bun(changed|touched|modified)|\bleave\b.{{0,40}}\b(alone|as it)")

    @property
    def asks_in_place(self) -> bool:
        return self._says(r"(?<!not )\bin[- ]place\b")

    @property
    def covers_outside(self) -> bool:
        """Whether students are told what to do with a value that is out of bounds, and the solution does it."""
        return self._says(r"(?<!no )(?<!not )\b(clip|clamp|outside|out of|beyond)") and bool(self.calls & CLIPS)

    @property
    def guards_against_overflow(self) -> bool:
        return self._says(r"overflow|numerical\w* stab") and bool(self.calls & {"exp", "softmax", "logsumexp"})

    def stops_the_gradient_of(self, name: str) -> bool:
        """Whether students are told to, and the solution does."""
        stops = self.calls & {"detach", "no_grad"}
        return bool(stops) and self._says(rf"(?m)^(?=.*\b{re.escape(name)}\b).*\b(gradient|grad\b|detach)")

    def _says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self._own, re.IGNORECASE))

    @cached_property
    def positions(self) -> set[str]:
        """The names that it indexes with, or counts on from."""
        indices = [node.slice for node in self._nodes if isinstance(node, ast.Subscript)]
        calls = (node for node in self._nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == "range")
        firsts = (re.match(r"\w*", ast.unparse(each)) for each in (*indices, *(c.args[0] for c in calls if c.args[1:])))
        return {first[0] for first in firsts if first}

    @cached_property
    def calls(self) -> set[str]:
        functions = (node.func for node in self._nodes if isinstance(node, ast.Call))
        return {getattr(each, "attr", None) or getattr(each, "id", "") for each in functions}

    @property
    def raises(self) -> bool:
        return any(isinstance(node, ast.Raise | ast.Assert) for node in self._nodes)

    @cached_property
    def changed(self) -> set[str]:
        """The arguments, globals and `self.` attributes that it assigns to, stores into or appends to."""
        declared = {name for node in self._nodes if isinstance(node, ast.Global) for name in node.names}
        found: list[ast.expr] = [*map(target_of, stores(self.function))]
        for node in self._nodes:
            match node:
                case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
                    found.append(node)
                case ast.Name(name, ast.Store()) if name in declared:
                    found.append(node)
                case ast.Expr(ast.Call(ast.Attribute(holder, method))) if method in CHANGING_METHODS:
                    found.append(holder)
        return {root[0] for each in found if (root := re.match(r"(self\.)?\w+", ast.unparse(each)))}

    @property
    def attributes_changed(self) -> set[str]:
        return {each.removeprefix("self.") for each in self.changed if each.startswith("self.")}

    @cached_property
    def attributes_read(self) -> set[str]:
        return {ast.unparse(n) for n in self._nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Load)}

    @property
    def keeps_count(self) -> bool:
        wraps = any(isinstance(node, ast.Mod) for node in self._nodes)
        return bool(self.attributes_changed) and (wraps or bool(self.calls & CHANGING_METHODS))

    @property
    def discretises(self) -> bool:
        return bool(self.calls & DISCRETISES) or any(isinstance(node, ast.FloorDiv) for node in self._nodes)

    @property
    def iterates(self) -> bool:
        """It goes on until something is small enough."""
        return any(isinstance(node, ast.While | ast.Break) for node in self._nodes) and bool(
            self.calls & {"abs", "norm", "allclose", "fabs"}
        )

    @cached_property
    def written_sizes(self) -> set[int]:
        """The sizes that its own numbers may stand for. x[1] suggests that x is a pair."""
        shapes = {
            node
            for each in self._nodes
            if isinstance(each, ast.Subscript) and not isinstance(each.value, ast.Name)
            for node in ast.walk(each.slice)
        }
        indices = {
            node
            for each in self._nodes
            if isinstance(each, ast.Subscript)
            for node in (each.slice, *getattr(each.slice, "elts", ()))
        } - shapes
        found: set[int] = set()
        for node in self._nodes:
            if isinstance(node, ast.Constant) and type(node.value) is int and node.value > 2:
                found |= {node.value, node.value + 1}
            elif isinstance(node, ast.Constant) and type(node.value) is int and node.value and node in indices:
                found.add(node.value + 1)
        return found

    def fields(self, length: int, holder: str) -> list[str]:
        """The names that a tuple of this length is unpacked into, by preference from what is called `holder`."""
        unpacked = sorted(
            self._unpackings(), key=lambda each: not re.search(rf"\b{re.escape(holder)}\b", ast.unparse(each[1]))
        )
        tuples = (node for target, _ in unpacked for node in ast.walk(target) if isinstance(node, ast.Tuple | ast.List))
        found = next(
            (
                each.elts
                for each in tuples
                if len(each.elts) == length and not any(isinstance(e, ast.Tuple) for e in each.elts)
            ),
            None,
        )
        return [ast.unparse(each) for each in found] if found else [""] * length

    def _unpackings(self) -> Iterator[tuple[ast.expr, ast.expr]]:
        for node in self._nodes:
            if isinstance(node, ast.For | ast.comprehension):
                yield node.target, node.iter
            elif (
                isinstance(node, ast.Assign)
                and not isinstance(node.value, ast.Tuple)
                and ".shape" not in ast.unparse(node.value)
            ):
                yield node.targets[0], node.value
