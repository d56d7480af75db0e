"""The saved notebook is what gets the mark. Find it, and say whether and why it fares otherwise than the kernel."""

import ast
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from grader.commands.asked import Asked
from grader.commands.kernel import Kernel
from grader.errors import Unreadable
from grader.judge.detect import holds
from grader.judge.grading import grade_submission
from grader.judge.session import Settings
from grader.report.results import ExerciseResult, Report, show
from grader.submission.names import Statement
from grader.submission.outline import Outline
from grader.submission.read import open_submission
from grader.submission.runs import with_files_run

MOST_FILES_TRIED, MOST_CAUSES = 20, 3
NOT_FOUND = (
    "The saved notebook was not found, so its mark could not be confirmed. This result is for the cells as you ran "
    "them: a deleted cell, or an edit that you have not run, would change it. Before you hand in, restart the kernel "
    "and run all cells, or use `grade FILE` on the file itself."
)
OUT_OF_ORDER = "Run from the top, its cells do not do what they did for you. Restart the kernel and run all to see it."


def named_file(variables: Mapping[str, Any]) -> Path | None:
    """The notebook that VS Code or Jupyter started this kernel for, if it is still there."""
    names = variables.get("__vsc_ipynb_file__"), os.environ.get("JPY_SESSION_NAME")
    paths = (Path(each) for name in names if isinstance(name, str) for each in (name, os.path.basename(name)))
    return next(filter(os.path.isfile, paths), None)


def with_saved_verdict(report: Report, kernel: Kernel, asked: Asked, folder: Path) -> Report:
    files = _saved_files(kernel, asked, folder)
    warnings, notes = list[str](), list[str]()
    if not files:  # it matters most to a student who is about to hand in
        (warnings if report.passed else notes).append(NOT_FOUND)
    for path in files:
        try:
            submission = open_submission(path, path.name)
            saved = asked.part_of(grade_submission(submission, Settings(asked.labs, explains=False)))
            outline = Outline(with_files_run(submission.cells, submission.own)[0])
        except Unreadable as error:
            saved = Report(path.name, "unreadable", str(error))
        if saved.status != "graded":
            warnings.append(f"The saved file {path.name} gets no mark as it is. {saved.message}")
            continue
        causes = " ".join(islice(dict.fromkeys(_causes(kernel.outline, outline, asked)), MOST_CAUSES))
        pairs = zip(report.exercises, saved.exercises, strict=True)
        if other := [filed for ran, filed in pairs if (ran.status, ran.score) != (filed.status, filed.score)]:
            score = f"{show(saved.score)}/{show(saved.max_score)}"
            warnings.append(
                f"The saved file {path.name} gets another result, {score}, and your mark comes from the file. "
                f"{causes or OUT_OF_ORDER} {_in_the_file(other)}"
            )
        else:
            advice = causes or "If you have edited it since you last saved, save and check again."
            notes.append(f"The saved file {path.name} gets the same mark. {advice}")
    return replace(report, warnings=[*warnings, *report.warnings], notes=[*notes, *report.notes])


def _saved_files(kernel: Kernel, asked: Asked, folder: Path) -> list[Path]:
    """A kernel is not told when its notebook is renamed or saved under another name, and some are never told its
    name. So a notebook that looks like this one counts too, if it was saved later than the named one."""
    named = named_file(kernel.variables)
    saved_at = {}
    for path in folder.glob("*.ipynb"):
        with suppress(OSError):
            saved_at[path] = path.stat().st_mtime
    later = (path for path in saved_at if not named or saved_at[path] > os.path.getmtime(named))
    latest = sorted(later, key=saved_at.__getitem__, reverse=True)[:MOST_FILES_TRIED]
    return [*filter(None, [named, next((path for path in latest if _looks_alike(path, kernel, asked)), None)])]


def _looks_alike(path: Path, kernel: Kernel, asked: Asked) -> bool:
    """It has the cell that is running now, or the lab's work and some other cell that has been run."""
    with suppress(Unreadable):
        cells = open_submission(path, path.name).cells
        sources = {cell.source.strip() for cell in cells} - {""}
        has_run = [cell.source.strip() in sources for cell in kernel.history]
        return has_run[-1] or (any(has_run) and any(holds(ref, cells) for ref in asked.labs))
    return False


def _in_the_file(results: list[ExerciseResult]) -> str:
    def in_words(result: ExerciseResult) -> str:
        why = f" ({result.message.rstrip('.')})" if result.message else ""
        return f"`{result.name}` gets {show(result.score)}/{show(result.max_score)}{why}"

    return f"In the file, {'; '.join(map(in_words, results[:MOST_CAUSES]))}."


def _causes(ran: Outline, saved: Outline, asked: Asked) -> Iterator[str]:
    """How the code that counts in the file departs from the code that counts in the kernel."""
    for each in asked.subjects:
        if each.name != each.target and each.target in saved.bound:
            yield f"It is graded on its `{each.target}`, not on `{each.name}`."
    supplied = asked.supplied(ran)
    in_kernel, in_file = ran.select(asked.names, supplied), saved.select(asked.names, supplied)
    counting, ever_run = {*map(_code, in_kernel)}, {*map(_code, ran.statements)}
    places = {_code(each): place for place, each in enumerate(saved.statements)}
    explained = set()
    for statement in in_kernel:
        if lost := sorted(statement.binds - saved.bound.keys()):
            explained |= statement.binds | statement.changes
            yield (
                f"No cell in it {'imports' if statement.imports else 'defines'} `{lost[0]}`, which the kernel "
                f"remembers from {statement.label}. Put that code back if you deleted it, and save."
            )
    last_ran, last_filed = ({name: each for each in found for name in each.binds} for found in (in_kernel, in_file))
    for statement in in_file:
        name, where = _subject(statement), statement.label
        last_run = last_ran.get(name)
        is_outdated = last_run and statement is last_filed.get(name) and _code(statement) != _code(last_run)
        if _code(statement) in counting and not is_outdated:
            continue
        explained |= statement.binds | statement.changes
        if last_run and places.get(_code(last_run), len(saved.statements)) < places.get(_code(statement), 0):
            verb = "defines" if name in statement.binds else "changes"
            yield (
                f"Lower down, its {where} {verb} `{name}` again, and in a file the last one counts. "
                "Delete the one that you do not want, and save."
            )
        elif last_run and _code(statement) in ever_run:
            yield (
                f"Its {where} has an earlier `{name}` than the one that you ran in {last_run.label}. "
                "Have you saved since? Save with the one that you want, and check again."
            )
        else:
            yield f"Its {where} has code for `{name}` that has not been run. Save, run that cell, and check again."
    for statement in (each for each in in_kernel if _code(each) not in places and each.changes - explained):
        yield f"It lacks the change to `{_subject(statement)}` that you ran in {statement.label}. Put it in, and save."


def _code(statement: Statement) -> str:
    return ast.dump(statement.node)


def _subject(statement: Statement) -> str:
    return min(statement.binds or statement.changes or statement.sends_to or statement.reads, default="…")
