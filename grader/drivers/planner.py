"""Drive an agent that also keeps a model, and perhaps the time since it last tried each pair."""

import math
from typing import Any

from grader.drivers import tables
from grader.drivers.agent import START, Agent, methods_among
from grader.drivers.code import Case, Code, InterfaceError

UPDATE_MODEL, PLAN = "update_model", "planning_step"
SET_AGES = "set ages"


class Planner(Agent, frozen=True):
    keeps_ages: bool = False

    def make(self, code: Code, case: Case) -> Any:
        agent = super().make(code, case)
        if UPDATE_MODEL in methods_among(code.set_aside):
            agent.update_model = lambda *outcome, **named: self._store(
                agent, case["size"][1], *outcome, *named.values()
            )
        if PLAN in methods_among(code.set_aside):  # then it is enough that it is called
            agent.plans_asked_for = 0
            agent.planning_step = lambda: setattr(agent, "plans_asked_for", agent.plans_asked_for + 1)
        return agent

    def _store(self, agent: Any, actions: int, state: int, action: int, *outcome: float) -> None:
        if state not in agent.model:
            agent.model[state] = dict.fromkeys(range(actions if self.keeps_ages else 0), (state, 0))
        agent.model[state][action] = outcome

    def move(self, code: Code, agent: Any, method: str, arguments: list[Any]) -> int | str | None:
        if method == SET_AGES:
            tables.write(agent.tau, arguments[0])
            return None
        if method == PLAN:  # an agent that plans has been somewhere
            for name in self.memory:
                if getattr(agent, name, None) in (None, -1):
                    setattr(agent, name, 0)
        return super().move(code, agent, method, arguments)

    def charged_with_start(self) -> str:
        return START

    def others(self, agent: Any, size: tables.Size, kept: dict[str, Any]) -> dict[str, Any]:
        """The model is given only for the states where it has changed."""
        try:
            model = _changes(agent.model, kept.setdefault("model", {}))
        except tables.UNREADABLE:
            message = "After this call `model[state][action]` is not `(next state, reward)`."
            raise InterfaceError("wrong-shape", message) from None
        others = {"model": model, "plans": getattr(agent, "plans_asked_for", None)}
        try:
            return others | {"tau": tables.read(agent.tau, size)} if self.keeps_ages else others
        except tables.UNREADABLE:
            raise InterfaceError("table-replaced", "`tau` does not hold a number for each pair.") from None


def _changes(model: Any, known: dict[Any, Any]) -> list[tuple[int, list[tuple[int, float, float]]]]:
    """Each state's actions and their outcomes. `known` is brought up to date."""
    changes = [(int(state), list[tuple[int, float, float]]()) for state in known.keys() - model.keys()]
    for state, _ in changes:
        del known[state]
    for state, outcomes in model.items():
        if not _is_same(known.get(state), outcomes):
            known[state] = {action: tuple(outcome) for action, outcome in outcomes.items()}
            rows = [(int(action), _number(to), _number(reward)) for action, (to, reward) in outcomes.items()]
            changes.append((int(state), rows))
    return changes


def _is_same(known: object, outcomes: object) -> bool:
    try:
        return bool(known == outcomes)
    except ValueError:  # outcomes that are kept as arrays
        return False


def _number(value: Any) -> float:
    return math.nan if value is None else float(value)
