"""Dyna-Q: Q-learning that also replays a learnt model (Sutton and Barto, 2018, section 8.2)."""

from collections.abc import Sequence
from typing import Any

from grader.labs.drivers.planners import Planner
from grader.labs.dyna_q.mistakes import (
    END_MODEL_MISTAKES,
    MODEL_MISTAKES,
    NOT_EVERY_PAIR,
    PLANNING_CHANGES_MORE,
    PLANNING_MISTAKES,
    PLANS_IN_STEP_MISTAKES,
    STEP_MODEL_MISTAKES,
)
from grader.labs.dyna_q.rule import (
    LeavesTheRestAlone,
    Planning,
    PlanningInStep,
    ReachesEveryPair,
    Remembering,
    RememberingStep,
)
from grader.labs.dyna_q.trial import (
    DirectEndings,
    DirectSteps,
    LongPlans,
    ModelUpdates,
    PlannedEndings,
    PlannedSteps,
    Plans,
)
from grader.labs.kit import st
from grader.labs.kit.agent import UPDATES, step_checks
from grader.labs.kit.control import (
    EPSILON_GREEDY,
    Q_END,
    Q_STEP,
    SARSA_TARGET,
    EpsilonGreedy,
    choices,
    draw_control_info,
)
from grader.labs.kit.episodes import Setup
from grader.labs.kit.lab import Check, Draw, Exercise, Lab, Trial
from grader.labs.kit.rule import Mistake
from grader.labs.q_learning import MAXIMUM_MISTAKES, QLearning


def draw_dyna_info(draw: Draw, states: int, actions: int, readable: bool) -> dict[str, Any]:
    info = draw_control_info(draw, states, actions, readable)
    info["random_seed"] = info.pop("seed")
    return info | {"planning_random_seed": draw(st.integers(1, 9999)), "planning_steps": 0}


class DynaQ:
    """The lab, in pieces that Dyna-Q+ can replace."""

    setup = Setup(Planner("q_values", ("past_state", "past_action")), draw_dyna_info)
    remembering: type[Remembering] = Remembering
    planning: type[Planning] = Planning
    planning_in_step: type[PlanningInStep] = PlanningInStep
    model_mistakes: Sequence[Mistake] = MODEL_MISTAKES
    planning_mistakes: Sequence[Mistake] = PLANNING_MISTAKES
    direct_mistakes: Sequence[Mistake] = ()

    def bookkeeping(self, trial: Trial, model_mistakes: list[Mistake]) -> list[Check]:
        return [Check({"tells the model what happened": 1}, trial, RememberingStep, model_mistakes, has_line=False)]

    def then_plans(self, trial: Trial) -> Check:
        mistakes = PLANS_IN_STEP_MISTAKES
        return Check({"then plans": 1}, trial, self.planning_in_step, mistakes, builds_on_earlier=True, has_line=False)

    def exercises(self) -> list[Exercise]:
        setup, actions = self.setup, choices(self.setup)
        steps, endings = DirectSteps(setup), DirectEndings(setup)
        step_mistakes = [*Q_STEP, SARSA_TARGET, *MAXIMUM_MISTAKES, *self.direct_mistakes]
        updates, remembers, *acts = step_checks(steps, QLearning, step_mistakes, actions, EpsilonGreedy, EPSILON_GREEDY)
        model = Check({"stores the latest outcome": 2}, ModelUpdates(setup), self.remembering, self.model_mistakes)
        replays = Check(
            {"replays the model as Q-learning would": 4}, Plans(setup), self.planning, self.planning_mistakes
        )
        only_reads = Check(replays.parts, replays.trial, LeavesTheRestAlone, [PLANNING_CHANGES_MORE], has_line=False)
        spread = Check({"replays every pair": 1}, LongPlans(setup, "long plans"), ReachesEveryPair, [NOT_EVERY_PAIR])
        step = [
            updates,
            remembers,
            *self.bookkeeping(steps, STEP_MODEL_MISTAKES),
            self.then_plans(PlannedSteps(setup, "planned steps")),
            *acts,
        ]
        end = [
            Check({UPDATES: 3}, endings, QLearning, [*Q_END, *self.direct_mistakes]),
            *self.bookkeeping(endings, END_MODEL_MISTAKES),
            self.then_plans(PlannedEndings(setup, "planned endings")),
        ]
        return [
            Exercise("update_model", [model._replace(has_line=False)]),
            Exercise("planning_step", [only_reads, replays, spread._replace(builds_on_earlier=True, has_line=False)]),
            Exercise("agent_start", acts[:1]),
            Exercise("agent_step", step),
            Exercise("agent_end", end),
        ]


LAB = Lab("dyna-q", "Plan with a learnt model: Dyna-Q", "DynaQAgent", DynaQ().exercises(), lesson=6)
