"""`assignment.toml`: what is graded, for how many points, and what lateness costs."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from grader.catalogue import LabRef, built_in, load, resolve, suggestion
from grader.errors import GraderError
from grader.report.results import Feedback, show
from grader.sandbox.messages import Limits
from grader.sitting import Settings

Amount = Annotated[float, Meta(ge=0, le=1e6)]
Percent = Annotated[float, Meta(ge=0, le=100)]


class Late(Struct, forbid_unknown_fields=True):
    due: datetime | None = None
    percent_per_day: Percent = 10
    max_percent: Percent = 100


class Override(Struct, forbid_unknown_fields=True):
    score: Amount | None = None
    due: datetime | None = None
    days_late: Amount | None = None
    note: str = ""


class Policy(Struct, forbid_unknown_fields=True):
    """The file's keys."""

    labs: list[str] = []
    points: dict[str, Annotated[float, Meta(gt=0, le=1e6)]] = {}
    limits: Limits = Limits()
    convention: str = "either"
    feedback: Feedback = "full"
    late: Late | None = None
    students: dict[str, Override] = {}


class Mark(NamedTuple):
    """What is entered for a student, beside the raw score."""

    days_late: float
    penalty: float | None
    final: float | None
    note: str

    def remarks(self, score: float | None) -> list[str]:
        late = (
            f"Handed in {show(self.days_late)} day(s) late, which costs {show(self.penalty)}." if self.penalty else ""
        )
        final = f"Final score: {show(self.final)}." if self.final != score else ""
        return [remark for remark in (late, self.note, final) if remark]


class Assignment(Struct):
    policy: Policy
    labs: list[LabRef]

    def settings(self) -> Settings:
        policy = self.policy
        points = {
            f"{lab.name}.{exercise.name}": policy.points[key]
            for lab in map(load, self.labs or (built_in() if policy.points else []))
            for exercise in lab.exercises
            for key in (exercise.name, f"{lab.name}.{exercise.name}")
            if key in policy.points
        }
        return Settings(self.labs, policy.limits, policy.convention, points)

    def check_overrides(self, everyone: Sequence[Set[str]]) -> list[str]:
        """Given the names that each student is known by: refuse what is ambiguous, and list who is absent."""
        keys, fits = self.policy.students.keys(), Counter(name for names in everyone for name in names)
        for key in keys:
            if fits[key] > 1:
                raise GraderError(f"The override for {key!r} fits {fits[key]} students. Use an id or a file's path.")
        for names in everyone:
            if len(both := sorted(keys & names)) > 1:
                raise GraderError(
                    f"The overrides for {both[0]!r} and {both[1]!r} are for the same student. Make them one."
                )
        return [f"The override for {key!r} matches no one.{suggestion(key, fits)}" for key in keys if not fits[key]]

    def mark(self, score: float | None, names: Iterable[str], handed_in: datetime | None, flagged_late: bool) -> Mark:
        """`names` are all that an override may call the student. A bare flag that work is late counts as a day."""
        late, students = self.policy.late, self.policy.students
        override = next((students[name] for name in names if name in students), Override())
        due = override.due or (late and late.due)
        days: float = flagged_late and not override.due
        if override.days_late is not None:
            days = override.days_late
        elif due and handed_in:
            days = max(0, math.ceil((handed_in - due).total_seconds() / 86400))
        if override.score is not None:
            return Mark(+days, 0, override.score, override.note or "The score was set by the instructor.")
        if score is None:
            return Mark(+days, None, None, override.note)
        penalty = round(score * min(days * late.percent_per_day, late.max_percent) / 100, 4) if late else 0
        return Mark(+days, penalty, round(score - penalty, 4), override.note)


def load_assignment(path: Path | None, labs: Sequence[str]) -> Assignment:
    """`labs`, from the command line, take the place of the file's."""
    if path is None:
        return Assignment(Policy(), resolve(labs))
    import tomllib

    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if isinstance(table.get("points"), dict):  # td0.agent_step = 3 makes a table td0
            table["points"] = dict(_flattened(table["points"]))
        policy = msgspec.convert(table, Policy)
        assignment = Assignment(
            policy, resolve(labs or [path.parent / lab if lab.endswith(".py") else lab for lab in policy.labs])
        )
        _validate(assignment)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise GraderError(f"{path}: {str(error).replace('`$.', '`')}.{_hint(str(error))}") from error
    return assignment


def _flattened(table: dict[str, Any]) -> Iterable[tuple[str, Any]]:
    for key, value in table.items():
        yield from (
            ((f"{key}.{inner}", each) for inner, each in value.items()) if isinstance(value, dict) else [(key, value)]
        )


def _validate(assignment: Assignment) -> None:
    policy, labs = assignment.policy, [load(ref) for ref in assignment.labs or built_in()]
    exercises = [name for lab in labs for each in lab.exercises for name in (each.name, f"{lab.name}.{each.name}")]
    for key in policy.points:
        if key not in exercises:
            raise ValueError(
                f"`points` names {key!r}, which is no exercise here.{suggestion(key, exercises)}".rstrip(".")
            )
    checks = (
        check for lab in [*labs, *map(load, built_in())] for exercise in lab.exercises for check in exercise.checks
    )
    conventions = {"either"} | {convention.name for check in checks for convention in check.conventions}
    if policy.convention not in conventions:
        raise ValueError(f"`convention` must be one of {', '.join(sorted(conventions))}")
    if not all(0 < limit < 1e6 for limit in msgspec.structs.astuple(policy.limits)):
        raise ValueError("each of `limits` must be a positive number below a million")
    if not policy.late and any(each.days_late or each.due for each in policy.students.values()):
        raise ValueError("a student's `days_late` or `due` needs a [late] table, which says what lateness costs")
    for each in (policy.late, *policy.students.values()):
        if each and each.due and not each.due.tzinfo:
            raise ValueError(f"`due` needs its offset from UTC, as in {each.due.replace(tzinfo=UTC).isoformat()}")


def _hint(error: str) -> str:
    if "Invalid enum value" in error:
        return " It must be full, mistakes or score."
    unknown = re.search(r"unknown field `(.*?)`(?: - at `\$\.(\w+))?", error)
    if not unknown:
        return ""
    table: Any = {"limits": Limits, "late": Late, "students": Override}.get(unknown[2], Policy)
    keys = [field.name for field in msgspec.structs.fields(table)]
    return suggestion(unknown[1], keys) or f" The keys there are {', '.join(keys)}."
