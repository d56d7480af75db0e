"""What a running kernel holds, as a submission: the cells that it has run, as far as they ran."""

import ast
import inspect
import linecache
import sys
from collections.abc import Iterator, Mapping, Set
from functools import cache
from pathlib import Path
from typing import Any

from grader.submission.names import Statement, analyse
from grader.submission.outline import Outline
from grader.submission.read import Cell, Submission, files_beside
from grader.submission.runs import with_files_run

NAME = "your notebook"
MAX_PINNED_CHARACTERS, MAX_ERROR_CHARACTERS = 2000, 200
RECENT_CELLS = 100


def running_shell() -> Any:
    return "IPython" in sys.modules and sys.modules["IPython"].get_ipython()


class Kernel:
    def __init__(self, shell: Any) -> None:
        self.variables: dict[str, Any] = shell.user_ns
        self._own = files_beside(Path.cwd() / NAME)
        history = shell.history_manager
        self.history = _without_old_repeats([Cell(f"In [{n}]", raw) for n, raw in enumerate(history.input_hist_raw)])
        self._compiled = {f"In [{n}]": source.strip() for n, source in enumerate(history.input_hist_parsed)}
        self._errors = {  # a cell's label → why it failed. Older versions of IPython do not keep these.
            f"In [{n}]": f"{error['ename']}: {error['evalue']}".removesuffix(": ")[:MAX_ERROR_CHARACTERS]
            for n, error in getattr(history, "exceptions", {}).items()
        }
        self._cells_after = cache(self._cells_after_origin)
        self._cells = [each for cell in self.history for each in self._as_far_as_it_ran(cell)]
        self.outline = Outline(with_files_run(self._cells, self._own)[0])

    def submission(self, names: Set[str], aliases: Mapping[str, str]) -> Submission:
        """Numbers, text and small collections that `names` use are taken as they are now, however they came about."""
        values = ((name, self.variables.get(name)) for name in sorted(self.outline.reach(names, set())))
        pins = [f"{name} = {value!r}" for name, value in values if _is_plain(value) and not self._is_as_typed(name)]
        last = Cell("the kernel's variables", "\n".join([*pins, *map(" = ".join, aliases.items())]))
        return Submission(NAME, [*self._cells, last], self._own, is_history=True)

    def failed_cells(self, names: Set[str], supplied: Set[str]) -> Iterator[str]:
        """A warning for each cell whose last run failed, if `names` depend on it."""
        used = self.outline.reach(names, supplied).union(*(each.binds for each in self.outline.select(names, supplied)))
        last_set = {
            name: cell.label
            for cell in self.history
            for each in analyse(cell.label, cell.source).analysed
            for name in (each.binds | each.changes) & used - supplied
            if not each.imports
        }
        for label in dict.fromkeys(label for label in last_set.values() if label in self._errors):
            its_names = ", ".join(f"`{name}`" for name in sorted(last_set) if last_set[name] == label)
            yield (
                f"The last run of the cell with {its_names} failed ({label}: {self._errors[label]}). "
                "What it did not get to is still as it was before. Mend that cell and run it again."
            )

    def _as_far_as_it_ran(self, cell: Cell) -> Iterator[Cell]:
        reading = analyse(cell.label, cell.source)
        if reading.errors and self._compiled.get(cell.label, "").startswith("get_ipython().run_line_magic('run',"):
            yield cell._replace(source=f"%{cell.source.strip()}")  # IPython takes a lone `run file` for `%run file`
        elif reading.errors:
            self._errors[cell.label] = "SyntaxError on line {}: {}".format(*reading.errors[0])
        elif unreached := next((each for each in reading.analysed if self._was_not_reached(each)), None):
            line = min(node.lineno for node in (unreached.node, *getattr(unreached.node, "decorator_list", ())))
            if cell is not self.history[-1]:  # which is still running
                self._errors.setdefault(cell.label, f"it stopped before line {line}")
            yield cell._replace(source="\n".join(reading.lines[: line - 1]))
        else:
            yield cell

    def _was_not_reached(self, statement: Statement) -> bool:
        """Whether it is a definition, and the kernel's object of its name still comes from an earlier cell."""
        node = statement.node
        return isinstance(node, ast.FunctionDef | ast.ClassDef) and statement.label in self._cells_after(node.name)

    def _cells_after_origin(self, name: str) -> set[str]:
        """The cells since the one that made the object. None, if an assignment may have given it its name back."""
        codes = (each.__code__ for each in functions_of(self.variables.get(name)))
        own = (code for code in codes if code.co_qualname.partition(".")[0] == name)
        sources, later = {"".join(linecache.getlines(code.co_filename)).strip() for code in own}, set[str]()
        for cell in reversed(self.history if sources else []):
            if self._compiled.get(cell.label) in sources:
                return later
            reading = analyse(cell.label, cell.source)
            binding = (each.node for each in reading.analysed if name in each.binds and not reading.errors)
            if any(isinstance(node, ast.Assign) for node in binding):
                break
            later.add(cell.label)
        return set()

    def _is_as_typed(self, name: str) -> bool:
        """Then it needs no pinning, and a report can point to the student's own line."""
        match self.outline.bound.get(name):
            case Statement(node=ast.Assign([ast.Name()], ast.Constant(typed))):
                return repr(typed) == repr(self.variables[name])
        return False


def functions_of(work: object) -> list[Any]:
    """A function itself, or a class's own methods."""
    members = vars(work).values() if inspect.isclass(work) else [work]
    return [each for each in members if inspect.isfunction(each)]


def _without_old_repeats(history: list[Cell]) -> list[Cell]:
    """A long session runs the same cells again and again. Of its older part, each cell's first and last run will do."""
    old, recent = history[:-RECENT_CELLS], history[-RECENT_CELLS:]
    kept = {*{cell.source: cell for cell in old}.values(), *{cell.source: cell for cell in reversed(old)}.values()}
    return [cell for cell in old if cell in kept] + recent


def _is_plain(value: object) -> bool:
    if type(value) not in (int, float, bool, str, list, tuple, dict) or sys.getsizeof(value) > 10_000:
        return False
    try:
        return len(text := repr(value)) < MAX_PINNED_CHARACTERS and bool(ast.literal_eval(text) == value)
    except (ValueError, SyntaxError):
        return False
