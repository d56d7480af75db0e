"""What grading finds. Every view, JSON included, is made from these records."""

from typing import Literal

import msgspec
from msgspec import Struct

FORMAT_VERSION = 1
Status = Literal["passed", "failed", "error", "timeout", "missing"]
Feedback = Literal["full", "mistakes", "score"]


class Finding(Struct, frozen=True):
    """A mistake that was made."""

    id: str
    what: str
    hint: str


class Part(Struct):
    title: str
    score: float
    max_score: float
    reason: str


class Row(Struct):
    label: str
    before: str
    expected: str
    yours: str


class Example(Struct):
    story: str
    rows: list[Row] = []
    working: str = ""


class Line(Struct):
    where: str  # "cell 7", or a file's name
    line: int
    source: str
    role: str  # what the line did


class Formula(Struct):
    yours: str
    expected: str
    differences: list[str]


class Evidence(Struct):
    example: Example | None = None
    formulas: list[Formula] = []
    line: Line | None = None


class Grids(Struct, tag="grids"):
    """Values on a grid world, by state: the student's beside the true ones."""

    caption: str
    height: int
    width: int
    yours: dict[int, float | None]
    true: dict[int, float | None]
    marks: dict[int, str]


class Timeline(Struct, tag="timeline"):
    """The terms of a return, each a label, a value and its weight."""

    caption: str
    terms: list[tuple[str, float, float]]
    total: float
    yours: str


class ExerciseResult(Struct):
    lab: str
    name: str
    status: Status
    score: float
    max_score: float
    mistakes: list[Finding] = []
    message: str | None = None
    parts: list[Part] = []
    evidence: list[Evidence] = []
    notes: list[str] = []
    picture: Grids | Timeline | None = None
    behaviour: str | None = None  # equal for two wrong answers that give the same numbers

    @property
    def headline(self) -> str | None:
        """The message, unless a mistake already quotes it."""
        gist = (self.message or "").split(": ", 1)[-1]
        return None if any(gist in mistake.what for mistake in self.mistakes) else self.message


class Report(Struct):
    submission: str
    status: Literal["graded", "unreadable", "not-graded"]
    message: str | None = None
    score: float | None = None
    max_score: float | None = None
    exercises: list[ExerciseResult] = []
    notes: list[str] = []
    format_version: int = FORMAT_VERSION

    @property
    def passed(self) -> bool:
        return self.status == "graded" and all(exercise.status == "passed" for exercise in self.exercises)

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()

    def limited_to(self, feedback: Feedback) -> "Report":
        """As much of the report as students are to see."""
        if feedback == "full":
            return self
        exercises = [
            ExerciseResult(each.lab, each.name, each.status, each.score, each.max_score, mistakes)
            for each in self.exercises
            for mistakes in [each.mistakes if feedback == "mistakes" else []]
        ]
        return msgspec.structs.replace(self, exercises=exercises)


def show(value: object) -> str:
    """A value as one would write it by hand."""
    if isinstance(value, float):
        return f"{value + 0:.7g}"
    if isinstance(value, list | tuple):
        inside = ", ".join(map(show, value))
        return f"[{inside}]" if isinstance(value, list) else f"({inside})"
    return "nothing" if value is None else str(value)


def printable(text: str) -> str:
    """Students' text without what could steer a terminal, reorder a line or fail to encode."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " if c.isspace() else "�" for c in text)
