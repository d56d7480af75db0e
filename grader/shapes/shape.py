"""A shape has cases, a driver that runs one on the student's code, and a way to split what comes back into calls."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

from msgspec import Struct

from grader.drivers.code import Case, Driver
from grader.sandbox.messages import Failure

PARTIAL = "partial"  # a kind of call that is only there to say that some others could not be judged
T = TypeVar("T")


class Call(Struct, gc=False, eq=False):
    """One thing that the code was asked, and what it did."""

    inputs: dict[str, Any]
    outputs: dict[str, Any]
    tolerance: float
    case: Case
    move: int = 0  # its place in the case


class CallList(list[Call]):
    """Code that does just the same gets the very same list, so what follows from the calls alone is worked out once."""

    def once(self, question: object, answer: Callable[[], T]) -> T:
        answers: dict[object, T] = vars(self).setdefault("answers", {})
        if question not in answers:
            answers[question] = answer()
        return answers[question]

    def followed_by(self, more: "CallList") -> "CallList":
        if not more:
            return self
        latest = vars(self).get("latest")
        if not latest or latest[0] is not more:
            latest = vars(self)["latest"] = more, CallList([*self, *more])
        return latest[1]


Calls = defaultdict[str, CallList]  # by kind: each check looks at one kind


class Shape:
    name: str  # unique in its lab
    driver: Driver
    seen: Any  # the type of what the driver gives

    def cases(self) -> list[Case]:
        """Those that everyone meets."""
        raise NotImplementedError

    def own_hidden_cases(self) -> list[Case]:
        """Those that an instructor's lab has, and its handout does not."""
        return []

    def fresh_cases(self, seed: int, times: int) -> list[Case]:
        """A batch's own."""
        return []

    def more_cases(self, round: int) -> list[Case]:
        """For a closer look at random choices. None, once there have been enough rounds."""
        return []

    def examples(self, kind: str) -> list[Case]:
        """Small cases in round numbers, the plainest first. They explain, and decide nothing."""
        return []

    def small_cases(self, kind: str) -> Any:
        """A Hypothesis strategy for more such examples, or None."""
        return None

    def calls(self, case: Case, seen: Any, set_aside: frozenset[str], calls: Calls) -> None:
        """Add what the driver saw to `calls`. Raises ValueError or LookupError if it cannot have come of this case."""
        raise NotImplementedError

    def idle(self, case: Case) -> Any:
        """What the driver would see of code that does nothing. `grade explain` works its examples from it."""
        raise NotImplementedError

    def alone(self, call: Call, changed: dict[str, Any]) -> Case | None:
        """A case that ends with this call, with some of its inputs changed, if one can be made."""
        return None

    def window(self, call: Call) -> int:
        """Which of the driver's calls in `alone`'s case it is, counted as a list's index."""
        return -1

    def probes(self, call: Call) -> list[Case]:
        """Cases with no two numbers alike, for recovering a formula."""
        return []

    def excuses(self, case: Case, failure: Failure) -> bool:
        """Whether right code may refuse this case."""
        return False

    def describe(self, case: Case) -> str:
        """The input, for a report of a crash."""
        return ""

    def sizes(self, case: Case) -> dict[str, int]:
        """Sizes that a student might have written in as constants."""
        return {}

    def imagined(self, kind: str) -> list[Call]:
        """Calls that need no student."""
        calls: Calls = defaultdict(CallList)
        for case in self.examples(kind) or [each for each in self.cases() if "repeats" not in each]:
            self.calls(case, self.idle(case), frozenset(), calls)
        return calls[kind]
