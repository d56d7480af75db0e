"""Dyna-Q+: planning with a bonus for what has long gone untried (Sutton and Barto, 2018, section 8.3)."""

from typing import Any

from grader.labs.dyna_q import DynaQ, draw_dyna_info
from grader.labs.dyna_q.mistakes import MODEL_MISTAKES, PLANNING_MISTAKES
from grader.labs.dyna_q_plus.mistakes import AGEING_MISTAKES, BONUS_MISTAKES, REAL_BONUS, UNTRIED_MISTAKES
from grader.labs.dyna_q_plus.rule import Ageing, PlanningInStepWithBonus, PlanningWithBonus, RememberingUntried
from grader.labs.kit import st
from grader.labs.kit.episodes import Setup
from grader.labs.kit.lab import Check, Draw, Lab, Trial
from grader.labs.kit.rule import Mistake


def draw_plus_info(draw: Draw, states: int, actions: int, readable: bool) -> dict[str, Any]:
    kappa = draw(st.sampled_from([0.2, 0.5] if readable else [0.3, 0.05, 0.001, 0.0]))
    return draw_dyna_info(draw, states, actions, readable) | {"kappa": kappa}


class DynaQPlus(DynaQ):
    setup = Setup(DynaQ.setup.driver, draw_plus_info)
    remembering = RememberingUntried
    planning = PlanningWithBonus
    planning_in_step = PlanningInStepWithBonus
    model_mistakes = (*MODEL_MISTAKES, *UNTRIED_MISTAKES)
    planning_mistakes = (*PLANNING_MISTAKES, *BONUS_MISTAKES)
    direct_mistakes = (REAL_BONUS,)

    def bookkeeping(self, trial: Trial, model_mistakes: list[Mistake]) -> list[Check]:
        ageing = Check({"ages `tau`, and zeroes the pair taken": 1}, trial, Ageing, AGEING_MISTAKES, has_line=False)
        return [*super().bookkeeping(trial, model_mistakes), ageing]


LAB = Lab(
    "dyna-q-plus", "Keep exploring in a changing world: Dyna-Q+", "DynaQPlusAgent", DynaQPlus().exercises(), lesson=7
)
