"""An agent is judged on whole lives: made as a user makes it, never written into, and read after every call.

Each call is held to the rule from the table that the agent really had, so one wrong step does not spoil the next.
Values are written into a table only to find a small example of a fault that a life has shown.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from random import Random
from typing import Any, cast

from grader.drivers.agent import END, SET, START, STEP, Agent, Snapshot
from grader.drivers.code import Case
from grader.drivers.packages import Package
from grader.drivers.plain import numbers_in
from grader.report.results import show
from grader.sandbox.messages import Failure
from grader.shapes import lives
from grader.shapes.lives import CANCELLING, LIVES, Life, Moves
from grader.shapes.shape import PARTIAL, Call, Calls, Shape

st: Any = Package("hypothesis.strategies")
# Kinds of call, beside each method's own name.
MADE, ACTION, FIRST_ACTION, FORGETFUL = "a new agent", "action", "first action", "a step after losing its place"
AT_HAND = frozenset({"state", "reward", "next_state", "done", "first_state", "step_size", "discount"})
ACTIONS_AT_HAND = frozenset({"action", "next_action", "first_action"})
TOLERANCE = 1e-5  # of the largest reward: enough for a table of float32
MORE_ROUNDS, DRAWS_SHOWN = 8, 200
ENDURANCE = 100  # times a short life: over a thousand steps, and hundreds of episodes
SMALL = Life(3, 3, 0.1, 0.5, 0.3, [], [])


class Lives(Shape):
    seen = list[list[Snapshot]]
    driver: Agent

    def __init__(self, driver: Agent, writes: str, settings: Mapping[str, Sequence[Any]] = {}) -> None:
        """`writes` is the rule's name for the table. `settings` are further keys of the info, with their values."""
        self.name, self.driver, self.writes, self.settings = driver.target, driver, writes, settings
        self.by_action = len(driver.memory) > 1

    def case(self, life: Life, number: int, moves: Moves) -> Case:
        chance = Random(number)
        info: dict[str, Any] = {"step_size": life.step_size, "discount": life.discount, "seed": number + 1}
        if self.by_action:
            info |= {"num_states": life.states, "num_actions": life.actions, "epsilon": life.epsilon}
        else:  # rows hold a zero, so that a single action can show that the wrong row was used
            shapes = [[0.875, 0.125], [0.5, 0.25, 0.25], [0.875, 0.125], [1.0]]
            rows = ([0.5, 0.5] if len(row) > life.actions else row for row in (shapes * life.states)[: life.states])
            info["policy"] = [chance.sample(row + [0.0] * (life.actions - len(row)), life.actions) for row in rows]
        info |= {name: values[number % len(values)] for name, values in self.settings.items()}
        return {"info": info, "size": self.size(life), "moves": moves}

    def size(self, life: Life) -> list[int]:
        return [life.states, life.actions] if self.by_action else [life.states]

    def lived(self, life: Life, number: int) -> Case:
        repeats = 2 if self.by_action and life.states < 10 else 1  # a row of action values takes longer to fill
        return self.case(life, number, lives.script(life, Random(number), repeats))

    def lives(self) -> list[Life]:
        return [*LIVES, CANCELLING] if self.by_action else LIVES

    @cached_property
    def _cases(self) -> list[Case]:
        cases = [self.lived(life, number) for number, life in enumerate(self.lives())]
        cases[2]["second agent"] = {"step_size": 0.75, "discount": 0.25}
        return [*cases, self.lived(LIVES[3], 50) | {"repeats": ENDURANCE}]

    def cases(self) -> list[Case]:
        return self._cases

    def fresh_cases(self, seed: int, times: int) -> list[Case]:
        chance = Random(seed)
        return [self.lived(lives.fresh_life(chance), chance.randrange(10**6)) for _ in range(2 * times)]

    def more_cases(self, round: int) -> list[Case]:
        again = [life._replace(episodes=[*life.episodes] * (1 if life.states > 9 else 6)) for life in self.lives()]
        return [self.lived(life, 100 * (round + 1) + n) for n, life in enumerate(again)] if round < MORE_ROUNDS else []

    def examples(self, kind: str) -> list[Case]:
        size = self.size(SMALL)
        if kind not in (ACTION, FIRST_ACTION):
            scripts = lives.small_scripts(size, ends=END in kind) if kind != MADE else [[]]
            return [self.case(SMALL, 0, moves) for moves in scripts]
        # A step this small changes no value, so each arrival is in the same situation.
        arrivals = [[STEP, 0, n % 2] if kind == ACTION else [START, n % 2] for n in range(2 * DRAWS_SHOWN)]
        return [
            self.case(
                SMALL._replace(step_size=1e-30, epsilon=epsilon),
                0,
                [[SET, lives.table(size, numbers)], [START, 1], *arrivals],
            )
            for epsilon, numbers in (
                (0.3, lives.ROUND_VALUES),
                (0.0, [6, -3, 6]),
                (1.0, [-2, -5, -4, -8]),
                (0.0, [-4, -2, -5]),
            )
        ]

    def small_cases(self, kind: str) -> Any:
        def case(chance: Random) -> Case:
            life, numbers = lives.small_life(chance)
            start = [[SET, lives.table(self.size(life), numbers)]] if numbers else []
            return self.case(life, 0, start + lives.script(life, Random(chance.randrange(99))))

        return None if kind in (ACTION, FIRST_ACTION) else st.randoms(use_true_random=False).map(case)

    def alone(self, call: Call, changed: dict[str, Any]) -> Case | None:
        case, step = call.case, call.inputs
        if not changed:
            return case | {"moves": case["moves"][: call.move]}
        last = [END, step["reward"]] if step["done"] else [STEP, step["reward"], step["next_state"]]
        info = case["info"] | {name: value for name, value in changed.items() if name in case["info"]}
        return case | {"info": info, "moves": [[SET, changed[self.writes]], [START, step["state"]], last]}

    def probes(self, call: Call) -> list[Case]:
        chance, cases = Random(0), []
        for number in range(16):
            life = Life(5, 3 + number % 2, *lives.rates(chance), [], [])
            moves: Moves = []
            for _ in range(8):
                moves.append([SET, lives.table(self.size(life), [chance.uniform(-9, 9) for _ in range(20)])])
                moves += self.probe_moves(chance, call)
            cases.append(case := self.case(life, number, moves))
            case["info"] |= {name: chance.uniform(0.15, 0.95) for name in self.settings}
        return cases

    def probe_moves(self, chance: Random, call: Call) -> Moves:
        return lives.episode(chance.sample(range(5), 1 if call.inputs["done"] else 2), [chance.uniform(-9, 9)])

    def excuses(self, case: Case, failure: Failure) -> bool:
        """Code may insist that a rate is above 0, or below 1."""
        is_at_a_limit = any(type(value) is float and value in (0, 1) for value in case["info"].values())
        return is_at_a_limit and failure.is_deliberate

    def describe(self, case: Case) -> str:
        rates = (f"{key} {show(value)}" for key, value in case["info"].items() if type(value) is float and value > 1e-9)
        return ", ".join([*(f"{size} {what}" for what, size in self.sizes(case).items()), *rates])

    def sizes(self, case: Case) -> dict[str, int]:
        actions = case["size"][1] if self.by_action else len(case["info"]["policy"][0])
        return {"states": case["size"][0], "actions": actions}

    def idle(self, case: Case) -> list[list[Snapshot]]:
        moves = enumerate(self.driver.moves(case, frozenset()))
        return [[Snapshot([]), *(Snapshot([*enumerate(m[1])] if m[0] == SET else [], n % 2) for n, m in moves)]]

    def calls(self, case: Case, seen: list[list[Snapshot]], set_aside: frozenset[str], calls: Calls) -> None:
        if "repeats" in case and not seen:
            return
        moves = self.driver.moves(case, set_aside)
        snapshots = seen[0] if len(seen) == 1 else min(seen, key=lambda each: _unlike_values(moves, each))
        if len(snapshots) != len(moves) + 1:
            raise ValueError("not a snapshot for each move")
        once = {key: value for key, value in case.items() if key != "repeats"}
        self.follow(once | {"moves": moves} if set_aside or "repeats" in case else case, snapshots, calls)

    def follow(self, case: Case, snapshots: list[Snapshot], calls: Calls) -> None:
        """Split a life into calls."""
        name, by_action, moves = self.writes, self.by_action, case["moves"]
        settings = {"lam" if key == "lambda" else key: value for key, value in case["info"].items()}
        actions = range(self.sizes(case)["actions"])
        tolerance, zeros = tolerance_of(case), lives.table(case["size"], [0])
        table = updated(zeros, snapshots[0])
        calls[MADE].append(Call({name: zeros, "story": "Just after `agent_init`"}, {name: table}, tolerance, case))
        self.extend(MADE, calls[MADE][-1], None, snapshots[0], calls)
        state = action = first_state = first_action = returned = cast(Any, None)
        knows_memory, visited, ever_visited, age = False, list[int](), list[int](), 0
        for index, (method, *arguments) in enumerate(moves, 1):
            was, now = snapshots[index - 1], snapshots[index]
            before, table = table, updated(table, now)
            outputs = {name: table, "action": now.returned}
            step = {**settings, name: before, "returned": returned}
            call = Call(step, outputs, tolerance, case, index)
            taken = now.returned if now.returned in actions or not by_action else now.memory[1]
            if method in (STEP, END):
                done = method == END
                visited, ever_visited, age = [*visited, state], [*ever_visited[-40:], state], age + 1
                step["state"], step["reward"], step["done"], step["is_last"] = state, arguments[0], done, done
                step["next_state"], step["first_state"] = state if done else arguments[1], first_state
                step["is_first"], step["age"], step["memory"] = not visited[1:], age, knows_memory and was.memory
                step["visited"], step["ever_visited"] = visited, ever_visited
                if by_action:
                    step["action"], step["first_action"] = action, first_action
                    step["next_action"] = action if done else taken
                is_forgetful = knows_memory and not done and was.memory != [state, action][: len(was.memory)]
                is_lost = by_action and not (action in actions and (done or taken in actions))
                kind = PARTIAL if is_lost else FORGETFUL if is_forgetful else method
                calls[self.kind_of(kind, case)].append(call)
                self.extend(kind, call, was, now, calls)
            elif method == START:
                step["story"], step["state"] = f"`agent_start({arguments[0]})`", state or 0
                step["next_state"] = first_state = arguments[0]
                calls[START].append(call)
                self.extend(START, call, was, now, calls)
                visited, first_action = [], now.returned
                knows_memory = knows_memory or now.memory == [first_state, first_action][: len(now.memory)]
            else:
                self.extend(method, call, was, now, calls)
            if method in (START, STEP):
                state, returned = step["next_state"], now.returned
                action = taken
                if by_action:
                    step["row"], step["row_left"], step["new_row_left"] = (
                        before[state],
                        before[step["state"]],
                        table[step["state"]],
                    )
                # It may choose before or after its update, so a call that changes the values there shows nothing.
                if not by_action or before[state] == table[state] or returned not in actions:
                    calls[ACTION if method == STEP else FIRST_ACTION] += [call] if returned != "none asked for" else []
            if not all(math.isfinite(sum(row) if by_action else row) for _, row in now.changes):  # type: ignore[arg-type]
                calls[PARTIAL].append(call)
                return

    def kind_of(self, kind: str, case: Case) -> str:
        return kind

    def extend(self, kind: str, call: Call, was: Snapshot | None, now: Snapshot, calls: Calls) -> None:
        """Take in whatever else the driver reads after a call."""


def tolerance_of(case: Case) -> float:
    rewards = [move[1] for move in case["moves"] if move[0] in (STEP, END, SET)]
    return case.get("tolerance") or TOLERANCE * max(map(abs, numbers_in(rewards)), default=1)


def updated(table: list[Any], snapshot: Snapshot) -> list[Any]:
    if not snapshot.changes:
        return table
    table = table.copy()
    for state, row in snapshot.changes:
        if state < 0 or type(row) is not type(table[state]) or (type(row) is list and len(row) != len(table[state])):
            raise ValueError("a row that is not the table's")
        table[state] = row
    return table


def _unlike_values(moves: Moves, snapshots: list[Snapshot]) -> tuple[bool, bool]:
    """Of several tables under names of the student's own, the values are those that learn fractions, from zero."""
    learnt = numbers_in([row for each in snapshots[1:] for _, row in each.changes])
    return all(float(number).is_integer() and number >= 0 for number in learnt) and bool(learnt), bool(
        snapshots[0].changes
    )
