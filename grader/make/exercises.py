"""An exercise as lab.py describes it → the exercise as it is stored."""

import ast
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import msgspec

from grader.authoring.functions import Draws, FunctionSolution, check_inputs, library_for
from grader.authoring.search import pools
from grader.authoring.storing import Unsupported, store
from grader.authoring.validate import check_edits
from grader.catalogue.recorded import RecordedCheck, RecordedExercise
from grader.drivers.code import Case
from grader.drivers.compare import close
from grader.drivers.function import RAISES, RESULT
from grader.drivers.plain import by_name, is_network, plain
from grader.drivers.stand_in import replaced
from grader.drivers.stored import kind_of
from grader.errors import LabError
from grader.judge.diagnose import attempt
from grader.make.chances import random_outputs, record_chances
from grader.make.numbers import is_signed
from grader.make.proposal import Proposal
from grader.make.recording import storable
from grader.make.results import Live, Recording, record_results
from grader.make.solving import Solver
from grader.make.soundness import Soundness
from grader.shapes.check import Theory
from grader.shapes.function import CALL, FunctionCalls, inputs_of, leaves_of, with_leaves

MOST_EXAMPLE_CASES, LARGEST_EXAMPLE, MOST_CALLS_OF_A_HELPER = 4, 12_000, 60
RESULTS, CHANCES = "It gives the right result on every case", "Its random outcomes come with the right chances"
Agreed = Callable[[Solver, list[Case]], list[Case]]  # the cases on which the other solutions agree with hers


@dataclass
class Made:
    exercise: RecordedExercise
    recordings: list[Recording]
    remarks: list[str] = field(default_factory=list)
    weaknesses: list[str] = field(default_factory=list)


def make_exercise(
    solution: FunctionSolution, proposal: Proposal, solver: Solver, others: Sequence[str], agreed: Agreed
) -> Made:
    """`others` are the lab's other exercises."""
    solver = _as_described(solver, solution, proposal)
    rule = solver.rule(solution.stated_roles)
    examples = [case for each in proposal.examples if (case := _example_case(solver, each))]
    soundness = Soundness(
        solver,
        rule,
        examples or [case for each in proposal.examples[:3] if (case := solver.completed(each))],
        {*others, solution.target},
    )
    draws = Draws(
        solution,
        lambda case: (done := solver.completed(case)) and soundness.with_room_to_converge(done),
        proposal.recorded,
    )
    small, wide = pools(draws)
    if not small + wide:
        raise LabError(f"`{solution.target}` runs on none of the inputs that are described for it ({solver.error!r})")
    soundness.trusts_helpers = sum(bool(attempt(soundness.strays, case)) for case in wide[-12:]) > 8
    own = [case for each in draws.always() if (case := draws.complete(draws.by_chance(0) | each))]
    random = random_outputs(solver, [*wide[::5], *small[::5]])
    _refuse_private_chance(solver, wide[-4:])
    names = {name for case in (*small[:8], *wide[-8:]) for name in solver.outputs(case)}
    steady = solver.using(ignored=tuple(sorted(random)))
    always = [
        *(soundness.with_room_to_converge(case) for case in examples if case.get("raises") or soundness(case)),
        *own,
    ]
    always = [
        *{
            case["id"]: case for case in always[:MOST_EXAMPLE_CASES] + [c for c in always if c.get("raises")] + own
        }.values()
    ]
    always, small, wide = (agreed(steady, each) for each in (always, small, wide))

    def live(solver: Solver) -> Live:
        catalogue = solution.catalogue(library_for(rule, bool(random)))
        check = Live(
            {}, FunctionCalls(solver.driver, list, draws), CALL, rule, **catalogue, solution=solver.code, solver=solver
        )
        check_edits(check)
        return check

    recorded: dict[str, tuple[Solver, Recording]] = {}
    if names - random or not random:
        steadily = Soundness(steady, rule, examples, {*others, solution.target}) if random else soundness
        recorded[RESULTS] = steady, record_results(live(steady), draws, always, (small, wide), steadily)
    if random:
        varying = solver.using(ignored=tuple(sorted(names - random)))
        recorded[CHANCES] = (
            varying,
            record_chances(live(varying), always, (small, wide), soundness.is_in_range, len(recorded) > 0),
        )
    checks, needs = [], set[str]()
    for title, (each, recording) in recorded.items():
        for case in (*recording.cases, *recording.hidden):
            case.pop("is_whole", None)
            needs |= _add_stand_ins(each, case, others)
        share = 1 if len(recorded) == 1 else 0.7 if title == RESULTS else 0.3
        checks.append(
            RecordedCheck(
                title,
                round(share * solution.points, 4),
                each.driver,
                recording.cases,
                recording.hidden,
                recording.solution,
                recording.others,
            )
        )
    made = Made(
        RecordedExercise(solution.name or solution.target, solution.target, sorted(needs), checks),
        [each for _, each in recorded.values()],
    )
    made.remarks = [
        *proposal.remarks,
        *(f"{count} of the inputs tried were left out, because {why}." for why, count in soundness.dropped.items()),
    ]
    made.weaknesses = [*_weaknesses(solution, made.recordings, names)]
    return made


def _as_described(solver: Solver, solution: FunctionSolution, proposal: Proposal) -> Solver:
    arguments = solver.reading.function.args
    is_static = any(getattr(each, "id", "") == "staticmethod" for each in solver.reading.function.decorator_list)
    named = [each.arg for each in (*arguments.posonlyargs, *arguments.args)][bool(solver.owner) and not is_static :]
    keywords = tuple(each.arg for each in arguments.kwonlyargs)
    check_inputs(solution, [*named, *keywords], named[: len(named) - len(arguments.defaults)])
    if any(each.sign for each in solution.mistakes) or solution.via or solution.charge or solution.story:
        raise LabError(
            f"a handout holds no code, so `{solution.target}` can have no `sign`, `via`, `charge` or `story`"
        )
    solver.tolerance, solver.keep_if = solution.tolerance, solution.keep_if
    drawn = (Draws(solution, solver.completed, proposal.recorded).by_chance(seed) for seed in range(60))
    cases = [*islice(filter(None, map(solver.completed, drawn)), 8)]
    trains = any(
        kind_of(each) == "optimizer"
        for case in cases
        for each in (*inputs_of(case).values(), *case.get("private", {}).values())
    )
    steps = trains and "step" in solver.reading.calls
    gives_result = any(solver.outputs(case).get(RESULT) is not None for case in cases)
    watched = proposal.compared if solution.compared is None else solution.compared
    return solver.using(watched=tuple(watched), keywords=keywords, gives_result=gives_result, calls=1 + steps)


def _example_case(solver: Solver, example: Case) -> Case | None:
    """One of the notebook's own calls, unless it is large, or its result depends on a table being of integers."""
    if not (case := solver.completed(example)) or len(repr(case)) > LARGEST_EXAMPLE:
        return None
    outputs = solver.outputs(case)
    if example.get("raises") and outputs.get(RAISES) not in (
        "ValueError",
        "TypeError",
        "AssertionError",
        "KeyError",
        "IndexError",
        "RuntimeError",
    ):
        return None
    if example.get("raises") and not solver.reading.raises:
        return None
    tables = {
        path[:2]
        for path, _ in leaves_of({"arguments": case["arguments"]})
        if kind_of(case["arguments"][path[1]]) == "array"
    }
    widened = {
        (*path, "dtype"): "float64"
        for path in tables
        if case["arguments"][path[1]]["dtype"].startswith("int") and is_signed(path[1])
    }
    as_floats = attempt(solver.outputs, with_leaves(case, widened)) if widened else outputs
    is_changed_in_place = any(path[1] in solver.driver.watched for path in widened)
    return (
        case
        if as_floats is None or (close(outputs, as_floats, case["tolerance"]) and not is_changed_in_place)
        else None
    )


def _refuse_private_chance(solver: Solver, cases: list[Case]) -> None:
    """We can neither read nor set what a student keeps under a name of their own."""
    for case in (case for case in cases if case.get("private")):
        again = solver.attributes_after_setup(case | {"seed": case["seed"] + 1})
        for name, value in case["private"].items():
            is_read = f"self.{name}" in solver.reading.attributes_read
            if is_read and kind_of(value) not in ("random", "optimizer") and again.get(name) != value:
                raise LabError(
                    f"`{solver.driver.target}` depends on `self.{name}`, which is random and which students are not "
                    f"told of, and it follows no built-in rule. Name it in the text or the code that they get"
                )


def _add_stand_ins(solver: Solver, case: Case, others: Sequence[str]) -> set[str]:
    """Note the calls that the solution makes on other exercises, and give the names of all that the case depends on."""
    calls: dict[str, list[dict[str, Any]]] = {}
    with ExitStack() as stack:
        for target in others:
            stack.enter_context(replaced(solver.code, target, lambda own, t=target: _noting(own, t, calls)))  # type: ignore[misc]
        attempt(solver.outcomes, case)
    led_up = {f"{solver.owner}.{name}" for name, _ in (*case.get("setup", ()), *case.get("then", ()))}
    if stand_ins := {target: each for target, each in calls.items() if each and target not in led_up}:
        case["stand_ins"] = stand_ins
    return {*calls}


def _noting(function: Any, target: str, calls: dict[str, list[dict[str, Any]]]) -> Any:
    if not inspect.isfunction(function):
        return function

    def noted(*arguments: Any, **keywords: Any) -> Any:
        known, parameters = calls.setdefault(target, []), [*inspect.signature(function).parameters]
        bound = dict(zip(parameters, arguments, strict=False)) | keywords
        before = {name: plain(each) for name, each in bound.items()}
        attributes = storable(vars(bound["self"])) if "self" in bound else {}
        result = function(*arguments, **keywords)
        with suppress(Unsupported):
            changes = {
                name: _contents(each) for name, each in bound.items() if name != "self" and plain(each) != before[name]
            }
            if changed := {
                n: each
                for n, each in (storable(vars(bound["self"])) if "self" in bound else {}).items()
                if each != attributes.get(n)
            }:
                changes["self"] = changed
            call = {
                "parameters": parameters,
                "inputs": {n: e for n, e in before.items() if n != "self"},
                "changes": changes,
                "result": store(result),
            }
            same = next((each for each in known if each | {"count": 1} == call | {"count": 1}), None)
            if same:
                same["count"] += 1
            elif len(known) < MOST_CALLS_OF_A_HELPER and b'"grad":true' not in msgspec.json.encode(call["result"]):
                known.append(call | {"count": 1})
        return result

    return noted


def _contents(value: Any) -> Any:
    return store([each.detach() for each in by_name(value).values()] if is_network(value) else value)


def mutants_in(recordings: list[Recording]) -> tuple[int, list[Theory]]:
    """How many are caught, and those that no check catches."""
    first, *others = sorted((each.untold for each in recordings), key=len)
    texts = [{ast.dump(theory.rule.tree) for theory in each} for each in others]
    untold = [theory for theory in first if all(ast.dump(theory.rule.tree) in each for each in texts)]
    return sum(each.told for each in recordings), untold


def _weaknesses(solution: FunctionSolution, recordings: list[Recording], outputs: set[str]) -> Iterator[str]:
    results = {
        repr(case.get("expected") or each.solution.chances.get(case["id"]))
        for each in recordings
        for case in each.cases
    }
    told, untold = mutants_in(recordings)
    if not outputs:
        yield "It returns nothing, and changes nothing that students are told of. Name its attributes in the text."
    elif len(results) < 2 and solution.inputs and not any(each.solution.draws for each in recordings):
        yield "It gives the same result on every case, so a constant would pass. Widen its inputs."
    elif told < len(untold) / 2:
        yield f"Only {told} of {told + len(untold)} mutants of the solution are caught. Widen its inputs."
    caught = {record.id for each in recordings for record in each.others}
    for id in {each.id for each in solution.mistakes} - caught - solution.allowed:
        yield f"No case tells {id} from the solution, or from a mistake that is listed before it."
