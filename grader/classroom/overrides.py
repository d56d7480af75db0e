"""Whom each of an assignment's `[students]` tables is for."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set

from msgspec.structs import asdict

from grader.classroom.assignment import Override
from grader.classroom.students import Student
from grader.errors import GraderError, suggestion


def check_names(overrides: Mapping[str, Override], students: Sequence[Student]) -> None:
    """Refuse an override that is not for exactly one student or one group."""
    keys = overrides.keys()
    if not keys:
        return
    everyone: list[Set[str]] = [student.known_as for student in students]
    everyone += {frozenset(student.group_known_as) for student in students}
    fits = Counter(name for names in everyone for name in names)
    for key in keys:
        if fits[key] > 1:
            raise GraderError(f"The override for {key!r} fits {fits[key]} students. Use an id or a file's path.")
        if not fits[key]:
            raise GraderError(
                f"The override for {key!r} matches no one.{suggestion(key, fits)} "
                "A student who handed in nothing is known only from --gradebook."
            )
    for names in everyone:
        if len(both := sorted(keys & names)) > 1:
            raise GraderError(f"The overrides for {both[0]!r} and {both[1]!r} are for the same student. Make them one.")


def override_for(overrides: Mapping[str, Override], student: Student) -> Override:
    """Key by key, a member's own counts before their group's."""
    found = [
        overrides[name] for names in (student.group_known_as, student.known_as) for name in names if name in overrides
    ]
    return Override(**{key: value for each in found for key, value in asdict(each).items() if value not in (None, "")})
