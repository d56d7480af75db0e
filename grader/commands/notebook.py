"""`check(TDAgent)`: grade what is in the kernel now.

The cells that the kernel has run are the submission. They take the same way as a saved file, in a worker process, so
the student's variables and random state are never touched and an endless loop cannot hang the kernel.
"""

import ast
import inspect
import linecache
import os
import sys
from pathlib import Path
from typing import Any

import msgspec

from grader.catalogue import LabRef, built_in, load, resolve
from grader.errors import GraderError
from grader.judge.detect import name_in_file
from grader.judge.grading import grade_file, grade_submission
from grader.judge.session import Settings
from grader.report.html import fragment
from grader.report.results import Report
from grader.report.terminal import plain_text, print_report
from grader.submission.find import cells_defining
from grader.submission.names import analyse
from grader.submission.outline import Outline
from grader.submission.read import Cell, Submission, files_beside

NAME = "your notebook"
MAX_PINNED_CHARACTERS = 2000
RECENT_CELLS = 300


class Shown(Report):
    """A report that has been displayed, and so is not displayed again as the same cell's value."""

    execution_count: int = 0

    def _ipython_display_(self) -> None:
        if _shell().execution_count != self.execution_count:
            _display(self)


def check(*work: object, lab: str | os.PathLike[str] | None = None) -> Report:
    """Grade a class or function as it is now, show the result and return it. With no argument, grade every lab."""
    graded = [each if inspect.isclass(each) or inspect.isroutine(each) else type(each) for each in work]
    shell = _shell()
    try:
        labs = resolve([lab] if lab else [])
        report = _grade_kernel(shell, graded, labs) if shell else _grade_source_file(graded, labs)
    except GraderError as error:
        report = Report(NAME, "not-graded", str(error))
    if not shell:
        print_report(report)
        return report
    _display(report)
    return Shown(**msgspec.structs.asdict(report), execution_count=shell.execution_count)


def _shell() -> Any:
    return "IPython" in sys.modules and sys.modules["IPython"].get_ipython()


def _display(report: Report) -> None:
    from IPython.display import display

    display({"text/html": fragment(report), "text/plain": plain_text(report)}, raw=True)


def _grade_source_file(graded: list[Any], labs: list[LabRef]) -> Report:
    path = getattr(sys.modules.get(graded[0].__module__ if graded else "__main__"), "__file__", None)
    if not path:
        raise GraderError("`check` needs the code's source. Call it from a notebook, IPython or a script.")
    return grade_file(Path(path), Settings(labs or [ref for each in graded for ref in _labs_named(each)]))


def _grade_kernel(shell: Any, graded: list[Any], labs: list[LabRef]) -> Report:
    history = [Cell(f"In [{count}]", source) for count, source in enumerate(shell.history_manager.input_hist_raw)]
    # The kernel never ran a cell that has a syntax error.
    cells = [cell for cell in _without_old_repeats(history) if not analyse(cell.label, cell.source).errors]
    refs, last_lines = list(labs), []
    for each in graded:
        cells = _without_failed_redefinitions(shell, cells, each)
        names = [name for name, value in shell.user_ns.items() if value is each and not name.startswith("_")]
        if not names:
            raise GraderError(f"Pass the class or function itself, as in `check(TDAgent)`. This is `{each.__name__}`.")
        name, outline = each.__name__ if each.__name__ in names else names[0], Outline(cells)
        found = labs or _labs_named(each) or [ref for ref in built_in() if _is_graded_as(ref, name, outline)]
        if not found:
            raise GraderError(f'No lab has a `{name}`. Say which lab it is for: `check({name}, lab="td0")`.')
        refs += found
        last_lines += [
            f"{targets[0].name} = {name}"
            for targets in (load(ref).targets for ref in found)
            if not targets[1:] and name not in (targets[0].name, *targets[0].methods)
        ]
        last_lines += [
            f"{other} = {value!r}"
            for other in sorted(outline.reach({name}, set()))
            if _is_plain(value := shell.user_ns.get(other, ...))
        ]
    cells.append(Cell("the kernel's variables", "\n".join(last_lines)))
    return grade_submission(
        Submission(NAME, cells, files_beside(Path.cwd() / NAME), is_history=True), Settings(list(dict.fromkeys(refs)))
    )


def _without_old_repeats(history: list[Cell]) -> list[Cell]:
    """A long session runs the same cells again and again. Of its older part, each cell's first and last run will do."""
    old, recent = history[:-RECENT_CELLS], history[-RECENT_CELLS:]
    kept = {*{cell.source: cell for cell in old}.values(), *{cell.source: cell for cell in reversed(old)}.values()}
    return [cell for cell in old if cell in kept] + recent


def _labs_named(graded: Any) -> list[LabRef]:
    """The lab whose class this is, or derives from most directly."""
    names = [each.__name__ for each in getattr(graded, "__mro__", [graded])]
    named = (ref for name in names for ref in built_in() for each in load(ref).targets if each.name == name)
    return [
        ref
        for ref in named
        if all(hasattr(graded, m) for each in load(ref).targets[:1] for m in each.methods if each.marks)
    ][:1]


def _is_graded_as(ref: LabRef, name: str, outline: Outline) -> bool:
    targets = load(ref).targets
    return any(name_in_file(each, outline) == name or (each.may_be_bare and name in each.methods) for each in targets)


def _without_failed_redefinitions(shell: Any, cells: list[Cell], graded: Any) -> list[Cell]:
    """Leave out cells that would have redefined the object, but raised or were interrupted before they could."""
    functions = [each for each in (graded, *getattr(graded, "__dict__", {}).values()) if inspect.isfunction(each)]
    sources = {"".join(linecache.getlines(each.__code__.co_filename)).strip() for each in functions}
    defining = cells_defining(cells, graded.__name__)
    origins = [index for index, cell in enumerate(defining) if shell.transform_cell(cell.source).strip() in sources]
    return [cell for cell in cells if not origins or cell not in defining[origins[-1] + 1 :]]


def _is_plain(value: object) -> bool:
    """Numbers, text and small collections of them are taken from the kernel, however they came about."""
    if type(value) not in (int, float, bool, str, list, tuple, dict) or sys.getsizeof(value) > 10_000:
        return False
    try:
        return len(text := repr(value)) < MAX_PINNED_CHARACTERS and bool(ast.literal_eval(text) == value)
    except (ValueError, SyntaxError):
        return False


def ready(*work: object) -> bool:
    """Whether the code runs well enough to experiment with."""
    return all(result.status in ("passed", "failed") for result in check(*work).exercises)
