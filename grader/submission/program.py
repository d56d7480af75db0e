"""The selected statements of a submission and of its helper modules, ready for the worker."""

import __future__

import ast
import marshal
import re
from collections.abc import Iterator, Set

from grader.errors import Unreadable
from grader.sandbox.messages import MAIN, Place, Step
from grader.submission.names import Statement
from grader.submission.outline import Outline
from grader.submission.read import Cell, Submission, read_cells
from grader.submission.syntax import compile_statement

MAX_HELPERS = 100
NEVER_HELPERS = {"grader", "reference", "numpy", "torch"}


class Program:
    def __init__(self, submission: Submission, outline: Outline, wanted: Set[str], supplied: Set[str]) -> None:
        self._submission = submission
        self._supplied = supplied
        self._written = {name: text for cell in outline.cells for name, text in cell.written_files.items()}
        added = (
            re.findall(r"sys\.path\.\w+\((?:0, *)?[\"'](?:\./)?(\w[\w/-]*?)/?[\"']", each.text)
            for each in outline.statements
            if "sys" in each.sends_to
        )
        self._folders = ["", *(f"{folder}/" for found in added for folder in found)]  # those below the submission's own
        self.outlines = {MAIN: outline}
        self.selected = {MAIN: outline.select(wanted, supplied)}
        self._add_helpers(set(wanted))

    def steps(self) -> dict[str, list[Step]]:
        return {module: list(_steps(chosen, self.outlines[module])) for module, chosen in self.selected.items()}

    def statements(self) -> list[Statement]:
        return [statement for chosen in self.selected.values() for statement in chosen]

    def imports(self, package: str) -> bool:
        return any(module.partition(".")[0] == package for each in self.statements() for module in _imported(each, ""))

    def source_line(self, place: Place) -> str | None:
        cells = (cell for outline in self.outlines.values() for cell in outline.cells if cell.label == place.file)
        return next((cell.lines[place.line - 1] for cell in cells if 0 < place.line <= len(cell.lines)), None)

    def _add_helpers(self, wanted: set[str]) -> None:
        """Select from each of the student's own modules whatever the selected code mentions, until that settles."""
        asked = {MAIN}
        while True:
            before = len(asked), len(wanted)
            for importer, chosen in list(self.selected.items()):
                for module in {module for statement in chosen for module in _imported(statement, importer)} - asked:
                    asked.add(module)
                    if (cells := self._helper(module)) is not None:
                        self.outlines[module] = Outline(cells)
            if len(self.outlines) == 1:
                return
            if len(self.outlines) > MAX_HELPERS:
                raise Unreadable(f"The submission imports more than the limit of {MAX_HELPERS} modules of its own.")
            wanted.update(*(statement.mentions for statement in self.statements()))
            if before == (len(asked), len(wanted)):
                return
            for module in self.outlines.keys() - {MAIN}:
                self.selected[module] = self.outlines[module].select(wanted, self._supplied)

    def _helper(self, module: str) -> list[Cell] | None:
        if module.partition(".")[0] in NEVER_HELPERS:
            return None
        stem = module.replace(".", "/")
        for path in (f"{folder}{stem}{ending}" for folder in self._folders for ending in (".py", "/__init__.py")):
            if path in self._written:
                return [Cell(path, self._written[path])]
            try:
                if (data := self._submission.beside(path)) is not None:
                    return [Cell(path, read_cells(path, data + b"\n#")[0].source)]  # the comment: it may be empty
            except Unreadable as error:
                raise Unreadable(f"{path}, which the submission imports: {error}") from error
        return None


def _imported(statement: Statement, importer: str) -> Iterator[str]:
    """The modules that a statement may import, now or when its functions are called."""
    has_functions = not statement.imports and "import " in statement.text
    for node in ast.walk(statement.node) if has_functions else statement.imports:
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            packages = [importer.rpartition(".")[0], importer] if node.level else [""]
            names = [f"{package}.{node.module or ''}.{alias.name}" for package in packages for alias in node.names]
        else:
            continue
        for name in names:
            parts = [part for part in name.split(".") if part.isidentifier()]
            yield from (".".join(parts[:end]) for end in range(1, len(parts) + 1))


def _steps(statements: list[Statement], outline: Outline) -> Iterator[Step]:
    lazy_annotations = any("__future__" in each.text for each in outline.statements if each.imports)
    for statement in statements:
        node, code = statement.node, statement.code
        if lazy_annotations:
            code = compile_statement(node, statement.label, __future__.annotations.compiler_flag)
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
