"""Trials for agents that learn a model and plan with it."""

import random
from collections.abc import Callable
from typing import Any

from grader.labs.drivers.agents import Snapshot
from grader.labs.kit import st
from grader.labs.kit.episodes import Endings, Episodes, Steps, updated
from grader.labs.kit.lab import Draw, Kinds
from grader.labs.kit.rule import Case, Facts

Model = dict[tuple[int, int], tuple[Any, float]]  # (state, action) → (next state, reward)
END = -1


class WithModel(Episodes):
    """Adds `tau` to the cases of an agent that has κ, and the model to the facts."""

    planning_steps: tuple[int, ...] = (0,)
    tours = False  # each would report a model of every state, after every step

    def draw(self, draw: Draw, readable: bool) -> Case:
        case = super().draw(draw, readable)
        info = case["info"]
        info["planning_steps"] = draw(st.sampled_from(self.planning_steps))
        if info["planning_steps"]:  # with whole steps a second replay of a pair would leave no trace
            info["step_size"] = min(info["step_size"], 0.8)
        if "kappa" in info:
            ages = st.sampled_from([4, 9, 16] if readable else [7, 0, 1, 2, 30, 400])
            shift, ages = draw(st.integers(1, 3)), draw(st.lists(ages, min_size=5, max_size=5))
            case["tau"] = [
                [ages[(s * shift + a) % 5] + 0.0 for a in range(len(row))] for s, row in enumerate(case["table"])
            ]
        return case

    def extended(self, facts: Facts, before: Snapshot, after: Snapshot) -> Facts:
        case, width = facts["case"], len(facts["table"][0])
        for suffix, snapshot in (("_before", before), ("", after)):
            rows = snapshot.more.get("model", [])
            facts["model" + suffix] = {(int(s), int(a)): (_whole(to), reward) for s, a, to, reward in rows}
            if "tau" in case:
                (ages,) = snapshot.more.get("tau", [])
                if len(ages) != len(case["tau"]) * width:
                    raise ValueError("a table of the wrong size")
                facts["tau" + suffix] = [ages[first : first + width] for first in range(0, len(ages), width)]
        return facts | {"planning_calls": after.more.get("planning calls"), "arguments": case["moves"][-1][1:]}

    def idle(self, case: Case) -> list[Snapshot]:
        snapshots = super().idle(case)
        rows: list[Any] = []
        for move, snapshot in zip([[None], *case["moves"]], snapshots, strict=True):
            rows += [move[1:]] if move[0] == "update_model" else []
            snapshot.more = {"model": list(rows), "tau": [[age for row in case.get("tau", []) for age in row]]}
        return snapshots


def _whole(number: float) -> float:
    return int(number) if float(number).is_integer() else number


def _experience(draw: Draw, state: Any, reward: Callable[[], float], actions: int, most: int) -> list[Any]:
    action = st.sampled_from([1, 0, *range(2, actions)])
    count = draw(st.integers(1, most))
    return [["update_model", draw(state), draw(action), draw(state | st.just(END)), reward()] for _ in range(count)]


def _learnt(case: Case) -> list[list[Any]]:
    return [move[1:] for move in case["moves"] if move[0] == "update_model"]


class ModelUpdates(WithModel):
    method = "update_model"
    random_cases = private_cases = 2

    def moves(self, draw: Draw, state: Any, reward: Callable[[], float], actions: int, readable: bool) -> list[Any]:
        return _experience(draw, state, reward, actions, 3 if readable else 8)

    def readable_kinds(self) -> Kinds:
        def pairs(case: Case) -> list[tuple[int, int]]:
            return [(state, action) for state, action, to, _ in _learnt(case) if to not in (state, END)]

        return {
            "another action": lambda case: [state for state, _ in set(pairs(case))] == [1, 1],
            "a new outcome": lambda case: (
                pairs(case)[:1] == pairs(case)[1:] != [] and len({*map(tuple, _learnt(case))}) > 1
            ),
        }

    def corner_kinds(self) -> Kinds:
        return {
            "zeros": lambda case: any(each[:2] == [0, 0] for each in _learnt(case)[1:]),
            "an ending": lambda case: any(each[2] == END for each in _learnt(case)) and len(case["table"][0]) > 4,
            "a self-loop that pays": lambda case: any(s == to and reward for s, _, to, reward in _learnt(case)),
            "two states": lambda case: len({each[0] for each in _learnt(case)}) > 1 and len(case["table"][0]) == 4,
        }


class Plans(WithModel):
    method = "planning_step"
    planning_steps: tuple[int, ...] = (1, 2, 3, 0)
    random_cases = private_cases = 2

    def moves(self, draw: Draw, state: Any, reward: Callable[[], float], actions: int, readable: bool) -> list[Any]:
        moves = _experience(draw, state, reward, actions, 2 if readable else 4)
        if draw(st.booleans()):  # the same outcome for every action, so that whichever is replayed has it
            moves = [[*moves[0][:2], action, *moves[0][3:]] for action in range(actions)]
        return moves + [["planning_step"]] * (1 if readable else 3)

    def readable_kinds(self) -> Kinds:
        def all_lead(case: Case, to_end: bool) -> bool:
            learnt = _learnt(case)
            return len(learnt) == len(case["table"][0]) and all(
                (to == END) == to_end and to != s for s, _, to, _ in learnt
            )

        return {
            "going on": lambda case: all_lead(case, False),
            "ending": lambda case: all_lead(case, True),
            "other rates": lambda case: all_lead(case, False) and self.varied(case),
            "ending, other rates": lambda case: all_lead(case, True) and self.varied(case),
            "from state 0": lambda case: all_lead(case, False) and _learnt(case)[0][0] == 0,
            "to state 0": lambda case: all_lead(case, False) and _learnt(case)[0][2] == 0,
            **{f"{n} steps": lambda case, n=n: case["info"]["planning_steps"] == n for n in (2, 0)},
        }

    def corner_kinds(self) -> Kinds:
        def busy(case: Case) -> bool:
            return bool(case["info"]["planning_steps"] == 3 and len({each[0] for each in _learnt(case)}) > 1)

        def leads_to_fifth_action(case: Case) -> bool:
            rows = [case["table"][to] for _, _, to, _ in _learnt(case) if to != END]
            every_action = len(rows) == len(case["table"][0]) and case["info"]["planning_steps"] == 1
            return every_action and all(max(row) > max(row[:4]) for row in rows)

        return {
            "chains": lambda case: busy(case) and len(case["table"]) < 4,
            "a larger world": lambda case: busy(case) and len(case["table"]) > 48,
            "many actions": leads_to_fifth_action,
        }

    def extended(self, facts: Facts, before: Snapshot, after: Snapshot) -> Facts:
        """For explanations the call is also described as one update: of the pair that changed, or else the first."""
        facts = super().extended(facts, before, after)
        model = facts["model_before"]
        if facts["case"]["moves"][-2][0] == "update_model":
            learnt = {(state, action): (to, reward) for state, action, to, reward in _learnt(facts["case"])}
            if not learnt.items() <= model.items() or facts.get("tau_before") != facts["case"].get("tau"):
                raise ValueError("another model than the case's")
        left, action = pair = next((pair for pair in facts["changes"] if pair in model), next(iter(model), (0, 0)))
        following, reward = model.get(pair, (END, 0))
        largest = max((abs(reward) for _, reward in model.values()), default=0) + 20 * facts.get("kappa", 0)
        return facts | {
            "model": model,
            "model_after": facts["model"],
            "left": left,
            "left_action": action,
            "state": None if following == END else following,
            "reward": reward,
            "first": False,
            "tolerance": facts["tolerance"] + 5e-7 * largest,
        }

    def scrambled(self, chance: random.Random, case: Case) -> Case:
        case = super().scrambled(chance, case)
        ages = (
            {"tau": [[float(chance.randrange(1, 40)) for _ in row] for row in case["table"]]} if "tau" in case else {}
        )
        return case | ages | {"info": case["info"] | {"planning_steps": 1}}

    def probe_moves(self, chance: random.Random, case: Case) -> list[Any]:
        left, state = chance.sample(range(len(case["table"])), 2)
        outcomes = [chance.choice([state, state, END]), chance.uniform(-9, 9)]
        return [["set_model", left, chance.randrange(len(case["table"][0])), *outcomes], ["planning_step"]] * 2


class LongPlans(Plans):
    """Enough planning to reach every pair of a small model: in one call, or in many calls of one step."""

    random_cases = private_cases = 0
    REPLAYS = 30

    def draw(self, draw: Draw, readable: bool) -> Case:
        case = super().draw(draw, readable)
        learn = [["update_model", state, action, END, 20] for state in (1, 0) for action in (0, 1)]
        table = [row[:2] for row in case["table"]]
        case |= {"table": table, "info": case["info"] | {"num_actions": 2}, "moves": learn}
        return self.replaying(
            case | ({"tau": [[0.0] * 2] * len(table)} if "tau" in case else {}), self.REPLAYS, draw(st.booleans())
        )

    @staticmethod
    def replaying(case: Case, replays: int, one_by_one: bool) -> Case:
        steps, calls = (1, replays) if one_by_one else (replays, 1)
        moves = [move for move in case["moves"] if move[0] != "planning_step"] + [["planning_step"]] * calls
        return case | {"info": case["info"] | {"planning_steps": steps}, "moves": moves}

    def readable_kinds(self) -> Kinds:
        return {"one call": lambda case: len(case["moves"]) < 6, "many calls": lambda case: len(case["moves"]) > 6}

    def corner_kinds(self) -> Kinds:
        return {}

    def calls(self, case: Case, seen: list[Snapshot]) -> list[Facts]:
        changed = {pair for snapshot in seen[1:] for pair in updated(case["table"], snapshot)[1]}
        return [{"case": case, "reached": {(s, a): (s, a) in changed for s, a, *_ in _learnt(case)}}]

    def probes(self, cases: list[Case]) -> list[Case]:
        return []


class DirectSteps(WithModel, Steps):
    pass


class DirectEndings(WithModel, Endings):
    pass


class _Planned(WithModel):
    planning_steps: tuple[int, ...] = (1, 2)
    random_cases = private_cases = 1

    def readable_kinds(self) -> Kinds:
        return {"plain": self.moves_on}

    def corner_kinds(self) -> Kinds:
        def several(case: Case, steps: int) -> bool:
            return 5 < len(case["moves"]) < 12 and len(case["table"]) < 4 and case["info"]["planning_steps"] == steps

        return {"one replay": lambda case: several(case, 1), "two replays": lambda case: several(case, 2)}

    def probes(self, cases: list[Case]) -> list[Case]:
        return []


class PlannedSteps(_Planned, Steps):
    pass


class PlannedEndings(_Planned, Endings):
    pass
