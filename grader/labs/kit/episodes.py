"""Trials for tabular agents: short episodes from a table that already holds values."""

import math
import random
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from grader.labs.drivers.agents import Agent, Snapshot, Table
from grader.labs.kit import st
from grader.labs.kit.lab import Draw, Kinds, Trial
from grader.labs.kit.rule import Case, Facts
from grader.report.results import show

# No zeros and no two alike, so that every term of an update shows in its result.
ROUND_VALUES = [2, 5, -4, 8, -3, 7, 12, -6, 9, -8, 15, -11, 4, -7, 6, -13, 11, -5, 14, -9]
ROUND_REWARDS = [-1, 3, 10, -2]
STEP_SIZES = [0.1, 0.25, 0.4]
DISCOUNTS = [0.9, 0.5, 0.8]


class Setup(NamedTuple):
    """What is particular to one kind of agent."""

    driver: Agent
    # The keys of `agent_init`'s info, beyond step size and discount: (draw, states, actions, readable) → them.
    info: Callable[[Draw, int, int, bool], dict[str, Any]]

    @property
    def by_action(self) -> bool:
        return len(self.driver.memory) > 1


def draw_table(draw: Draw, states: int, width: int, readable: bool, scale: float = 1) -> Table:
    if readable:
        numbers = draw(st.permutations(ROUND_VALUES))
    elif states > 20:  # too many to draw one by one
        chance = random.Random(draw(st.integers(0, 9999)))
        numbers = [round(chance.uniform(-20, 20) * scale, 2 if scale >= 1 else 7) for _ in range(states * width)]
    else:
        entries = st.integers(-999, 999).map(lambda whole: round(whole * scale / 50, 9))
        numbers = draw(st.lists(entries, min_size=states * width, max_size=states * width))
    rows = [[float(number) for number in numbers[state * width :][:width]] for state in range(states)]
    if draw(st.booleans()):
        rows = [[-abs(value) for value in row] for row in rows]
    if width > 1 and draw(st.booleans()):  # ties for the best action
        rows = [[max(row), *row[1:-1], max(row)] for row in rows]
    return rows


def draw_reward(draw: Draw, readable: bool, scale: float = 1) -> float:
    if readable:
        return int(draw(st.sampled_from(ROUND_REWARDS)))
    fractions = st.integers(-999, 999).map(lambda whole: round(whole * scale / 70, 9))
    reward: float = draw(st.one_of(fractions, st.sampled_from([-1, 0, 1, -100]) if scale >= 1 else fractions))
    return reward


class Episodes(Trial):
    """Judges every call of `method` in a script of moves."""

    method = ""
    seen = list[Snapshot]
    driver: Agent
    random_cases = 2
    tours = True

    def __init__(self, setup: Setup, name: str = "") -> None:
        self.setup, self.driver, self.name = setup, setup.driver, name or self.method

    def moves(self, draw: Draw, state: Any, reward: Callable[[], float], actions: int, readable: bool) -> list[Any]:
        raise NotImplementedError

    def tour(self, states: list[int], reward: Callable[[], float]) -> list[Any]:
        """Moves that make the graded call at every state."""
        raise NotImplementedError

    def draw(self, draw: Draw, readable: bool) -> Case:
        states = draw(st.sampled_from([3, 4] if readable else [5, 2, 3, 8, 5, 48, 3, 61]))
        actions = draw(st.sampled_from([3, 2, 4, 5] if readable else [3, 2, 4, 5, 6]))
        scale = 1 if readable else draw(st.sampled_from([1, 1, 1, 1e-4, 500]))
        hundredths = st.integers(2, 99).map(lambda whole: whole / 100)
        info = {
            "step_size": draw(st.sampled_from(STEP_SIZES) if readable else hundredths | st.sampled_from([0.5, 1.0])),
            "discount": draw(
                st.sampled_from(DISCOUNTS) if readable else hundredths | st.sampled_from([0.99, 1.0, 0.0])
            ),
            **self.setup.info(draw, states, actions, readable),
        }
        table = draw_table(draw, states, actions if self.setup.by_action else 1, readable, scale)
        state = (
            st.sampled_from([*range(1, states), 0]) if readable else st.integers(0, states - 1) | st.just(states - 1)
        )
        moves = self.moves(draw, state, lambda: draw_reward(draw, readable, scale), actions, readable)
        if self.tours and states == 48 and draw(st.booleans()):
            moves = self.tour(draw(st.permutations(range(states))), lambda: draw_reward(draw, readable, scale))
        return {"info": info, "table": table, "moves": moves}

    def readable_kinds(self) -> Kinds:
        return {
            "plain": lambda case: self.moves_on(case) and len(case["moves"]) > 1,
            "other rates": lambda case: self.moves_on(case) and self.varied(case),
            "leaving state 0": lambda case: self.moves_on(case) and _visited(case)[0] == 0,
        }

    def corner_kinds(self) -> Kinds:
        kinds: Kinds = {
            "no looking ahead": lambda case: case["info"]["discount"] == 0 and min(map(max, case["table"])) != 0,
            "a larger world": lambda case: max(_visited(case)) > 48 and self.sizes(case)["actions"] == 4,
            "no discounting": lambda case: case["info"]["discount"] == 1 and {0, -100} <= self._rewards(case),
            "whole steps": lambda case: case["info"]["step_size"] == 1 and any(0 in row for row in case["table"]),
            "tiny numbers": lambda case: 0 < max(abs(value) for row in case["table"] for value in row) < 0.01,
            "large numbers": lambda case: max(map(abs, self._rewards(case))) > 1000,
        }
        short = {name: partial(_is_short_and, holds) for name, holds in kinds.items()}
        return {**short, **({"every state of the cliff": _is_tour} if self.tours else {})}

    def moves_on(self, case: Case) -> bool:
        return len(set(_visited(case))) == len(_visited(case))

    def varied(self, case: Case) -> bool:
        """Unlike the plainest case in its rates, its first reward and the signs of its values."""
        rates = case["info"]["step_size"] != STEP_SIZES[0] and case["info"]["discount"] != DISCOUNTS[0]
        reward = next(move[4 if move[0] == "update_model" else 1] for move in case["moves"] if move[0] != "agent_start")
        return bool(rates and reward != ROUND_REWARDS[0] and max(map(max, case["table"])) < 0)

    def _rewards(self, case: Case) -> set[float]:
        return {move[1] for move in case["moves"] if move[0] == self.method}

    def calls(self, case: Case, seen: list[Snapshot]) -> list[Facts]:
        moves, (table, rounded) = case["moves"], updated(case["table"], seen[0])
        if not all(abs(value - case["table"][s][a]) < 1 for (s, a), value in rounded.items()):
            raise ValueError("another table than the case's")
        largest, width = max(max(map(max, table)), -min(map(min, table))), len(table[0])
        shared = {**case["info"], "name": self.driver.table}
        calls, place, start, knows_memory = [], None, None, False
        for index, (move, before, after) in enumerate(zip(moves, seen[:-1], seen[1:], strict=True)):
            method, action = move[0], after.action if width > 1 else 0
            if method == "agent_start":
                if after.changes or action not in range(width):
                    raise ValueError("a start that the driver would have refused")  # or the case would go unjudged
                place = start = move[1], action
                knows_memory = knows_memory or after.memory == [*place[: len(self.driver.memory)]]
                continue
            next_table, changes = updated(table, after)
            if method == self.method and (place or method not in ("agent_step", "agent_end")):
                facts = shared.copy()
                facts["case"] = {**case, "moves": moves[: index + 1]}
                facts["table"], facts["changes"], facts["action"] = table, changes, after.action
                facts["reward"], facts["state"] = move[1] if place else 0, move[2] if method == "agent_step" else None
                facts["tolerance"] = 5e-7 * max(largest, abs(facts["reward"]))  # enough for a table of float32
                if place:
                    facts["left"], facts["left_action"] = place
                    facts["start"], facts["first"] = start, moves[index - 1][0] == "agent_start"
                    facts["remembered"] = before.memory if knows_memory else None
                    facts["stale"] = knows_memory and before.memory != [*place[: len(before.memory)]]
                calls.append(self.extended(facts, before, after))
            for value in changes.values():
                if not math.isfinite(value):
                    return calls  # nothing that follows can be judged
                largest = max(largest, abs(value))
            table = next_table
            if method == "agent_step":
                place = (move[2], action) if action in range(width) else None
        return calls

    def extended(self, facts: Facts, before: Snapshot, after: Snapshot) -> Facts:
        return facts

    def idle(self, case: Case) -> list[Snapshot]:
        return [Snapshot([], index % 2) for index in range(len(case["moves"]) + 1)]

    def describe(self, case: Case) -> str:
        sizes = self.sizes(case)
        rates = (f"{key} {show(value)}" for key, value in case["info"].items() if isinstance(value, float))
        return ", ".join([f"{sizes['states']} states", f"{sizes['actions']} actions", *rates])

    def sizes(self, case: Case) -> dict[str, int]:
        return {"states": len(case["table"]), "actions": len(case["info"].get("policy", case["table"])[0])}

    def probes(self, cases: list[Case]) -> list[Case]:
        chance = random.Random(0)
        small = [case for case in cases if 2 < len(case["table"]) < 9 and self.sizes(case)["actions"] > 2]
        return [self.scrambled(chance, small[number % len(small)]) for number in range(24 if small else 0)]

    def scrambled(self, chance: random.Random, case: Case) -> Case:
        rates = {key: chance.uniform(0.15, 0.95) for key, value in case["info"].items() if isinstance(value, float)}
        table = [[chance.uniform(-9, 9) for _ in row] for row in case["table"]]
        moves = [move for _ in range(8) for move in self.probe_moves(chance, case)]
        return case | {"info": case["info"] | rates, "table": table, "moves": moves}

    def probe_moves(self, chance: random.Random, case: Case) -> list[Any]:
        return []


def updated(table: Table, snapshot: Snapshot) -> tuple[Table, dict[tuple[int, int], float]]:
    """The table as of a snapshot, and the entries that changed."""
    if not snapshot.changes:
        return table, {}
    table, changes = table.copy(), {}
    for entry, value in snapshot.changes:
        state, action = divmod(entry, len(table[0]))
        if not 0 <= state < len(table):
            raise ValueError("an entry outside the table")
        table[state] = row = table[state].copy()
        row[action] = changes[state, action] = value
    return table, changes


def _is_short_and(holds: Callable[[Case], bool], case: Case) -> bool:
    return len(case["moves"]) < 10 and holds(case)


def _is_tour(case: Case) -> bool:
    rates = (case["info"][rate] for rate in ("step_size", "discount"))
    return len(set(_visited(case))) == 48 and all(0.2 < rate < 1 for rate in rates)


def _visited(case: Case) -> list[int]:
    return [move[-1] for move in case["moves"] if move[0] in ("agent_start", "agent_step")]


class Steps(Episodes):
    method = "agent_step"

    def moves(self, draw: Draw, state: Any, reward: Callable[[], float], actions: int, readable: bool) -> list[Any]:
        moves: list[Any] = []
        for _ in range(1 if readable else draw(st.integers(1, 2))):
            moves.append(["agent_start", draw(state)])
            length = draw(st.integers(1, 3) if readable else st.sampled_from([3, 2, 4, 5, 3, 4, 2, 5, 24]))
            moves += [["agent_step", reward(), draw(state)] for _ in range(length)]
        return moves

    def tour(self, states: list[int], reward: Callable[[], float]) -> list[Any]:
        return [["agent_start", states[-1]], *(["agent_step", reward(), state] for state in states)]

    def readable_kinds(self) -> Kinds:
        kinds = {
            "several steps": lambda case: self.moves_on(case) and len(_visited(case)) == 4 and _visited(case)[1] == 0,
            "staying put": lambda case: not self.moves_on(case),
        }
        ties = {"ties": lambda case: self.moves_on(case) and all(row[0] == row[-1] for row in case["table"])}
        return {**super().readable_kinds(), **kinds, **(ties if self.setup.by_action else {})}

    def corner_kinds(self) -> Kinds:
        def best_is_late(case: Case) -> bool:
            row = case["table"][_visited(case)[1]]
            return len(case["moves"]) < 10 and max(row) > max(row[:4])

        kinds = dict(super().corner_kinds())
        if not self.tours:
            kinds["a long episode"] = lambda case: len(case["moves"]) > 24 > len(case["table"])
        return kinds | ({"the best action past the fourth": best_is_late} if self.setup.by_action else {})

    def probe_moves(self, chance: random.Random, case: Case) -> list[Any]:
        left, state = chance.sample(range(len(case["table"])), 2)
        return [["agent_start", left], ["agent_step", chance.uniform(-9, 9), state]]


class Endings(Episodes):
    method = "agent_end"
    random_cases = 2
    private_cases = 2

    def moves(self, draw: Draw, state: Any, reward: Callable[[], float], actions: int, readable: bool) -> list[Any]:
        moves: list[Any] = []
        for _ in range(1 if readable else draw(st.integers(2, 4))):
            moves.append(["agent_start", draw(state)])
            moves += [["agent_step", reward(), draw(state)] for _ in range(draw(st.integers(0, 2)))]
            moves.append(["agent_end", reward()])
        return moves

    def tour(self, states: list[int], reward: Callable[[], float]) -> list[Any]:
        return [move for state in states for move in (["agent_start", state], ["agent_end", reward()])]

    def readable_kinds(self) -> Kinds:
        return {**super().readable_kinds(), "after a step": lambda case: self.moves_on(case) and len(case["moves"]) > 2}

    def probe_moves(self, chance: random.Random, case: Case) -> list[Any]:
        return [["agent_start", chance.randrange(len(case["table"]))], ["agent_end", chance.uniform(-9, 9)]]
