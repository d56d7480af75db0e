"""Drive an agent that also keeps a model, and perhaps the time since it last tried each pair."""

from typing import TYPE_CHECKING, Any

from grader.labs.drivers.agents import Agent, Table, fill, read

if TYPE_CHECKING:
    from grader.sandbox.subject import Subject


class Planner(Agent, frozen=True):
    def build(self, subject: "Subject", case: dict[str, Any]) -> tuple[Any, str]:
        agent, table = super().build(subject, case)
        if "tau" in case:
            fill(subject, agent.tau, case["tau"])
        if subject.exercise == "planning_step":  # an agent that plans has been somewhere
            self.put_at(agent, len(case["table"]) - 1)
        # A method that has already failed its own exercise is stood in for, so that it costs no other.
        if "update_model" in subject.broken:
            agent.update_model = lambda past_state, past_action, state, reward: self.move(
                subject, agent, "set_model", [past_state, past_action, state, reward]
            )
        if "planning_step" in subject.broken:
            agent.planning_calls = []
            agent.planning_step = lambda: agent.planning_calls.append([])
        return agent, table

    def attributes(self, info: dict[str, Any]) -> dict[str, Any]:
        import numpy as np

        attributes = super().attributes(info | {"seed": info["random_seed"]})
        return attributes | {
            "gamma": info["discount"],
            "actions": list(range(info["num_actions"])),
            "model": {},
            "tau": np.zeros_like(attributes[self.table]),
            "planning_rand_generator": np.random.RandomState(info["planning_random_seed"]),
        }

    def move(self, subject: "Subject", agent: Any, method: str, arguments: list[Any]) -> Any:
        if method == "set_model":
            state, action, *outcome = arguments
            agent.model.setdefault(state, {})[action] = tuple(outcome)
            return None
        return super().move(subject, agent, method, arguments)

    def more(self, subject: "Subject", agent: Any, case: dict[str, Any]) -> dict[str, Table]:
        more: dict[str, Table] = {}
        try:
            more["model"] = [
                [
                    int(state),
                    int(action),
                    *(float("nan") if each is None else float(each) for each in (following, reward)),
                ]
                for state, outcomes in agent.model.items()
                for action, (following, reward) in outcomes.items()
            ]
        except (AttributeError, TypeError, ValueError):
            subject.breach("wrong-shape", "After this call `model[state][action]` is not `(next state, reward)`.")
        if "tau" in case:
            more["tau"] = [read(subject, agent.tau, case["tau"])]
        if "planning_step" in subject.broken:
            more["planning calls"], agent.planning_calls = agent.planning_calls, []
        return more
