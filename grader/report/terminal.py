"""A report in the terminal. Everything goes through `Text`, so nothing of a student's is read as markup."""

import io
from collections.abc import Iterator

import msgspec
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from grader.report.results import FED_BY, Evidence, Example, ExerciseResult, Report, printable, show

MARKS = {"passed": ("✓", "green"), "missing": ("–", "yellow")}


def print_report(report: Report) -> None:
    show_in_terminal(Group(*_report(report)))


def show_in_terminal(renderable: RenderableType) -> None:
    print(_rendered(renderable, Console(emoji=False)), end="")


def plain_text(shown: Report | ExerciseResult) -> str:
    return text_of(Group(*(_report(shown) if isinstance(shown, Report) else _exercise(shown))))


def text_of(renderable: RenderableType) -> str:
    return _rendered(renderable, Console(file=io.StringIO(), emoji=False, color_system=None, force_jupyter=False))


def _rendered(renderable: RenderableType, console: Console) -> str:
    console.width = min(console.width, 120) if console.is_terminal else 120
    with console.capture() as capture:
        console.print(renderable)
    return "".join(line.rstrip() + "\n" for line in capture.get().splitlines())


def indented(text: str, style: str = "", by: int = 2) -> Padding:
    return Padding(Text(printable(text), style), (0, 0, 0, by), expand=False)


def _report(report: Report) -> Iterator[RenderableType]:
    for warning in report.warnings:
        yield from (indented(f"Warning: {warning}", "bold yellow", by=0), "")
    if report.status != "graded":
        yield indented(f"{report.submission}: {report.message}", by=0)
        return
    labs = list(dict.fromkeys(result.lab for result in report.exercises))
    for lab in labs:
        yield indented(f"{report.submission}: {lab}", "bold", by=0)
        yield ""
        for result in report.exercises:
            if result.lab == lab:
                yield from _exercise(result)
        yield ""
    yield from (indented(f"Note: {note}", "dim", by=0) for note in report.notes)
    yield Text(report.headline, "bold green" if report.passed and not report.warnings else "bold")


def _exercise(result: ExerciseResult) -> Iterator[RenderableType]:
    mark, colour = MARKS.get(result.status, ("✗", "red"))
    names = [mistake.id for mistake in result.mistakes] or ([] if result.status == "passed" else [result.status])
    score = f"{show(result.score)}/{show(result.max_score)}"
    yield Text.assemble(
        (f"{mark} {result.name}", f"bold {colour}"), f"   {score}   ", (printable(", ".join(names)), "bold")
    )
    if result.headline:
        yield indented(result.headline)
    for mistake in result.mistakes:
        yield indented(f"{mistake.what} {mistake.hint}")
    for evidence in result.evidence:
        yield from _evidence(evidence)
    if result.status == "failed" and len(result.parts) > 1:
        yield ""
        yield from (indented(f"{part.mark} {part.in_words}", "dim") for part in result.parts)
    yield from (indented(note, "dim") for note in result.notes)
    if result.evidence:
        yield ""


def _evidence(evidence: Evidence) -> Iterator[RenderableType]:
    for formula in evidence.formulas:
        yield ""
        yield indented(f"Your code computes   {formula.yours}")
        if formula.expected:
            yield indented(f"It should compute    {formula.expected}")
            yield indented(" ".join(formula.differences))
    if evidence.example:
        yield ""
        yield from example_lines(evidence.example)
    if line := evidence.line:
        yield ""
        yield indented(f"{line.where}, line {line.line} {line.role}:", "dim")
        for number, source in line.in_context():
            is_own = number == line.line
            yield indented(f"{'→' if is_own else ' '} {number:>3}  {source}", "cyan" if is_own else "dim")
    if evidence.fed_by:
        yield ""
        yield indented(FED_BY, "dim")
        yield from (indented(f"{each.where}, line {each.line}:  {each.source}", by=4) for each in evidence.fed_by)


def example_lines(example: Example, last_column: str = "yours") -> Iterator[RenderableType]:
    yield indented(example.story)
    yield from (indented(each, by=4) for each in example.inputs)
    if example.rows:
        rows = [("", "before", "expected", last_column), *map(msgspec.structs.astuple, example.rows)]
        columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
        table = Table.grid(*(Column(overflow="fold") for _ in columns), padding=(0, 3))
        for number, row in enumerate(zip(*columns, strict=True)):
            table.add_row(*(Text(printable(cell)) for cell in row), style="" if number else "dim")
        yield Padding(table, (0, 0, 0, 2), expand=False)
    yield from (indented(line) for line in example.working.splitlines())
    if example.printed:
        yield indented("Your code printed:", "dim")
        yield from (indented(line, by=4) for line in example.printed.splitlines())
