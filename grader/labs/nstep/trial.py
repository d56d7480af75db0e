"""Batches of series."""

import random
from typing import Any

from grader.labs.drivers.series import Step, run_batch
from grader.labs.kit import st
from grader.labs.kit.episodes import draw_reward, draw_table
from grader.labs.kit.lab import Draw, Kinds, Trial
from grader.labs.kit.rule import Case, Facts
from grader.labs.nstep.rule import in_words


class Batches(Trial):
    name = "batches"
    driver = staticmethod(run_batch)
    seen = tuple[list[list[float]], list[list[float]]]
    random_cases = 4

    def draw(self, draw: Draw, readable: bool) -> Case:
        states, actions = (4, 3) if readable else (draw(st.integers(4, 12)), draw(st.integers(2, 7)))
        n = draw(st.integers(2, 3) if readable else st.sampled_from([10, 1, 2, 5, 10, 14]))
        batch = []
        for _ in range(draw(st.integers(1, 2 if readable else 5))):
            done = draw(st.booleans())
            length = n + 1 - (draw(st.integers(0, n)) if done else 0)
            visited = st.lists(st.integers(0, states - 1), min_size=length, max_size=length, unique=readable)
            steps = [[state, draw(st.integers(0, actions - 1)), draw_reward(draw, readable)] for state in draw(visited)]
            batch.append([[*step, done and index == length - 1] for index, step in enumerate(steps)])
        if not readable and n == 1 and len(batch) > 3:  # as large as a batch from a replay memory
            batch = (batch * 40)[:130]
        return {"q": draw_table(draw, states, actions, readable), "batch": batch}

    def readable_kinds(self) -> Kinds:
        def telling(series: list[Any], done: bool) -> bool:
            _, actions, rewards, ends = zip(*series, strict=True)
            return len(set(rewards)) == len(series) > 2 and 0 != actions[0] != actions[-1] and ends[-1] == done

        return {
            "not done": lambda case: len(case["batch"]) == 1 and telling(case["batch"][0], False),
            "done": lambda case: len(case["batch"]) == 1 and telling(case["batch"][0], True),
            "negative values": lambda case: max(map(max, case["q"])) < 0 and telling(case["batch"][0], False),
            "one step": lambda case: len(case["batch"][0]) == 1,
            "two series": lambda case: len(case["batch"]) == 2 and case["batch"][0][0] != case["batch"][1][0],
        }

    def corner_kinds(self) -> Kinds:
        def ends(case: Case) -> set[tuple[int, bool]]:
            return {(len(series), series[-1][3]) for series in case["batch"]}

        return {
            "the lesson's length": lambda case: {(11, False), (11, True)} <= ends(case),
            "longer": lambda case: (15, False) in ends(case),
            "a large batch": lambda case: {(2, False), (2, True), (1, True)} <= ends(case) and len(case["batch"]) > 99,
            "a first state twice": lambda case: (
                len({series[0][0] for series in case["batch"]}) < len(case["batch"]) > 3
            ),
            "back where it began": lambda case: any(len(s) > 2 and s[0][0] == s[-1][0] for s in case["batch"]),
        }

    def calls(self, case: Case, seen: Any) -> list[Facts]:
        batch = [[Step(*step) for step in series] for series in case["batch"]]
        largest = max(sum(abs(step.reward) for step in series) for series in batch) + max(
            abs(v) for row in case["q"] for v in row
        )
        facts = {"case": case, "q": case["q"], "batch": batch, "inputs": seen[0], "targets": seen[1]}
        return [facts | {"tolerance": 2e-6 * largest}]  # the sums are made in float32

    def idle(self, case: Case) -> Any:
        return [], []

    def describe(self, case: Case) -> str:
        first = in_words([Step(*step) for step in case["batch"][0]])
        return f"a batch of {len(case['batch'])} series{', the first' if case['batch'][1:] else ''} with {first}"

    def sizes(self, case: Case) -> dict[str, int]:
        return {"actions": len(case["q"][0]), "steps in a series": min(map(len, case["batch"])) - 1}

    def probes(self, cases: list[Case]) -> list[Case]:
        chance = random.Random(0)

        def series(done: bool) -> list[list[Any]]:
            states = enumerate(chance.sample(range(30), 3))
            return [[state, chance.randrange(4), chance.uniform(-9, 9), done and k == 2] for k, state in states]

        q = [[chance.uniform(-9, 9) for _ in range(4)] for _ in range(30)]
        return [{"q": q, "batch": [series(done)]} for done in (False, True) * 60]
