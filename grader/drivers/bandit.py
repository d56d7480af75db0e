"""Drive an agent that has one state and only a step. Its base class is the course's, so we supply its attributes."""

from typing import Any

from grader.drivers import tables
from grader.drivers.agent import Agent
from grader.drivers.code import Case, Code, InterfaceError
from grader.drivers.packages import np
from grader.drivers.plain import whole


class Bandit(Agent, frozen=True):
    def make(self, code: Code, case: Case) -> Any:
        code.last_call, kind = None, code.lookup(self.target)
        try:
            agent = kind()
        except TypeError:  # its constructor wants the settings that are about to be supplied
            agent = kind.__new__(kind)
        (arms,) = case["size"]
        container = np.array if case["arrays"] else list
        vars(agent).update(case["info"], num_actions=arms, last_action=0)
        vars(agent).update(q_values=container([0.0] * arms), arm_count=container([0.0] * arms))
        return agent

    def move(self, code: Code, agent: Any, method: str, arguments: list[Any]) -> int | str | None:
        if whole(agent.last_action) not in range(agent.num_actions):
            agent.last_action = 0
        return super().move(code, agent, method, arguments)

    def settings(self, agent: Any) -> dict[str, float]:
        return {"epsilon": agent.epsilon}  # 1/n may well be kept in `step_size`

    def others(self, agent: Any, size: tables.Size, kept: dict[str, Any]) -> dict[str, Any]:
        try:
            return {"arm_count": tables.read(agent.arm_count, size)}
        except tables.UNREADABLE:
            raise InterfaceError("table-replaced", "`arm_count` no longer holds a number for each arm.") from None
