"""Recover the formula that a student's code computes, by least squares over products of its inputs.

A formula is fitted on some probes, and shown only if it then predicts the other probes and every graded call.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement, product
from typing import TYPE_CHECKING, Any

from grader.drivers.packages import np
from grader.report.results import Formula
from grader.shapes.check import Sample

if TYPE_CHECKING:
    from numpy.typing import NDArray

Powers = tuple[tuple[str, int], ...]  # a product, such as (("α", 1), ("γ", 2))
Term = tuple[Powers, Powers]  # of the rates, and of the values
Polynomial = dict[Term, float]
HELD_OUT = 5  # every fifth probe
SMALLEST_COEFFICIENT = 1e-4
MOST_TERMS, MOST_TERMS_SHOWN = 40, 12


def recover(probes: Sequence[Sample], graded: Sequence[Sample]) -> list[Formula]:
    """A formula for each situation in which the graded calls were wrong, if there is one for them all."""
    formulas = []
    for subject, when in dict.fromkeys((each.subject, each.when) for each in graded if not _close(each, each.expected)):
        own, others = (
            [each for each in group if (each.subject, each.when) == (subject, when)] for group in (probes, graded)
        )
        known = [each._replace(yours=each.expected) for each in own if each.expected is not None]
        expected = _polynomial(known, [], set())
        core = {name for _, values in expected for name, _ in values} if expected else set()
        if (yours := _polynomial(own, others, core)) is None:
            return []
        arrow = "←" if ((), ((subject, 1),)) in (expected or yours) else "="
        yours_written, expected_written = (
            f"{subject} {arrow} {_write(each)}{when and ', ' + when}" for each in (yours, expected or {})
        )
        differences = _differences(yours, expected) if expected else []
        formulas.append(Formula(yours_written, expected_written if expected else "", differences))
    return formulas


def _close(sample: Sample, value: float | None) -> bool:
    return value is not None and abs(sample.yours - value) <= 1e-5 * max(
        map(abs, [sample.yours, *sample.values.values()])
    )


def _polynomial(probes: Sequence[Sample], graded: Sequence[Sample], core: set[str]) -> Polynomial | None:
    tame = [each for each in probes if all(abs(number) < 1e4 for number in (each.yours, *each.values.values()))]
    fitted, unseen = [each for index, each in enumerate(tame) if index % HELD_OUT], [*tame[::HELD_OUT], *graded]
    if len(fitted) < MOST_TERMS + 5:
        return None
    names = [name for name in fitted[0].values if all(name in each.values for each in (*fitted, *unseen))]
    inputs = {name: np.array([each.rates[name] for each in fitted], float) for name in fitted[0].rates}
    inputs |= {name: np.array([each.values[name] for each in fitted], float) for name in names}
    results = np.array([each.yours for each in fitted])
    with np.errstate(all="ignore"):
        for rates, values in _vocabularies(list(fitted[0].rates), names, core):
            left, right = (
                np.array([_evaluate((each, ()), inputs) + 0 * results for each in side]) for side in (rates, values)
            )
            weights = _fewest_terms((left[:, None] * right).reshape(-1, len(results)), results)
            polynomial = {
                (rates[index // len(values)], values[index % len(values)]): weight for index, weight in weights
            }
            if (weights or not results.any()) and all(_predicts(polynomial, each) for each in unseen):
                return polynomial
    return None


def _vocabularies(rates: list[str], values: list[str], core: set[str]) -> Iterator[tuple[list[Powers], list[Powers]]]:
    """What the terms of an ordinary update are made of. Then also of squares, quotients and products of two values."""
    exponents = sorted(
        product((0, 1, 2, -1), repeat=len(rates)), key=lambda powers: sum(p not in (0, 1) for p in powers)
    )
    of_rates = [
        tuple((rate, power) for rate, power in zip(rates, powers, strict=True) if power) for powers in exponents
    ]
    linear: list[Powers] = [*(((value, 1),) for value in values), ()]
    plain, one_odd = of_rates[: 2 ** len(rates)], of_rates[: 2 ** len(rates) * (1 + len(rates))]

    def curved(names: list[str]) -> list[Powers]:
        pairs = combinations_with_replacement(names, 2)
        products: list[Powers] = [((one, 2),) if one == other else ((one, 1), (other, 1)) for one, other in pairs]
        return [*(((name, 1),) for name in names), (), *(((name, -1),) for name in names), *products]

    yield plain, linear
    yield one_odd, linear
    yield one_odd, curved([name for name in values if name in core])  # those that the right formula has
    yield plain, curved(values)


def _fewest_terms(terms: "NDArray[Any]", results: "NDArray[Any]") -> list[tuple[int, float]]:
    """Add the term that explains most of what is left, until nothing is. Then drop those that others made needless."""
    terms[~np.isfinite(terms).all(axis=1)] = 0
    rest, sizes = results.copy(), np.square(terms).sum(axis=1)
    unexplained = sizes.copy()  # of each term, the part that the chosen ones do not span
    chosen: list[int] = []
    basis = np.empty((0, len(results)))
    while np.abs(rest).max() > 1e-6 * np.abs(results).max():
        gains = np.where(unexplained > 1e-9 * sizes, np.square(terms @ rest) / unexplained, 0)
        if len(chosen) == MOST_TERMS or not gains.any():
            return []
        chosen.append(int(np.argmax(gains >= gains.max() * (1 - 1e-6))))  # of equals, the plainest
        direction = terms[chosen[-1]] - basis.T @ (basis @ terms[chosen[-1]])
        direction /= np.linalg.norm(direction)
        basis, rest = np.vstack([basis, direction]), rest - direction * (direction @ rest)
        unexplained -= np.square(terms @ direction)
    for _ in range(2):
        weights = np.linalg.lstsq(terms[chosen].T, results, rcond=None)[0] if chosen else []
        found = sorted((index, float(f"{weight:.6g}")) for index, weight in zip(chosen, weights, strict=True))
        chosen = [index for index, weight in found if abs(weight) > SMALLEST_COEFFICIENT]
    return found if len(found) <= MOST_TERMS_SHOWN else []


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
