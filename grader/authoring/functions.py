"""An exercise that is one function or method: its solution, its inputs, and the cases that are drawn from them."""

import ast
import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

import msgspec

from grader.authoring import drawing
from grader.authoring.drawing import st
from grader.authoring.inputs import TEXTURES, Drawing, role_in
from grader.authoring.solution import Solution
from grader.drivers.code import Case, Code
from grader.drivers.function import Function
from grader.drivers.stored import Builder, Stored, kind_of
from grader.errors import LabError, suggestion
from grader.mistakes.choices import CHOICES, GREEDY
from grader.mistakes.gradients import GRADIENTS
from grader.mistakes.mistake import Mistake
from grader.mistakes.outputs import FUNCTION_SIGNS
from grader.mistakes.roles import NAMES
from grader.mistakes.rule import Rule
from grader.mistakes.slips import SLIPS
from grader.mistakes.updates import UPDATES
from grader.shapes.check import Check
from grader.shapes.exercise import Exercise
from grader.shapes.function import CALL, TOLERANCE, ChoosesAmong, Computes, FunctionCalls, tolerance_for

DRAWS = 100  # of a random function, on each case


@dataclass(eq=False, slots=True)
class FunctionSolution(Solution):
    target: str = ""  # the student's function, or Class.method
    inputs: dict[str, Any] = field(default_factory=dict)
    name: str = ""  # in reports, if that is not the target's
    points: float = 10
    tolerance: float = TOLERANCE
    sizes: dict[str, tuple[int, int]] = field(default_factory=dict)
    keep_if: Callable[..., bool] | None = None  # given a case's inputs, whether it is within the exercise's intent
    # For code with another interface than the rule's: given the student's class or function and the inputs, it makes
    # the call. It runs beside the student's code, and must not use the rule.
    via: Callable[..., Any] | None = None
    needs: dict[str, Callable[..., Any]] = field(default_factory=dict)  # exercises that it uses → what stands in
    parts: dict[str, float] = field(default_factory=dict)  # in place of `points`, with `charge`
    charge: Callable[..., list[str]] | None = None
    story: Callable[..., str] | None = None
    also_cases: list[dict[str, Any]] = field(default_factory=list)  # inputs that are always tried
    examples: list[dict[str, Any]] = field(default_factory=list)  # likewise, and small enough to be shown
    gives_chances: bool = False  # the student's code draws an index, and the rule gives each one's chance
    # For a made lab's method: the calls before and after it, each a name and its inputs; and the attributes
    # that are set outright once the calls before it have been made.
    setup: list[tuple[Any, ...]] = field(default_factory=list)
    then: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    state: dict[str, Any] = field(default_factory=dict)
    compared: list[str] | None = None  # the arguments and attributes that are compared afterwards
    globals: dict[str, Any] = field(default_factory=dict)
    roles: dict[str, str | None] = field(default_factory=dict)  # where neither an input's word nor its name tells

    @property
    def stated_roles(self) -> dict[str, str | None]:
        for role in {*self.roles.values()} - {*NAMES, None}:
            raise LabError(f"there is no role {role!r}. The roles are {', '.join(NAMES)}")
        return {name: role for name, input in self.inputs.items() if (role := role_in(input))} | self.roles


@dataclass
class Draws:
    """Cases from a solution's inputs. `complete` adds what only running the solution can tell, or refuses the case."""

    solution: FunctionSolution
    complete: Callable[[Case], Case | None]
    recorded: Mapping[str, Stored] = field(default_factory=dict)

    def strategy(self, small: bool) -> Any:
        return self.unfinished(small).map(self.complete).filter(bool)

    def unfinished(self, small: bool) -> Any:
        def make(draw: Any) -> Case:
            def pick(options: Any) -> Any:
                return options[draw(st.integers(0, len(options) - 1))]

            chance = Random(draw(st.integers(0, 10**6)))
            texture = pick(TEXTURES) if small else chance.choice(TEXTURES)
            return self._case(Drawing(draw, pick, chance, small, texture, self.solution.sizes, self.recorded))

        return st.composite(make)()

    def _case(self, drawing: Drawing) -> Case:
        solution = self.solution
        setup = [
            [name, drawing.value(inputs)]
            for name, inputs, *times in solution.setup
            for _ in range(drawing.size(times[0]) if times else 1)
        ]
        case: Case = {"arguments": drawing.value(solution.inputs), "seed": drawing.chance.randrange(1000)}
        parts = {"setup": setup, "globals": drawing.value(solution.globals), "state": drawing.value(solution.state)}
        parts["then"] = [[name, drawing.value(inputs)] for name, inputs in solution.then]
        case |= {part: value for part, value in parts.items() if value}
        return case | {"small": drawing.is_small, "texture": drawing.texture, "sizes": drawing.sizes}

    def by_chance(self, seed: int, is_small: bool = False, sizes: Mapping[str, int] = {}) -> Case:
        """Quicker than Hypothesis, for inputs that hold none of its strategies."""
        chance = Random(seed)
        limits, texture = self.solution.sizes, chance.choice(TEXTURES) if not sizes else "plain"
        return self._case(
            Drawing(_first_example, chance.choice, chance, is_small, texture, limits, self.recorded, dict(sizes))
        )

    def given(self, inputs: dict[str, Any], is_small: bool = False) -> Case:
        drawing = Drawing(
            _first_example, lambda options: options[0], Random(0), False, "plain", self.solution.sizes, self.recorded
        )
        return {"arguments": drawing.value(inputs), "seed": 0, "small": is_small, "sizes": {}}

    def always(self) -> list[Case]:
        """The inputs that the lab writes out: its small examples, then its other cases."""
        examples = [self.given(each, is_small=True) for each in self.solution.examples]
        return examples + [self.given(each) for each in self.solution.also_cases]

    def fresh(self, seed: int, count: int) -> list[Case]:
        """The first that Hypothesis draws is always the same, so it is left out."""
        return [*filter(None, map(self.complete, drawing.examples(self.unfinished(small=False), seed, count + 1)[1:]))]


def _first_example(strategy: Any) -> Any:
    return drawing.examples(strategy, 0, 1)[0]


def identified(case: Case) -> Case:
    return case | {"id": hashlib.sha256(msgspec.json.encode(case)).hexdigest()[:12]}


def library_for(rule: Rule, is_random: bool = False) -> list[Mistake]:
    """The mistakes of choosing and of gradients are named only in code that chooses or has gradients."""
    text = ast.unparse(rule.tree)
    has_gradients = any(word in text for word in ("torch", "detach", "backward", "F.", ".gather", "log_prob"))
    greedy = GREEDY if is_random else [each for each in GREEDY if each.id in ("worst-action", "epsilon-reversed")]
    return [*(GRADIENTS if has_gradients else []), *UPDATES, *greedy, *FUNCTION_SIGNS, *SLIPS]


def check_inputs(solution: FunctionSolution, parameters: Sequence[str], required: Sequence[str]) -> None:
    for name in (each for each in solution.inputs if each not in parameters):
        raise LabError(f"`{solution.target}` has no parameter {name!r}.{suggestion(name, parameters)}")
    for name in (each for each in required if each not in solution.inputs):
        raise LabError(f"the parameter {name!r} of `{solution.target}` has no input")


def function_exercise(solution: FunctionSolution, given: dict[str, Any], cases: Callable[[], list[Case]]) -> Exercise:
    """For a rule that is at hand."""
    rule = solution.rule(solution.stated_roles)
    check_inputs(solution, rule.parameters, rule.parameters)
    solution.inputs = {name: solution.inputs[name] for name in rule.parameters}
    sample = Draws(solution, lambda case: case).given(solution.inputs)
    mutable = [name for name, value in sample["arguments"].items() if may_change(value, bool(solution.via))]
    watched = solution.compared if solution.compared is not None else mutable
    gives_result = any(isinstance(node, ast.Return) and node.value for node in rule.source.nodes)
    times = 1 + any(kind_of(value) == "optimizer" for value in sample["arguments"].values())
    adapter = solution.via.__name__ if solution.via else ""
    driver = Function(solution.target, tuple(watched), (), adapter, gives_result, times)
    shape = FunctionCalls(driver, cases)
    parts = solution.parts or {"It gives the right result on every case": solution.points}
    check: Check
    if solution.gives_chances:
        shape.driver = msgspec.structs.replace(driver, watched=())
        check = ChoosesAmong(parts, shape, CALL, rule, **solution.catalogue([*CHOICES[:2], *GREEDY]))
    else:
        options: dict[str, Any] = {"solution": Code({}, given), "charge": solution.charge, "tell": solution.story}
        check = Computes(parts, shape, CALL, rule, **solution.catalogue(library_for(rule)), **options)

    def complete(case: Case) -> Case | None:
        if solution.keep_if and not solution.keep_if(**Builder(Code({}, given), 0).all(case["arguments"])):
            return None
        case |= (
            {"stand_ins": {target: each.__name__ for target, each in solution.needs.items()}} if solution.needs else {}
        )
        if not isinstance(check, Computes):
            return identified(case | {"draws": DRAWS, "tolerance": 0})
        return identified(case | {"tolerance": tolerance_for(case, check.run(rule, case)[0][0], solution.tolerance)})

    shape.draw = Draws(solution, complete)
    return Exercise(solution.name or solution.target, solution.target, [check], {*solution.needs})


def may_change(stored: Stored, only_networks: bool) -> bool:
    if only_networks:
        return kind_of(stored) == "network"
    return isinstance(stored, list | dict) and kind_of(stored) in (
        None,
        "array",
        "tensor",
        "dict",
        "set",
        "deque",
        "network",
    )
