"""A whole training function runs in a small world of ours, and each of its steps is held to the rule.

The worker reads the function's table before every step. Where it cannot find the table, or the updates are made
later than their steps, the log is replayed under the rule instead, and only the table returned is compared.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from random import Random
from typing import Any

from msgspec.structs import replace

from grader.drivers.agent import Snapshot
from grader.drivers.code import Case
from grader.drivers.compare import close
from grader.drivers.loop import Loop, Training
from grader.drivers.plain import Plain
from grader.mistakes.builtins import any_of, best_actions, outcomes
from grader.mistakes.rule import Rule
from grader.report.results import Example, Row
from grader.shapes import lives
from grader.shapes.agent import ACTION, MADE, TOLERANCE, updated
from grader.shapes.choices import WRONG, Chooses, Situation, Tally
from grader.shapes.lives import Life
from grader.shapes.shape import Call, Calls, Shape
from grader.shapes.updates import Updates, copied

STEP, EPISODES = "a step", "the episodes"
WORLDS = [
    Life(5, 4, 0.75, 0.9, 0.3, [*lives.ROUND_REWARDS, 0], [3, 2, 4, 1, 5, 3] * 5),
    Life(3, 3, 0.25, 0.5, 0.4, [-1, -2, -3.5, 0.5], [*[2, 3, 4] * 3, 36, *[3, 2] * 4]),
    Life(2, 2, 1.0, 0.5, 0.3, [-2], [1, 1, 1, 1, 1, 1, 1, 2, 2]),  # where actions come to tie
]
SHARED_ENDS = Life(3, 2, 0.4, 0.8, 0.5, lives.ROUND_REWARDS, [3, 2, 3, 1, 2, 3, 2])
LONG = Life(4, 5, 0.6, 0.9, 0.25, lives.ROUND_REWARDS, [40] * 100)
SHORTEST_CAP = 20  # a loop may cut its own episodes off, but not this soon
MAX_REPLAYS = 64


class Trainings(Shape):
    seen = Training
    driver: Loop

    def __init__(self, driver: Loop, rule: Rule, writes: str, is_strict: bool) -> None:
        """A strict lab holds students to one ε and to the exact number of episodes."""
        self.name, self.driver, self.writes, self.is_strict = driver.target, driver, writes, is_strict
        self._rule = rule
        self._cases = [*(world(life, n) for n, life in enumerate(WORLDS)), world(SHARED_ENDS, 9, shared_ends=True)]

    def cases(self) -> list[Case]:
        return self._cases

    def fresh_cases(self, seed: int, times: int) -> list[Case]:
        chance = Random(seed)
        fresh = (lives.fresh_life(chance)._replace(episodes=[3, 2, 4, 5, 3]) for _ in range(times))
        return [world(life, chance.randrange(10**6)) for life in fresh]

    def more_cases(self, round: int) -> list[Case]:
        """Exploring with ε = 0.001 is seen in these 20,000 steps, but for a chance of one in ten million."""
        if self.is_strict:
            return [world(life._replace(episodes=[6] * 80), 20 + 2 * round + n) for n, life in enumerate(WORLDS)] * (
                round < 8
            )
        return [world(LONG, 20 + round)] if round < 5 else []

    def alone(self, call: Call, changed: dict[str, Any]) -> Case | None:
        episodes = call.inputs.get("episode", 0) + 1
        return None if changed or episodes > 12 else call.case | {"asked": episodes}

    def probes(self, call: Call) -> list[Case]:
        chance = Random(0)
        paid = ([chance.uniform(-9, 9) for _ in range(40)] for _ in range(10))
        return [world(Life(3, 3, *lives.rates(chance), rewards, [3] * 14), seed) for seed, rewards in enumerate(paid)]

    def window(self, call: Call) -> int:
        return call.move + 2  # after the call of the function itself, and what came before that

    def describe(self, case: Case) -> str:
        return f"a world of {case['states']} states and {case['actions']} actions"

    def sizes(self, case: Case) -> dict[str, int]:
        return {"states": case["states"], "actions": case["actions"]}

    def idle(self, case: Case) -> Training:
        actions = [[step % 2 for step in range(len(moves))] for _, moves, _ in case["episodes"]]
        table = lives.table([case["states"], case["actions"]], lives.ROUND_VALUES)
        changes = [[*enumerate(table)], *([] for _ in range(sum(map(len, actions)) - 1))]
        return Training(actions, case["asked"], False, True, table, changes)

    def calls(self, case: Case, seen: Training, set_aside: frozenset[str], calls: Calls) -> None:
        name, zeros = self.writes, lives.table([case["states"], case["actions"]], [0])
        final, steps = updated(zeros, Snapshot([*enumerate(seen.final)])), list(self._steps(case, seen))
        tolerance = TOLERANCE * max(abs(reward) for _, moves, _ in case["episodes"] for reward, _ in moves)
        cut_short = sum(step["is_last"] and step["is_cut_short"] for step in steps)
        ran = {"episodes run": len(seen.actions), "episodes left before their end": cut_short}
        calls[EPISODES].append(Call({"asked": seen.asked}, ran, 0, case))
        tables = [zeros]
        for changes in seen.changes or []:
            tables.append(updated(tables[-1], Snapshot(changes)))
        tables = [*tables[1:], final]
        is_in_step = len(tables) == len(steps) + 1 and all(
            sum(a != b for a, b in zip(*pair, strict=True)) < 2 for pair in pairwise(tables)
        )
        if not is_in_step or (steps and tables[0] == tables[1]):
            tables = self._replayed(steps, zeros, final, tolerance, otherwise=tables if seen.changes else None)
        calls[MADE].append(Call({name: zeros, "story": "Before the first step"}, {name: tables[0]}, tolerance, case))
        for index, (step, before, after) in enumerate(zip(steps, tables, tables[1:], strict=False)):
            step[name], row = before, before[step["state"]]
            calls[STEP].append(Call(step, {name: after}, tolerance, case, index))
            if not math.isfinite(sum(map(sum, after))):
                return
            # Ties may be broken in any way, and the action may have been chosen before the last update.
            if len(best_actions(row)) == 1 and (step["is_first"] or tables[index - 1][step["state"]] == row):
                choice = {"row": row, "epsilon": step["epsilon"], "takes_epsilon": seen.takes_epsilon}
                choice["is_first"] = step["is_first"]
                calls[ACTION].append(Call(choice, {"action": step["action"]}, 0, case))

    def _steps(self, case: Case, seen: Training) -> Iterator[dict[str, Any]]:
        for number, actions in enumerate(seen.actions):
            state, moves, ends = case["episodes"][number % len(case["episodes"])]
            shared = case["settings"] | {"first_state": state, "first_action": actions[0], "episode": number}
            shared |= {} if seen.takes_epsilon else {"epsilon": 1.0, "not given": "epsilon"}
            shared["is_cut_short"] = len(actions) < min(len(moves), SHORTEST_CAP)
            if not all(0 <= action < case["actions"] for action in actions):
                raise ValueError("an action that the world would have refused")
            for index, action in enumerate(actions):
                (reward, following), is_last = moves[index], index == len(actions) - 1
                done = index == len(moves) - 1 and (ends or seen.old_gym)
                yield shared | {
                    "state": state,
                    "action": action,
                    "reward": reward,
                    "next_state": following,
                    "next_action": None if is_last else actions[index + 1],
                    "done": done,
                    "is_first": not index,
                    "is_last": is_last,
                }
                state = following

    def _replayed(self, steps: list[Any], zeros: Any, final: Any, tolerance: float, otherwise: Any) -> list[Any]:
        """The tables of a replay that ends as the student's did. Failing that, those seen, or the first replay's."""

        def replay() -> list[Any]:
            tables, is_masked = [zeros], any_of([True, False])
            for step in steps:
                table, done = copied(tables[-1]), step["done"] and is_masked
                is_unseen = step["next_action"] is None and "next_action" in self._rule.parameters and not done
                drawn = any_of(range(len(zeros[0]))) if is_unseen and any(table[step["next_state"]]) else 0
                self._rule(step | {self.writes: table, "done": done, "next_action": step["next_action"] or drawn})
                tables.append(table)
            return tables

        replays = islice(outcomes(replay), MAX_REPLAYS)
        found = next((tables for tables in replays if close(tables[-1], final, tolerance)), None)
        if found or (otherwise and len(otherwise) == len(steps) + 1):
            return found or otherwise
        if steps:
            steps[-1]["story"] = "The table that you return, beside one that is learnt from the same moves"
        return [*next(outcomes(replay))[:-1], final]


def world(life: Life, seed: int, shared_ends: bool = False) -> Case:
    """Episodes end in a state of their own, the last, or with `shared_ends` in one that others pass through."""
    chance, episodes = Random(seed), []
    for number, steps in enumerate(life.episodes):
        states = [chance.randrange(life.states)]
        for _ in range(steps):
            states.append(
                states[-1] if chance.random() < 0.05 else (states[-1] + chance.randrange(1, life.states)) % life.states
            )
        ends = shared_ends or number not in (len(life.episodes) // 2, len(life.episodes) - 2)
        states[-1] = life.states if ends and not shared_ends else states[-1]
        episodes.append([states[0], [[chance.choice(life.rewards), state] for state in states[1:]], ends])
    settings = {"step_size": life.step_size, "discount": life.discount, "epsilon": life.epsilon}
    sizes = {"states": life.states + 1, "actions": life.actions, "asked": len(episodes), "seed": seed}
    return sizes | {"episodes": episodes, "settings": settings | {"max_steps": 1000, "decay_rate": 0.01}}


@dataclass(eq=False)
class LoopUpdates(Updates):
    def predict(self, rule: Any, call: Call) -> Plain:
        step = {**call.inputs, self.writes: copied(call.inputs[self.writes])}
        if step["next_action"] is None:  # one may have been drawn, and never taken
            step["next_action"] = any_of(range(len(step[self.writes][0]))) if "next_action" in rule.parameters else 0
        if "epsilon" in rule.parameters and not (getattr(self.shape, "is_strict", True) or "is_epsilon_fixed" in step):
            step["epsilon"] = self._own_epsilon(rule.unwatched or rule, call, step)
        rule(step)
        return step[self.writes]

    def fits(self, rule: Any, call: Call) -> bool:
        return any(close(each, self.observed(call), call.tolerance) for each in self.outcomes(rule, call))

    def played(self, rule: Any, call: Call) -> list[Plain]:
        """With the ε that it is given, and not one that is fitted to what other code did."""
        return super().played(rule, replace(call, inputs=call.inputs | {"is_epsilon_fixed": True}))

    def _own_epsilon(self, rule: Any, call: Call, step: dict[str, Any]) -> float:
        """The learner may lower ε at will, so it is whatever explains this update, up to what the last ones allow."""
        low, high, seen = (
            table[step["state"]][step["action"]]
            for table in (*(self._at(rule, step, e) for e in (0, 1)), self.observed(call))
        )
        ceiling = call.inputs.get("ceilings", {}).get(rule, step["epsilon"])
        if abs(high - low) <= call.tolerance:
            return float(ceiling)
        implied, margin = (seen - low) / (high - low), 2 * call.tolerance / abs(high - low)
        call.outputs["epsilon"] = implied, margin
        return float(min(max(implied, 0), ceiling))

    def _at(self, rule: Any, step: dict[str, Any], epsilon: float) -> Any:
        rule(step := {**step, self.writes: copied(step[self.writes]), "epsilon": epsilon})
        return step[self.writes]

    def _misfits(self, rule: Any, calls: list[Call]) -> Iterator[Call]:
        ceiling, case, implied = 1.0, None, list[tuple[Any, ...]]()
        for call in calls:
            ceiling, case = ceiling if call.case is case else call.inputs["epsilon"], call.case
            call.inputs.setdefault("ceilings", {})[rule] = ceiling
            call.outputs.pop("epsilon", None)
            if not self.fits(rule, call):
                yield call
            elif "epsilon" in call.outputs and not call.inputs["done"]:
                ceiling = min(ceiling, sum(call.outputs["epsilon"]))
                implied.append((call, *call.outputs["epsilon"]))
        # An ε of 0 throughout is Q-learning, and one of 1 a plain average.
        for extreme in (0, 1):
            if (
                rule in self._accepted()
                and implied
                and all(abs(each - extreme) <= margin for _, each, margin in implied)
            ):
                for call, _, _ in implied:
                    call.inputs["epsilon"] = call.inputs["ceilings"][rule] = min(call.inputs["epsilon"], 0.1)
                    call.inputs["is_epsilon_fixed"] = True
                    yield call

    def _accepted(self) -> list[Any]:
        return [reading.rule for reading in self.readings(None)[0]]

    def wrong(self, rule: Any, calls: list[Call]) -> list[Call]:
        return list(self._misfits(rule, calls))

    def explains(self, rule: Any, wrong: list[Call], calls: list[Call]) -> bool:
        return all(self.fits(rule, call) for call in wrong[:3]) and next(self._misfits(rule, calls), None) is None


@dataclass(eq=False)
class RunsItsEpisodes(Updates):
    def predict(self, rule: Any, call: Call) -> Plain:
        asked, run = call.inputs["asked"], call.outputs["episodes run"]
        is_near_enough = abs(run - asked) <= 1 and not getattr(self.shape, "is_strict", True)
        return {"episodes run": run if is_near_enough else asked, "episodes left before their end": 0}

    def observed(self, call: Call) -> Plain:
        return call.outputs

    def before(self, call: Call) -> Plain:
        return None

    def is_idle(self, call: Call) -> bool:
        return not call.outputs["episodes run"]

    def label(self, path: Any) -> str:
        return str(path[0])

    def story(self, call: Call) -> str:
        return f"Asked for {call.inputs['asked']} episodes"


@dataclass(eq=False)
class Explores(Chooses):
    """For a learner who may lower ε at will: it explores, no more often than it was told to, and evenly."""

    def tally(self, rule: Any, calls: list[Call]) -> Tally:
        if rule is not self.rule:
            return super().tally(rule, calls)
        tally: Tally = {}
        for call in calls:
            row, action = call.inputs["row"], call.outputs["action"]
            others = tuple(0.0 if value == max(row) else 1 / (len(row) - 1) for value in row)
            most = call.inputs["epsilon"] * (len(row) - 1) / len(row)
            how_often = Situation((1 - most, most), "at the start" if call.inputs["is_first"] else "later")
            tally.setdefault(how_often, Counter())[int(others[action] > 0)] += 1
            if others[action]:
                tally.setdefault(Situation(others), Counter())[action] += 1
        is_too_often = {each: counts[1] > each.chances[1] * counts.total() for each, counts in tally.items()}
        return {each: counts for each, counts in tally.items() if not each.name or is_too_often[each]}

    def _never_explores(self, calls: list[Call]) -> bool:
        return bool(calls) and all(
            call.inputs["row"][call.outputs["action"]] == max(call.inputs["row"]) for call in calls
        )

    def wrong(self, rule: Any, calls: list[Call]) -> list[Call]:
        """Any one case says too little to find that a loop never explores, so the hidden ones are not asked."""
        is_enough = len(calls) > 1000
        if is_enough and self._never_explores(calls):
            return [call for call in calls if self.predict(rule, call) == self.predict(rule, calls[0])]
        amount, situation = self.worst(rule, calls)
        if amount < WRONG:
            return []
        like = [call for call in calls if situation and len(call.inputs["row"]) >= len(situation.chances)]
        commonest = Counter(self.predict(rule, call) for call in like).most_common(1)[0][0]
        return [call for call in like if self.predict(rule, call) == commonest]

    def is_in_doubt(self, rule: Any, calls: list[Call], round: int) -> bool:
        if self._never_explores(calls):
            return not (round and calls[0].inputs["takes_epsilon"])
        return super().is_in_doubt(rule, calls, round)

    def example(self, rule: Any, wrong: list[Call], observed: Plain = None) -> Example:
        example = super().example(rule, wrong, observed)
        if not wrong[0].inputs["takes_epsilon"]:
            example.story = example.story.partition(", with ε")[0]
            example.rows = [Row(row.label, "", "now and then, at least", row.yours) for row in example.rows]
        return example
