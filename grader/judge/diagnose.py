"""Name mistakes on evidence only: a mistaken rule that agrees with every call, or a mistake's own tell-tale sign."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from grader.labs.kit.rule import Facts, Mistake, Rerun, Rule
from grader.report.results import Finding

# A mistaken rule may well not be computable on some call. Then it is not what the student's code did.
NOT_COMPUTABLE = (ArithmeticError, LookupError, TypeError, ValueError)
_variants: dict[object, type[Rule]] = {}


class Theory(NamedTuple):
    rule: type[Rule]  # the accepted reading that it departs from
    mistakes: tuple[Mistake, ...]
    constant: float | None

    @property
    def made(self) -> list[Mistake]:
        return [*self.mistakes, *(mistake.implies for mistake in self.mistakes if mistake.implies)]

    def view(self, facts: Facts) -> Rule:
        return _view(variant(self.rule, *self.mistakes), facts, self.constant)

    def findings(self) -> list[Finding]:
        return [mistake.finding(self.constant) for mistake in self.made]


class Diagnosis(NamedTuple):
    findings: list[Finding]
    complete: bool  # whether they account for every number
    rule: type[Rule] | None = None  # the accepted reading that the student follows, if that is known
    note: str | None = None


def variant(rule: type[Rule], *mistakes: Mistake, mistaken: bool = True) -> type[Rule]:
    """The rule with the mistakes' pieces swapped in."""
    key = rule, mistakes, mistaken
    if key not in _variants:
        pieces = {name: piece for mistake in mistakes for name, piece in mistake.pieces.items()}
        _variants[key] = type(rule.__name__, (rule,), {**pieces, "mistaken": mistaken})
    return _variants[key]


def explanations(rules: Sequence[type[Rule]], mistakes: Sequence[Mistake], calls: list[Facts]) -> list[Theory]:
    """The simplest theories that fit every call. It is quickest with the wrong calls first."""
    theories = next(filter(None, (list(_theories(rules, group, calls)) for group in _by_simplicity(mistakes))), [])
    if len({mistake.id for theory in theories for mistake in theory.mistakes}) < 2 or len(theories) < 2:
        return theories
    # A theory that allows several outcomes fits more easily, so it yields to one that allows fewer.
    leeway = [sum(1 for facts in calls for _ in theory.view(facts).outcomes()) for theory in theories]
    return [theory for theory, each in zip(theories, leeway, strict=True) if each == min(leeway)]


def diagnose(rules: Sequence[type[Rule]], mistakes: Sequence[Mistake], calls: list[Facts], rerun: Rerun) -> Diagnosis:
    theories = explanations(rules, mistakes, calls)
    ids = [{mistake.id for mistake in theory.made} for theory in theories]
    findings = [finding for finding in theories[0].findings() if all(finding.id in each for each in ids)] if ids else []
    if not findings:
        findings = signs(rules[0], mistakes, calls, rerun)
    findings = list({finding.id: finding for finding in reversed(findings)}.values())[::-1]
    named = {finding.id for finding in findings}
    doubts = sorted({" with ".join(sorted(each - named)) for each in ids})
    is_tied = bool(doubts) and all(doubts)
    note = f"The numbers fit {' and '.join(doubts)} equally well, so none of these is named." if is_tied else None
    return Diagnosis(findings, bool(theories) and not is_tied, theories[0].rule if theories else None, note)


def signs(rule: type[Rule], mistakes: Sequence[Mistake], calls: list[Facts], rerun: Rerun) -> list[Finding]:
    views = [rule(facts) for facts in calls]

    def shows(mistake: Mistake) -> bool:
        try:
            return bool(views and mistake.evidence and mistake.evidence(views, lambda case: [*map(rule, rerun(case))]))
        except NOT_COMPUTABLE:
            return False

    return [mistake.finding() for mistake in mistakes if shows(mistake)]


def _by_simplicity(mistakes: Sequence[Mistake]) -> Iterator[list[tuple[Mistake, ...]]]:
    """One mistake before two, and within each an exact one before one with a number to fit."""
    exact = [mistake for mistake in mistakes if mistake.pieces and not mistake.constant]
    fitted = [mistake for mistake in mistakes if mistake.constant]
    yield [(mistake,) for mistake in exact]
    yield [(mistake,) for mistake in fitted]
    for pairs in (combinations(exact, 2), ((one, other) for one in exact for other in fitted)):
        yield [
            (one, other) for one, other in pairs if one.id != other.id and one.pieces.keys().isdisjoint(other.pieces)
        ]


def _theories(rules: Sequence[type[Rule]], groups: list[tuple[Mistake, ...]], calls: list[Facts]) -> Iterator[Theory]:
    for mistakes in groups:
        for rule in rules:
            mistaken, limits = variant(rule, *mistakes), mistakes[-1].constant
            try:
                constant = _fit(mistaken, calls, limits) if limits else None
                if limits and constant is None:
                    continue
                against = next((facts for facts in calls if not _view(mistaken, facts, constant).agrees()), None)
            except NOT_COMPUTABLE:
                continue
            if against is None:
                yield Theory(rule, mistakes, constant)
                break


def _view(rule: type[Rule], facts: Facts, constant: float | None) -> Rule:
    return rule(facts if constant is None else {**facts, "constant": constant})


def _fit(rule: type[Rule], calls: list[Facts], limits: tuple[float, float]) -> float | None:
    """The constant that reproduces the first number which depends on it, by the secant method."""
    for facts in calls[:12]:

        def predict(constant: float, facts: Facts = facts) -> dict[object, float]:
            return dict(next(_view(rule, facts, constant).outcomes()))

        x0, x1 = 0.5, 0.9
        low, high = predict(x0), predict(x1)
        key = next((key for key in low if low[key] != high.get(key, low[key])), None)
        if key is None:
            continue
        view = rule(facts)
        goal, y0, y1 = view.observed().get(key, view.before(key)), low[key], high[key]
        for _ in range(12):
            if abs(y1 - goal) <= view.tolerance / 100 or y1 == y0:
                break
            x0, y0, x1 = x1, y1, x1 + (goal - y1) * (x1 - x0) / (y1 - y0)
            y1 = predict(x1)[key]
        constant = float(f"{x1:.4g}")  # as someone would have typed it
        return constant if limits[0] <= constant <= limits[1] else None
    return None
