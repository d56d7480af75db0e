"""`grade audit`: every wrong mutant must fail, every right rewriting must pass, and the catalogue must be sound."""

import zlib
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from random import Random

from grader.audit.catalogue import flaws
from grader.audit.edits import Edit, edits, mutations
from grader.audit.rewritings import rewritings
from grader.catalogue import LabRef, load, private_cases
from grader.errors import GraderError
from grader.judge.grading import grade_submission
from grader.judge.session import Session, Settings
from grader.pool import cores, process_pool
from grader.report.results import Report
from grader.shapes.shape import Call
from grader.submission.outline import Outline
from grader.submission.read import Cell, Submission, open_submission

FRESH_CASES = 25  # times as many as a batch draws
EXPLAINED_ENOUGH = 2 / 3  # many mutants are nonsense that no one would write
MOST_EXPLAINED = 120  # every mutant is judged, and this many of the wrong ones are explained too


@dataclass
class Audit:
    lab: str
    catalogued: int
    flaws: list[str]
    solution: Path | None = None
    caught: int = 0
    crashed: int = 0
    lines: Counter[str] = field(default_factory=Counter)  # for mutants of one line: "it", "none" or "another"
    misplaced: list[str] = field(default_factory=list)
    explained: int = 0
    unexplained: list[str] = field(default_factory=list)
    identical: list[str] = field(default_factory=list)  # no different on any fresh case
    permitted: list[str] = field(default_factory=list)  # different, and right on the fresh cases too
    escaped: list[str] = field(default_factory=list)  # wrong on the fresh cases
    rewritings: int = 0
    failed_rewritings: list[str] = field(default_factory=list)

    @property
    def clean(self) -> bool:
        explains = self.explained >= EXPLAINED_ENOUGH * (self.explained + len(self.unexplained))
        return explains and not (self.flaws or self.escaped or self.failed_rewritings)

    def summary(self, verbose: bool) -> str:
        lines = [
            f"{self.lab}: {'clean' if self.clean else 'NOT CLEAN'}",
            f"  catalogue    {self.catalogued} mistakes, {len(self.flaws)} flaws",
        ]
        tried = self.explained + len(self.unexplained)
        if self.solution:
            lines += [
                f"  mutants      {self.caught + len(self.escaped)} run and are wrong: {self.caught} fail",
                f"               {self.crashed} crash or do nothing; {len(self.identical)} behave identically; "
                f"{len(self.permitted)} differ only where the lab allows",
                f"  explained    {self.explained} of {tried} get a name, a formula or a line",
                f"  the line     of {self.lines.total()} with one line changed, {self.lines['it']} are shown it, "
                f"{self.lines['another']} another and {self.lines['none']} none",
                f"  rewritings   {self.rewritings - len(self.failed_rewritings)} of {self.rewritings} pass",
            ]
        else:
            lines += [f"  To mutate a right solution too: grade audit {self.lab} SOLUTION"]
        listed = {
            "flaw": self.flaws,
            "the cases are too weak to catch": self.escaped,
            "right, but fails": self.failed_rewritings,
            "unexplained": self.unexplained if verbose or not self.clean else [],
            "shown another line": self.misplaced if verbose else [],
            "differs, and passes": self.permitted if verbose else [],
            "identical": self.identical if verbose else [],
        }
        return "\n".join(lines + [f"  {label}: {each}" for label, items in listed.items() for each in items])


def audit_lab(ref: LabRef, solution: Path | None) -> Audit:
    lab = load(ref)
    checks = [check for exercise in lab.exercises for check in exercise.checks]
    default = Path(ref.name, "solution.py") if ref.recorded else Path("reference", f"{lab.name.replace('-', '_')}.py")
    solution = solution or (default if default.is_file() else None)
    source = solution and _graded_code(solution, ref)
    calls = _calls(Settings([ref]), source) if source else [check.shape.imagined(check.kind) for check in checks]
    found = list(flaws([*zip(checks, calls, strict=True)]))
    audit = Audit(lab.name, len({mistake.id for check in checks for mistake in check.nameable()}), found, solution)
    if source:
        _mutate(audit, ref, source)
    return audit


def _graded_code(solution: Path, ref: LabRef) -> str:
    try:
        submission = open_submission(solution, solution.name)
        with Session(load(ref), submission, Outline(submission.cells), Settings([ref])) as session:
            source = "\n".join(statement.text for statement in session.program.selected["__main__"])
    except GraderError as error:
        raise GraderError(f"{solution}: {error}") from error
    if not _grade(Settings([ref]), source).passed:
        raise GraderError(f"{solution} does not pass {ref.name}. See why with: grade {solution} --lab {ref.name}")
    return source


def _mutate(audit: Audit, ref: LabRef, source: str) -> None:
    lab, settings = load(ref), Settings([ref], explains=False)
    names = {exercise.target.rpartition(".")[2] for exercise in lab.exercises}
    mutants, rewritten = edits(source, names, mutations), edits(source, names, rewritings)
    fresh = settings._replace(private_cases={lab.name: private_cases(ref, seed=1, times=FRESH_CASES)})
    survivors, caught = list[Edit](), list[Edit]()
    with process_pool(cores()) as pool:
        reports = pool.map(partial(_grade, settings), [edit.source for edit in mutants + rewritten], chunksize=8)
        for mutant, report in zip(mutants, reports, strict=False):
            statuses = {result.status for result in report.exercises} - {"passed"}
            if report.status != "graded":
                audit.flaws.append(f"{report.message} ({mutant.description})")
            elif statuses - {"failed"}:
                audit.crashed += 1
            else:
                (caught if statuses else survivors).append(mutant)
        audit.caught, audit.rewritings = len(caught), len(rewritten)
        audit.failed_rewritings = [e.description for e, each in zip(rewritten, reports, strict=True) if not each.passed]
        fates = pool.map(partial(_fate, fresh, _fingerprint(fresh, source)), [each.source for each in survivors])
        for survivor, fate in zip(survivors, fates, strict=True):
            getattr(audit, fate).append(survivor.description)
        sample = Random(0).sample(caught, min(len(caught), MOST_EXPLAINED))
        reports = pool.map(partial(_grade, Settings([ref])), [each.source for each in sample], chunksize=4)
        for mutant, report in zip(sample, reports, strict=True):
            _count_explanation(audit, mutant, report)


def _count_explanation(audit: Audit, mutant: Edit, report: Report) -> None:
    wrong = [result for result in report.exercises if result.status != "passed"]
    if report.status != "graded":
        audit.flaws.append(f"{report.message} ({mutant.description})")
    elif all(result.mistakes or any(each.formulas or each.line for each in result.evidence) for result in wrong):
        audit.explained += 1
    else:
        audit.unexplained.append(mutant.description)
    shown = [each.line for result in wrong if result.status == "failed" for each in result.evidence if each.line]
    others = [each.source for each in shown if each.line != mutant.line and "running" not in each.role]
    if mutant.line:
        audit.lines["another" if others else "it" if shown else "none"] += 1
        audit.misplaced += [f"{mutant.description}  (shown: {others[0]})"] if others else []


def _submission(source: str) -> Submission:
    return Submission("solution.py", [Cell("solution.py", source)])


def _grade(settings: Settings, source: str) -> Report:
    return grade_submission(_submission(source), settings)


def _calls(settings: Settings, source: str) -> list[list[Call]]:
    """For each check of the lab, all that the code is seen to do."""
    lab, submission, nothing = load(settings.labs[0]), _submission(source), frozenset[str]()
    with Session(lab, submission, Outline(submission.cells), settings) as session:
        return [
            [
                call
                for run in (session.runs.public, session.runs.hidden)
                for call in run(each.shape, nothing).calls[each.kind]
            ]
            for exercise in lab.exercises
            for each in exercise.checks
        ]


def _fingerprint(settings: Settings, source: str) -> int:
    return zlib.crc32(repr([call.outputs for calls in _calls(settings, source) for call in calls]).encode())


def _fate(fresh: Settings, original: int, source: str) -> str:
    """A survivor is compared with the solution itself, number for number, and not only through the rules."""
    if not _grade(fresh, source).passed:
        return "escaped"
    return "identical" if _fingerprint(fresh, source) == original else "permitted"
