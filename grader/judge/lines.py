"""Point to the line that wrote a wrong number, or that computed the right one and dropped it. When unsure, to none."""

import ast

from grader.labs.kit.rule import Rule
from grader.report.results import Line
from grader.sandbox.messages import Event, Place
from grader.submission.program import Program

MAX_SOURCE_CHARACTERS = 200


def line_at(program: Program, place: Place | None, role: str) -> Line | None:
    source = place and program.source_line(place)
    return Line(place.file, place.line, source.strip()[:MAX_SOURCE_CHARACTERS], role) if place and source else None


def faulty_line(call: Rule, trace: list[Event], program: Program) -> Line | None:
    observed, expected = call.observed(), call.nearest()
    faults = call.faults(expected)
    wrong = [
        value
        for key in faults
        if isinstance(value := observed.get(key), float) and not call.close(call.before(key), value)
    ]
    if wrong:
        writers = [event.place for event in trace if any(value in event.stored for value in wrong)]
        # A caller's line sees the same change as the line in the helper that made it, but later.
        return line_at(program, writers[0], "wrote the wrong value") if writers else None
    if not any(isinstance(expected.get(key), float) and observed.get(key, 0) is not None for key in faults):
        return None
    dropped = {event.place for event in trace if _is_dropped_expression(program.source_line(event.place))}
    if len(dropped) == 1:
        return line_at(program, dropped.pop(), "computed a value that was never stored")
    for number in call.steps_towards():
        for event in reversed(trace):
            if any(call.close(number, value) for value in (*event.named, *event.stored)):
                return line_at(program, event.place, "computed a value that was never stored")
    return None


def _is_dropped_expression(source: str | None) -> bool:
    """Arithmetic or a comparison as a statement of its own: `v + 1`, or `v == 1` for `v = 1`."""
    try:
        match ast.parse((source or "").strip()).body:
            case [ast.Expr(ast.Compare() | ast.BinOp() as value)]:
                return isinstance(value, ast.Compare) or not (source or "").strip().startswith(("+", "-"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        pass
    return False
