"""A training loop, or an agent that learns from its own choices, cannot be recorded. Find the rule that it follows."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any

from grader.authoring.lab import Follower, Lab
from grader.authoring.loops import ROLES
from grader.catalogue.recorded import follow
from grader.drivers.agent import END, INIT, START, STEP
from grader.drivers.code import Case, Code
from grader.drivers.packages import seed_all
from grader.drivers.stored import kind_of
from grader.judge.diagnose import attempt
from grader.make.patience import Patience
from grader.make.reading import Reading
from grader.make.recording import Example
from grader.mistakes.roles import role_of
from grader.shapes.check import Check
from grader.shapes.choices import Chooses
from grader.shapes.shape import CallList, Calls, Shape

RULES = ("q-learning", "sarsa", "expected-sarsa")
RATES = ("step_size", "discount", "epsilon")
SECONDS = 3


def is_loop(function: ast.FunctionDef) -> bool:
    """It steps an environment until an episode is over, and learns a table on the way."""
    reading = Reading(function, "", "")
    return {"reset", "step"} <= reading.calls and any(
        isinstance(node, ast.For | ast.While) for node in ast.walk(function)
    )


def loop_follower(
    target: str, example: Example, code: Code, patience: Patience, helpers: dict[str, ast.FunctionDef]
) -> Follower | None:
    """The strictest reading that her solution meets, so that students are held to what it does."""
    inputs = example.globals | example.arguments
    for roles in _castings(inputs):
        constants = {name: each for name, each in example.arguments.items() if name not in roles}
        for lab in (f"{rule}-loop" for rule in RULES):
            options: dict[str, Any] = {"roles": roles, "constants": constants}
            if _holds(Follower(target, lab, options), code, patience):
                for stricter in ({"needs_mask": True}, {"is_strict": True}):
                    options |= stricter if _holds(Follower(target, lab, options | stricter), code, patience) else {}
                stand_ins = {name: own for name, each in helpers.items() if (own := _policy_roles(each))}
                with_them = Follower(target, lab, options | {"stand_ins": stand_ins})
                fits = stand_ins and _holds(with_them, Code(code.names, {}, frozenset(stand_ins)), patience)
                return with_them if fits else Follower(target, lab, options)
    return None


def _castings(inputs: dict[str, Any]) -> Iterator[dict[str, str]]:
    """Roles by name where the names tell. The rates that are left are tried in each role that is left."""
    roles = {name: role for name, each in inputs.items() if (role := _role_in_a_loop(name, each))}
    counts = [name for name, each in inputs.items() if name not in roles and type(each) is int and "seed" not in name]
    roles |= dict.fromkeys(counts[:1] if "episodes" not in roles.values() else [], "episodes")
    rates = [
        name for name, each in inputs.items() if name not in roles and type(each) in (int, float) and 0 < each <= 1
    ]
    missing = [role for role in RATES if role not in roles.values()]
    for chosen in permutations(rates[:5], min(len(missing), len(rates))):
        for cast in permutations(missing, len(chosen)):
            yield roles | dict(zip(chosen, cast, strict=True))


def _role_in_a_loop(name: str, value: Any) -> str | None:
    if kind_of(value) in ("world", "unsupported") or (kind_of(value) == "object" and "env" in name.lower()):
        return "env"
    if re.search("(?i)decay|anneal", name):
        return None
    if kind_of(value) == "array":
        return "table" if len(value["shape"]) == 2 else None
    by_part = (
        role
        for pattern, role in (
            ("episode", "episodes"),
            (r"(^|_)eps", "epsilon"),
            ("max.*(steps|len|_t$)|horizon", "max_steps"),
        )
        if re.search(f"(?i){pattern}", name)
    )
    return ROLES.get(name) or (role_of(name) if role_of(name) in RATES else next(by_part, None))


def _policy_roles(function: ast.FunctionDef) -> dict[str, str] | None:
    roles = {
        each.arg: role_of(each.arg) or ("values" if re.match("(?i)q|row", each.arg) else "")
        for each in function.args.args
    }
    return roles if {"values", "epsilon"} <= {*roles.values()} else None


def agent_follower(
    owner: str, exercises: Sequence[str], examples: Sequence[Example], code: Code, patience: Patience
) -> Follower | None:
    """For a class with the interface of the built-in agents."""
    if not {STEP, END} <= {*exercises} <= {INIT, START, STEP, END}:
        return None
    state = next((each.state for each in examples if each.state), {})
    tables = [name for name, each in state.items() if role_of(name) == "values"]
    memory = [name for role in ("state", "action") for name in [n for n in state if role_of(n) == role][:1]]
    followers = (
        Follower(owner, lab, {"table": table, "memory": memory}) for lab in RULES for table in tables if memory[1:]
    )
    return next((each for each in followers if _holds(each, code, patience)), None)


def _holds(follower: Follower, code: Code, patience: Patience) -> bool:
    follow(lab := Lab("trial"), follower)
    seen: dict[Shape, Calls] = {}

    def run(shape: Shape, cases: list[Case], calls: Calls) -> Calls:
        for case in cases:
            seed_all(case.get("seed", 0))
            with patience.seconds(SECONDS):
                shape.calls(case, shape.driver(Code(code.names, {}, code.set_aside), case), frozenset(), calls)
        return calls

    def holds(check: Check) -> bool:
        if check.shape not in seen:
            seen[check.shape] = run(check.shape, check.shape.cases(), defaultdict(CallList))
        calls = seen[check.shape][check.kind]
        if isinstance(check, Chooses):  # which takes many draws to be sure of
            more = [case for round in range(2) for case in check.shape.more_cases(round)]
            calls = calls.followed_by(run(check.shape, more, defaultdict(CallList))[check.kind])
        return any(not check.wrong(reading.rule, calls) for reading in check.readings(None)[0])

    return all(attempt(holds, check) for exercise in lab.exercises for check in exercise.checks)
