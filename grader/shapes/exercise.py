"""An exercise is what earns points, and a target is a class or function that the student's file should define."""

from collections.abc import Callable, Sequence, Set
from typing import NamedTuple

from grader.report.results import Finding
from grader.sandbox.messages import Failure
from grader.shapes.check import Check


class Exercise(NamedTuple):
    name: str
    target: str  # a function, or Class.method
    checks: Sequence[Check]
    needs: Set[str] = frozenset()  # exercises that it cannot be judged beside while they are wrong
    # What a crash in it says beyond the crash's own kind, given the crashing line and the function's text.
    crash_sign: Callable[[Failure, str, str], list[Finding]] | None = None

    @property
    def parts(self) -> dict[str, float]:
        return {title: points for check in self.checks for title, points in check.parts.items()}

    @property
    def points(self) -> float:
        return sum(self.parts.values())


class Target(NamedTuple):
    name: str
    methods: Set[str] = frozenset()  # those that are exercises
    other_names: Sequence[str] = ()
    marks: Set[str] | None = frozenset()  # words in it that tell it from others of its name; None if nothing can
    traits: Set[str] = frozenset()  # attribute names that give it away under any name
    may_be_bare: bool = False  # whether the methods may come without their class
    settings: Set[str] = frozenset()  # the keys of the info that it is given


class Question(NamedTuple):
    """One that is marked by hand."""

    name: str
    points: float
    prompt: str = ""
