"""`grade explain`: a mistake's idea, and an example worked from its own wrong rule."""

from collections.abc import Iterator

from rich.console import Group, RenderableType

from grader.authoring.search import EXAMPLE_CONSTANT
from grader.catalogue import LabRef, load
from grader.errors import GraderError, suggestion
from grader.judge.diagnose import attempt
from grader.mistakes.crashes import KINDS
from grader.mistakes.mistake import Mistake
from grader.report.results import Example
from grader.report.terminal import example_lines, indented
from grader.shapes.check import Check


def catalogued(ref: LabRef) -> Iterator[tuple[str, Check, Mistake]]:
    """Each mistake that can be named in a lab, with its exercise's name and its check."""
    for exercise in load(ref).exercises:
        for check in exercise.checks:
            yield from ((exercise.name, check, mistake) for mistake in check.nameable())


def listing(refs: list[LabRef]) -> RenderableType:
    groups = {load(ref).name: {mistake.id for _, _, mistake in catalogued(ref)} for ref in refs}
    groups["crashes, in any lab"] = {kind.id for kind in KINDS}
    sections = ((indented(name, "bold", 0), indented(", ".join(sorted(ids)))) for name, ids in groups.items())
    return Group(*(line for section in sections for line in section))


def explanation(id: str, refs: list[LabRef]) -> RenderableType:
    forms = (
        (ref, each.name, check, mistake)
        for ref in refs
        for each in load(ref).exercises
        for check in each.checks
        for mistake in check.nameable(id)
    )
    sections: dict[str, list[RenderableType]] = {}  # by hint, so that labs which share a mistake show it once
    illustrated: set[str] = set()
    for ref, exercise, check, mistake in (form for form in forms if form[3].hint not in illustrated):
        is_quick = not (load(ref).needs_packages and refs[1:] and sections)
        example = attempt(_illustration, check, mistake) if is_quick else None
        illustrated.update([mistake.hint] if example else [])
        if example or mistake.hint not in sections:
            finding, example = (
                mistake.findings(EXAMPLE_CONSTANT)[0],
                example or (is_quick and attempt(_right_working, check)),
            )
            heading = indented(f"{id} in {load(ref).name}, {exercise}", "bold", 0)
            lines = ["", *example_lines(example, "with the mistake")] if example else []
            sections[mistake.hint] = [heading, indented(f"{finding.what} {finding.hint}"), *lines, ""]
    for kind in (kind for kind in KINDS if kind.id == id):
        idea, wrong, right = kind.lesson
        lesson = map(indented, (idea, "", f"wrong   {wrong}", f"right   {right}"))
        sections[kind.hint] = [indented(id, "bold", 0), *lesson]
    if not sections:
        known = {mistake.id for ref in refs for _, _, mistake in catalogued(ref)} | {kind.id for kind in KINDS}
        raise GraderError(f"There is no mistake {id!r}.{suggestion(id, known)} `grade explain` lists them all.")
    return Group(*(line for section in sections.values() for line in section))


def _illustration(check: Check, mistake: Mistake) -> Example | None:
    """The first call on which the mistake shows."""
    theories = (each for tier in check.theories(check.rule, mistake.is_slip) for each in tier)
    own, calls = [each for each in theories if each.mistakes[0] is mistake], check.shape.imagined(check.kind)
    examples = (attempt(check.illustration, theory, call, EXAMPLE_CONSTANT) for theory in own for call in calls)
    return next(filter(None, examples), None)


def _right_working(check: Check) -> Example:
    """For a mistake that is known only by its signs."""
    call = check.shape.imagined(check.kind)[0]
    example = check.example(check.rule, [call], next(check.outcomes(check.rule, call)))
    for row in example.rows:
        row.yours = ""
    return example
