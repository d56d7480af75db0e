"""Recover the formula that a student's code computes, by least squares over products of its inputs.

A formula is fitted on some probes, and shown only if it then predicts the other probes and every graded call.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement, product
from typing import TYPE_CHECKING, Any

from grader.labs.kit.rule import Sample
from grader.report.results import Formula

if TYPE_CHECKING:
    from numpy.typing import NDArray

Powers = tuple[tuple[str, int], ...]  # a product, such as (("α", 1), ("γ", 2))
Term = tuple[Powers, Powers]  # of the rates, and of the values
Polynomial = dict[Term, float]
HELD_OUT = 5  # every fifth probe
SMALLEST_COEFFICIENT = 1e-4


def recover(probes: Sequence[Sample], graded: Sequence[Sample]) -> list[Formula]:
    """A formula for each situation in which the graded calls were wrong, if there is one for them all."""
    formulas = []
    for subject, when in dict.fromkeys((each.subject, each.when) for each in graded if not _close(each, each.expected)):
        own, others = (
            [each for each in group if (each.subject, each.when) == (subject, when)] for group in (probes, graded)
        )
        yours = _polynomial(own, others)
        expected = _polynomial([each._replace(yours=each.expected) for each in own], [])
        if yours is None or expected is None:
            return []
        arrow, suffix = "←" if any(((), ((subject, 1),)) == term for term in expected) else "=", f" {when}".rstrip()
        written = (f"{subject} {arrow} {_write(each)}{suffix and ',' + suffix}" for each in (yours, expected))
        formulas.append(Formula(*written, differences=_differences(yours, expected)))
    return formulas


def _close(sample: Sample, value: float) -> bool:
    return abs(sample.yours - value) <= 1e-5 * max(abs(sample.yours), *map(abs, sample.values.values()))


def _polynomial(probes: Sequence[Sample], graded: Sequence[Sample]) -> Polynomial | None:
    import numpy as np  # only wrong answers that have no name get this far

    fitted = [each for index, each in enumerate(probes) if index % HELD_OUT and math.isfinite(each.yours)]
    unseen = [*probes[::HELD_OUT], *graded]
    if not fitted:
        return None
    names = [name for name in fitted[0].values if all(name in each.values for each in (*fitted, *unseen))]
    inputs = {name: np.array([each.rates[name] for each in fitted], float) for name in fitted[0].rates}
    inputs |= {name: np.array([each.values[name] for each in fitted], float) for name in names}
    results = np.array([each.yours for each in fitted])
    with np.errstate(all="ignore"):
        for terms in _bases(list(fitted[0].rates), names):
            polynomial = _least_squares(terms, inputs, results)
            if polynomial is not None and all(_predicts(polynomial, each) for each in unseen):
                return polynomial
    return None


def _bases(rates: list[str], values: list[str]) -> Iterator[list[Term]]:
    """The terms of an ordinary update; then those with one slip more: a rate squared or divided by, or an odd value."""
    plain = [
        tuple((rate, 1) for rate, used in zip(rates, uses, strict=True) if used)
        for uses in product((0, 1), repeat=len(rates))
    ]
    linear: list[Powers] = [*(((value, 1),) for value in values), ()]
    ordinary = list(product(plain, linear))
    yield ordinary
    for rate, power in product(rates, (2, -1)):
        odd = [tuple((name, power if name == rate else 1) for name, _ in each) for each in plain if (rate, 1) in each]
        yield [*ordinary, *product(odd, linear)]
    for value in values:
        yield [*ordinary, *product(plain, [((value, -1),)])]
    for one, other in combinations_with_replacement(values, 2):
        yield [*ordinary, *product(plain, [((one, 2),) if one == other else ((one, 1), (other, 1))])]


def _least_squares(terms: list[Term], inputs: dict[str, Any], results: "NDArray[Any]") -> Polynomial | None:
    import numpy as np

    design = np.column_stack([_evaluate(term, inputs) * np.ones(len(results)) for term in terms])
    if len(terms) >= len(results) or not np.isfinite(design).all():
        return None
    # Where the probes cannot tell two terms apart, keep the one that comes first.
    distinct = np.flatnonzero(np.abs(np.diag(np.linalg.qr(design, mode="r"))) > 1e-7)
    weights = np.linalg.lstsq(design[:, distinct], results, rcond=None)[0]
    kept = distinct[np.abs(weights) > SMALLEST_COEFFICIENT]
    if len(kept) > 10:
        return None
    weights = np.linalg.lstsq(design[:, kept], results, rcond=None)[0]
    if not np.allclose(design[:, kept] @ weights, results, rtol=1e-5, atol=1e-4):
        return None
    return {terms[index]: float(f"{weight:.6g}") for index, weight in zip(kept, weights, strict=True)}


def _evaluate(term: Term, inputs: dict[str, Any]) -> Any:
    return math.prod(inputs[name] ** power for powers in term for name, power in powers)


def _predicts(polynomial: Polynomial, sample: Sample) -> bool:
    try:
        inputs = sample.rates | sample.values
        return _close(sample, sum(weight * _evaluate(term, inputs) for term, weight in polynomial.items()))
    except ArithmeticError:  # where the formula divides by zero, so did the student
        return not math.isfinite(sample.yours)


def _write(polynomial: Polynomial) -> str:
    """In the textbook's shape, with the step size outside a bracket."""
    step = ("α", 1)
    inside = {
        (tuple(p for p in rates if p != step), values): w for (rates, values), w in polynomial.items() if step in rates
    }
    if len(inside) < 2:
        return _sum(polynomial)
    outside = {term: weight for term, weight in polynomial.items() if step not in term[0]}
    inside = dict(sorted(inside.items(), key=lambda item: item[1] < 0))
    return f"{_sum(outside)} + α·({_sum(inside)})".removeprefix("0 + ")


def _sum(polynomial: Polynomial) -> str:
    text = " ".join(
        f"{'−' if weight < 0 else '+'} {_product(abs(weight), term)}" for term, weight in polynomial.items()
    )
    return ("−" + text[2:] if text.startswith("−") else text[2:]) or "0"


def _product(weight: float, term: Term) -> str:
    powers = [*term[0], *term[1]]
    factors = [name + "²" * (power == 2) for name, power in powers if power > 0]
    number = f"{weight:.5g}"
    above = "·".join(factors if number == "1" and factors else [number, *factors])
    return above + "".join(f"/{name}" for name, power in powers if power < 0)


def _differences(yours: Polynomial, expected: Polynomial) -> list[str]:
    sentences = []
    for values in dict.fromkeys(values for _, values in (*expected, *yours)):
        has, due = (_sum({(r, ()): w for (r, v), w in each.items() if v == values}) for each in (yours, expected))
        name = _product(1, ((), values))
        if has == due:
            continue
        if not values:
            sentences.append(f"The term {has} does not belong.")
        elif "0" in (has, due):
            sentences.append(f"{name} is missing." if has == "0" else f"{name} does not belong.")
        else:
            sentences.append(f"{name} has the weight {has}, where it should have {due}.")
    return sentences
