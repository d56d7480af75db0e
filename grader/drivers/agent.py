"""Let an agent live through a script of calls, and read it after each."""

import re
from contextlib import suppress
from operator import attrgetter
from typing import Any

from msgspec import Struct

from grader.drivers import tables
from grader.drivers.code import Case, Code, InterfaceError
from grader.drivers.packages import np
from grader.drivers.plain import whole
from grader.drivers.stand_in import standing_in
from grader.drivers.tables import Row

INIT, START, STEP, END = "agent_init", "agent_start", "agent_step", "agent_end"
SET = "set"  # a move of ours: write these values into the table
SETTINGS = ("step_size", "discount", "gamma", "epsilon", "kappa", "planning_steps")
MAX_CANDIDATES = 4
COUNTER, NO_COUNTER = 12, re.compile("state|reward|error|target")  # how far a counter rises in a life, at least


class Snapshot(Struct, array_like=True, gc=False):
    changes: list[tuple[int, Row]]  # the rows of the table that differ from the last snapshot's, or from zeros
    returned: int | str | None = None  # in words, if it is no whole number
    memory: list[int | str | None] = []  # its last state and action, where it keeps them under the lab's names
    others: dict[str, Any] = {}


class Agent(Struct, frozen=True):
    """A case has `info` for `agent_init`, the table's `size`, and `moves`: each a method and its arguments. It may
    have the settings of a `second agent` that is made after it, and a number of `repeats` of its moves."""

    target: str
    table: str
    memory: tuple[str, ...]
    keeps_traces: bool = False

    def __call__(self, code: Code, case: Case) -> list[list[Snapshot]]:
        """A snapshot after `agent_init` and after each move, for each attribute that may be the table."""
        if "repeats" in case and not code.kept.get("counts its steps"):  # without a counter, nothing can drift
            return []
        with standing_in(code, case.get("stand_ins", {})):
            agent, size = self.make(code, case), tuple(case["size"])
            settings, numbers = self.settings(agent), _numbers(agent)
            if "second agent" in case:
                self.make(code, case | {"info": case["info"] | case["second agent"]})
            lives = [_Reader(name, size) for name in self._tables(agent, size)]
            self._check_own_table(code, lives[0].get(agent))
            between_reads: dict[str, Any] = {}
            for method, *arguments in [[INIT], *self.moves(case, code.set_aside)]:
                if method == SET:
                    tables.write(lives[0].get(agent), arguments[0])
                returned = None if method in (INIT, SET) else self.move(code, agent, method, arguments)
                if method == START and self._start_is_set_aside(code) and lives[0].differs(agent):
                    tables.write(lives[0].get(agent), lives[0].was)
                memory = [whole(getattr(agent, name, None)) for name in self.memory]
                others = self.others(agent, size, between_reads)
                for life in lives:
                    life.snapshots.append(Snapshot(life.changes(agent), returned, memory, others))
        grown = {name for name, value in _numbers(agent).items() if abs(value - numbers.get(name, 0)) >= COUNTER}
        code.kept["counts its steps"] = code.kept.get("counts its steps") or not all(map(NO_COUNTER.search, grown))
        for name, value in self.settings(agent).items():
            if value != settings.get(name, value):
                code.last_call = None
                raise InterfaceError("setting-changed", f"Your code changes `self.{name}` as it goes.")
        return [life.snapshots for life in lives]

    def moves(self, case: Case, set_aside: frozenset[str]) -> list[list[Any]]:
        """The case's moves, without the methods that are set aside."""
        moves: list[list[Any]] = case["moves"] * case.get("repeats", 1)
        set_aside = methods_among(set_aside)
        if STEP in set_aside and self.keeps_traces:  # a start may clear them, so each episode is its last move alone
            moves = [move for move in moves if move[0] != STEP]
        elif STEP in set_aside:
            moves = [[START, move[2]] if move[0] == STEP else move for move in moves]
        if END in set_aside and self.keeps_traces:  # they may be cleared at the end, so there is one long episode
            first = next(index for index, move in enumerate(moves) if move[0] == START)
            return moves[: first + 1] + [move for move in moves[first:] if move[0] == STEP][:40]
        return [move for move in moves if move[0] != END] if END in set_aside else moves

    def make(self, code: Code, case: Case) -> Any:
        code.last_call = None
        agent = code.lookup(self.target)()
        info = {key: np.array(value) if isinstance(value, list) else value for key, value in case["info"].items()}
        code.names["agent_info"] = info  # one course's template takes its seed from this global
        if hasattr(agent, INIT):
            code.method(agent, INIT, info)
        else:  # methods that came without their class
            generator = np.random.RandomState(info.get("seed"))
            vars(agent).update(info, rand_generator=generator, **{self.table: np.zeros(case["size"])})
        return agent

    def move(self, code: Code, agent: Any, method: str, arguments: list[Any]) -> int | str | None:
        if method != START or (hasattr(agent, START) and not self._start_is_set_aside(code)):
            return whole(code.method(agent, method, *arguments))
        action = None
        with suppress(Exception):  # its faults are another exercise's, so they are made good
            action = whole(code.method(agent, START, *arguments))
        action = action if isinstance(action, int) and action >= 0 else 0
        for name, value in zip(self.memory, (*arguments, action), strict=False):
            with suppress(AttributeError):
                setattr(agent, name, value)
        return action if hasattr(agent, START) else "none asked for"

    def _start_is_set_aside(self, code: Code) -> bool:
        return not methods_among(code.set_aside).isdisjoint((START, self.charged_with_start()))

    def _check_own_table(self, code: Code, table: object) -> None:
        if table is code.kept.get(self.target) and not isinstance(table, tuple):
            raise InterfaceError("table-shared", "A second agent gets the very same table as the first.")
        code.kept[self.target] = table

    def charged_with_start(self) -> str:
        return STEP

    def settings(self, agent: Any) -> dict[str, float]:
        found = tables.attributes(agent)
        return {name: found[name] for name in SETTINGS if isinstance(found.get(name), int | float)}

    def others(self, agent: Any, size: tables.Size, kept: dict[str, Any]) -> dict[str, Any]:
        """Whatever else there is to read after a call. `kept` lasts from one reading to the next."""
        return {}

    def _tables(self, agent: Any, size: tables.Size) -> list[str]:
        if getattr(agent, self.table, None) is None:
            found = [name for name, _ in tables.candidates(tables.attributes(agent), size)]
            if not found:
                raise InterfaceError("table-not-found", f"After `{INIT}` the agent has no `{self.table}`.")
            return sorted(found, key=lambda name: not re.search(r"(?i)^_*[qv]|val|table|est", name))[:MAX_CANDIDATES]
        rows = getattr(agent, self.table)
        if isinstance(rows, list | dict) and size[1:] and len(rows) > 1:
            first, second, *_ = rows.values() if isinstance(rows, dict) else rows
            if first is second and isinstance(first, list | dict | np.ndarray):
                raise InterfaceError("rows-shared", f"Every state's row of `{self.table}` is one and the same object.")
        return [self.table]


def _numbers(agent: object) -> dict[str, int]:
    return {name: value for name, value in tables.attributes(agent).items() if type(value) is int}


def methods_among(targets: frozenset[str]) -> frozenset[str]:
    return frozenset(each.rpartition(".")[2] for each in targets) if targets else targets


class _Reader:
    def __init__(self, name: str, size: tables.Size) -> None:
        self.get, self._name, self._size = attrgetter(name), name, size
        self.was: list[Any] = [[0.0] * size[1] if size[1:] else 0.0] * size[0]
        self.snapshots: list[Snapshot] = []

    def differs(self, agent: Any) -> bool:
        with suppress(*tables.UNREADABLE):
            return tables.read(self.get(agent), self._size) != self.was
        return False

    def changes(self, agent: Any) -> list[tuple[int, Row]]:
        try:
            was, self.was = self.was, tables.read(self.get(agent), self._size)
        except tables.UNREADABLE:
            if not self.snapshots:
                sizes = " and ".join(map("{} {}".format, self._size, ("states", "actions")))
                raise InterfaceError("wrong-table-size", f"`{self._name}` has no room for {sizes}.") from None
            message = f"After this call `{self._name}` no longer holds a number for each entry."
            raise InterfaceError("table-replaced", message) from None
        return tables.changed_rows(was, self.was)
