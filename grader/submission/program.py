"""The selected statements of a submission and of its helper modules, ready for the worker."""

import __future__

import ast
import marshal
import posixpath
import re
import sys
from collections.abc import Callable, Iterator, Set
from types import CodeType

from grader.errors import Unreadable
from grader.sandbox.messages import MAIN, Place, Step
from grader.sandbox.scratch import Data
from grader.submission.names import Statement
from grader.submission.outline import Outline
from grader.submission.own import OwnFiles, folders_above
from grader.submission.read import Cell, Submission, has_code_suffix, read_cells
from grader.submission.syntax import compile_statement

MAX_HELPERS = 100
MAX_PATH_CHARACTERS = 260
NEVER_HELPERS = {"grader", "reference", "numpy", "torch"}
Change = Callable[[ast.stmt, str], ast.stmt]  # takes a statement and the label of its cell


class Program:
    def __init__(self, submission: Submission, outline: Outline, wanted: Set[str] | None, supplied: Set[str]) -> None:
        """With nothing in particular `wanted`, every statement is selected."""
        self._own = submission.own
        self._supplied = supplied
        self._written = {name: text for cell in outline.cells for name, text in cell.written_files.items()}
        added = (
            re.findall(r"sys\.path\.\w+\((?:0, *)?[\"'](?:\./)?(\w[\w/-]*?)/?[\"']", each.text)
            for each in outline.statements
            if "sys" in each.sends_to
        )
        self._folders = ["", *(f"{folder}/" for found in added for folder in found)]  # those below the submission's own
        self._homes = _packages_above(submission.own, outline)  # a package's name → its folder
        self._packages = {MAIN: max(self._homes, key=len, default="")}  # a module's name → its `__package__`
        self.outlines = {MAIN: outline}
        self.selected = {MAIN: outline.statements if wanted is None else outline.select(wanted, supplied)}
        self._add_helpers(set(wanted or ()))

    def steps(self, change: Change | None = None) -> dict[str, list[Step]]:
        return {
            module: [*_entering(self._packages[module], chosen), *_steps(chosen, self.outlines[module], change)]
            for module, chosen in self.selected.items()
        }

    def data(self) -> Data:
        """The student's data files that the selected code may open."""
        strings = [text for each in self.statements() for text in _strings(each.code)]
        modules = [self.outlines[name].cells[0].label for name in self.outlines if name != MAIN]  # it may look there
        return self._own.data([*strings, *modules], has_code_suffix)

    def statements(self) -> list[Statement]:
        return [statement for chosen in self.selected.values() for statement in chosen]

    def imports(self, package: str) -> bool:
        return any(module.partition(".")[0] == package for each in self.statements() for module in _imported(each, ""))

    def source_lines(self, label: str) -> list[str]:
        cells = (cell for outline in self.outlines.values() for cell in outline.cells if cell.label == label)
        return next((cell.lines for cell in cells), [])

    def _add_helpers(self, wanted: set[str]) -> None:
        """Select from each of the student's own modules whatever the selected code mentions, until that settles."""
        asked = {MAIN}
        while True:
            before = len(asked), len(wanted)
            for importer, chosen in list(self.selected.items()):
                package = self._packages[importer]
                for module in {module for statement in chosen for module in _imported(statement, package)} - asked:
                    asked.add(module)
                    if cell := self._helper(module):
                        self.outlines[module] = Outline([cell])
                        is_package = cell.label.endswith("__init__.py")
                        self._packages[module] = module if is_package else module.rpartition(".")[0]
            if len(self.outlines) == 1:
                return
            if len(self.outlines) > MAX_HELPERS:
                raise Unreadable(f"The submission imports more than the limit of {MAX_HELPERS} modules of its own.")
            wanted.update(*(statement.mentions for statement in self.statements()))
            if before == (len(asked), len(wanted)):
                return
            for module in self.outlines.keys() - {MAIN}:
                self.selected[module] = self.outlines[module].select(wanted, self._supplied)

    def _helper(self, module: str) -> Cell | None:
        for folder, stem in self._places(module):
            for path in (f"{stem}/__init__.py", f"{stem}.py"):
                if folder == self._own.folder and path in self._written:
                    return Cell(path, self._written[path])
                try:
                    if file := self._own.find(folder + path):
                        source = read_cells(path, file.read() + b"\n#")[0].source  # the comment: it may be empty
                        return Cell(posixpath.normpath(folder + path).removeprefix(self._own.folder), source)
                except Unreadable as error:
                    raise Unreadable(f"{path}, which the submission imports: {error}") from error
        return None

    def _places(self, module: str) -> Iterator[tuple[str, str]]:
        """Where a module may be: a folder, and a path from there without its ending."""
        top, stem, own = module.partition(".")[0], module.replace(".", "/"), self._own
        if packages := [name for name in self._homes if f"{module}.".startswith(f"{name}.")]:
            home, inside = self._homes[packages[0]], stem[len(packages[0]) + 1 :]
            yield home, inside or "."
        elif top not in NEVER_HELPERS:
            # We do not know which folder the student ran it from, but none of those further off hid Python's own.
            is_standard = top in sys.stdlib_module_names
            if not (is_standard and own.find(f"{own.folder}__init__.py")):
                yield from ((own.folder, folder + stem) for folder in self._folders)
            yield from ((folder, stem) for folder in (() if is_standard else own.elsewhere))


def _packages_above(own: OwnFiles, outline: Outline) -> dict[str, str]:
    """If the graded file has relative imports, the packages that it is in, innermost first, and their folders."""
    reach = max(map(_dots, outline.statements), default=0)
    if not reach:
        return {}
    folders = [own.folder, *folders_above(own.folder)]
    marked = [depth for depth, folder in enumerate(folders, 1) if own.find(f"{folder}__init__.py")]
    folders = folders[: max([reach, *marked])]
    names = [name if (name := posixpath.basename(folder[:-1])).isidentifier() else "submission" for folder in folders]
    return {".".join(reversed(names[depth:])): folder for depth, folder in enumerate(folders)}


def _import_nodes(statement: Statement) -> Iterator[ast.Import | ast.ImportFrom]:
    """The imports that a statement may run, now or when its functions are called."""
    has_functions = not statement.imports and "import " in statement.text
    nodes = ast.walk(statement.node) if has_functions else statement.imports
    return (node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom))


def _dots(statement: Statement) -> int:
    """How many packages up its relative imports reach."""
    return max((getattr(node, "level", 0) for node in _import_nodes(statement)), default=0)


def _imported(statement: Statement, package: str) -> Iterator[str]:
    for node in _import_nodes(statement):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        else:
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            names = [f"{above}.{node.module or ''}.{alias.name}" for alias in node.names]
        for name in names:
            parts = [part for part in name.split(".") if part.isidentifier()]
            yield from (".".join(parts[:end]) for end in range(1, len(parts) + 1))


def _strings(constant: object) -> Iterator[str]:
    if isinstance(constant, str):
        yield from [constant] * (len(constant) < MAX_PATH_CHARACTERS)
    elif isinstance(constant, CodeType | tuple | frozenset):
        for inner in constant.co_consts if isinstance(constant, CodeType) else constant:
            yield from _strings(inner)


def _entering(package: str, statements: list[Statement]) -> Iterator[Step]:
    """Tell a module that has relative imports which package it is in."""
    if first := next(filter(_dots, statements), None):
        code = compile(f"__package__ = {package!r}", first.label, "exec")
        yield Step(marshal.dumps(code), Place(first.label, first.node.lineno), [], imports=False)


def _steps(statements: list[Statement], outline: Outline, change: Change | None) -> Iterator[Step]:
    lazy_annotations = any("__future__" in each.text for each in outline.statements if each.imports)
    for statement in statements:
        node, code = statement.node, statement.code
        changed = change(node, statement.label) if change else node
        if lazy_annotations or changed is not node:
            code = compile_statement(changed, statement.label, __future__.annotations.compiler_flag * lazy_annotations)
        place = Place(statement.label, node.lineno)
        # If a star import fails, it is the cause of whichever names nothing else defines.
        binds = statement.binds | (outline.undefined(statements) if statement.is_star_import else set())
        yield Step(marshal.dumps(code), place, sorted(binds), imports=bool(statement.imports))
        if isinstance(node, ast.Try):
            # One absent module must not take with it the other imports that share its guard.
            for guarded in (each for each in node.body if isinstance(each, ast.Import | ast.ImportFrom)):
                names = [alias.asname or alias.name.partition(".")[0] for alias in guarded.names]
                code = compile_statement(guarded, statement.label)
                yield Step(marshal.dumps(code), place, names, imports=True, only_if_unbound=True)
