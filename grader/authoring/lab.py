"""A lab: its exercises, and what it gives to every submission."""

import ast
import importlib
import linecache
import marshal
import re
import sys
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, NoReturn

from grader.authoring import agents
from grader.authoring.functions import FunctionSolution, function_exercise
from grader.authoring.loops import loop_exercise
from grader.authoring.search import find_cases
from grader.authoring.solution import Solution
from grader.authoring.supplies import Supply, supplied_to
from grader.drivers.agent import END, STEP
from grader.drivers.code import Case
from grader.drivers.planner import PLAN, UPDATE_MODEL
from grader.errors import LabError
from grader.mistakes import choices
from grader.sandbox.stand_ins import GIVEN_NAMES
from grader.shapes.exercise import Exercise, Question, Target
from grader.shapes.function import FunctionCalls
from grader.shapes.shape import Shape
from grader.submission.outline import Outline
from grader.submission.read import Cell

follow_policy, epsilon_greedy = Solution(choices.follow_policy), Solution(choices.epsilon_greedy)
Q_MEMORY = "prev_state", "prev_action"
LOOP_SUPPLIES = [Supply("world", ("env",)), Supply("inert", ("plotting",))]


class Follower(NamedTuple):
    target: str
    lab: str
    options: dict[str, Any]


@dataclass(eq=False)
class Lab:
    """Declaring a lab is quick, since every lab is declared to find those in a file. The work is done on first use."""

    name: str
    title: str = ""
    lesson: int = 0  # its place in the course
    packages: Sequence[str] = ()  # what must be installed, beyond numpy
    optional_packages: Sequence[str] = ()  # those of them that only some answers use
    picture: Callable[..., Any] | None = None  # (check, rule, a wrong call, a way to run a case) → a picture of it

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[^\W_][\w-]*", str(self.name)):
            raise LabError(f"a lab's name is letters, digits and dashes, not {self.name!r}")
        self.targets: list[Target] = []
        self.questions: list[Question] = []
        self.files: dict[str, bytes] = {}  # modules and data that every submission is offered
        self.functions: list[FunctionSolution] = []
        self.followers: list[Follower] = []
        self.cases: Callable[[], Mapping[str, list[Case]]] = self.find_cases
        self._builders: list[Callable[[], list[Exercise]]] = []
        self._supplies: list[Supply] = []
        frame = sys._getframe(2)
        self._file, self._names = frame.f_code.co_filename, frame.f_globals

    def agent(
        self,
        name: str,
        learn: Solution,
        *,
        table: str = "q",
        memory: Sequence[str] = Q_MEMORY,
        policy: Solution = epsilon_greedy,
        settings: Mapping[str, Sequence[float]] = {},
        traits: Set[str] = frozenset(),
    ) -> None:
        """A class with `agent_init`, `agent_start`, `agent_step` and `agent_end`, which learns by the rule `learn`.
        With `traits`, the attributes that give it away, it is found under any name, and as bare methods too."""
        own = ("num_states", "num_actions", "epsilon") if memory[1:] else ("policy",)
        keys = frozenset({"step_size", "discount", "seed", *own, *settings})
        self.targets.append(Target(name, {STEP, END}, traits=traits, may_be_bare=bool(traits), settings=keys))
        shape = partial(agents.lives_for, name, _checked(learn), table, memory, settings)
        self.add(lambda: agents.agent_exercises(shape(), learn, policy))

    def planner(
        self,
        name: str,
        learn: Solution,
        *,
        remember: Solution,
        plan: Solution,
        age: Solution | None = None,
        settings: Mapping[str, Sequence[float]] = {},
    ) -> None:
        """An agent that also has `update_model` and `planning_step`, and with `age` keeps `tau`."""
        self.targets.append(Target(name, {STEP, END, PLAN, UPDATE_MODEL}))
        shape = partial(agents.planning_lives_for, name, _checked(learn), bool(age), settings)
        self.add(lambda: agents.planner_exercises(shape(), learn, epsilon_greedy, remember, plan, age))

    def bandit(
        self, name: str, learn: Solution, policy: Solution, needs: Mapping[str, Callable[..., Any]] = {}
    ) -> None:
        """A class with one state and only `agent_step`."""
        self.targets.append(Target(name, {STEP}))
        self._supplies += [Supply(each.__name__, ()) for each in needs.values()]
        helpers = {target: each.__name__ for target, each in needs.items()}
        self.add(lambda: [agents.bandit_exercise(name, _checked(learn), policy, helpers)])

    def loop(self, name: str, learn: Solution, *, other_names: Sequence[str] = (), **options: Any) -> None:
        """A function that trains on an environment by the rule `learn`, and returns its table."""
        marks = {"env|environment", r"\w*episodes", "alpha|lr|step_size|Qtable|q_table"}
        self.targets.append(Target(name, other_names=other_names, marks=frozenset() if "roles" in options else marks))
        self._supplies += LOOP_SUPPLIES
        self.add(lambda: [loop_exercise(name, _checked(learn), **options)])

    def exercise(self, target: str = "", /, **inputs: Any) -> Callable[[Callable[..., Any]], FunctionSolution]:
        """Decorates a solution. `target` is the student's function or Class.method, if that is not its own name."""

        def declare(function: Callable[..., Any]) -> FunctionSolution:
            solution = FunctionSolution(function, target=target or function.__name__, inputs=inputs)
            self.functions.append(solution)
            self.expect(solution.target)
            self.add(lambda: [function_exercise(solution, self._names, lambda: self._cases[solution.target])])
            return solution

        return declare

    def solved(self, target: str, /, **inputs: Any) -> FunctionSolution:
        """In a made lab: an exercise whose solution is in the notebook."""
        self.functions.append(solution := FunctionSolution(_in_the_notebook, target=target, inputs=inputs))
        self.expect(target)
        self.add(_in_the_notebook)
        return solution

    def follows(self, target: str, lab: str, **options: Any) -> None:
        """In a made lab: a training function or an agent's class that is held to the rule of a built-in lab."""
        self.followers.append(Follower(target, lab, options))
        self.add(_in_the_notebook)

    def question(self, name: str, points: float, prompt: str = "") -> None:
        """One that is marked by hand."""
        self.questions.append(Question(name, points, prompt))

    def expect(self, target: str, **signs: Any) -> None:
        """That the student's file defines a function or a method. `signs` are how it is recognised: see `Target`."""
        name, _, method = target.partition(".")
        known = next((each for each in self.targets if each.name == name), Target(name))
        updated = known._replace(methods=known.methods | {method} - {""}, **signs)
        self.targets = [updated if each is known else each for each in self.targets] + [updated] * (
            known not in self.targets
        )

    def supply(self, given: str, *names: str, like: str = "") -> None:
        """Provide one of this file's globals in place of the student's of these names, or of a name `like` that."""
        self._supplies.append(Supply(given, names, like))

    def add(self, build: Callable[[], list[Exercise]]) -> None:
        self._builders.append(build)

    # What the judge asks of a lab.

    @cached_property
    def exercises(self) -> list[Exercise]:
        return [exercise for build in self._builders for exercise in build()]

    @property
    def needs_packages(self) -> bool:
        return bool({*self.packages} - {*self.optional_packages})

    @property
    def shapes(self) -> list[Shape]:
        return list(dict.fromkeys(check.shape for exercise in self.exercises for check in exercise.checks))

    @cached_property
    def _cases(self) -> Mapping[str, list[Case]]:
        return self.cases()

    def find_cases(self) -> dict[str, list[Case]]:
        checks = (exercise.checks[0] for exercise in self.exercises)
        return {each.shape.name: find_cases(each) for each in checks if isinstance(each.shape, FunctionCalls)}

    def supplied(self, outline: Outline, wanted: Set[str]) -> dict[str, str]:
        return supplied_to(outline, wanted, self._supplies)

    @cached_property
    def given(self) -> bytes:
        return marshal.dumps(compile(self.given_source, "the lab's own code", "exec"))

    @cached_property
    def given_source(self) -> str:
        """Of the lab's file, what runs beside the student's code: adapters, stand-ins, and the classes of inputs."""
        wanted = {each.given for each in self._supplies} - GIVEN_NAMES.keys()
        for solution in self.functions:
            wanted |= {each.__name__ for each in (solution.via, *solution.needs.values()) if each}
            wanted |= {
                name
                for name, each in self._names.items()
                if getattr(each, "__module__", "") == self._names["__name__"] and isinstance(each, type)
            }
        if not wanted:
            return ""
        bare = Outline([Cell(self._file, without_annotations("".join(linecache.getlines(self._file))))])
        return "\n".join(each.text for each in bare.select(wanted, GIVEN_NAMES.keys()))

    def warm_up(self) -> None:
        """Do now what the first verdict would wait for."""
        for package in {*self.packages} - {*self.optional_packages} if self.functions else ():  # which its rules use
            importlib.import_module(package)
        for check in (check for exercise in self.exercises for check in exercise.checks):
            check.shape.cases()


def _in_the_notebook() -> NoReturn:
    raise LabError("its solutions are in a notebook, so it is used through the folder that `grade make` wrote")


def _checked(learn: Solution) -> Solution:
    if not isinstance(learn, Solution):
        raise LabError(f"a rule is a function marked with `@rule`, not {learn!r}")
    return learn


def without_annotations(source: str) -> str:
    """They would bring the lab's own imports, and so its rules, into the worker."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.arg | ast.FunctionDef):
            setattr(node, "annotation" if isinstance(node, ast.arg) else "returns", None)
    return ast.unparse(tree)
