"""An agent that also learns a model and plans with it."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any

from grader.drivers.agent import END, SET, START, STEP, Snapshot
from grader.drivers.code import Case
from grader.drivers.plain import Plain
from grader.drivers.planner import PLAN, SET_AGES, UPDATE_MODEL, Planner
from grader.mistakes.builtins import any_of
from grader.report.results import show
from grader.shapes import lives
from grader.shapes.agent import FORGETFUL, MADE, SMALL, TOLERANCE, Lives
from grader.shapes.lives import LIVES, Life, Moves
from grader.shapes.shape import PARTIAL, Call, CallList, Calls
from grader.shapes.updates import Updates, copied

ENDED = -1  # the next state that the model holds for an ending
PLANNED, TOLD, COUNTED = "planned ", "model after ", "long planning"  # kinds of call
MAX_PAIRS = 24
Model = dict[tuple[int, int], tuple[Any, float]]


class PlanningLives(Lives):
    """These lives have no planning, so that the direct update is seen alone."""

    driver: Planner

    def case(self, life: Life, number: int, moves: Moves) -> Case:
        case = super().case(life, number, moves)
        seed = case["info"].pop("seed")
        case["info"] |= {"random_seed": seed, "planning_random_seed": seed + 50, "planning_steps": 0}
        return case

    def lives(self) -> list[Life]:
        """The model is read after every call, so the long life is in a small world, and the large world's is short."""
        return [LIVES[0]._replace(states=6), *LIVES[1:], LIVES[0]._replace(episodes=[3, 2, 2])]

    def kind_of(self, kind: str, case: Case) -> str:
        return (
            PLANNED + (STEP if kind == FORGETFUL else kind)
            if kind != PARTIAL and case["info"]["planning_steps"]
            else kind
        )

    def idle(self, case: Case) -> list[list[Snapshot]]:
        (snapshots,) = super().idle(case)
        model, tau = defaultdict[int, list[Any]](list), lives.table(case["size"], [4, 9, 16, 1])
        for move, snapshot in zip([[None], *self.driver.moves(case, frozenset())], snapshots, strict=True):
            if move[0] == UPDATE_MODEL:
                model[move[1]] = [*model[move[1]], move[2:]]
            snapshot.others = {"model": [*model.items()], "tau": tau}
        return [snapshots]

    def follow(self, case: Case, snapshots: list[Snapshot], calls: Calls) -> None:
        _with_whole_models(snapshots)
        super().follow(case, snapshots, calls)

    def extend(self, kind: str, call: Call, was: Snapshot | None, now: Snapshot, calls: Calls) -> None:
        step, size = call.inputs, call.case["size"]
        step["model"], call.outputs["model"] = was.others["pairs"] if was else {}, now.others["pairs"]
        if self.driver.keeps_ages:
            step["tau"], call.outputs["tau"] = was.others["tau"] if was else lives.table(size, [0]), now.others["tau"]
            if [len(row) for row in call.outputs["tau"]] != [size[1]] * size[0]:
                raise ValueError("ages that are not the table's")
        if kind in (STEP, END, FORGETFUL):
            told = step | {"next_state": ENDED if step["done"] else step["next_state"]}
            calls[TOLD + kind].append(Call(told, call.outputs, call.tolerance, call.case, call.move))
            if was and now.others.get("plans") != was.others.get("plans"):  # our stand-in was asked to plan
                step["planning_steps"] = 0
            if step["planning_steps"] and not is_usable(call.outputs["model"], size):
                calls[PARTIAL].append(calls[self.kind_of(kind, call.case)].pop())


class PlannedLives(PlanningLives):
    """Short lives in a small world, with a replay or two after each step."""

    def __init__(self, lived: PlanningLives) -> None:
        super().__init__(lived.driver, lived.writes, lived.settings)
        self.name = PLANNED + self.name

    @cached_property
    def _cases(self) -> list[Case]:
        worlds = (Life(3, 2, 0.25, 0.9, 0.5, paid, [2, 0, 3, 1, 2]) for paid in (lives.ROUND_REWARDS, [0, 0, 5, -2]))
        return [planning(self.lived(life, 20 + n), n + 1) for n, life in enumerate(worlds)]

    def fresh_cases(self, seed: int, times: int) -> list[Case]:
        return []

    def examples(self, kind: str) -> list[Case]:
        return [planning(case, 1) for case in super().examples(kind)]

    def small_cases(self, kind: str) -> Any:
        return None


def planning(case: Case, steps: int) -> Case:
    return case | {"info": case["info"] | {"planning_steps": steps}}


def _with_whole_models(snapshots: list[Snapshot]) -> None:
    """The driver gives only the states where the model has changed."""
    model: Model = {}
    for snapshot in snapshots:
        if changes := dict(snapshot.others["model"]):
            model = {pair: outcome for pair, outcome in model.items() if pair[0] not in changes}
            for state, action, to, reward in ((state, *row) for state, rows in changes.items() for row in rows):
                model[state, action] = int(to) if float(to).is_integer() else to, float(reward)
        snapshot.others["pairs"] = model


def is_usable(model: Model, size: list[int]) -> bool:
    states, actions = range(size[0]), range(size[1])
    return 0 < len(model) <= MAX_PAIRS and all(
        state in states and action in actions and (following == ENDED or following in states)
        for (state, action), (following, _) in model.items()
    )


class Rehearsals(PlanningLives):
    """Calls of `update_model` and, for one that `plans`, of `planning_step`, with no life around them."""

    WORLDS = (
        LIVES[3]._replace(states=2, step_size=0.25),
        SMALL._replace(actions=2, rewards=[3, -2, 10]),
        LIVES[2],
        LIVES[0],
    )

    def __init__(self, lived: PlanningLives, plans: bool) -> None:
        super().__init__(lived.driver, lived.writes, lived.settings)
        self.name, self._plans = PLAN if plans else UPDATE_MODEL, plans

    def lived(self, life: Life, number: int) -> Case:
        chance = Random(number)
        states = [0, life.states - 1, 1][: life.states] if life.actions < 5 else [0, 1]
        moves = self._aged(life)
        for _ in range(12):
            outcome = chance.choice([*states, ENDED]), chance.choice(life.rewards)
            moves.append([UPDATE_MODEL, chance.choice(states), chance.randrange(life.actions), *outcome])
            moves += [[PLAN]] * 2 * self._plans
        return planning(self.case(life, number, moves), [1, 2, 1, 1, 0][number % 5])

    def _aged(self, life: Life) -> Moves:
        return (
            [[SET_AGES, lives.table(self.size(life), [4, 9, 0, 16, 1, 40_000, 25])]] if self.driver.keeps_ages else []
        )

    @cached_property
    def _cases(self) -> list[Case]:
        cases = [self.lived(life, number) for number, life in enumerate([*self.WORLDS, self.WORLDS[1]])]
        return cases + ([self._long(120, 1), self._long(1, 80), self._in_a_chain()] if self._plans else [self._large()])

    def _large(self) -> Case:
        return self.case(
            SMALL._replace(states=70, actions=2), 0, [[UPDATE_MODEL, s, s % 2, 69 - s, 1] for s in range(70)]
        )

    def _in_a_chain(self) -> Case:
        """Each replay builds on the one before it."""
        learn: Moves = [[UPDATE_MODEL, 1, action, 1, 10] for action in (0, 1)]
        return planning(self.case(SMALL._replace(actions=2, step_size=0.5), 0, learn + [[PLAN]] * 3), 3)

    def _long(self, steps: int, calls: int) -> Case:
        """Four pairs that each end an episode, so that a pair's value tells how often it was replayed."""
        earlier: Moves = [
            [UPDATE_MODEL, 1, 0, ENDED, 0],
            [UPDATE_MODEL, 0, 0, ENDED, 0],
            [PLAN],
        ]  # which changes no value
        learn = [[UPDATE_MODEL, state, action, ENDED, 20] for state in (1, 0) for action in (0, 1)]
        case = self.case(SMALL._replace(actions=2, step_size=0.02), 0, earlier + learn + [[PLAN]] * calls)
        return planning(case, steps) | {"counted": steps * calls}

    def fresh_cases(self, seed: int, times: int) -> list[Case]:
        chance = Random(seed)
        return [self.lived(lives.fresh_life(chance)._replace(actions=2), chance.randrange(999)) for _ in range(times)]

    def examples(self, kind: str) -> list[Case]:
        if kind == COUNTED:
            return []
        outcomes = [(1, 2, -1), (1, ENDED, 3), (0, 1, 10), (2, 0, -2)]
        if not self._plans:
            learn = [
                [UPDATE_MODEL, 1, action, following, reward]
                for action, following, reward in ((1, 2, -1), (0, ENDED, 3), (1, 0, 10))
            ]
            return [self.case(SMALL, 0, learn[:count]) for count in (1, 2, 3)]
        tables = lives.ROUND_VALUES, [-abs(value) for value in lives.ROUND_VALUES]
        return [self._one_replay(SMALL, 0, numbers, *each) for numbers in tables for each in outcomes]

    def _one_replay(self, life: Life, number: int, numbers: Any, state: int, following: int, reward: float) -> Case:
        """Every action has the same outcome, so that whichever is replayed has it."""
        learn = [[UPDATE_MODEL, state, action, following, reward] for action in range(life.actions)]
        moves = [[SET, lives.table(self.size(life), numbers)], *self._aged(life), *learn, [PLAN]]
        return planning(self.case(life, number, moves), 1)

    def small_cases(self, kind: str) -> Any:
        return None

    def alone(self, call: Call, changed: dict[str, Any]) -> Case | None:
        return None if changed else super().alone(call, changed)

    def probes(self, call: Call) -> list[Case]:
        return [planning(case, 1) for case in super().probes(call)] if self._plans else []

    def probe_moves(self, chance: Random, call: Call) -> Moves:
        ages = [[SET_AGES, lives.table([5, 4], chance.sample(range(1, 40), 20))]] * self.driver.keeps_ages
        outcome = chance.choice([1, 2, 3, 4, ENDED, ENDED]), chance.uniform(-9, 9)
        learn = [[UPDATE_MODEL, 0, action, *outcome] for action in range(3)]
        return [*ages, *learn, [PLAN], [PLAN]]

    def follow(self, case: Case, snapshots: list[Snapshot], calls: Calls) -> None:
        rewards = (abs(move[4]) for move in case["moves"] if move[0] == UPDATE_MODEL)
        case = case | {"tolerance": TOLERANCE * max(15, *rewards)}
        own: Calls = defaultdict(CallList)
        super().follow(case, snapshots, own)
        if "counted" not in case:
            calls[self.name] += own[self.name]
        elif own[PLAN]:
            rows = own[PLAN][-1].outputs[self.writes][:2]
            replays = [[_replays(value, case["info"]["step_size"]) for value in row] for row in rows]
            calls[COUNTED].append(Call({"replays": case["counted"], **case["info"]}, {"replays": replays}, 0, case))

    def extend(self, kind: str, call: Call, was: Snapshot | None, now: Snapshot, calls: Calls) -> None:
        if kind in (MADE, START, SET, SET_AGES):
            return
        super().extend(kind, call, was, now, calls)
        step, arguments = call.inputs, call.case["moves"][call.move - 1][1:]
        if kind == UPDATE_MODEL:
            step |= zip(("state", "action", "next_state", "reward"), arguments, strict=True)
            step["story"] = f"`update_model{show(tuple(arguments))}`, with {step['num_actions']} actions"
            calls[kind].append(call)
        elif is_usable(model := step["model"], call.case["size"]):
            # For a formula, the call is also described as one update: of the pair that changed, or else the first.
            step["model"] = model = changed_first(model, step[self.writes], call.outputs[self.writes])
            (step["state"], step["action"]), (following, step["reward"]) = next(iter(model.items()))
            step["next_state"], step["done"], step["story"] = following, following == ENDED, "A call of `planning_step`"
            calls[kind].append(call)


def _replays(value: float, step_size: float) -> int:
    """How many updates towards 20 lead from 0 to this value."""
    return round(math.log1p(-value / 20) / math.log1p(-step_size)) if 0 <= value < 20 else 0


def changed_first(model: Model, before: list[Any], after: list[Any]) -> Model:
    """The search for the replays tries the pairs in this order."""
    return dict(sorted(model.items(), key=lambda item: before[item[0][0]][item[0][1]] == after[item[0][0]][item[0][1]]))


@dataclass(eq=False)
class Plans(Updates):
    """Planning is right if some sequence of replays of the model leads to the table that we see."""

    def story(self, call: Call) -> str:
        step = call.inputs
        known = ", ".join(f"model[{s}][{a}] = {show(each)}" for (s, a), each in sorted(step["model"].items())[:6])
        return f"Planning with planning_steps = {step['planning_steps']} and {known}{self.rates(call)}"

    def is_idle(self, call: Call) -> bool:
        return bool(self.before(call) == self.observed(call))


@dataclass(eq=False)
class ThenPlans(Updates):
    """A step plans from the directly updated table, and from a model that knows of the step."""

    learn: Any = None
    learns_last: bool = False  # to try the mistake of planning first

    def predict(self, rule: Any, call: Call) -> Plain:
        inputs = {**call.inputs, self.writes: copied(call.inputs[self.writes]), "old_model": call.inputs["model"]}
        real_step = inputs.copy()
        if not self.learns_last:
            self.learn(real_step)
        if call.inputs["planning_steps"]:
            inputs["model"] = changed_first(call.outputs["model"], inputs[self.writes], self.observed(call))
        if "tau" in inputs:  # it may be aged before planning or after it
            inputs["tau"] = any_of([call.outputs["tau"], call.inputs["tau"]])
        rule(inputs)
        if self.learns_last:
            self.learn(real_step)
        return inputs[self.writes]

    def story(self, call: Call) -> str:
        replays = f"planning_steps = {call.case['info']['planning_steps']}"
        return f"{super().story(call)}. Expected, with {replays}: the direct update, then the replays nearest to yours"


@dataclass(eq=False)
class ReplaysEnough(Updates):
    """Drawn fairly, one of four pairs is missed in 80 replays with a chance below one in a billion."""

    def fits(self, rule: Any, call: Call) -> bool:
        return bool(self.predict(rule, call) == self.observed(call))

    def predict(self, rule: Any, call: Call) -> Plain:
        return {"replays in all": call.inputs["replays"], "pairs never replayed": 0}

    def observed(self, call: Call) -> Plain:
        counts = [count for row in call.outputs["replays"] for count in row]
        return {"replays in all": sum(counts), "pairs never replayed": counts.count(0)}

    def before(self, call: Call) -> Plain:
        return None

    def label(self, path: Any) -> str:
        return str(path[0])

    def story(self, call: Call) -> str:
        steps = call.inputs["planning_steps"]
        times = "once" if steps > 1 else f"{call.inputs['replays']} times"
        return f"`planning_step` is called {times} with planning_steps = {steps}, on a model of four pairs"
