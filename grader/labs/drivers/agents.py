"""Drive a tabular agent through a script of calls, noting its state after each."""

import math
from contextlib import suppress
from itertools import compress, count
from operator import ne
from typing import TYPE_CHECKING, Any

from msgspec import Struct

if TYPE_CHECKING:
    from grader.sandbox.subject import Subject

Table = list[list[float]]  # a row a state; a table of state values has one column
SETTINGS = {"step_size", "discount", "gamma", "epsilon", "kappa", "planning_steps"}


class Snapshot(Struct, array_like=True):
    changes: list[tuple[int, float]]  # since the last snapshot, or from the case's table; entries count along the rows
    action: int | str | None = None  # what the call returned, in words if it is no whole number
    memory: list[int | str | None] = []
    more: dict[str, Table] = {}


class Agent(Struct, frozen=True):
    """An agent's interface: the attribute that holds its table, and those that hold the last state and action."""

    table: str
    memory: tuple[str, ...]

    def __call__(self, subject: "Subject", case: dict[str, Any]) -> list[Snapshot]:
        agent, table = self.build(subject, case)
        settings = {name: value for name, value in getattr(agent, "__dict__", {}).items() if name in SETTINGS}
        was = [value for row in case["table"] for value in row]
        snapshots: list[Snapshot] = []
        moves: list[Any] = [["agent_init"], *case["moves"]]
        for method, *arguments in moves:
            action = None
            if method == "agent_start" or (method == "agent_step" and method in subject.broken):
                action = self.start(subject, agent, table, case, was, arguments[-1])
            elif snapshots:
                action = plain(self.move(subject, agent, method, arguments))
            now = read(subject, getattr(agent, table), case["table"])
            changes = [(entry, now[entry]) for entry in compress(count(), map(ne, was, now))] if now != was else []
            if not snapshots and not all(abs(value - was[entry]) < 1 for entry, value in changes):
                subject.breach("table-not-found", f"`{table}` does not keep the values that are put into it.")
            memory = [plain(getattr(agent, name, None)) for name in self.memory]
            snapshots.append(Snapshot(changes, action, memory, self.more(subject, agent, case)))
            was = now
        for name, value in settings.items():
            if isinstance(value, int | float) and plain(getattr(agent, name, None) == value) != 1:
                subject.breach("setting-changed", f"Your code changes `self.{name}` as it goes.")
        return snapshots

    def start(
        self, subject: "Subject", agent: Any, table: str, case: dict[str, Any], was: list[float], state: int
    ) -> int | str | None:
        """Get the agent to a state. A fault on the way is charged to `agent_step`, and made good for the others."""
        rows, is_charged = case["table"], subject.exercise == "agent_step"
        try:
            action = None if "agent_start" in subject.broken else plain(subject.method(agent, "agent_start", state))
        except Exception as error:
            if is_charged and not subject.is_unwritten(error):
                raise
            return self.put_at(agent, state)
        if read(subject, getattr(agent, table), rows) != was and math.isfinite(sum(was)):
            if is_charged:
                subject.breach("start-changes-table", "`agent_start` changes the table, so what was learnt is lost.")
            fill(subject, getattr(agent, table), [was[s * len(row) :][: len(row)] for s, row in enumerate(rows)])
        if self.memory[1:] and action not in range(len(rows[0])):
            if is_charged and "agent_start" not in subject.broken:
                subject.breach("nothing-returned", "`agent_start` does not return an action.")
            return self.put_at(agent, state)
        return action

    def final_table(self, subject: "Subject", case: dict[str, Any]) -> list[float]:
        agent, table = self.build(subject, case)
        for move in case["moves"]:
            subject.method(agent, *move)
        return read(subject, getattr(agent, table), case["table"])

    def sample_actions(self, subject: "Subject", case: dict[str, Any]) -> list[dict[int | str | None, int]]:
        """Go to and fro between states 0 and 1, keeping the table as it was, and count the actions chosen in each."""
        import numpy as np

        agent, table = self.build(subject, case)
        original = np.array(case["table"])
        counts: list[dict[int | str | None, int]] = [{}, {}]
        reward = [] if subject.exercise == "agent_start" else [0.0]
        if reward:
            self.start(subject, agent, table, case, read(subject, getattr(agent, table), case["table"]), 1)
        for state in (0, 1) * case["draws"]:
            fill(subject, getattr(agent, table), original)
            action = plain(subject.method(agent, subject.exercise, *reward, state))
            counts[state][action] = counts[state].get(action, 0) + 1
        return counts

    def build(self, subject: "Subject", case: dict[str, Any]) -> tuple[Any, str]:
        """An initialised agent that holds the case's table, and the name of that table."""
        import numpy as np

        agent = subject.instance()
        info = {key: np.array(value) if isinstance(value, list) else value for key, value in case["info"].items()}
        subject.supplied.get("agent_info", {}).update(info)
        try:
            subject.method(agent, "agent_init", info)
        except Exception as error:
            if not subject.is_unwritten(error):
                raise
            vars(agent).update(self.attributes(info))
        name = self.table
        if not hasattr(agent, name):
            tables = [key for key, value in vars(agent).items() if isinstance(value, np.ndarray) and not value.any()]
            if len(tables) != 1:
                subject.breach("table-not-found", f"After `agent_init` the agent has no `{self.table}`.")
            name = tables[0]
        fill(subject, table := getattr(agent, name), case["table"])
        if getattr(agent, name) is not table:  # a property that hands out copies
            with suppress(AttributeError):
                setattr(agent, name, table)
        return agent, name

    def attributes(self, info: dict[str, Any]) -> dict[str, Any]:
        """What `agent_init` would have set, for an agent that has none."""
        import numpy as np

        shape = len(info["policy"]) if "policy" in info else (info["num_states"], info["num_actions"])
        return {**info, self.table: np.zeros(shape), "rand_generator": np.random.RandomState(info.get("seed"))}

    def move(self, subject: "Subject", agent: Any, method: str, arguments: list[Any]) -> Any:
        return subject.method(agent, method, *arguments)

    def put_at(self, agent: Any, state: int) -> int:
        vars(agent).update(zip(self.memory, (state, 0), strict=False))
        return 0

    def more(self, subject: "Subject", agent: Any, case: dict[str, Any]) -> dict[str, Table]:
        """Whatever else there is to note after a call."""
        return {}


def plain(value: Any) -> int | str | None:
    """A state or an action as an int, however it is wrapped."""
    if type(value) is int and -1 <= value < 2**31:
        return value
    if getattr(value, "size", 0) == 1:
        value = value.item()
    if isinstance(value, int) and abs(value) < 2**31:
        return int(value)
    return None if value is None else ascii(value)[:40]


def fill(subject: "Subject", table: Any, rows: Any) -> None:
    """Write into the student's own table, which keeps its type: an array, a list or a dict."""
    shape = getattr(table, "shape", None)
    if shape == (len(rows), len(rows[0])):
        table[:] = rows
    elif shape == (len(rows),) and len(rows[0]) == 1:
        table[:, None][:] = rows
    else:
        try:
            for state, row in enumerate(rows):
                if len(row) == 1:
                    table[state] = float(row[0])
                for action, value in enumerate(row if len(row) > 1 else ()):
                    table[state][action] = float(value)
        except (LookupError, TypeError):
            subject.breach(
                "wrong-table-size", f"The agent's table has no room for all of this case's {len(rows)} states."
            )


def read(subject: "Subject", table: Any, like: Table) -> list[float]:
    """The entries, along the rows."""
    states, width = len(like), len(like[0])
    if getattr(table, "shape", None) == ((states, width) if width > 1 else (states,)) and table.dtype == float:
        entries: list[float] = table.ravel().tolist()
        return entries
    try:
        if width == 1:
            return [_number(table[state]) for state in range(states)]
        return [_number(table[state][action]) for state in range(states) for action in range(width)]
    except (LookupError, TypeError, ValueError):
        subject.breach("table-replaced", "After this call the agent's table no longer holds a number for each entry.")


def _number(value: Any) -> float:
    return float("nan") if value is None else float(value.item() if hasattr(value, "item") else value)
