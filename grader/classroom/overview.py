"""The class page: what should I reteach tomorrow?"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from grader.classroom.rows import Row
from grader.report.html import templates
from grader.report.results import ExerciseResult, Finding

BINS = 10


@dataclass
class Group:
    """The students who share a mistake or a behaviour, with the clearest example of it."""

    example: ExerciseResult
    finding: Finding | None
    students: dict[str, Row] = field(default_factory=dict)
    exercises: Counter[str] = field(default_factory=Counter)


def class_page(rows: Sequence[Row], labs: Sequence[str], max_score: float) -> str:
    named: dict[str, Group] = {}
    unknown: dict[str, Group] = {}
    for row in rows:
        for result in row.exercises:
            for finding in result.mistakes:
                _join(named, finding.id, row, result, finding)
            if not result.mistakes and result.status not in ("passed", "missing"):
                _join(unknown, f"{result.lab} {result.name} {result.behaviour or result.message}", row, result, None)
    scores = [row.score for row in rows if row.score is not None]
    histogram = Counter(int(BINS * score / max_score + 1e-9) for score in scores)
    return (
        templates()
        .get_template("class.html")
        .render(
            rows=rows,
            labs=labs,
            max_score=max_score,
            scores=sorted(scores),
            histogram=[histogram[index] for index in range(BINS + 1)],
            named=_ranked(named),
            unknown=_ranked(unknown),
        )
    )


def _join(groups: dict[str, Group], key: str, row: Row, result: ExerciseResult, finding: Finding | None) -> None:
    group = groups.setdefault(key, Group(result, finding))
    if len(result.mistakes) < len(group.example.mistakes):
        group.example, group.finding = result, finding
    group.students[row.feedback] = row
    group.exercises[result.name] += 1


def _ranked(groups: dict[str, Group]) -> list[Group]:
    return sorted(groups.values(), key=lambda group: -len(group.students))
