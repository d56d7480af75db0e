"""A lab is its exercises. An exercise is checks, and a check holds the calls of a trial to a rule."""

from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any, ClassVar, NamedTuple

from grader.labs.kit.rule import Case, Convention, Facts, Mistake, Rule
from grader.report.results import Grids, Timeline
from grader.submission.outline import Outline

Draw = Callable[[Any], Any]  # Hypothesis's: a strategy → a value
Kinds = Mapping[str, Callable[[Case], bool]]
Driver = Callable[[Any, Case], object]


class Trial:
    """A way to put the student's code to work: the cases, the driver that runs one, and the calls that come of it."""

    name: str  # unique within its lab
    driver: Driver  # runs in the worker, and returns plain data
    seen: ClassVar[Any]  # the type of that data
    random_cases = 6  # drawn beside one of each kind
    private_cases = 3  # drawn again for each batch, from its own seed

    def draw(self, draw: Draw, readable: bool) -> Case:
        """A case: in small round numbers if `readable`, and otherwise from the whole range."""
        raise NotImplementedError

    def readable_kinds(self) -> Kinds:
        """Hypothesis shrinks a readable case of each kind. These come first, so they become the counterexamples."""
        return {"any": lambda case: True}

    def corner_kinds(self) -> Kinds:
        """What the other cases must include, rather than leave to luck."""
        return {}

    def calls(self, case: Case, seen: Any) -> list[Facts]:
        """Split what the driver saw into calls. Raises ValueError if it cannot have come from this case."""
        raise NotImplementedError

    def idle(self, case: Case) -> Any:
        """What the driver would see of code that does nothing. `grade explain` works its examples from it."""
        raise NotImplementedError

    def describe(self, case: Case) -> str:
        """The input, for a report of a crash."""
        return ""

    def sizes(self, case: Case) -> dict[str, int]:
        """Sizes that a student might have written in as constants."""
        return {}

    def probes(self, cases: list[Case]) -> list[Case]:
        """Cases like `cases` but with no two numbers alike, for recovering a formula."""
        return []


class Check(NamedTuple):
    parts: Mapping[str, float]  # what must hold → its points. Checks may share a part.
    trial: Trial
    rule: type[Rule]
    mistakes: Sequence[Mistake] = ()
    conventions: Sequence[Convention] = ()
    builds_on_earlier: bool = False  # only meaningful once the checks before it hold
    may_be_empty: bool = False  # holds when the rule applies to no call
    has_line: bool = True  # whether a wrong entry is one that some line wrote


class Exercise(NamedTuple):
    name: str
    checks: Sequence[Check]

    @property
    def parts(self) -> dict[str, float]:
        return {title: points for check in self.checks for title, points in check.parts.items()}

    @property
    def points(self) -> float:
        return sum(self.parts.values())


class Lab(NamedTuple):
    name: str
    title: str
    definition: str  # the class or function that students write
    exercises: Sequence[Exercise]
    lesson: int = 0  # its place in the course
    traits: Set[str] = frozenset()  # attribute names that give the definition away under any name
    allows_torch: bool = False
    bare_functions: bool = False  # whether the methods may come without their class
    # The globals that the grader provides in place of the student's own: a name → how the worker makes it.
    supply: Callable[[Outline, str], dict[str, Callable[[], object]]] = lambda outline, definition: {}
    # A picture of a failure, given the first wrong call and a way to run one more case of a trial.
    picture: Callable[[Any, Callable[[Trial, Case], list[Facts]]], Grids | Timeline | None] | None = None

    @property
    def trials(self) -> list[Trial]:
        return list(dict.fromkeys(check.trial for exercise in self.exercises for check in exercise.checks))

    @property
    def methods(self) -> set[str]:
        return {exercise.name for exercise in self.exercises} - {self.definition}
