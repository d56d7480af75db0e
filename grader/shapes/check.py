"""A check holds one kind of call to a rule, and knows the theories of how code may depart from it."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, islice
from typing import Any, NamedTuple, TypeVar, cast

from grader.drivers.code import Case
from grader.drivers.compare import Difference, Path, at, close, differences
from grader.drivers.function import RESULT
from grader.drivers.plain import Plain, numbers_in
from grader.mistakes.builtins import outcomes
from grader.mistakes.mistake import Convention, Mistake
from grader.mistakes.rule import Rule
from grader.mistakes.working import Recorder, Working
from grader.report.results import Example, Finding, Row, show
from grader.shapes.shape import Call, Shape

MAX_ROWS, MAX_CELL = 6, 60
T = TypeVar("T")


class Theory(NamedTuple):
    """That the student's code follows this edited rule."""

    mistakes: tuple[Mistake, ...]
    rule: Any

    @property
    def limits(self) -> tuple[float, float] | None:
        """The range of its constant, if it has one to be fitted."""
        return next((each.constant for each in self.mistakes if each.constant), None)

    def findings(self) -> list[Finding]:
        return [finding for each in self.mistakes for finding in each.findings(getattr(self.rule, "constant", None))]


class Reading(NamedTuple):
    """An accepted form of the rule."""

    rule: Any
    notes: list[str]


class Sample(NamedTuple):
    """One number that the student computed, with all that it may have been computed from."""

    subject: str  # the formula's left side, such as "V(s)"
    when: str
    rates: dict[str, float]  # such as α and γ
    values: dict[str, float]  # such as r and V(s)
    yours: float
    expected: float | None  # None where the rule is not at hand


class Behaviour(NamedTuple):
    """What a mistake's sign is read from."""

    check: Any
    rule: Any
    calls: list[Call]
    wrong: list[Call]
    # The student's code, on the same call with some inputs changed. None if that cannot be had.
    again: Callable[[Call, dict[str, Any]], Call | None]

    def due(self, call: Call) -> dict[str, Any]:
        """A function's right result, where that is a dict."""
        return _by_name(self.check.expected(self.rule, call))

    def seen(self, call: Call) -> dict[str, Any]:
        return _by_name(call.outputs)


def _by_name(outputs: Plain) -> dict[str, Any]:
    return {key.strip("'"): value for key, value in outputs[RESULT].items()}


@dataclass(eq=False)
class Check:
    parts: Mapping[str, float]  # what must hold → its points. Checks may share a part.
    shape: Shape
    kind: str
    rule: Any
    own_mistakes: Sequence[Mistake] = ()  # the lab's, which are tried before the library's
    library: Sequence[Mistake] = ()
    conventions: Sequence[Convention] = ()
    allowed: Set[str] = frozenset()  # the ids of mistakes that pass all the same
    builds_on_earlier: bool = False  # it only means something once the checks before it hold
    may_be_empty: bool = False  # it holds if there is no such call
    has_line: bool = True  # whether the rule's working is the student's, so that a line can be told from it
    combines = True  # whether two of its mistakes can be tried at once
    _cache: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def mistakes(self) -> list[Mistake]:
        return [*self.own_mistakes, *self.library]

    @cached_property
    def examples(self) -> list[Case]:
        return self.shape.examples(self.kind)

    def nameable(self, id: str = "") -> list[Mistake]:
        """Those of its mistakes that can be made in its rule. All of them, or the forms of one."""
        conventions = (each for one in self.conventions for each in (one, one.opposite) if each)
        sought = [each for each in self.mistakes if id in ("", each.id) and each.id not in self.allowed]
        made = [each for each in sought if each.sign or any(self._forms(self.rule, each))]
        return made + [each.mistake for each in conventions if each.mistake and id in ("", each.mistake.id)]

    def predict(self, rule: Any, call: Call) -> Plain:
        raise NotImplementedError

    def observed(self, call: Call) -> Plain:
        return call.outputs

    def outcomes(self, rule: Any, call: Call) -> Iterator[Plain]:
        return outcomes(lambda: self.predict(rule, call))

    def played(self, rule: Any, call: Call) -> list[Plain]:
        """What code that follows the rule might do."""
        return list(self.outcomes(rule, call))

    def fits(self, rule: Any, call: Call) -> bool:
        observed = self.observed(call)
        if not rule.chooses:
            return close(self.predict(rule, call), observed, call.tolerance)
        return any(close(outcome, observed, call.tolerance) for outcome in self.outcomes(rule, call))

    def wrong(self, rule: Any, calls: list[Call]) -> list[Call]:
        return [call for call in calls if not self.fits(rule, call)]

    def explains(self, rule: Any, wrong: list[Call], calls: list[Call]) -> bool:
        """Whether a mistaken rule fits every call. The wrong ones refute it soonest."""
        known = set(map(id, wrong))
        return all(self.fits(rule, call) for call in wrong) and all(
            self.fits(rule, call) for call in calls if id(call) not in known
        )

    def is_in_doubt(self, rule: Any, calls: list[Call], round: int) -> bool:
        """Whether more cases should be run before a verdict."""
        return False

    def expected(self, rule: Any, call: Call) -> Plain:
        """Of the outcomes that the rule allows, the nearest to the student's."""
        observed = self.observed(call)
        return min(self.outcomes(rule, call), key=lambda each: len([*differences(each, observed, call.tolerance)]))

    def faults(self, rule: Any, call: Call) -> list[Difference]:
        return list(differences(self.expected(rule, call), self.observed(call), call.tolerance))

    def costs(self, rule: Any, wrong: list[Call]) -> set[str]:
        """The titles of the parts that the wrong calls lose."""
        return set(self.parts)

    def readings(self, required: str | None) -> tuple[list[Reading], list[Theory]]:
        """The accepted forms of the rule, and as theories those that the required convention rules out."""
        return self._cached(("readings", required), lambda: self._readings(required))

    def _readings(self, required: str | None) -> tuple[list[Reading], list[Theory]]:
        accepted, refused = [], []
        for count in range(len(self.conventions) + 1):
            for chosen in combinations(self.conventions, count):
                rules = [self.rule]
                for convention in chosen:
                    rules = [edited for rule in rules[:1] for edited in rule.edited(convention.edit)]
                followed = [each if each in chosen else each.opposite for each in self.conventions]
                unfollowed = [each.opposite if each in chosen else each for each in self.conventions]
                broken = [
                    one for one, other in zip(followed, unfollowed, strict=True) if other and other.name == required
                ]
                if not broken:
                    accepted += [
                        Reading(rule, [each.note for each in followed if each and each.note]) for rule in rules[:1]
                    ]
                elif broken[0] and broken[0].mistake:
                    refused += [Theory((broken[0].mistake,), rule) for rule in rules[:1]]
        if self.allowed:
            accepted += [Reading(each.rule, []) for each in self.all_theories() if each.mistakes[0].id in self.allowed]
        return accepted, refused

    def theories(self, rule: Any, is_slip: bool = False) -> list[list[Theory]]:
        """Single mistakes, in the order in which they are believed: the lab's own, the library's, those with a number
        to fit, and those that allow several outcomes, which fit more easily."""
        return self._cached((rule, is_slip), lambda: self._theories(rule, is_slip))

    def all_theories(self) -> Iterator[Theory]:
        """Of its own rule: the mistakes, and then the slips."""
        return (each for is_slip in (False, True) for tier in self.theories(self.rule, is_slip) for each in tier)

    def _theories(self, rule: Rule, is_slip: bool) -> list[list[Theory]]:
        tiers: list[list[Theory]] = [[], [], [], []]
        for mistake in (each for each in self.mistakes if each.is_slip == is_slip):
            for edited in self._forms(rule, mistake):
                tier = 3 if edited.chooses > rule.chooses else 2 if mistake.constant else 1
                tiers[0 if tier == 1 and mistake in self.own_mistakes else tier].append(Theory((mistake,), edited))
        return tiers

    def _forms(self, rule: Rule, mistake: Mistake) -> Iterator[Rule]:
        return (each for edit in mistake.edits for each in rule.edited(edit) if not each.unknown_names(rule))

    def pairs(self, first: Theory) -> list[list[Theory]]:
        """A theory, with each second mistake."""
        (made,) = first.mistakes
        return [
            [Theory((made, *each.mistakes), each.rule) for each in tier if each.mistakes[0].id != made.id]
            for tier in self.theories(first.rule)[:3]
        ]

    def _cached(self, key: object, make: Callable[[], T]) -> T:
        if key not in self._cache:
            self._cache[key] = make()
        return cast(T, self._cache[key])

    # The rest only explains.

    def before(self, call: Call) -> Plain:
        """What `observed` held before the call."""
        return None

    def is_idle(self, call: Call) -> bool:
        """Whether the call did nothing of use, as a blank would."""
        changed = differences(self.before(call), self.observed(call), call.tolerance)
        return not any(number == number for each in changed for number in numbers_in(each.got))

    def story(self, call: Call) -> str:
        return ""

    def label(self, path: Path) -> str:
        name, *keys = path
        return f"{name}" + "".join(key if str(key).startswith(".") else f"[{key}]" for key in keys)

    def samples(self, rule: Any, call: Call, example: Call) -> list[Sample]:
        return []

    def working(self, rule: Any, call: Call) -> Working:
        """The rule's, for the outcome that is nearest to the student's."""
        recorder: Recorder = self._cached((rule, Recorder), lambda: Recorder(rule))
        expected = self.expected(rule, call) if rule.chooses else None

        def run() -> bool:
            recorder.clear()
            return bool(self.predict(recorder.rule, call) == expected or expected is None)

        any(outcomes(run))
        return recorder.working

    def contrast(self, rule: Any, call: Call) -> float:
        """How plainly the call shows a fault, from 0 to 1."""
        return max((contrast(each, at(self.before(call), each.path)) for each in self.faults(rule, call)), default=0)

    def illustration(self, theory: Theory, call: Call, constant: float) -> Example | None:
        """What a mistake does on a call, if that is not what the rule does."""
        right = list(self.outcomes(self.rule, call))
        for outcome in self.outcomes(theory.rule.with_constant(constant) if theory.limits else theory.rule, call):
            if not any(close(each, outcome, call.tolerance) for each in right):
                return self.example(self.rule, [call], outcome)
        return None

    def example(self, rule: Any, wrong: list[Call], observed: Plain = None) -> Example:
        call = wrong[0]
        expected, before = self.expected(rule, call), self.before(call)
        observed = self.observed(call) if observed is None else observed
        faults = [each.path for each in islice(differences(expected, observed, call.tolerance), MAX_ROWS)]
        due = (each.path for each in differences(before, expected, call.tolerance) if before is not None)
        paths = list(dict.fromkeys([*faults, *islice((path for path in due if path[1:]), MAX_ROWS - len(faults))]))
        if not paths and isinstance(expected, dict):
            paths = [(key,) for key in expected]
        rows = [
            Row(self.label(path), _cell(at(before, path), ""), _cell(at(expected, path)), _cell(at(observed, path)))
            for path in sorted(paths[:MAX_ROWS], key=lambda path: [str(key).rjust(9) for key in path])
        ]
        return Example(self.story(call), rows, "\n".join(self.working(rule, call).lines if self.has_line else []))


def contrast(difference: Difference, before: Plain) -> float:
    _, expected, got = difference
    if not isinstance(expected, int | float) or not isinstance(got, int | float) or got != got:
        return 1
    start = before if isinstance(before, int | float) else 0
    return min(1, abs(expected - got) / max(abs(expected - start), abs(got - start)))


def _cell(value: Plain, absent: str = "nothing") -> str:
    text = absent if value is None else show(value)
    if len(text) <= MAX_CELL or not isinstance(value, list):
        return text[:MAX_CELL] + "…" * (len(text) > MAX_CELL)
    shape = []
    while isinstance(value, list) and value:
        shape.append(len(value))
        value = value[0]
    return f"{' × '.join(map(str, shape))} entries"
