"""Put into words why a student's code did not run to its end."""

import re

from grader.judge.bench import Observed
from grader.judge.crashes import Crash, name_crash
from grader.judge.lines import line_at
from grader.labs.kit.lab import Trial
from grader.report.results import Evidence, Example, Finding, Status
from grader.sandbox import messages
from grader.sandbox.messages import Failure
from grader.submission.program import Program

STATUS_OF: dict[str, Status] = {
    messages.TOO_SLOW: "timeout",
    messages.UNDEFINED: "missing",
    messages.BREACH: "failed",
    "NotImplementedError": "missing",
}


def status_of(failure: Failure) -> Status:
    return STATUS_OF.get(failure.kind, "error")


def account(
    failure: Failure, program: Program, setting: str = "", size: str = ""
) -> tuple[str, list[Finding], list[Evidence]]:
    """A message, the mistake if it is a known kind, and the input and lines that show it."""
    if failure.kind == messages.UNDEFINED:
        return failure.message, [], []
    if failure.kind == "NotImplementedError":
        advice = "Not finished yet. Once the code is written, remove the `raise NotImplementedError`."
        return advice, [], [Evidence(line=line_at(program, failure.place, "is still there"))]
    is_exception = not failure.kind.islower()
    message = f"{failure.kind}: {failure.message}".removesuffix(": ") if is_exception else failure.message
    line = line_at(program, failure.place, "raised the error" if is_exception else "was running")
    caller = line_at(program, failure.caller, "called the line that raised the error")
    findings = name_crash(Crash(failure, line.source if line else "", caller.source if caller else "", size))
    story = "" if failure.kind == "SyntaxError" else " with ".join(filter(None, [failure.call, setting]))
    evidence = [Evidence(Example(f"Set off by {story}") if story else None, line=line)]
    return message, findings, evidence + ([Evidence(line=caller)] if caller and failure.caller != failure.place else [])


def size_written_in(trial: Trial, observed: Observed, program: Program) -> str:
    """A size that stands as a number on the crashing line, and at which the code never crashes."""
    case, failure = observed.crashes[0]
    line = (failure.place and program.source_line(failure.place)) or ""
    for what in trial.sizes(case):
        fine = {trial.sizes(each)[what] for each in observed.completed}
        for size in sorted(fine - {trial.sizes(each)[what] for each, _ in observed.crashes}):
            if size > 2 and re.search(rf"(?<![\w.]){size}(?![\w.])", line.partition("#")[0]):
                return f"{size} {what}"
    return ""
