"""Stand in for a helper that the student got wrong, so that it costs only its own exercise.

A handout holds no solution, so the stand-in answers from the calls that the solution was recorded making.
"""

import inspect
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from grader.drivers.code import Code
from grader.drivers.compare import close
from grader.drivers.plain import is_network, is_tensor, plain
from grader.drivers.stored import Builder

TOLERANCE = 1e-5
ABSENT = object()


@contextmanager
def replaced(code: Code, target: str, make: Callable[[Any], Any]) -> Iterator[None]:
    """While this lasts, a function or Class.method is `make` of what it was."""
    owner, _, name = target.rpartition(".")
    holder = code.lookup(owner) if owner else None
    was = (vars(holder) if owner else code.names).get(name, ABSENT)

    def put(value: Any) -> None:
        if owner:
            delattr(holder, name) if value is ABSENT else setattr(holder, name, value)
        elif value is ABSENT:
            del code.names[name]
        else:
            code.names[name] = value

    put(make(None if was is ABSENT else was))
    try:
        yield
    finally:
        put(was)


@contextmanager
def standing_in(code: Code, recorded: dict[str, Any]) -> Iterator[None]:
    """`recorded` has, for each helper, the name of a given function, a list of calls, or its parameters' roles."""
    target = next((target for target in recorded if target in code.set_aside), None)
    if target is None:
        yield
        return
    source, others = recorded[target], {name: each for name, each in recorded.items() if name != target}
    with replaced(code, target, lambda own: _stand_in(code, source, own)), standing_in(code, others):
        yield


def _stand_in(code: Code, source: Any, own: Any) -> Any:
    if isinstance(source, str):
        return code.given[source]
    return _replay(code, source, own) if isinstance(source, list) else _epsilon_greedy(source)


def _epsilon_greedy(roles: dict[str, str]) -> Any:
    def stand_in(*arguments: Any, **keywords: Any) -> int:
        given = {roles.get(name): each for name, each in (dict(zip(roles, arguments, strict=False)) | keywords).items()}
        row = plain(given["values"][given["state"]] if "state" in given else given["values"])
        explores = random.random() < given["epsilon"]
        return random.choice([action for action, value in enumerate(row) if explores or value == max(row)])

    return stand_in


def _replay(code: Code, calls: list[dict[str, Any]], own: Any) -> Any:
    def stand_in(*arguments: Any, **keywords: Any) -> Any:
        bound = dict(zip(calls[0]["parameters"], arguments, strict=False)) | keywords if calls else {}
        seen = {name: plain(value) for name, value in bound.items()}
        known = [
            call
            for call in calls
            if all(close(value, seen.get(name, value), TOLERANCE) for name, value in call["inputs"].items())
        ]
        if not known:
            return own(*arguments, **keywords)
        call, builder = random.choices(known, [each["count"] for each in known])[0], Builder(code, 0)
        for name, stored in call["changes"].items():
            overwrite(bound[name], builder.build(stored))
        return builder.build(call["result"])

    return staticmethod(stand_in) if isinstance(own, staticmethod) else stand_in


def overwrite(target: Any, value: Any) -> None:
    """Make a container or an object hold what another does, in place."""
    if is_network(target):
        for weights, numbers in zip(target.parameters(), value, strict=True):
            weights.data.copy_(numbers)
    elif is_tensor(target):
        target.data.copy_(value)
    elif hasattr(target, "shape") or isinstance(target, list):
        target[:] = value
    elif hasattr(target, "clear"):
        target.clear()
        (target.update if hasattr(target, "update") else target.extend)(value)
    elif not inspect.isroutine(target):
        vars(target).update(value)
