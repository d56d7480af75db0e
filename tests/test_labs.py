"""The references and the rules, held to numbers worked by hand, to Gymnasium, and to each other."""

from copy import deepcopy
from itertools import product

import gymnasium
import numpy as np
import pytest
from helpers import LABS, TD0, edited, graded, reference, result
from hypothesis import given
from hypothesis import strategies as st

from grader.authoring.validate import validate
from grader.catalogue import LabRef, load, private_cases
from grader.labs import cliff_world, dp, dyna_q, dyna_q_plus, nstep
from grader.labs.expected_sarsa import expected_sarsa
from grader.labs.q_learning import q_learning
from grader.labs.sarsa import sarsa
from grader.labs.td0 import td0
from grader.labs.td_lambda import td_lambda
from grader.mistakes.builtins import outcomes
from grader.shapes.choices import WRONG, surprise

Step = nstep.Step
LESSON = edited(reference("nstep"), "last.reward if", "0.0 if")


def after(rule, inputs, **more):
    """The table, which is a rule's first input, once the rule has changed it."""
    inputs = deepcopy({name: (inputs | more)[name] for name in rule.rule().parameters})
    rule(**inputs)
    return next(iter(inputs.values()))


def defined(source, **supplied):
    exec(source, supplied)
    return supplied


@pytest.mark.parametrize("lab", LABS)
def test_the_reference_has_full_marks_on_fresh_cases_too(lab):
    report = graded(reference(lab), private_cases={lab: private_cases(LabRef(lab), seed=2, times=5)})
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
    step = {"values": [0, 1], "state": 0, "reward": -1, "next_state": 1, "step_size": 0.1, "discount": 0.99}
    assert [after(td0, step, done=done)[0] for done in (False, True)] == pytest.approx([-0.001, -0.1])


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
    batch = [[Step(0, 0, 1, False), Step(0, 0, 2, False), Step(0, 0, 10, end)] for end in (True, False)]
    assert nstep.eligibility_trace([[5, -1]], batch)["targets"] == [
        pytest.approx([each, -1]) for each in (12.781, 7.8805)
    ]


def test_the_lessons_ending_passes_with_a_note_and_a_mixture_fails():
    assert "loses the last reward" in graded(LESSON).exercises[0].notes[0]
    assert not graded(edited(LESSON, "0.0 if", "last.reward * (len(series) == 1) if")).passed


def test_cliff_world_is_gymnasiums_on_every_state_and_action():
    theirs = gymnasium.make("CliffWalking-v1").unwrapped.P
    world = defined(reference("cliff-world"))["CliffWalkEnvironment"]()
    world.env_init({})
    for state, action in product(range(37), range(4)):  # the walker never stands on the cliff or the goal
        ((_, following, reward, ends),) = theirs[state][(0, 3, 2, 1)[action]]
        world.agent_loc = divmod(state, 12)
        by_rule = tuple(cliff_world.env_step(4, 12, *world.agent_loc, action, episode=1).values())
        assert world.env_step(action) == (reward, following, ends) == by_rule[:3]


numbers, rates, index = st.integers(-50, 50).map(float), st.floats(0.01, 1), st.integers(0, 2)
steps = st.fixed_dictionaries(
    {
        "q": st.lists(st.lists(numbers, min_size=3, max_size=3), min_size=3, max_size=3),
        **dict.fromkeys(["state", "action", "next_state"], index),
        **dict.fromkeys(["step_size", "discount"], rates),
        "reward": numbers,
        "done": st.booleans(),
    }
)


@given(steps)
def test_sarsa_and_expected_sarsa_are_q_learning_when_greedy(step):
    best = int(np.argmax(step["q"][step["next_state"]]))
    assert after(expected_sarsa, step, epsilon=0) == after(sarsa, step, next_action=best) == after(q_learning, step)


@given(steps, rates)
def test_expected_sarsa_is_the_mean_of_sarsa(step, epsilon):
    chances = epsilon / 3 + (1 - epsilon) * np.eye(3)[np.argmax(step["q"][step["next_state"]])]
    tables = [after(sarsa, step, next_action=action) for action in range(3)]
    assert np.allclose(after(expected_sarsa, step, epsilon=epsilon), np.average(tables, 0, chances))


@given(steps, st.lists(index))
def test_td_lambda_at_zero_is_td0(step, earlier):
    step |= {"values": step["q"][0], "visited": [*earlier, step["state"]]}
    assert after(td_lambda, step, lam=0) == after(td0, step)


@given(steps)
def test_replaying_a_step_is_q_learning_on_it(step):
    outcome = -1 if step["done"] else step["next_state"], step["reward"]
    step |= {"model": {(step["state"], step["action"]): outcome}, "planning_steps": 1, "tau": [[9.0] * 3] * 3}
    assert after(dyna_q.plan, step) == after(dyna_q_plus.plan, step, kappa=0) == after(q_learning, step)
    assert after(dyna_q_plus.plan, step, kappa=1) == after(q_learning, step, reward=step["reward"] + 3)


def test_planning_may_replay_the_pairs_in_any_order():
    inputs = {"q": [[0.0], [0.0]], "model": {(0, 0): (1, 0), (1, 0): (-1, 8)}, "step_size": 0.5, "discount": 1}
    tables = outcomes(lambda: after(dyna_q.plan, inputs, planning_steps=2))
    assert sorted(tables) == [[[0], [0]], [[0], [4]], [[0], [6]], [[2], [4]]]


def test_value_iteration_solves_the_bellman_equations_on_frozen_lake():
    rewards, chances = np.zeros((2, 16, 4, 16))
    for state, actions in gymnasium.make("FrozenLake-v1").unwrapped.P.items():
        for action, results in actions.items():
            for chance, following, reward, _ in results:
                chances[state, action, following] += chance
                rewards[state, action, following] = reward
    env, V, pi = dp.Environment(), np.zeros(16), np.zeros((16, 4))
    vars(env).update(states=16, actions=4, rewards=rewards, chances=chances)
    for _, state in product(range(110), range(16)):
        dp.bellman_optimality_update(env, V, state, 0.9)
        dp.q_greedify_policy(env, V, pi, state, 0.9)
    moves, paid = np.einsum("sa,sat->st", pi, chances), np.einsum("sa,sat->s", pi, chances * rewards)
    exact = np.linalg.solve(np.eye(16) - 0.9 * moves, paid)
    assert np.allclose(V, exact, atol=1e-5) and exact[0] == pytest.approx(0.0689, abs=1e-4)
    assert np.allclose(exact, (chances * (rewards + 0.9 * exact)).sum(2).max(1))
    for state in range(16):
        dp.bellman_update(env, V, pi, state, 0.9)
    assert np.allclose(V, exact, atol=1e-5)


class Logged(gymnasium.Wrapper):
    def reset(self, **options):
        self.log.append([super().reset(**options)[0]])
        return self.log[-1][0], {}

    def step(self, action):
        self.log[-1].append((action, *(outcome := super().step(action))[:3]))
        return outcome


@pytest.mark.parametrize("lab", ["q-learning", "sarsa", "expected-sarsa"])
def test_the_loop_and_the_agent_learn_the_same_table_from_the_same_moves(lab):
    np.random.seed(0)
    env, env.log = Logged(gymnasium.make("CliffWalking-v1")), []
    table = defined(reference(f"{lab}-loop"))[lab.replace("-", "_")](env, 5, 0.5, 0.9, 0.2)
    agent = defined(reference(lab))[load(LabRef(lab)).targets[0].name]()
    agent.agent_init({"num_states": 48, "num_actions": 4, "epsilon": 0.2, "step_size": 0.5, "discount": 0.9, "seed": 0})
    for start, *moves in env.log:
        agent.choose_action = lambda state, actions=iter(moves): next(actions)[0]  # noqa: B008
        agent.agent_start(start)
        for _, state, reward, ended in moves:
            agent.agent_end(reward) if ended else agent.agent_step(reward, state)
    assert np.allclose(agent.q, table) and table.any()


@pytest.mark.parametrize(("lab", "highest_row"), [("q-learning", {2}), ("sarsa", {0, 1})])
def test_q_learning_takes_the_edge_and_sarsa_the_safe_path(lab, highest_row):
    np.random.seed(1)
    env = gymnasium.make("CliffWalking-v1")
    table = defined(reference(f"{lab}-loop"))[lab.replace("-", "_")](env, 500, 0.25, 1, 0.1)
    path = [env.reset()[0]]
    while path[-1] != 47 and len(path) < 30:
        path.append(env.step(table[path[-1]].argmax())[0])
    assert path[-1] == 47 and min(path) // 12 in highest_row


@pytest.mark.parametrize(("chance", "draws"), list(product([0.2, 0.25, 0.5, 2 / 3, 0.75], [100, 400, 1600])))
def test_the_exact_chance_of_a_false_alarm(chance, draws):
    chances = [1.0]
    for _ in range(draws):
        chances = np.convolve(chances, [1 - chance, chance])
    alarm = sum(each for count, each in enumerate(chances) if surprise(count, chance * draws, draws) >= WRONG)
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


@pytest.mark.parametrize("lab", LABS)
def test_a_built_in_lab_passes_the_checks_that_an_instructors_own_must(lab):
    validate(load(LabRef(lab)))
