"""The labs on which a class is graded when none is named: those that most of its submissions hold."""

import random
from collections import Counter
from collections.abc import Sequence

from grader.catalogue import LabRef, built_in
from grader.classroom.students import Student
from grader.classroom.work import Work
from grader.errors import GraderError

SAMPLE = 60
NEAR_AGREEMENT = 0.1  # the share of a sample that may differ from the rest about a lab


def commonest_labs(students: Sequence[Student]) -> tuple[list[LabRef], str]:
    """With what to tell the instructor. All submissions are read only if a sample leaves a doubt."""
    sample = random.Random(0).sample(students, min(SAMPLE, len(students)))
    held = _held(sample)
    if len(sample) < len(students) and not _is_clear(held):
        held = _held(students)
    counts = Counter(ref for labs in held for ref in labs)
    if not counts:
        raise GraderError("No submission holds any lab. Name one with --lab.")
    holders = sum(map(bool, held))
    refs = [ref for ref in built_in() if 2 * counts[ref] > holders or counts[ref] == max(counts.values())]
    among = f"{len(held)} sampled" if len(held) < len(students) else len(held)
    named = ", ".join(f"{ref.name} (in {counts[ref]} of {among})" for ref in refs)
    return refs, f"Grading everyone on what most submissions hold: {named}. To choose otherwise, use --lab."


def _held(students: Sequence[Student]) -> list[set[LabRef]]:
    return [Work.of(student.uploads).labs() for student in students]


def _is_clear(held: list[set[LabRef]]) -> bool:
    """Some lab is in nearly all, and each of the others in nearly all or nearly none."""
    shares = [count / len(held) for count in Counter(ref for labs in held for ref in labs).values()]
    return max(shares, default=0) > 0.5 and all(min(share, 1 - share) <= NEAR_AGREEMENT for share in shares)
