"""A rule says what one observed call should have done. A mistake is the same rule with a piece swapped."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeVar

from grader.report.results import Example, Finding, Row, show

T = TypeVar("T")
Case = dict[str, Any]  # plain data, handed to a driver
Facts = dict[str, Any]  # what is known about one call; a rule sees them as its attributes
Entries = Mapping[Any, Any]
Rerun = Callable[[Case], list[Any]]  # runs the student's code on one more case, and gives its calls
MAX_ROWS_SHOWN = 6


class Sample(NamedTuple):
    """One number that the student computed, with all that it may have been computed from."""

    subject: str  # the formula's left side, such as "V(s)"
    when: str
    rates: dict[str, float]  # such as α and γ
    values: dict[str, float]  # such as r and V(s)
    yours: float
    expected: float


class Rule:
    """Subclasses write `expected` in small methods, so that a mistake can replace just one of them."""

    case: Case  # a case that ends with this call
    mistaken = False  # true where a piece has been swapped
    constant = 0.0  # for a mistake that writes in a number: the one that fits
    tolerance = 1e-9
    _made: list[list[Any]]  # for each unseen choice so far, the option taken and those still to try
    _to_repeat: list[list[Any]]

    def __init__(self, facts: Facts) -> None:
        self.__dict__ = facts

    def expected(self) -> Entries:
        """The entries that the call should have set. Any other must keep its value `before`."""
        raise NotImplementedError

    def observed(self) -> Entries:
        raise NotImplementedError

    def before(self, key: Any) -> Any:
        return None

    def applies(self) -> bool:
        return True

    def any_of(self, options: Sequence[T]) -> T:
        """A choice that the student's code made unseen. The call agrees with the rule if some choice explains it."""
        if not self._to_repeat:
            self._to_repeat.append(list(options))
        self._made.append(self._to_repeat.pop(0))
        option: T = self._made[-1][0]
        return option

    def outcomes(self) -> Iterator[Entries]:
        """`expected`, for every way that the unseen choices could have gone."""
        self._made = []
        while True:
            self._to_repeat, self._made = self._made, []
            yield self.expected()
            while self._made and len(self._made[-1]) == 1:
                self._made.pop()
            if not self._made:
                return
            del self._made[-1][0]

    def close(self, expected: Any, observed: Any) -> bool:
        try:
            return bool(expected == observed or abs(expected - observed) <= self.tolerance + 5e-7 * abs(expected))
        except TypeError:
            return False

    def faults(self, expected: Entries) -> list[Any]:
        observed, faults = self.observed(), []
        for key, due in expected.items():
            if not self.close(due, observed[key] if key in observed else self.before(key)):
                faults.append(key)
        for key, seen in observed.items():
            if key not in expected and not self.close(self.before(key), seen):
                faults.append(key)
        return faults

    def agrees(self) -> bool:
        self._to_repeat, self._made = [], []
        if not self.faults(self.expected()):  # the usual way out, which is worth its speed
            return True
        return bool(self._made) and any(not self.faults(expected) for expected in self.outcomes())

    def nearest(self) -> Entries:
        return min(self.outcomes(), key=lambda expected: len(self.faults(expected)))

    def but(self, **facts: Any) -> Self:
        return type(self)({**self.__dict__, **facts})

    def follow_up(self) -> Case | None:
        """A case to judge in place of this one, if this one leaves doubt."""
        return None

    def costs(self, key: Any) -> set[int]:
        """Which of its check's parts a wrong entry costs."""
        return {0}

    def idle(self) -> bool:
        """Whether the call did nothing, as a blank would."""
        return all(value is None or value != value for value in self.observed().values())

    # The rest only explains.

    def story(self) -> str:
        return ""

    def working(self) -> str:
        return ""

    def label(self, key: Any) -> str:
        return str(key)

    def steps_towards(self) -> list[float]:
        """The numbers that right code computes on its way, last first: they find a result that was never stored."""
        return []

    def samples(self) -> list[Sample]:
        """For recovering the student's formula."""
        return []

    def example(self, observed: Entries | None = None) -> Example:
        expected, observed = self.nearest(), self.observed() if observed is None else observed
        keys = list({**expected, **observed})
        pairs = {key: (expected.get(key, self.before(key)), observed.get(key, self.before(key))) for key in keys}
        if len(keys) > MAX_ROWS_SHOWN:
            keys = [key for key in keys if not self.close(*pairs[key])][:MAX_ROWS_SHOWN]
        rows = [
            Row(self.label(key), "" if (was := self.before(key)) is None else show(was), *map(show, pairs[key]))
            for key in keys
        ]
        return Example(self.story(), rows, self.working())


class Mistake:
    """A stable id, what happened, a hint, and the pieces of the rule that it gets wrong.

    `evidence` recognises it even when other slips come with it. `constant` is the range of a number that the
    student wrote in: the pieces read it as `.constant`, and `what` can show it as `{constant}`. It is named together
    with the wider mistake that it `implies`.
    """

    def __init__(
        self,
        id: str,
        what: str,
        hint: str,
        *,
        evidence: Callable[[list[Any], Rerun], bool] | None = None,
        constant: tuple[float, float] | None = None,
        implies: "Mistake | None" = None,
        **pieces: Callable[..., Any],
    ) -> None:
        self.id, self.what, self.hint, self.implies = id, what, hint, implies
        self.evidence, self.constant, self.pieces = evidence, constant, pieces

    def also(self, what: str = "", constant: tuple[float, float] | None = None, **pieces: Callable[..., Any]) -> Self:
        """Another form of the same mistake."""
        return type(self)(
            self.id, what or self.what, self.hint, evidence=None, implies=None, constant=constant, **pieces
        )

    def finding(self, constant: float | None = None) -> Finding:
        written = "a fixed number" if constant is None else f"{constant:.4g}"
        return Finding(self.id, self.what.replace("{constant}", written), self.hint)


class Convention(NamedTuple):
    """One of several accepted readings of a rule. It counts as a mistake where the instructor requires another."""

    name: str
    note: str
    mistake: Mistake
