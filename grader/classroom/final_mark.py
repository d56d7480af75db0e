"""From the points that work earned to the mark that is entered: lateness, extensions and overrides."""

import math
from datetime import timedelta
from typing import NamedTuple

from grader.classroom.assignment import Late, Override
from grader.classroom.students import Lateness
from grader.report.results import show


class Mark(NamedTuple):
    """What is entered for a student, beside the raw score."""

    days_late: float
    penalty: float | None
    final: float | None
    note: str
    remarks: list[str]  # for the student: how the final mark came about


def final_mark(late: Late | None, score: float | None, override: Override, lateness: Lateness) -> Mark:
    days = days_late(late, override, lateness)
    notes = [override.note] if override.note else []
    if override.score is not None:
        earned = "" if score is None else f", in place of the {show(score)} that the work earned"
        remarks = [f"Your instructor set this mark{earned}.", *notes]
        return Mark(days, 0, override.score, override.note or "The score was set by the instructor.", remarks)
    percent = min(days * late.percent_per_day, late.max_percent) if late else 0
    penalty = None if score is None else round(score * percent / 100, 4)
    remarks = []
    if due := override.due:
        remarks.append(f"You had an extension until {due.day} {due:%B %Y, %H:%M} (UTC{due:%z}).")
    if percent:
        cost = "" if score is None else f": {show(penalty)} of the {show(score)} that it earned"
        remarks.append(f"The work counts as {counted(days, 'day')} late, which costs {show(percent)}%{cost}.")
    elif late and override.days_late == 0 and days_late(late, Override(), lateness):
        remarks.append("The work came after the class's due date, and that has been excused.")
    final = None if score is None or penalty is None else round(score - penalty, 4)
    return Mark(days, penalty, final, override.note, remarks + notes)


def days_late(late: Late | None, override: Override, lateness: Lateness) -> float:
    """Each day begun counts. A bare flag that work is late counts as one."""
    if override.days_late is not None:
        return override.days_late
    class_due = late.due if late else None
    due, time, by = override.due or class_due, lateness.time, lateness.by
    if due and time:
        by = time.replace(tzinfo=time.tzinfo or due.tzinfo) - due
    elif override.due:
        by = class_due + by - override.due if class_due and by else timedelta()
    return int(lateness.flagged) if by is None else max(0, math.ceil(by / timedelta(days=1)))


def counted(number: float, noun: str) -> str:
    return f"{show(number)} {noun}{'s' * (number != 1)}"
