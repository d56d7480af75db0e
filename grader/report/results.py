"""What grading finds. Every view, JSON included, is made from these records."""

from typing import Literal

import msgspec
from msgspec import Struct

FORMAT_VERSION = 1
Status = Literal["passed", "failed", "error", "timeout", "missing"]
FED_BY = "The wrong value came from these lines. No one of them can be singled out:"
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

    @property
    def mark(self) -> str:
        return "✓" if self.score else "✗"

    @property
    def in_words(self) -> str:
        return f"{show(self.score)}/{show(self.max_score)}  {self.title}. {'' if self.score else self.reason}".rstrip()


class Row(Struct):
    label: str
    before: str
    expected: str
    yours: str


class Example(Struct):
    story: str
    rows: list[Row] = []
    working: str = ""
    inputs: list[str] = []  # each as `name = value`
    printed: str = ""  # what the student's code printed on this call


class Line(Struct):
    where: str  # "cell 7", or a file's name
    line: int
    source: str
    role: str  # what the line did
    before: list[str] = []  # the lines above and below it, indented as they are beside `source`
    after: list[str] = []
    indent: int = 0

    def in_context(self) -> list[tuple[int, str]]:
        lines = [*self.before, " " * self.indent + self.source, *self.after]
        return list(enumerate(lines, self.line - len(self.before)))


class Formula(Struct):
    yours: str
    expected: str
    differences: list[str]


class Evidence(Struct):
    example: Example | None = None
    formulas: list[Formula] = []
    line: Line | None = None
    fed_by: list[Line] = []  # where no one line is to blame: those that the wrong value came from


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
    passes_examples: bool = False  # it is wrong, but right on every example call in the instructor's notebook

    @property
    def headline(self) -> str | None:
        """The message, unless a mistake already quotes it."""
        gist = (self.message or "").split(": ", 1)[-1]
        return None if any(gist in mistake.what for mistake in self.mistakes) else self.message


class Answer(Struct):
    """What a student wrote for a question that is marked by hand."""

    lab: str
    question: str
    text: str | None  # None where its cell is gone


class Report(Struct):
    submission: str
    status: Literal["graded", "unreadable", "not-graded"]
    message: str | None = None
    score: float | None = None
    max_score: float | None = None
    exercises: list[ExerciseResult] = []
    notes: list[str] = []
    format_version: int = FORMAT_VERSION
    answers: list[Answer] = []
    warnings: list[str] = []  # from `check`: why the file that is handed in may not get this result

    @property
    def passed(self) -> bool:
        return self.status == "graded" and all(exercise.status == "passed" for exercise in self.exercises)

    @property
    def headline(self) -> str:
        score = f"Score {show(self.score)}/{show(self.max_score)}"
        return f"{score} for the code that the kernel holds" if self.warnings else score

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
    if isinstance(value, dict):
        return "{" + ", ".join(f"{str(key).removeprefix('.')}: {show(each)}" for key, each in value.items()) + "}"
    return "nothing" if value is None else str(value)


def printable(text: str) -> str:
    """Students' text without what could steer a terminal, reorder a line or fail to encode."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " if c.isspace() else "�" for c in text)
