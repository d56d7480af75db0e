"""Grade one student's work: for each lab choose the file that counts, and make one report of them all."""

from contextlib import suppress
from itertools import groupby

from msgspec import Struct, field

from grader.catalogue import LabRef, built_in, load
from grader.classroom.names import ARCHIVES, DOCUMENTS
from grader.classroom.work import Item, Work, labs_in
from grader.errors import GraderError, Unreadable
from grader.judge.detect import holds
from grader.judge.grading import judge_submission
from grader.judge.questions import answers_in, full_name
from grader.judge.session import Settings
from grader.report.results import Answer, Report
from grader.sandbox.launch import confinement_gaps
from grader.submission.read import SUFFIXES, Cell, Submission, is_notebook

MAX_TRIED = 20  # files of one student's for one lab
MAX_NAMED = 10


class Choice(Struct):
    """Which file was graded for a lab, and why, if there were others."""

    lab: str
    file: str
    why: str = ""
    others: dict[str, float | None] = {}  # the other files that hold the lab, each with its score if it was tried
    helpers: list[str] = []  # the modules and data files that it used


class Outcome(Report):
    choices: list[Choice] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)  # files that may have been work → why they cannot be read
    answered_in: dict[str, str] = field(default_factory=dict)  # a written question → the file with its answer


def grade_all(works: list[Work], settings: Settings, unconfined: bool) -> list[Outcome]:
    """The task that an executor runs, here or on a cluster."""
    if not unconfined and (gaps := confinement_gaps()):
        raise GraderError(
            f"Students' code cannot be confined here: {'; '.join(gaps)}. It could read and change your files. "
            "Grade on Linux 5.13 or later or, if you accept the risk, add --unconfined."
        )
    return [grade_work(work, settings) for work in works]


def grade_work(work: Work, settings: Settings) -> Outcome:
    if not work.items:
        return Outcome("", "unreadable", "No work was handed in.")
    chooser = _Chooser(work, settings)
    labs = settings.labs or sorted(work.labs(), key=built_in().index)
    graded = [chooser.grade(ref) for ref in labs] or [chooser.grade(None)]
    reports, choices = [report for report, _ in graded], [choice for _, choice in graded if choice]
    exercises = [each for report in reports for each in report.exercises]
    notes = list(dict.fromkeys([*chooser.notes(choices), *(note for report in reports for note in report.notes)]))
    if failed := next((report for report in reports if report.status != "graded"), None):
        outcome = Outcome(failed.submission, failed.status, failed.message, None, None, exercises, notes)
    else:
        score, most = (round(sum(getattr(each, key) for each in reports), 4) for key in ("score", "max_score"))
        outcome = Outcome(reports[0].submission, "graded", None, score, most, exercises, notes)
    answers = chooser.answers(reports)
    outcome.choices, outcome.unread = choices, {item.path: why for item, why in chooser.damaged}
    outcome.answers = [answer for answer, _ in answers.values()]
    outcome.answered_in = {name: file for name, (answer, file) in answers.items() if answer.text}
    return outcome


class _Chooser:
    def __init__(self, work: Work, settings: Settings) -> None:
        self._work, self._settings = work, settings
        self._cells: dict[Item, list[Cell]] = {}
        self._unread: list[tuple[Item, str]] = []
        for item in sorted((item for item in work.items if not item.is_data), key=_likeliest_first):
            try:
                self._cells[item] = item.cells()
            except Unreadable as error:
                self._unread.append((item, str(error)))
        self.damaged = [(item, why) for item, why in self._unread if _may_have_been_work(item)]

    def grade(self, ref: LabRef | None) -> tuple[Report, Choice | None]:
        """The latest upload that attempts the lab. Of several with no order between them, the one that scores best."""
        holders = [item for item in self._cells if not self._work.items[1:] or self._holds(item, ref)]
        tried: dict[Item, tuple[Report, list[str]]] = {}
        for _, together in groupby(holders, lambda item: item.order):
            for item in together:
                if len(tried) == MAX_TRIED:
                    message = f"More than {MAX_TRIED} files hold the same lab. Hand in only the one that counts."
                    return Report(item.path, "unreadable", message), None
                tried[item] = self._try(item, ref)
                if tried[item][0].passed and all(each.text for each in tried[item][0].answers):
                    break
            if any(_is_attempted(report) for report, _ in tried.values()):
                break
        if not any(_is_attempted(report) for report, _ in tried.values()) and (lost := self._lost(bool(holders))):
            return lost, None
        if not tried:  # the report will say what is missing, or that the answer is in a text cell
            item = max(self._cells, key=lambda item: (ref in self._labs(item), is_notebook(item.own_path)))
            tried[item] = self._try(item, ref)
        best = max(tried, key=lambda item: _rank(tried[item][0]))
        report, helpers = tried[best]
        others = {item.path: tried[item][0].score if item in tried else None for item in holders if item is not best}
        return report, Choice(load(ref).name, best.path, _why(best, holders), others, helpers) if ref else None

    def answers(self, reports: list[Report]) -> dict[str, tuple[Answer, str]]:
        """By question, each with its file: a graded one or, if that has no answer, any other."""
        graded = [(report.submission, report.answers) for report in reports if report.status == "graded"]
        rest = (item for item in self._cells if item.path not in dict(graded))
        others = [(item.path, answers_in(self._cells[item], self._settings)) for item in rest]
        found: dict[str, tuple[Answer, str]] = {}
        for file, answers in graded + others:
            for answer in answers:
                name = full_name(answer.lab, answer.question)
                if name not in found or (not found[name][0].text and answer.text is not None):
                    found[name] = answer, file
        return found

    def notes(self, choices: list[Choice]) -> list[str]:
        """For the student, who may have meant another file."""
        graded = dict.fromkeys(choice.file for choice in choices)
        used = {*graded, *(helper for choice in choices for helper in choice.helpers)}
        rest = [item.path for item in self._cells if item.path not in used]
        rest += [f"{item.path} ({why})" for item, why in self.damaged]
        if not graded or not (rest or len(graded) > 1):
            return []
        which = ", ".join(f"{each.file} for {each.lab}" for each in choices) if len(graded) > 1 else choices[0].file
        more = f" and {len(rest) - MAX_NAMED} more" if rest[MAX_NAMED:] else ""
        return [f"Graded {which}." + (f" Also handed in: {', '.join(rest[:MAX_NAMED])}{more}." if rest else "")]

    def _try(self, item: Item, ref: LabRef | None) -> tuple[Report, list[str]]:
        used: dict[str, None] = {}
        submission = Submission(item.path, self._cells[item], self._work.own_files(item, used))
        return judge_submission(submission, self._settings._replace(labs=[ref] if ref else [])), list(used)

    def _lost(self, has_blanks: bool) -> Report | None:
        """A lab that no file attempts may be in one that cannot be read, so that a 0 would be false."""
        lost = self.damaged if self._cells else self.damaged or self._unread
        if not lost and not has_blanks and not any(map(self._labs, self._cells)):
            lost = [(item, why) for item, why in self._unread if item.own_path.lower().endswith(DOCUMENTS)]
        return Report(lost[0][0].path, "unreadable", lost[0][1]) if lost else None

    def _holds(self, item: Item, ref: LabRef | None) -> bool:
        with suppress(Unreadable):
            return ref is not None and holds(ref, self._cells[item])
        return True  # too much to analyse, which grading it will say

    def _labs(self, item: Item) -> set[LabRef]:
        with suppress(Unreadable):
            return labs_in(self._cells[item])
        return set()


def _likeliest_first(item: Item) -> tuple[int, bool, int, int]:
    """The latest upload; then a notebook before its export, and an original before its copies."""
    return -item.order, not is_notebook(item.own_path), item.path.count("/"), len(item.path)


def _may_have_been_work(item: Item) -> bool:
    is_an_empty_module = item.own_path.endswith(".py") and not (item.problem or item.content.strip())
    return item.own_path.lower().endswith((*SUFFIXES, *ARCHIVES)) and not is_an_empty_module


def _is_attempted(report: Report) -> bool:
    if report.status == "graded" and not report.exercises:
        return any(each.text for each in report.answers)
    return report.status != "graded" or any(each.status != "missing" for each in report.exercises)


def _rank(report: Report) -> tuple[bool, bool, bool, float, int]:
    """A file that we failed to grade might have scored best, so only one that passes outranks it."""
    return (
        report.passed,
        report.status == "not-graded",
        _is_attempted(report),
        -1 if report.score is None else report.score,
        sum(bool(each.text) for each in report.answers),
    )


def _why(best: Item, holders: list[Item]) -> str:
    others = [item.order for item in holders if item.content != best.content]
    if not others:
        return ""
    if best.order in others:
        return "it scores best"
    return "it is the latest upload" if best.order > max(others) else "the later uploads leave the lab blank"
