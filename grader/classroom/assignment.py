"""`assignment.toml`: what is graded, for how many points, and what lateness costs."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from grader.catalogue import LabRef, built_in, load, resolve
from grader.errors import GraderError, suggestion
from grader.judge.questions import questions_in
from grader.judge.session import Settings
from grader.report.results import Feedback, printable, show
from grader.sandbox.messages import Limits
from grader.shapes.exercise import Question

Amount = Annotated[float, Meta(ge=0, le=1e6)]
Points = Annotated[float, Meta(gt=0, le=1e6)]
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


class Written(Struct, forbid_unknown_fields=True):
    points: Points
    prompt: str = ""


class HandMark(Struct, forbid_unknown_fields=True):
    points: Amount | None = None
    comment: str = ""


class Policy(Struct, forbid_unknown_fields=True):
    """The file's keys."""

    labs: list[str] = []
    points: dict[str, Points] = {}
    limits: Limits = Limits()
    convention: str = "either"
    feedback: Feedback = "full"
    late: Late | None = None
    accept_drafts: bool = False
    students: dict[str, Override] = {}
    questions: dict[str, Written] = {}
    behaviours: dict[str, HandMark] = {}  # by "lab.exercise/digest"


class Assignment(Struct):
    policy: Policy
    labs: list[LabRef]

    def settings(self) -> Settings:
        policy = self.policy
        points = {
            f"{lab}.{name}": policy.points[key]
            for lab, name in _scored(self.labs or (built_in() if policy.points else []))
            for key in (name, f"{lab}.{name}")
            if key in policy.points
        }
        questions = [Question(name, each.points, each.prompt) for name, each in policy.questions.items()]
        return Settings(self.labs, policy.limits, policy.convention, points, questions=questions)

    def exercises(self) -> dict[str, float]:
        """Their points, by "lab.exercise"."""
        given = self.settings().points
        own = {f"{lab.name}.{each.name}": each.points for lab in map(load, self.labs) for each in lab.exercises}
        return {name: given.get(name, points) for name, points in own.items()}

    def questions(self) -> dict[str, Question]:
        return questions_in(self.settings())

    def points(self) -> dict[str, float]:
        """Of the exercises, and then of the written questions."""
        return self.exercises() | {name: each.points for name, each in self.questions().items()}

    def check_scores(self, points: Mapping[str, float]) -> None:
        for key, given in self.policy.behaviours.items():
            if (most := self.exercises().get(key.rpartition("/")[0])) is None:
                raise GraderError(f"The behaviour {key!r} is of no exercise here. Copy its name from the class page.")
            if (given.points or 0) > most:
                raise GraderError(
                    f"The behaviour {key!r} gets {show(given.points)} points, but the maximum is {show(most)}."
                )
        most = round(sum(points.values()), 4)
        for key, override in self.policy.students.items():
            if override.score is not None and override.score > most:
                raise GraderError(
                    f"The override for {key!r} gives {show(override.score)} points, but the maximum is {show(most)}. "
                    "Give it in the assignment's own points, not the gradebook's."
                )


def load_assignment(path: Path | None, labs: Sequence[str]) -> Assignment:
    """`labs`, from the command line, take the place of the file's."""
    if path is None:
        return Assignment(Policy(), resolve(labs))
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if isinstance(table.get("points"), dict):  # td0.agent_step = 3 makes a table td0
            table["points"] = dict(_flattened(table["points"]))
        policy = msgspec.convert(table, Policy)
        policy.students = {unicodedata.normalize("NFC", key): each for key, each in policy.students.items()}
        assignment = Assignment(policy, resolve(labs or [_beside(path, lab) for lab in policy.labs]))
        _validate(assignment)
    except UnicodeDecodeError as error:
        raise GraderError(f"{path} is not in UTF-8, as TOML must be. Save it as UTF-8.") from error
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise GraderError(f"{path}: {str(error).replace('`$.', '`')}.{_hint(str(error))}") from error
    return assignment


def _beside(path: Path, lab: str) -> str | Path:
    """A lab's file or folder is relative to the assignment's file, wherever the command is run."""
    if LabRef(lab.lower().replace("_", "-")) in built_in():
        return lab
    is_a_path = lab.endswith(".py") or "/" in lab or (path.parent / lab).exists() or Path(lab).exists()
    return path.absolute().parent / lab if is_a_path else lab


def _scored(refs: Sequence[LabRef]) -> Iterator[tuple[str, str]]:
    """Each exercise's and each question's lab, and its name."""
    for lab in map(load, refs):
        yield from ((lab.name, each.name) for each in lab.exercises)
        yield from ((lab.name, each.name) for each in lab.questions)


def _flattened(table: dict[str, Any]) -> Iterable[tuple[str, Any]]:
    for key, value in table.items():
        yield from (
            ((f"{key}.{inner}", each) for inner, each in value.items()) if isinstance(value, dict) else [(key, value)]
        )


def _validate(assignment: Assignment) -> None:
    policy, labs = assignment.policy, [load(ref) for ref in assignment.labs or built_in()]
    exercises = [key for lab, name in _scored(assignment.labs or built_in()) for key in (name, f"{lab}.{name}")]
    for key in policy.questions:
        if key in exercises or not key or key != printable(key).strip():
            raise ValueError(f"the question {key!r} needs a plain name, which no lab here uses")
    for key in policy.points:
        if key not in exercises:
            raise ValueError(
                f"`points` names {key!r}, which is no exercise here.{suggestion(key, exercises)}".rstrip(".")
            )
    others = [] if policy.convention == "either" else [*labs, *map(load, built_in())]
    checks = (check for lab in others for exercise in lab.exercises for check in exercise.checks)
    conventions = {"either"} | {
        each.name for check in checks for one in check.conventions for each in (one, one.opposite) if each
    }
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
    tables = {"limits": Limits, "late": Late, "students": Override, "questions": Written, "behaviours": HandMark}
    table: Any = tables.get(unknown[2], Policy)
    keys = [field.name for field in msgspec.structs.fields(table)]
    return suggestion(unknown[1], keys) or f" The keys there are {', '.join(keys)}."
