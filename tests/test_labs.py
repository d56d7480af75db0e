"""The references and the rules, held to numbers worked by hand, to Gymnasium, and to each other."""

from collections import namedtuple
from itertools import product

import gymnasium
import numpy as np
import pytest
from helpers import LABS, TD0, edited, graded, ids, reference, result
from hypothesis import given
from hypothesis import strategies as st

from grader.cases import private_cases
from grader.catalogue import LabRef
from grader.labs.cliff_world.rule import Stepping
from grader.labs.dyna_q.rule import Planning, PlanningInStep
from grader.labs.dyna_q_plus.rule import PlanningWithBonus
from grader.labs.expected_sarsa import ExpectedSarsa
from grader.labs.kit.actions import WRONG, surprise
from grader.labs.nstep.rule import Targets
from grader.labs.q_learning import QLearning
from grader.labs.td0 import TD0 as TD0Rule

Step = namedtuple("Step", "state action reward done")
LESSON = edited(reference("nstep"), "last.reward if", "0.0 if")


def defined(source, **supplied):
    exec(source, supplied)
    return supplied


@pytest.mark.parametrize("lab", LABS)
def test_the_reference_has_full_marks_on_fresh_cases_too(lab):
    report = graded(reference(lab), private_cases={lab: private_cases(LabRef(lab), seed=2, times=10)})
    assert {exercise.lab for exercise in report.exercises} == {lab}
    assert report.passed and report.score == report.max_score


def test_td0_worked_numbers():
    agent = defined(TD0)["TDAgent"]()
    agent.agent_init({"policy": np.ones((2, 1)), "discount": 0.99, "step_size": 0.1, "seed": 0})
    agent.values[1] = 1
    agent.agent_start(0)
    agent.agent_step(-1, 1)
    assert agent.values == pytest.approx([-0.001, 1])
    agent.values[0] = 0
    agent.agent_start(0)
    agent.agent_end(-1)
    assert agent.values == pytest.approx([-0.1, 1])
    facts = {"table": [[0], [1]], "left": 0, "left_action": 0, "reward": -1, "step_size": 0.1, "discount": 0.99}
    assert [TD0Rule(facts | {"state": state}).new() for state in (1, None)] == pytest.approx([-0.001, -0.1])


def test_a_constant_step_size_never_settles():
    agent = defined(TD0)["TDAgent"]()
    agent.agent_init({"policy": np.ones((1, 1)), "discount": 1, "step_size": 0.5})
    agent.values[0], seen = 10, []
    for target in (12, 8, 12, 8):
        agent.agent_start(0)
        agent.agent_end(target)
        seen.append(agent.values[0])
    assert seen == [11, 9.5, 10.75, 9.375]


@pytest.mark.parametrize(
    ("source", "done", "expected"), [(reference("nstep"), True, 12.781), (LESSON, True, 2.98), (LESSON, False, 7.8805)]
)
def test_nstep_worked_numbers(source, done, expected):
    series = [Step([0], 1, 1, False), Step([1], 0, 2, False), Step([2], 0, 10, done)]
    function = defined(source, cnn=lambda states: np.array([[3.0, 4.0], [5.0, -1.0]]))["eligibility_trace"]
    inputs, targets = function([series])
    assert inputs.tolist() == [[0]] and targets[0] == pytest.approx([3, expected])


def test_nstep_rule_worked_numbers():
    rule = Targets({"q": [[5, -1]]})
    returns = [rule.n_step_return([Step(0, 0, 1, False), Step(0, 0, 2, False), Step(0, 0, 10, end)]) for end in (1, 0)]
    assert returns == pytest.approx([12.781, 7.8805])


def test_either_convention_passes_unless_one_is_required():
    assert "loses the last reward" in graded(LESSON).exercises[0].notes[0]
    assert ids(graded(LESSON, convention="paper").exercises[0]) == {"last-reward-dropped"}
    assert ids(graded(reference("nstep"), convention="lesson").exercises[0]) == {"last-reward-kept"}
    assert not graded(edited(LESSON, "0.0 if", "last.reward * (len(series) == 1) if")).passed


def test_cliff_world_is_gymnasiums_on_every_state_and_action():
    theirs = gymnasium.make("CliffWalking-v1").unwrapped.P
    world = defined(reference("cliff-world"))["CliffWalkEnvironment"]()
    world.env_init({})
    for state, action in product(range(37), range(4)):  # the walker never stands on the cliff or the goal
        ((_, following, reward, ends),) = theirs[state][(0, 3, 2, 1)[action]]
        world.agent_loc = divmod(state, 12)
        rule = Stepping({"height": 4, "width": 12, "place": world.agent_loc, "action": action})
        assert world.env_step(action) == (reward, following, ends) == (rule.reward(), rule.returned(), rule.terminal())


numbers, rates, index = st.integers(-50, 50).map(float), st.floats(0.01, 1), st.integers(0, 2)
updates = st.fixed_dictionaries(
    {
        "table": st.lists(st.lists(numbers, min_size=3, max_size=3), min_size=3, max_size=3),
        **dict.fromkeys(["left", "left_action", "state"], index),
        **dict.fromkeys(["step_size", "discount"], rates),
        "reward": numbers,
    }
)


@given(updates)
def test_expected_sarsa_without_exploring_is_q_learning(facts):
    assert ExpectedSarsa(facts | {"epsilon": 0}).new() == pytest.approx(QLearning(facts).new())


@given(updates)
def test_dyna_q_without_planning_is_q_learning(facts):
    facts |= {
        "model": {(0, 0): (1, 5)},
        "planning_steps": 0,
        "planning_calls": None,
        "changes": QLearning(facts).writes(),
    }
    assert PlanningInStep(facts).agrees()


@given(updates)
def test_dyna_q_plus_without_a_bonus_plans_as_dyna_q(facts):
    model = {(0, 1): (facts["state"], facts["reward"]), (2, 0): (-1, 3)}
    facts |= {"model": model, "planning_steps": 2, "changes": {}, "tau": [[9.0] * 3] * 3}
    assert [*PlanningWithBonus(facts | {"kappa": 0}).outcomes()] == [*Planning(facts).outcomes()]
    assert [*PlanningWithBonus(facts | {"kappa": 1}).outcomes()] != [*Planning(facts).outcomes()]


@pytest.mark.parametrize(("chance", "draws"), list(product([0.2, 0.25, 0.5, 2 / 3, 0.75], [100, 400, 1600])))
def test_the_exact_chance_of_a_false_alarm(chance, draws):
    chances = [1.0]
    for _ in range(draws):
        chances = np.convolve(chances, [1 - chance, chance])
    alarm = sum(each for count, each in enumerate(chances) if surprise(count / draws, chance, draws) >= WRONG)
    assert 0 < 5000 * alarm < 1e-9


@pytest.mark.parametrize(
    "weights", ["self.policy[state] ** 2", "self.policy[state] ** 0.5", "self.policy[state] + 0.02"]
)
def test_a_slightly_bent_policy_fails(weights):
    source = edited(TD0, "p=self.policy[state]", f"p=({weights}) / sum({weights})")
    assert result(graded(source), "agent_step").score == 4


@pytest.mark.parametrize("lab", ["dyna-q", "dyna-q-plus"])
@pytest.mark.parametrize(
    ("method", "old", "new"),
    [
        ("update_model", "self.model[past_state][past_action] = (state, reward)", "raise NotImplementedError"),
        ("planning_step", "self.gamma * self.q_values[next_state]", "self.q_values[next_state]"),
        ("agent_start", "self.past_state = state", "1 / 0"),
        ("agent_step", "target = reward + self.gamma", "target = reward - self.gamma"),
    ],
)
def test_one_wrong_dyna_method_costs_no_other(lab, method, old, new):
    report = graded(edited(reference(lab), old, new))
    assert [exercise.name for exercise in report.exercises if exercise.status != "passed"] == [method]


def test_the_replays_to_try_do_not_grow_with_the_model():
    model = {(state, action): (0, 1) for state in range(9) for action in range(3)}
    facts = {"table": [[0.0] * 3] * 9, "model": model, "planning_steps": 3, "step_size": 0.5, "discount": 0.9}
    for changes in ({}, dict.fromkeys(model, 0.5)):
        assert len([*Planning(facts | {"changes": changes}).outcomes()]) <= 5**3
