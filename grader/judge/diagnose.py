"""Name mistakes on evidence only: a mistaken rule that agrees with every call, or a mistake's own tell-tale sign."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from grader.drivers.compare import at, differences
from grader.judge.verdicts import Fault
from grader.report.results import Finding
from grader.shapes.check import Behaviour, Check, Theory
from grader.shapes.shape import Call

MOST_CALLS_SCORED, MOST_FIRST_MISTAKES, MOST_READINGS = 24, 3, 5
Again = Callable[[Call, dict[str, Any]], Call | None]
Fit = tuple[Any, list[Theory]]  # a reading of the rule, and the theories of it that account for every call


class Diagnosis(NamedTuple):
    findings: list[Finding]
    theory: Theory | None  # one that accounts for every number
    rule: Any  # the accepted reading that the student is nearest to
    note: str | None = None


def diagnose(fault: Fault, again: Again) -> Diagnosis:
    """One mistake is believed before two, a sign after those, then a mechanical slip, and last a mere symptom."""
    check, fault = fault.check, fault._replace(rules=fault.rules[:MOST_READINGS])
    rule, theories = _remembered(fault, _by_mistakes)
    ids = [{finding.id for finding in theory.findings()} for theory in theories]
    findings = [each for each in theories[0].findings() if all(each.id in other for other in ids)] if theories else []
    findings = findings or signs(check, rule, fault.calls, fault.wrong, again)
    if not findings and not theories:
        rule, theories = _remembered(fault, _by_slips)
        findings = theories[0].findings() if theories else signs(check, rule, fault.calls, fault.wrong, again, True)[:1]
    findings = list({finding.id: finding for finding in reversed(findings)}.values())[::-1]
    doubts = sorted({" with ".join(sorted(each - {finding.id for finding in findings})) for each in ids})
    if doubts and all(doubts):
        return Diagnosis(
            findings, None, rule, f"The numbers fit {' and '.join(doubts)} equally well, so none of these is named."
        )
    return Diagnosis(findings, theories[0] if theories else None, rule)


def signs(
    check: Check, rule: Any, calls: list[Call], wrong: list[Call], again: Again, slips: bool = False
) -> list[Finding]:
    behaviour = Behaviour(check, rule, calls, wrong, again)
    shown = (each for each in check.mistakes if each.sign and each.is_slip == slips and attempt(each.sign, behaviour))
    return [finding for mistake in shown for finding in mistake.findings()]


def attempt(test: Callable[..., Any], *arguments: object) -> Any:
    """A mistaken rule may well fail on some call. Then it is not what the student's code did."""
    try:
        return test(*arguments)
    except Exception:
        return None


def _remembered(fault: Fault, search: Callable[[Fault], Fit]) -> Fit:
    return fault.calls.once((search, fault.check, *fault.rules), lambda: search(fault))


def _by_mistakes(fault: Fault) -> Fit:
    rule, theories = _first_fit(fault, lambda rule: [fault.refused, *fault.check.theories(rule)])
    return (rule, theories) if theories else _first_fit(fault._replace(rules=fault.rules[:1]), partial(_pairs, fault))


def _by_slips(fault: Fault) -> Fit:
    return _first_fit(
        fault._replace(rules=fault.rules[:2]),
        lambda rule: ([each] for tier in fault.check.theories(rule, True) for each in tier),
    )


def _first_fit(fault: Fault, tiers: Callable[[Any], Any]) -> Fit:
    for rule in fault.rules:
        for tier in tiers(rule):
            if theories := [*fitting(fault.check, tier, fault.wrong, fault.calls)]:
                return rule, theories
    return fault.rules[0], []


def fitting(check: Check, theories: list[Theory], wrong: list[Call], calls: list[Call]) -> Iterator[Theory]:
    found: set[tuple[str, ...]] = set()
    for theory in theories:
        if (ids := tuple(sorted(each.id for each in theory.mistakes))) in found:
            continue
        fitted = attempt(_fitted, check, theory, wrong) if theory.limits else theory
        if fitted and attempt(check.explains, fitted.rule, wrong, calls):
            found.add(ids)
            yield fitted


def _pairs(fault: Fault, rule: Any) -> Iterator[list[Theory]]:
    """Where one mistake is hidden, as a discount is by values of 0, the other explains some wrong calls alone."""
    check = fault.check
    sample = fault.wrong[: MOST_CALLS_SCORED // 2] + fault.wrong[MOST_CALLS_SCORED // 2 :][-MOST_CALLS_SCORED // 2 :]
    singles = [theory for tier in check.theories(rule)[:2] for theory in tier] if check.combines else []
    scores = {each: sum(bool(attempt(check.fits, each.rule, call)) for call in sample) for each in singles}
    firsts = sorted((each for each in scores if scores[each] > 1), key=lambda each: -scores[each])
    for tiers in zip(*map(check.pairs, firsts[:MOST_FIRST_MISTAKES]), strict=True):
        yield [theory for tier in tiers for theory in tier]


def _fitted(check: Check, theory: Theory, wrong: list[Call]) -> Theory | None:
    """With the constant that reproduces the first number which depends on it, by the secant method."""
    assert theory.limits
    for call in islice(wrong, 60):

        def predict(constant: float, call: Call = call) -> Any:
            return next(check.outcomes(theory.rule.with_constant(constant), call))

        x0, x1 = 0.5, 0.9
        moved = next(differences(predict(x0), predict(x1), 0), None)
        if moved is None:
            continue
        (path, y0, y1), goal = moved, at(check.observed(call), moved.path)
        for _ in range(12):
            if abs(y1 - goal) <= call.tolerance / 1000 or y1 == y0:
                break
            x0, y0, x1 = x1, y1, x1 + (goal - y1) * (x1 - x0) / (y1 - y0)
            y1 = at(predict(x1), path)
        constant = float(f"{x1:.4g}")  # as someone would have typed it
        is_in_range = theory.limits[0] <= constant <= theory.limits[1]
        return theory._replace(rule=theory.rule.with_constant(constant)) if is_in_range else None
    return None
