"""`grade explain`: a mistake's idea, and an example worked from its own wrong rule."""

from collections.abc import Iterator
from contextlib import suppress

from rich.console import Group, RenderableType

from grader.cases import public_cases
from grader.catalogue import LabRef, load, suggestion
from grader.errors import GraderError
from grader.judge.crashes import KINDS
from grader.judge.diagnose import NOT_COMPUTABLE, variant
from grader.labs.kit.lab import Check
from grader.labs.kit.rule import Facts, Mistake
from grader.report.results import Example
from grader.report.terminal import example_lines, indented

EXAMPLE_CONSTANT = 0.7


def catalogued(ref: LabRef) -> Iterator[tuple[str, Check, Mistake]]:
    for exercise in load(ref).exercises:
        for check in exercise.checks:
            for mistake in (*check.mistakes, *(convention.mistake for convention in check.conventions)):
                yield exercise.name, check, mistake


def imagined_calls(ref: LabRef, check: Check) -> list[Facts]:
    """The check's calls, as code that does nothing would have made them."""
    trial = check.trial
    calls = [facts for case in public_cases(ref)[trial.name] for facts in trial.calls(case, trial.idle(case))]
    return [facts for facts in calls if check.may_be_empty or check.rule(facts).applies()]


def listing(refs: list[LabRef]) -> RenderableType:
    groups = {load(ref).name: {mistake.id for _, _, mistake in catalogued(ref)} for ref in refs}
    groups["crashes, in any lab"] = {kind.id for kind in KINDS}
    return Group(
        *(
            line
            for name, ids in groups.items()
            for line in (indented(name, "bold", 0), indented(", ".join(sorted(ids))))
        )
    )


def explanation(id: str, refs: list[LabRef]) -> RenderableType:
    sections: dict[str, list[RenderableType]] = {}  # by hint, so that labs which share a mistake show it once
    for ref in refs:
        forms = [(exercise, check, mistake) for exercise, check, mistake in catalogued(ref) if mistake.id == id]
        for exercise, check, mistake in sorted(forms, key=lambda form: not form[2].pieces):
            if mistake.hint not in sections:
                finding = mistake.finding(EXAMPLE_CONSTANT)
                heading = indented(f"{id} in {load(ref).name}, {exercise}", "bold", 0)
                example = example_lines(_worked(ref, check, mistake), "with the mistake")
                sections[mistake.hint] = [heading, indented(f"{finding.what} {finding.hint}"), "", *example, ""]
    for kind in (kind for kind in KINDS if kind.id == id):
        idea, wrong, right = kind.lesson
        sections[kind.hint] = [
            indented(id, "bold", 0),
            *map(indented, (idea, "", f"wrong   {wrong}", f"right   {right}")),
        ]
    if not sections:
        known = {mistake.id for ref in refs for _, _, mistake in catalogued(ref)} | {kind.id for kind in KINDS}
        raise GraderError(f"There is no mistake {id!r}.{suggestion(id, known)} `grade explain` lists them all.")
    return Group(*(line for section in sections.values() for line in section))


def _worked(ref: LabRef, check: Check, mistake: Mistake) -> Example:
    """The first call on which the mistake shows. For one known only by its signs, what right code does."""
    calls = imagined_calls(ref, check)
    for facts in calls:
        with suppress(*NOT_COMPUTABLE):
            right = check.rule(facts)
            wrong = next(variant(check.rule, mistake)(facts | {"constant": EXAMPLE_CONSTANT}).outcomes())
            mistaken = type("Mistaken", (check.rule,), {"observed": lambda rule, wrong=wrong: wrong})(facts)
            if mistake.pieces and not mistaken.agrees():
                return right.example(wrong)
    example = check.rule(calls[0]).example()
    for row in example.rows:
        row.yours = ""
    return example
