"""Put into words why a student's code did not run to its end."""

import re

from grader.judge.lines import line_at
from grader.judge.runs import Observed
from grader.mistakes.crashes import Crash, name_crash
from grader.report.results import Evidence, Example, ExerciseResult, Status
from grader.sandbox import messages
from grader.sandbox.messages import Failure
from grader.shapes.exercise import Exercise
from grader.shapes.shape import Shape
from grader.submission.methods import all_defs
from grader.submission.program import Program

STATUS_OF: dict[str, Status] = {
    messages.TOO_SLOW: "timeout",
    messages.UNDEFINED: "missing",
    messages.INTERFACE: "failed",
    "NotImplementedError": "missing",
}
SHOW_VARIABLES = {"missing-key", "shapes-do-not-fit", "old-gym-interface"}


def status_of(failure: Failure) -> Status:
    return STATUS_OF.get(failure.kind, "error")


def describe_crash(
    result: ExerciseResult, exercise: Exercise, shape: Shape, observed: Observed, program: Program
) -> None:
    """A message, the mistake if it is a known kind, and the input and lines that show it."""
    case, failure = observed.crashes[0]
    result.status = status_of(failure)
    if failure.kind == messages.UNDEFINED:
        result.message = failure.message
        return
    if failure.kind == "NotImplementedError":
        is_there = (line := line_at(program, failure.place, "is still there")) and "NotImplementedError" in line.source
        result.message = (
            "Not finished yet." + " Once the code is written, remove the `raise NotImplementedError`." * bool(is_there)
        )
        result.evidence += [Evidence(line=line)] if is_there else []
        return
    is_exception = not failure.kind.islower()
    result.message = f"{failure.kind}: {failure.message}".removesuffix(": ") if is_exception else failure.message
    line = line_at(program, failure.place, "raised the error" if is_exception else "was running")
    caller = line_at(program, failure.caller, "called the line that raised the error")
    source = line.source if line else ""
    size = _size_written_in(shape, observed, source)
    result.mistakes = name_crash(Crash(failure, source, caller.source if caller else "", size))
    if exercise.crash_sign and (written := all_defs(program.statements(), exercise.target.rpartition(".")[2])):
        lines = program.source_lines(written[-1][0].label)[written[-1][1].lineno : written[-1][1].end_lineno]
        result.mistakes[:0] = exercise.crash_sign(failure, source, "\n".join(each.partition("#")[0] for each in lines))
    story = (
        ""
        if failure.kind == "SyntaxError"
        else " with ".join(filter(None, [failure.call, shape.describe(case) if case else ""]))
    )
    shown = [
        f"`{name}` {what}"
        for name, what in failure.variables.items()
        if what and name != "_" and re.search(rf"(?<![\w.]){re.escape(name)}\b", source)
    ]
    working = "\n".join(shown) if SHOW_VARIABLES & {each.id for each in result.mistakes} else ""
    example = (
        Example(f"Set off by {story}", working=working.replace("`", ""), printed=failure.printed) if story else None
    )
    result.evidence += [
        Evidence(example, line=line),
        *([Evidence(line=caller)] if caller and failure.caller != failure.place else []),
    ]


def _size_written_in(shape: Shape, observed: Observed, line: str) -> str:
    """A size that stands as a number on the crashing line, and at which the code never crashes."""
    crashed = [case for case, _ in observed.crashes if case]
    for what in shape.sizes(crashed[0]) if crashed else ():
        fine, bad = ({shape.sizes(case).get(what, 0) for case in cases} for cases in (observed.completed, crashed))
        for size in sorted(fine - bad):
            if size > 2 and re.search(rf"(?<![\w.]){size}(?![\w.])", line.partition("#")[0]):
                return f"{size} {what}" if what.islower() else f"a size of {size}"
    return ""
