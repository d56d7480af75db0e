"""`check(TDAgent)` and `ready(TDAgent)`: grade what is in the kernel now.

The code takes the same way as a saved file, in a worker process, so the student's variables and random state are never
touched and an endless loop cannot hang the kernel.
"""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import asdict, replace

from grader.catalogue import labs_beside, resolve
from grader.commands.asked import Labs, Work
from grader.commands.kernel import NAME, Kernel, running_shell
from grader.commands.saved import named_file, with_saved_verdict
from grader.errors import GraderError
from grader.judge.grading import grade_submission
from grader.judge.session import Settings
from grader.report.html import fragment
from grader.report.results import ExerciseResult, Report, printable
from grader.report.terminal import plain_text, print_report
from grader.submission.outline import Outline
from grader.submission.read import open_submission

LabName = str | os.PathLike[str] | None
UNUSABLE_RETURNS = {"nothing-returned", "not-an-action", "wrong-shape", "state-returned"}
OBSTACLES = {"missing": "is not finished yet", "error": "stops with an error", "timeout": "runs past the time limit"}


class Shown(Report):
    """A report that has been displayed, and so is not displayed again as the same cell's value."""

    execution_count: int = 0

    def _ipython_display_(self) -> None:
        if running_shell().execution_count != self.execution_count:
            _display(self)


class Interrupted(KeyboardInterrupt):
    """Stops Run All as any interrupt does, but IPython shows it in one line."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


def check(*work: object, lab: LabName = None) -> Report:
    """Grade classes or functions as they are now, show the result and return it. With none, grade every lab.

    In a notebook the saved file is graded too, and `warnings` says if its result is another."""
    try:
        report = _grade(work, lab, confirms=True)
        if not (shell := running_shell()):
            print_report(report)
            return report
        _display(report)
        return Shown(**asdict(report), execution_count=shell.execution_count)
    except KeyboardInterrupt:
        raise Interrupted("The check was interrupted. Run it again when you like.") from None


def ready(*work: object, lab: LabName = None) -> bool:
    """Whether the code, as it is now, runs well enough to experiment with. Wrong answers do: their plots teach too."""
    try:
        report = _grade(work, lab, confirms=False)
    except KeyboardInterrupt:
        raise Interrupted("The experiment was interrupted before it began.") from None
    obstacle = next(filter(None, map(_obstacle, report.exercises)), report.message)
    if obstacle:
        print(printable(f"The experiment cannot run yet. {obstacle}"))
        return False
    for warning in report.warnings:
        print(printable(warning))
    if not report.passed:
        print("The check has not passed yet. What is wrong may or may not show in this experiment.")
    return True


def _obstacle(result: ExerciseResult) -> str | None:
    is_unusable = any(mistake.id in UNUSABLE_RETURNS for mistake in result.mistakes)
    if result.status == "failed" and (is_unusable or not result.parts):  # no parts: it broke the lab's interface
        return f"`{result.name}` does not give what the experiment needs: see the check."
    return f"`{result.name}` {OBSTACLES[result.status]}: see the check." if result.status in OBSTACLES else None


def _grade(passed: Sequence[object], lab: LabName, confirms: bool) -> Report:
    shell = running_shell()
    variables = shell.user_ns if shell else vars(sys.modules["__main__"])
    work = [Work.of(each, variables) for each in passed]
    try:
        if shell and all(variables.get(each.name) is each.value for each in work):
            return _grade_kernel(Kernel(shell), work, lab, confirms, shell.starting_dir)
        return _grade_source_file(work, lab)
    except GraderError as error:
        return Report(NAME, "not-graded", str(error))


def _grade_kernel(kernel: Kernel, work: list[Work], lab: LabName, confirms: bool, started_in: str) -> Report:
    folder = named.parent if (named := named_file(kernel.variables)) else Path(started_in)
    labs, outline = _labs(lab, folder), kernel.outline
    asked = labs.about(work, outline) if work else labs.about_all(kernel.history, outline, kernel.variables)
    aliases = {each.target: each.name for each in asked.subjects if work and each.name != each.target}
    report = asked.part_of(grade_submission(kernel.submission(asked.names, aliases), Settings(asked.labs)))
    report = replace(report, warnings=[*kernel.failed_cells(asked.names, asked.supplied(outline))])
    return with_saved_verdict(report, kernel, asked, folder) if confirms and report.status == "graded" else report


def _grade_source_file(work: list[Work], lab: LabName) -> Report:
    module = sys.modules.get(work[0].value.__module__ if work else "__main__")
    if not (file := getattr(module, "__file__", None)):
        raise GraderError(
            "Pass the class or function itself, as in `check(TDAgent)`, from a notebook, IPython or a script."
        )
    submission = open_submission(Path(file), os.path.basename(file))
    labs, outline = _labs(lab, Path(file).parent), Outline(submission.cells)
    asked = labs.about(work, outline) if work else labs.about_all(submission.cells, outline, vars(module))
    return asked.part_of(grade_submission(submission, Settings(asked.labs)))


def _labs(lab: LabName, folder: Path) -> Labs:
    return Labs(resolve([lab]), []) if lab else Labs([], labs_beside(folder))


def _display(report: Report) -> None:
    from IPython.display import display

    display({"text/html": fragment(report), "text/plain": plain_text(report)}, raw=True)
