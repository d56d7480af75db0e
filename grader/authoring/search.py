"""Search for cases until each mistake is told from the rule, and from the others, by as small a case as will do."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import chain, islice

from grader.authoring import drawing
from grader.authoring.functions import Draws
from grader.authoring.inputs import TEXTURES
from grader.drivers.code import Case
from grader.drivers.compare import at, differences
from grader.errors import LabError
from grader.mistakes.builtins import Unbounded
from grader.shapes.check import Check, Theory, contrast
from grader.shapes.choices import Chooses
from grader.shapes.marks import Mark, is_same, mark_of
from grader.shapes.recorded import FAILS
from grader.shapes.shape import Call

POOL, MOST_DRAWN = 48, 400
FIRST_TRIES, MOST_TRIES_FOR_PLAINNESS, MOST_TRIES_TO_SEPARATE = 6, 25, 30
PLAIN, MARGIN = 0.2, 4  # a contrast that shows at a glance; and how many tolerances make a difference safe
EXAMPLE_CONSTANT = 0.7


@dataclass
class Search:
    check: Check
    is_sound: Callable[[Case], bool] = lambda case: True  # a costly test, made only of the cases that are wanted
    chosen: list[Case] = field(default_factory=list)
    told: dict[Theory, Case] = field(default_factory=dict)  # each with the case that shows it best
    untold: list[Theory] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._seen: dict[tuple[int, str], tuple[Mark | str, float]] = {}
        self._sound: dict[str, bool] = {}
        self._stalls: set[int] = set()

    def run(self, theories: Iterable[Theory], always: list[Case], pools: tuple[list[Case], list[Case]]) -> list[Case]:
        """The cases, smallest first. They are chosen from a pool of small ones and a pool of wider ones."""
        self.small, self.wide = pools
        self.chosen = list(always)
        self._add(next((case for case in self.small if _is_telling(case) and self._is_sound(case)), None))
        for theory in theories:
            if case := self._showing(theory):
                self.told[theory] = case
                self._add(case)
            elif any(self.outcome(theory, each)[0] != FAILS for each in self.chosen[:FIRST_TRIES]):
                self.untold.append(theory)
        self._separate()
        for texture in dict.fromkeys(TEXTURES):
            self._add(next((c for c in reversed(self.wide) if c["texture"] == texture and self._is_sound(c)), None))
        for extreme in (min, max):  # of each size
            for name in {name for case in self.wide for name in case["sizes"]}:
                having = (case for case in self.wide if name in case["sizes"] and self._sound.get(case["id"], True))
                if (case := extreme(having, key=lambda case, name=name: case["sizes"][name], default=None)) and not any(  # type: ignore[misc]
                    each.get("sizes", {}).get(name) == case["sizes"][name] for each in self.chosen
                ):
                    self._add(case if self._is_sound(case) else None)
        return sorted(self.chosen, key=lambda case: not case["small"])

    def _is_sound(self, case: Case) -> bool:
        if case["id"] not in self._sound:
            self._sound[case["id"]] = self.is_sound(case)
        return self._sound[case["id"]]

    def _add(self, case: Case | None) -> None:
        if case and all(each["id"] != case["id"] for each in self.chosen):
            self.chosen.append(case)

    def _showing(self, theory: Theory) -> Case | None:
        """A slip is shown by any case that has been chosen. A mistake deserves a small one that shows it plainly."""
        best, best_contrast, ran = None, 0.0, False
        is_slip = theory.mistakes[0].is_slip
        first = [case for case in self.chosen if is_slip or case["small"]]
        small, wide = (self.small[::4], self.wide[::3]) if is_slip else (self.small, self.wide)
        for tries, case in enumerate([*first, *small, *self.chosen, *wide]):
            if self._sound.get(case["id"]) is False:
                continue
            mark, amount = self.outcome(theory, case)
            ran |= mark != FAILS
            if (tries >= FIRST_TRIES + len(first) // 2 and not ran) or id(theory.rule) in self._stalls:
                break
            if amount > best_contrast and (case in self.chosen or self._is_sound(case)):
                best, best_contrast = case, amount
            if best and (is_slip or best_contrast >= PLAIN or tries > MOST_TRIES_FOR_PLAINNESS):
                break
        return best

    def outcome(self, theory: Theory, case: Case) -> tuple[Mark | str, float]:
        """What the mistaken rule does on a case, and how plainly that differs from the rule's own result."""
        key = id(theory.rule), case["id"]
        if key not in self._seen:
            try:
                self._seen[key] = self._outcome(theory, case) if key[0] not in self._stalls else (FAILS, 0)
            except Exception as error:
                self._stalls.update([key[0]] if isinstance(error, Unbounded) else [])
                self._seen[key] = FAILS, 0
        return self._seen[key]

    def _outcome(self, theory: Theory, case: Case) -> tuple[Mark, float]:
        check, call = self.check, call_of(case)
        rule = theory.rule.with_constant(EXAMPLE_CONSTANT) if theory.limits else theory.rule
        if isinstance(check, Chooses):
            return check.distance(rule, call)
        got = next(check.outcomes(rule, call))
        call.outputs = got
        expected = check.expected(check.rule, call)
        faults = list(differences(expected, got, MARGIN * call.tolerance))
        amount = max((contrast(each, at(check.before(call), each.path)) for each in faults[:20]), default=0)
        return mark_of(expected, got, call.tolerance), amount

    def _separate(self) -> None:
        """Mistakes that agree on the cases so far may yet differ on others."""
        for group in self.alike(theory for theory in self.told if not theory.mistakes[0].is_slip):
            first, *others = group
            for other in (each for each in others if each.mistakes[0].id != first.mistakes[0].id):
                if self._agree(first, other, self.chosen):
                    cases = [*self.small[:MOST_TRIES_TO_SEPARATE], *self.wide[-MOST_TRIES_TO_SEPARATE:]]
                    self._add(
                        next((c for c in cases if not self._agree(first, other, [c]) and self._is_sound(c)), None)
                    )

    def alike(self, theories: Iterable[Theory]) -> list[list[Theory]]:
        """In groups that agree on every chosen case."""
        groups: list[list[Theory]] = []
        for theory in theories:
            group = next((group for group in groups if self._agree(group[0], theory, self.chosen)), None)
            groups.append([theory]) if group is None else group.append(theory)
        return groups

    def _agree(self, one: Theory, other: Theory, cases: list[Case]) -> bool:
        marks = ((self.outcome(one, case)[0], self.outcome(other, case)[0], case["tolerance"]) for case in cases)
        return all(a == b if FAILS in (a, b) else is_same(a, b, tolerance) for a, b, tolerance in marks)  # type: ignore[arg-type]


def pools(draws: Draws) -> tuple[list[Case], list[Case]]:
    return _pool(draws, True), _pool(draws, False)


def _pool(draws: Draws, is_small: bool) -> list[Case]:
    """The plainest first. Where few are kept, more are drawn."""
    drawn = drawing.examples(draws.unfinished(is_small), 0, POOL)
    more = (draws.by_chance(seed, is_small) for seed in range(MOST_DRAWN))
    cases = islice(filter(None, map(draws.complete, chain(drawn, more))), POOL)
    unlike = {repr([case.get(part) for part in ("arguments", "state", "setup")]): case for case in cases}
    return [unlike[key] for key in sorted(unlike, key=lambda key: (unlike[key]["texture"] != "plain", len(key)))]


def call_of(case: Case) -> Call:
    return Call(case["arguments"], {}, case["tolerance"], case)


def _is_telling(case: Case) -> bool:
    """The first example should have more than one of everything."""
    return min(case["sizes"].values(), default=2) > 1


def find_cases(check: Check) -> list[Case]:
    """For a rule that is at hand."""
    draws = check.shape.draw  # type: ignore[attr-defined]
    always = [*filter(None, map(draws.complete, draws.always()))]
    search = Search(check)
    with warnings.catch_warnings(action="ignore"):
        cases = search.run(check.all_theories(), always, pools(draws))
    if not search.small and not search.wide:
        raise LabError(f"no case of `{check.shape.name}` is kept")
    return cases
