"""Record how often the solution, and each mistaken edit of it, gives each random outcome."""

from collections.abc import Callable, Iterator
from itertools import islice
from statistics import quantiles

import msgspec

from grader.authoring.functions import DRAWS
from grader.drivers.code import Case
from grader.drivers.compare import Path, at, close, rows_of
from grader.drivers.function import Outputs
from grader.drivers.plain import Plain
from grader.judge.diagnose import attempt
from grader.make.results import Live, Recording, record_of, theories_of
from grader.make.solving import Solver
from grader.shapes.check import Theory
from grader.shapes.recorded import Aspect, Record, counted

Outcomes = list[tuple[Outputs, int]]
SOLUTION_DRAWS, MISTAKE_DRAWS, TRIAL_DRAWS, GLANCE = 2400, 300, 60, 8
FOR_A_CHOICE, FOR_A_MINOR_CHOICE = (8, 24, 26), (3, 6, 5)  # the most cases kept, cases tried and mistakes recorded
MOST_VALUES, MOST_ASPECTS = 30, 12
PLAINLY_APART, APART = 0.2, 0.15  # as the share of outcomes that would have to change


def random_outputs(solver: Solver, cases: list[Case]) -> set[str]:
    """The names of the outputs that are not the same every time."""
    found = set()
    for case in cases:
        runs = (attempt(solver.outputs, case | {"seed": case["seed"] + 1000 * n}) for n in range(GLANCE))
        first, *others = [*filter(None, runs)] or [{}]
        found |= {
            name
            for outputs in others
            for name in {*first, *outputs}
            if not close(first.get(name), outputs.get(name), case["tolerance"])
        }
    return found


def _drawn(case: Case, draws: int, seed: int = 0) -> Case:
    return case | {"draws": draws, "seed": case["seed"] + seed}


class Sampled:
    """One case, with the aspects of its outcome and the solution's chances."""

    def __init__(self, solver: Solver, case: Case, draws: int) -> None:
        self._solver, self.case = solver, case
        outcomes = solver.outcomes(_drawn(case, draws, seed=500_000))
        self.aspects = aspects_of(outcomes, case["tolerance"])
        self.chances = self._chances(outcomes)
        self.spread = 1 - min(max(each) for each in self.chances)

    def chances_under(self, theory: Theory, draws: int) -> list[list[float]]:
        return self._chances(self._solver.outcomes(_drawn(self.case, draws, seed=700_000), theory.rule))

    def _chances(self, outcomes: Outcomes) -> list[list[float]]:
        counts = zip(self.aspects, counted(self.aspects, outcomes, self.case["tolerance"]), strict=True)
        return [[round(each[n] / each.total(), 4) for n in range(len(aspect.labels("")))] for aspect, each in counts]


def distance(one: list[list[float]], other: list[list[float]]) -> float:
    return max(abs(a - b) for pair in zip(one, other, strict=True) for a, b in zip(*pair, strict=True))


def record_chances(
    check: Live,
    always: list[Case],
    pools: tuple[list[Case], list[Case]],
    is_sound: Callable[[Case], bool],
    is_minor: bool,
) -> Recording:
    """Where the choice `is_minor` beside what the exercise computes, fewer cases will do."""
    most_cases, most_tried, most_mistakes = FOR_A_MINOR_CHOICE if is_minor else FOR_A_CHOICE
    solver, theories = check.solver, theories_of(check, always)
    by_texture = {case["texture"]: case for case in reversed(pools[0])}
    candidates = {case["id"]: case for case in (*reversed(by_texture.values()), *pools[1][::6], *pools[0][::3])}
    trials = [
        Sampled(solver, case, 3 * TRIAL_DRAWS) for case in islice(filter(is_sound, candidates.values()), most_tried)
    ]
    glanced = [*islice(_distinct(solver, theories, [each.case for each in trials[::3]]), most_mistakes)]
    chosen = [trials[0], max(trials, key=lambda each: each.spread), max(trials, key=lambda each: len(repr(each.case)))]
    for theory in glanced:
        gaps = (
            (trial, distance(trial.chances, attempt(trial.chances_under, theory, TRIAL_DRAWS) or trial.chances))
            for trial in (*chosen, *trials)
        )
        if len({*chosen}) < most_cases - 1:
            chosen += islice((trial for trial, gap in gaps if gap > PLAINLY_APART), 1)
    chosen += [each for each in trials if each.case["texture"] in ("ties", "negative")][:2]
    kept = [*(each.case for each in [*dict.fromkeys(chosen)][:most_cases]), *filter(_is_extreme, always)]
    final = [Sampled(solver, case, SOLUTION_DRAWS) for case in kept]
    solution = Record(chances={each.case["id"]: each.chances for each in final}, draws=SOLUTION_DRAWS)
    others, untold = list[Record](), []
    for theory in glanced:
        chances = attempt(
            lambda theory: {each.case["id"]: each.chances_under(theory, MISTAKE_DRAWS) for each in final}, theory
        )
        gaps_from = (
            [max(distance(chances[id], known.chances[id]) for id in chances) for known in (solution, *others)]
            if chances
            else [0]
        )
        if min(gaps_from) > APART:
            others.append(record_of(theory, check, chances=chances, draws=MISTAKE_DRAWS))
        elif chances and gaps_from[0] < APART:
            untold.append(theory)
    cases = [each.case | {"draws": DRAWS, "aspects": msgspec.to_builtins(each.aspects)} for each in final]
    return Recording(cases, [], solution, others, len(glanced) - len(untold), untold)


def _is_extreme(case: Case) -> bool:
    """Not drawn, and not an example: it is there for a reason of its own."""
    return "texture" not in case and not case.get("example")


def _distinct(solver: Solver, theories: list[Theory], cases: list[Case]) -> Iterator[Theory]:
    """One of each behaviour, going by a few draws from the same seeds, and none that crashes."""

    def glance(theory: Theory | None) -> str:
        return repr([solver.outcomes(_drawn(case, GLANCE), theory and theory.rule) for case in cases])

    seen = {glance(None), None}
    for theory in theories:
        if (behaviour := attempt(glance, theory)) not in seen:
            seen.add(behaviour)
            yield theory


def aspects_of(outcomes: Outcomes, tolerance: float) -> list[Aspect]:
    """The whole outcome, where there are few. Otherwise its numbers one by one, its size, and its repeats."""
    if (values := _few_values(outcomes, tolerance)) is not None:
        return [Aspect([], values=values)]
    first = outcomes[0][0]
    leaves, lists = [*_leaves(first)], [*_lists(first)][:2]
    wanted = [Aspect([*path]) for path in leaves[:: len(leaves) // MOST_ASPECTS + 1]]
    wanted += [*(Aspect([name], "size") for name in first), *(Aspect([*path], "distinct") for path in lists)]
    found = []
    for aspect in wanted:
        measured = [(aspect.measured(outputs), count) for outputs, count in outcomes]
        numbers = [value for value, count in measured if type(value) in (int, float) for _ in range(count)]
        if (values := _few_values(measured, tolerance)) is not None:
            found.append(Aspect(aspect.path, aspect.measure, values))
        elif len(numbers) > MOST_VALUES:
            cuts = quantiles(numbers, n=10)  # an edge lies just off a value that may come up often, as a bound does
            found.append(
                Aspect(
                    aspect.path,
                    aspect.measure,
                    edges=sorted({cuts[n] + 3 * tolerance for n in (0, 2, 4, 6)} | {cuts[8] - 3 * tolerance}),
                )
            )
    return found


def _few_values(outcomes: list[tuple[Plain, int]], tolerance: float) -> list[Plain] | None:
    values: list[Plain] = []
    for value, _ in outcomes:
        if not any(close(each, value, tolerance) for each in values):
            values.append(value)
        if len(values) > MOST_VALUES:
            return None
    return sorted(values, key=repr)


def _leaves(value: Plain, path: Path = ()) -> Iterator[Path]:
    if isinstance(value := rows_of(value), list | dict):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(each, (*path, key))
    else:
        yield path


def _lists(outputs: Outputs) -> Iterator[Path]:
    for name, value in outputs.items():
        if isinstance(value, list):
            yield (name,)
            yield from [(name, 0)] * isinstance(at(value, (0,)), list)
