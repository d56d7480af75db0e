"""TD(0): evaluating a fixed policy (Sutton and Barto, 2018, section 6.1)."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from grader.labs.drivers.agents import Agent
from grader.labs.kit import st
from grader.labs.kit.actions import ANY_POLICY, Acting, Choices
from grader.labs.kit.agent import UPDATES, step_checks
from grader.labs.kit.episodes import Endings, Setup, Steps
from grader.labs.kit.lab import Check, Draw, Exercise, Lab, Trial
from grader.labs.kit.rule import Case, Facts, Mistake, Rerun
from grader.labs.kit.update import Update
from grader.labs.kit.update_mistakes import END, STEP
from grader.report.results import Grids, show


class TD0(Update):
    def ahead(self) -> float:
        return self.table[self.state][0]


class FollowsPolicy(Acting):
    policy: list[list[float]]

    def chances(self, state: int) -> list[float]:
        return self.policy[state]

    def story(self) -> str:
        return f"where the policy is {show(self.policy[self.state])}"


def _fixed_actions(calls: list[FollowsPolicy], rerun: Rerun) -> list[Any]:
    """The only action taken under each of two rows, which no one random number leads to the likeliest action of."""
    case = calls[0].case
    probes = rerun(case | {"info": case["info"] | {"policy": [[0.4, 0.3, 0.3], [0.3, 0.3, 0.4], [1, 0, 0]]}})
    return [action for call in probes if len(call.counts) == 1 for action in call.counts]


ACTION_MISTAKES = [
    *ANY_POLICY,
    Mistake(
        "likeliest-action",
        "You always take the policy's likeliest action.",
        "The policy gives chances. Draw from them, as `rand_generator.choice(..., p=policy[state])` does.",
        evidence=lambda calls, rerun: _fixed_actions(calls, rerun) == [0, 2],
    ),
    Mistake(
        "generator-reseeded",
        "Your draws are not random: in each state the same action comes every time.",
        "Make the random generator once, in `agent_init`. One that is seeded anew repeats its first number.",
        evidence=lambda calls, rerun: (
            _fixed_actions(calls, rerun) in ([0, 0], [0, 1], [1, 1], [1, 2], [2, 2])
            and calls[0].counts != calls[1].counts
        ),
    ),
    Mistake(
        "policy-ignored",
        "Every action is equally likely, whatever the policy says.",
        "Pass the policy's row for this state as the chances: `p=self.policy[state]`.",
        chances=lambda a, state: [1 / len(a.policy[state])] * len(a.policy[state]),
    ),
    Mistake(
        "same-state-policy",
        "You draw from the same row of the policy in every state.",
        "Use the row of the state you landed on: `self.policy[state]`.",
        acts_in=lambda a: 0,
    ),
]


def draw_info(draw: Draw, states: int, actions: int, readable: bool) -> dict[str, Any]:
    """Rows hold a zero or are all on one action, so that a single action can show that the wrong row was used."""
    shapes = [[0.75, 0.25], [1.0], *([[0.5, 0.25, 0.25]] if actions > 2 else [])]
    rows = st.sampled_from(shapes).flatmap(lambda row: st.permutations(row + [0.0] * (actions - len(row))))
    return {"policy": [draw(rows) for _ in range(states)], "seed": draw(st.integers(1, 9999))}


def _telling_rows(case: Case) -> bool:
    first, second = case["info"]["policy"][:2]
    return bool(first == [0.75, 0.25, 0] and second == [0.25, 0.25, 0.5])


SETUP = Setup(Agent("values", ("last_state",)), draw_info)
CHOICES = Choices(SETUP, {"two unlike rows": _telling_rows})
SAFE_PATH = [36, 24, 12, *range(12), 23, 35]  # up the left wall, along the top, down the right wall


class CliffWalk(Trial):
    """For the picture: episodes that start ever further back, so that with whole steps right code ends up exact."""

    driver = SETUP.driver.final_table
    seen = list[float]

    def calls(self, case: Case, seen: list[float]) -> list[Facts]:
        return [{"values": dict(zip(range(48), seen, strict=True))}]


def _walks() -> Case:
    moves: list[list[Any]] = []
    for path in (SAFE_PATH[start:] for start in reversed(range(len(SAFE_PATH)))):
        moves += [["agent_start", path[0]], *(["agent_step", -1, to] for _, to in pairwise(path)), ["agent_end", -1]]
    info = {"policy": [[0.25] * 4] * 48, "discount": 0.9, "step_size": 1.0, "seed": 0}
    return {"info": info, "table": [[0.0]] * 48, "moves": moves}


WALKS = _walks()


def cliff_picture(call: object, run: Callable[[Trial, Case], list[Facts]]) -> Grids | None:
    true = {state: -sum(0.9**k for k in range(steps)) for steps, state in enumerate(reversed(SAFE_PATH), 1)}
    for learnt in run(CliffWalk(), WALKS):
        yours = {state: value for state, value in learnt["values"].items() if value or state in true}
        if not all(math.isclose(value, true.get(state, 0), abs_tol=0.05) for state, value in yours.items()):
            caption = "The safe path round the cliff, after 17 episodes with step size 1 and discount 0.9"
            marks = {36: "start", **dict.fromkeys(range(37, 47), "cliff"), 47: "goal"}
            finite = {state: value if math.isfinite(value) else None for state, value in yours.items()}
            return Grids(caption, 4, 12, finite, dict(true), marks)
    return None


LAB = Lab(
    "td0",
    "Evaluate a fixed policy with TD(0)",
    "TDAgent",
    [
        Exercise("agent_step", step_checks(Steps(SETUP), TD0, STEP, CHOICES, FollowsPolicy, ACTION_MISTAKES)),
        Exercise("agent_end", [Check({UPDATES: 5}, Endings(SETUP), TD0, END)]),
    ],
    lesson=1,
    traits={"policy", "values"},
    bare_functions=True,
    picture=cliff_picture,
)
