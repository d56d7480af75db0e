"""The one way from a submission to its report. The command, the API, the notebook check and a batch all take it."""

import os
from collections.abc import Iterable
from pathlib import Path

from grader.catalogue import describe_lab_error, labs_beside, load, resolve
from grader.errors import GraderError, Unreadable
from grader.judge.detect import held_labs, holds
from grader.judge.questions import answers_in, noted
from grader.judge.session import MAX_NOTES, Session, Settings
from grader.report.results import ExerciseResult, Part, Report
from grader.sandbox.launch import drop_servers
from grader.submission.outline import Outline
from grader.submission.read import Submission, open_submission
from grader.submission.runs import with_files_run


def grade(path: str | os.PathLike[str], labs: Iterable[str | os.PathLike[str]] = ()) -> Report:
    """Grade a notebook or a script on `labs` (names, or lab files), by default on those that it holds."""
    return grade_file(Path(path), Settings(resolve([labs] if isinstance(labs, str) else labs)))


def grade_file(path: Path, settings: Settings) -> Report:
    """One file on its own. If it lies in a handout, and no lab is named, that handout's is the lab."""
    name = os.fsencode(path.name).decode(errors="replace")
    try:
        submission = open_submission(path, name)
        beside = [] if settings.labs else [ref for ref in labs_beside(path.parent) if holds(ref, submission.cells)]
        return grade_submission(submission, settings._replace(labs=settings.labs or beside))
    except Unreadable as error:
        return Report(name, "unreadable", str(error))


def grade_submission(submission: Submission, settings: Settings) -> Report:
    return noted(judge_submission(submission, settings), settings)


def judge_submission(submission: Submission, settings: Settings) -> Report:
    """With no note on the written questions, which a batch marks."""
    try:
        return _report(submission, settings)
    except KeyboardInterrupt:
        drop_servers()
        raise
    except GraderError as error:
        return Report(submission.name, "unreadable" if isinstance(error, Unreadable) else "not-graded", str(error))


def _report(submission: Submission, settings: Settings) -> Report:
    cells, files_run = with_files_run(submission.cells, submission.own)
    submission, outline = submission._replace(cells=cells), Outline(cells)
    refs = settings.labs or held_labs(submission.cells, outline)
    if not refs:
        raise Unreadable(
            "There is nothing to grade: the file holds none of the labs that `grade labs` lists. "
            "If it is for your instructor's own lab, name its handout's folder with --lab."
        )
    exercises, notes = [], [f"{path} was run from beside this file." for path in files_run]
    for ref in refs:
        try:
            if load(ref).exercises:
                with Session(load(ref), submission, outline, settings) as session:
                    exercises += session.results()
                    notes += session.notes()
        except GraderError:
            raise
        except Exception as error:
            raise GraderError(f"The grader failed in the lab {ref.name}: {describe_lab_error(error, ref)}") from error
    for result in exercises:
        _reweigh(result, settings.points.get(f"{result.lab}.{result.name}", result.max_score))
    broken = [(cell.label, *error) for cell in outline.cells for error in cell.errors][:MAX_NOTES]
    notes += [f"Python cannot read {where}, line {line}: {why}." for where, line, why in broken]
    score, most = (round(sum(getattr(each, key) for each in exercises), 4) for key in ("score", "max_score"))
    answers = answers_in(submission.cells, settings)
    return Report(submission.name, "graded", None, score, most, exercises, list(dict.fromkeys(notes)), answers=answers)


def _reweigh(result: ExerciseResult, points: float) -> None:
    factor = points / result.max_score
    scored: list[ExerciseResult | Part] = [result, *result.parts]
    for each in scored if factor != 1 else ():
        each.score, each.max_score = round(each.score * factor, 4), round(each.max_score * factor, 4)
