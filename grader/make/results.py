"""Record what the solution, and each mistaken edit of it, gives on cases that tell them apart."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import islice
from random import Random
from typing import Any

import msgspec

from grader.authoring.functions import Draws
from grader.authoring.search import Search, call_of
from grader.drivers.code import Case
from grader.drivers.compare import close
from grader.drivers.function import Outputs
from grader.drivers.plain import numbers_in
from grader.judge.diagnose import attempt
from grader.make.boundaries import near_boundaries
from grader.make.solving import Solver
from grader.mistakes.roles import role_of
from grader.mistakes.working import Value, Working
from grader.shapes.check import Check, Theory
from grader.shapes.function import Computes, as_plain, inputs_of
from grader.shapes.recorded import FAILS, Record

HIDDEN_CASES, MOST_TWINS, MOST_WORKINGS, MOST_SLIPS = 8, 8, 5, 320
LONG_LIVES = 16
USUAL_CONSTANTS = [0.9, 0.99, 0.95, 0.1, 0.5, 0.01, -1.0, 1.0]


@dataclass(eq=False)
class Live(Computes):
    """The check as it is while the lab is being made, with the solution at hand."""

    solver: Solver = field(kw_only=True)

    def run(self, rule: Any, case: Case) -> list[tuple[Outputs, int]]:
        return self.solver.outcomes(case, None if rule is self.rule else rule)


@dataclass
class Recording:
    cases: list[Case]
    hidden: list[Case]
    solution: Record
    others: list[Record]
    told: int  # how many of the mutants that run are told from the solution
    untold: list[Theory]


def theories_of(check: Check, examples: list[Case]) -> list[Theory]:
    """A constant that a student writes in is most likely the example's, or a usual one."""
    given = {role_of(name): as_plain(each) for case in examples[::-1] for name, each in inputs_of(case).items()}
    constants = [
        *dict.fromkeys(
            [*(given[role] for role in ("discount", "step_size") if type(given.get(role)) is float), *USUAL_CONSTANTS]
        )
    ]
    theories = []
    for theory in check.all_theories():
        if limits := theory.limits:
            fixed = (
                each for each in constants if limits[0] <= each <= limits[1] and (limits[0] > 0) != (abs(each) == 1)
            )
            plain = tuple(replace(each, constant=None) for each in theory.mistakes)
            theories += [Theory(plain, theory.rule.with_constant(each)) for each in fixed]
        else:
            theories.append(theory)
    swaps = [each for each in theories if each.mistakes[0].id == "wrong-variable"]
    room = max(MOST_SLIPS - sum(each.mistakes[0].is_slip for each in theories) + len(swaps), MOST_SLIPS // 4)
    left_out = {id(each) for each in Random(0).sample(swaps, max(len(swaps) - room, 0))}
    return [each for each in theories if id(each) not in left_out]


def record_of(theory: Theory, check: Check, **what_it_did: Any) -> Record:
    first, *implied = theory.findings()
    if first.id in check.allowed:
        return Record(**what_it_did)
    mistake = theory.mistakes[0]
    tier = (
        0
        if any(each.edits == mistake.edits for each in check.own_mistakes)
        else 1
        if theory.rule.constant is None
        else 2
    )
    return Record(
        first.id, first.what, first.hint, implied[0].id if implied else "", tier, mistake.is_slip, **what_it_did
    )


def record_results(
    check: Live,
    draws: Draws,
    always: list[Case],
    pools: tuple[list[Case], list[Case]],
    is_sound: Callable[[Case], bool],
) -> Recording:
    search = Search(check, is_sound)
    cases = search.run(theories_of(check, always), always, pools)
    cases += _twins(check, draws, cases, is_sound)
    cases += filter(is_sound, near_boundaries(check.solver, draws, pools[1]))
    if check.solver.reading.keeps_count:  # what goes wrong only after many calls, no edit of one line need show
        longest = sorted((case for case in pools[1] if case not in cases), key=lambda case: -len(case.get("setup", ())))
        cases += islice(filter(is_sound, longest), LONG_LIVES)
    shown = {case["id"] for case in cases}
    hidden = [
        *islice((case for case in reversed(pools[1]) if case["id"] not in shown and is_sound(case)), HIDDEN_CASES)
    ]

    def marks(theory: Theory) -> dict[str, Any]:
        return {case["id"]: mark for case in (*cases, *hidden) if (mark := search.outcome(theory, case)[0])}

    others = []
    for reading in check.readings(None)[0][1:] if check.conventions else ():
        others.append(Record(what=" ".join(reading.notes), marks=marks(Theory((), reading.rule))))
    search.chosen = cases
    for theory, *_ in search.alike(search.told):
        if FAILS not in (found := marks(theory)).values():  # or else code like it crashes, and is told so
            example = (
                None
                if theory.mistakes[0].is_slip
                else attempt(check.illustration, theory, call_of(search.told[theory]), 0)
            )
            others.append(
                record_of(theory, check, marks=found, example=example and msgspec.structs.replace(example, working=""))
            )
    for number, case in enumerate((*cases, *hidden)):
        case["expected"] = check.solver.outputs(case)
        if number < MOST_WORKINGS and case["small"] and (working := attempt(check.working, check.rule, call_of(case))):
            case["working"] = msgspec.to_builtins(_anonymous(working))
    return Recording(cases, hidden, Record(), others, len(search.told), search.untold)


def _twins(check: Live, draws: Draws, cases: list[Case], is_sound: Callable[[Case], bool]) -> list[Case]:
    """For each argument, the first small case with that argument alone drawn anew, if the result then differs."""
    first, found = next((case for case in cases if case["small"] and not case.get("example")), None), list[Case]()
    if first is None:
        return []
    for name in [name for name, each in first["arguments"].items() if numbers_in(as_plain(each))][:MOST_TWINS]:
        others = (draws.by_chance(seed, True, first["sizes"] or {"": 0})["arguments"][name] for seed in range(4))
        twins = (
            draws.complete(first | {"arguments": first["arguments"] | {name: each}, "twin": [name, first["id"]]})
            for each in others
        )
        differing = (
            each
            for each in twins
            if each and not close(check.solver.outputs(first), check.solver.outputs(each), 10 * each["tolerance"])
        )
        found += islice(filter(is_sound, differing), 1)
    return found


def _anonymous(working: Working) -> Working:
    """Only its numbers, in no telling order, with a role where a variable has one."""
    values = {
        repr(each): each
        for each in (
            Value(v.numbers, role_of(v.name) or "a variable" if v.name else "", v.is_read) for v in working.values
        )
    }
    return Working([values[key] for key in sorted(values)], working.loops)
