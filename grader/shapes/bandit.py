"""An agent with one state: each step learns from the last pull, and only then chooses the next."""

import math
from dataclasses import dataclass
from random import Random
from typing import Any

from grader.drivers.agent import SET, STEP, Snapshot
from grader.drivers.code import Case
from grader.drivers.compare import Path
from grader.report.results import show
from grader.shapes import lives
from grader.shapes.agent import ACTION, FORGETFUL, SMALL, Lives, tolerance_of, updated
from grader.shapes.check import Check, Sample
from grader.shapes.lives import LIVES, Life, Moves
from grader.shapes.shape import PARTIAL, Call, Calls
from grader.shapes.updates import Updates


class Pulls(Lives):
    stand_ins: dict[str, str]

    def case(self, life: Life, number: int, moves: Moves) -> Case:
        pulls = [move if move[0] == SET else [STEP, move[1], 0] for move in moves if move[0] in (SET, STEP)]
        info = {"step_size": life.step_size, "epsilon": life.epsilon}
        info |= {name: values[number % len(values)] for name, values in self.settings.items()}
        return {
            "info": info,
            "size": self.size(life),
            "moves": pulls,
            "arrays": bool(number % 2),
            "seed": number,
            "stand_ins": self.stand_ins,
        }

    def size(self, life: Life) -> list[int]:
        return [life.actions]

    def lives(self) -> list[Life]:
        """Short lives on many arms with no reward give the ties."""
        long, *short = LIVES
        idle = Life(1, 4, 0.1, 1, 0.0, [0], [24])
        return [long._replace(episodes=[120]), *(life._replace(episodes=[20]) for life in short[:4]), idle]

    def examples(self, kind: str) -> list[Case]:
        moves: Moves = [[SET, lives.table([3], [5, 8, -4])], *([STEP, reward] for reward in (10, -2, 3, -20))]
        return [] if kind == ACTION else [self.case(SMALL._replace(epsilon=0.0), 0, moves)]

    def small_cases(self, kind: str) -> Any:
        return None

    def alone(self, call: Call, changed: dict[str, Any]) -> Case | None:
        return None if changed else super().alone(call, changed)

    def probe_moves(self, chance: Random, call: Call) -> Moves:
        return [[STEP, chance.uniform(-9, 9)]]

    def sizes(self, case: Case) -> dict[str, int]:
        return {"arms": case["size"][0]}

    def idle(self, case: Case) -> list[list[Snapshot]]:
        (snapshots,) = super().idle(case)
        for snapshot in snapshots:
            snapshot.memory, snapshot.others = [1], {"arm_count": [1.0] * case["size"][0]}
        return [snapshots]

    def follow(self, case: Case, snapshots: list[Snapshot], calls: Calls) -> None:
        values, arms, returned = lives.table(case["size"], [0]), range(case["size"][0]), None
        tolerance = tolerance_of(case)
        for index, move in enumerate(case["moves"], 1):
            was, now = snapshots[index - 1], snapshots[index]
            before, values = values, updated(values, now)
            counts = [[float(count) for count in each.others["arm_count"]] for each in (was, now)]
            if move[0] == SET:
                continue
            if len(counts[0]) != len(arms) or not min(counts[0]) >= 0:  # an earlier call has been found wrong for it
                counts[0] = [0.0] * len(arms)
            action = was.memory[0] if was.memory[0] in arms else 0
            step = case["info"] | {self.writes: before, "arm_count": counts[0], "action": action, "reward": move[1]}
            step |= {"row": values, "old_row": before, "returned": returned, "next_action": now.returned}
            outputs = {self.writes: values, "arm_count": counts[1], "action": now.returned, "stored": now.memory[0]}
            calls[STEP].append(call := Call(step, outputs, tolerance, case, index))
            if not math.isfinite(sum(values)):
                calls[PARTIAL].append(call)
                return
            calls[ACTION].append(call)
            calls[FORGETFUL] += [call] if now.returned in arms else []
            returned = now.returned


@dataclass(eq=False)
class Estimates(Updates):
    """The counts are looked at too, where the rule keeps them."""

    def _tables(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: values[name] for name in (self.writes, "arm_count") if name in self.rule.parameters}

    def predict(self, rule: Any, call: Call) -> Any:
        rule(
            inputs := {name: value.copy() if isinstance(value, list) else value for name, value in call.inputs.items()}
        )
        return self._tables(inputs)

    def observed(self, call: Call) -> Any:
        return self._tables(call.outputs)

    def before(self, call: Call) -> Any:
        return self._tables(call.inputs)

    def label(self, path: Path) -> str:
        return Check.label(self, path)

    def story(self, call: Call) -> str:
        step = call.inputs
        pulls = f", pulled {show(step['arm_count'][step['action']])} time(s) before," * (
            "arm_count" in self.rule.parameters
        )
        return f"Arm {step['action']}{pulls} paid {show(step['reward'])}{self.rates(call)}"

    def samples(self, rule: Any, call: Call, example: Call) -> list[Sample]:
        step, arm = call.inputs, call.inputs["action"]
        rates = {"α": 1 / (step["arm_count"][arm] + 1) if "arm_count" in rule.parameters else step["step_size"]}
        values = {"r": step["reward"], "Q(a)": step[self.writes][arm], "a": arm}
        yours, expected = call.outputs[self.writes][arm], self.expected(rule, call)[self.writes][arm]
        return [
            Sample("Q(a)", "with α = 1 / the count" * ("arm_count" in rule.parameters), rates, values, yours, expected)
        ]


@dataclass(eq=False)
class StoresItsChoice(Updates):
    def predict(self, rule: Any, call: Call) -> Any:
        return {"last_action": call.outputs["action"]}

    def observed(self, call: Call) -> Any:
        return {"last_action": call.outputs["stored"]}

    def before(self, call: Call) -> Any:
        return {"last_action": call.inputs["action"]}

    def label(self, path: Any) -> str:
        return str(path[0])

    def story(self, call: Call) -> str:
        return f"The step returned arm {call.outputs['action']}"
