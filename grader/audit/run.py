"""`grade audit`: every wrong mutant must fail, every right rewriting must pass, and the catalogue must be sound."""

import zlib
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from grader.audit.catalogue import flaws
from grader.audit.edits import Edit, edits
from grader.audit.mutations import mutations
from grader.audit.rewritings import rewritings
from grader.cases import private_cases
from grader.catalogue import LabRef, load
from grader.detect import graded_name, wanted_names
from grader.errors import GraderError
from grader.explain import imagined_calls
from grader.grading import grade_submission
from grader.labs.kit.rule import Facts
from grader.pool import cores, process_pool
from grader.report.results import Report
from grader.sitting import Settings, Sitting
from grader.submission.outline import Outline
from grader.submission.read import Cell, Submission, open_submission

FRESH_CASES = 25  # times as many as a batch draws
EXPLAINED_ENOUGH = 0.95


@dataclass
class Audit:
    lab: str
    catalogued: int
    flaws: list[str]
    solution: Path | None = None
    crashed: int = 0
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
        caught = self.explained + len(self.unexplained)
        if self.solution:
            lines += [
                f"  mutants      {caught + len(self.escaped)} run and are wrong: {caught} fail, "
                f"{self.explained} ({self.explained / max(caught, 1):.1%}) get a name or a formula",
                f"               {self.crashed} crash or do nothing; {len(self.identical)} behave identically; "
                f"{len(self.permitted)} differ only where the lab allows",
                f"  rewritings   {self.rewritings - len(self.failed_rewritings)} of {self.rewritings} pass",
            ]
        else:
            lines += [f"  To mutate a right solution too: grade audit {self.lab} SOLUTION"]
        listed = {
            "flaw": self.flaws,
            "the cases are too weak to catch": self.escaped,
            "right, but fails": self.failed_rewritings,
            "unexplained": self.unexplained if verbose or not self.clean else [],
            "differs, and passes": self.permitted if verbose else [],
            "identical": self.identical if verbose else [],
        }
        return "\n".join(lines + [f"  {label}: {each}" for label, items in listed.items() for each in items])


def audit_lab(ref: LabRef, solution: Path | None) -> Audit:
    lab = load(ref)
    checks = [(exercise.name, check) for exercise in lab.exercises for check in exercise.checks]
    default = Path("reference", f"{lab.name.replace('-', '_')}.py")
    solution = solution or (default if default.is_file() else None)
    source = solution and _graded_code(solution, ref)
    calls = _calls(Settings([ref]), source) if source else [imagined_calls(ref, check) for _, check in checks]
    found = [
        f"{name}: {flaw}"
        for (name, check), each in zip(checks, calls, strict=True)
        for flaw in flaws(check, [facts for facts in each if check.rule(facts).applies()])
    ]
    audit = Audit(ref.name, len({mistake.id for _, check in checks for mistake in check.mistakes}), found, solution)
    if source:
        _mutate(audit, ref, source)
    return audit


def _graded_code(solution: Path, ref: LabRef) -> str:
    try:
        outline = Outline(open_submission(solution, solution.name).cells)
    except GraderError as error:
        raise GraderError(f"{solution}: {error}") from error
    lab = load(ref)
    definition = graded_name(lab, outline)
    selected = outline.select(wanted_names(definition, outline), lab.supply(outline, definition).keys())
    source = "\n".join(statement.text for statement in selected)
    if not _grade(Settings([ref]), source).passed:
        raise GraderError(f"{solution} does not pass {lab.name}. See why with: grade {solution} --lab {ref.name}")
    return source


def _mutate(audit: Audit, ref: LabRef, source: str) -> None:
    lab, settings = load(ref), Settings([ref])
    names = {exercise.name for exercise in lab.exercises}
    mutants, rewritten = edits(source, names, mutations), edits(source, names, rewritings)
    fresh = Settings([ref], private_cases={lab.name: private_cases(ref, seed=1, times=FRESH_CASES)})
    survivors: list[Edit] = []
    with process_pool(cores()) as pool:
        reports = pool.map(partial(_grade, settings), [edit.source for edit in mutants + rewritten], chunksize=8)
        for mutant, report in zip(mutants, reports, strict=False):
            wrong = [result for result in report.exercises if result.status != "passed"]
            if report.status != "graded":
                audit.flaws.append(f"{report.message} ({mutant.description})")
            elif not wrong:
                survivors.append(mutant)
            elif any(result.status != "failed" for result in wrong):
                audit.crashed += 1
            elif all(result.mistakes or any(each.formulas for each in result.evidence) for result in wrong):
                audit.explained += 1
            else:
                audit.unexplained.append(mutant.description)
        audit.rewritings = len(rewritten)
        audit.failed_rewritings = [
            edit.description for edit, each in zip(rewritten, reports, strict=True) if not each.passed
        ]
        fates = pool.map(partial(_fate, fresh, _fingerprint(fresh, source)), [each.source for each in survivors])
        for survivor, fate in zip(survivors, fates, strict=True):
            getattr(audit, fate).append(survivor.description)


def _submission(source: str) -> Submission:
    return Submission("solution.py", [Cell("solution.py", source)])


def _grade(settings: Settings, source: str) -> Report:
    return grade_submission(_submission(source), settings)


def _calls(settings: Settings, source: str) -> list[list[Facts]]:
    """For each check of the lab, all that the code is seen to do."""
    ref, submission = settings.labs[0], _submission(source)
    with Sitting(ref, submission, Outline(submission.cells), settings) as sitting:
        benches = [(sitting.bench(exercise.name), exercise) for exercise in load(ref).exercises]
        return [bench.observe(check).calls for bench, exercise in benches for check in exercise.checks]


def _fingerprint(settings: Settings, source: str) -> int:
    checks = (check for exercise in load(settings.labs[0]).exercises for check in exercise.checks)
    seen = [
        [check.rule(facts).observed() for facts in calls]
        for check, calls in zip(checks, _calls(settings, source), strict=True)
    ]
    return zlib.crc32(repr(seen).encode())


def _fate(fresh: Settings, original: int, source: str) -> str:
    """A survivor is compared with the solution itself, number for number, and not only through the rules."""
    if not _grade(fresh, source).passed:
        return "escaped"
    return "identical" if _fingerprint(fresh, source) == original else "permitted"
