"""The solved notebooks, run as scripts: the pencil answers are right, and the experiments show what they promise."""

import re
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
import pytest
from pytest import approx

REFERENCE = Path(__file__).parents[1] / "reference"
SOLUTION = re.compile(r"### BEGIN SOLUTION\n.*?### END SOLUTION\n", re.DOTALL)
EXERCISES = {
    "td0": 2,
    "nstep": 1,
    "cliff-world": 3,
    "q-learning": 2,
    "expected-sarsa": 2,
    "dyna-q": 5,
    "dyna-q-plus": 5,
    "bandit": 4,
    "dp": 3,
    "sarsa": 2,
    "td-lambda": 2,
    "q-learning-loop": 1,
    "sarsa-loop": 1,
    "expected-sarsa-loop": 1,
    "dqn": 2,
    "a3c": 1,
}
EDGE = [36, *range(24, 36), 47]


def source(lab):
    return (REFERENCE / f"{lab.replace('-', '_')}.py").read_text(encoding="utf-8")


class QuickDraws(np.random.RandomState):
    """The same draws as NumPy's, without the checks that take most of a planning agent's time."""

    def choice(self, items, **options):
        if options or isinstance(items, int):
            return super().choice(items, **options)
        return items[self.randint(len(items))] if len(items) != 1 else items[0]


def test_the_quick_draws_are_numpys():
    lists = [[7], [3, 1, 4], np.arange(50), [2, 5]] * 20
    assert [*map(QuickDraws(0).choice, lists)] == [*map(np.random.RandomState(0).choice, lists)]


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Run a lab, with `edit` applied to each solution, and return its globals. It must show `plots` plots."""
    plt.switch_backend("Agg")

    def run(lab, *, plots, ready=True, edit=lambda solution: solution):
        if "import torch" in source(lab):
            pytest.importorskip("torch")
        checked, guarded, shown = [], [], []
        grader = SimpleNamespace(
            check=lambda *work: checked.append(work), ready=lambda *work: guarded.append(work) or ready
        )
        script = tmp_path / "lab.py"
        script.write_text(SOLUTION.sub(lambda block: edit(block[0]), source(lab)), encoding="utf-8")
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, "grader", grader)
            patch.setattr(np.random, "RandomState", QuickDraws)
            patch.setattr(plt, "show", lambda: shown.append(plt.gcf().canvas.draw()))
            names = runpy.run_path(str(script))
        assert len(checked) == 1 and set(guarded) == set(checked)
        assert len(shown) == len(plt.get_fignums()) == plots
        plt.close("all")
        return SimpleNamespace(**names)

    yield run
    plt.close("all")


def test_every_reference_is_listed():
    assert {path.stem.replace("_", "-") for path in REFERENCE.glob("*.py")} == set(EXERCISES)


@pytest.mark.parametrize(
    "lab", [pytest.param(lab, marks=pytest.mark.slow) if "import torch" in source(lab) else lab for lab in EXERCISES]
)
def test_a_blank_notebook_runs_to_the_end_and_plots_nothing(lab, run):
    assert len(SOLUTION.findall(source(lab))) == EXERCISES[lab]
    run(lab, plots=0, ready=False, edit=lambda _: "raise NotImplementedError\n")


# The experiments


def test_td0_finds_the_exact_values(run):
    lab = run("td0", plots=2)
    by_hand = [-(1 - 0.99**moves) / (1 - 0.99) for moves in range(17, 0, -1)]
    assert lab.exact[lab.SAFE_PATH] == approx(by_hand)
    assert lab.agent.values[lab.SAFE_PATH] == approx(by_hand, abs=0.001)
    assert lab.estimates(10, [0.5] * 4, [12, 8] * 2) == approx([10, 11, 9.5, 10.75, 9.375])
    assert lab.estimates(0, 1 / lab.counts[:4], [12, 8] * 2) == approx([0, 12, 10, 32 / 3, 10])


@pytest.mark.slow
def test_nstep_finds_the_way_out(run):
    lab = run("nstep", plots=1)
    assert np.mean(lab.lengths[:3]) > 30 and (lab.learnt[:, 1] > lab.learnt[:, 0]).all()
    for lengths in [lab.lengths, lab.practise(seed=1), lab.practise(seed=2)]:
        assert len(lengths) == 40 and np.mean(lengths[-10:]) < 13


def test_the_cliff_world_agrees_with_gymnasium(run):
    lab = run("cliff-world", plots=1)
    assert not lab.differences
    assert lab.ax.get_title() == "Total reward -120, and the episode is over"


def greedy_paths(lab):
    if hasattr(lab, "agents"):
        return [list(lab.greedy_path(lab.env, agent)) for agent in lab.agents]
    return [list(lab.greedy_path(lab.cliff, table)) for table in lab.tables]


def assert_walks_on_the_edge(lab):
    """Q-learning in Sutton and Barto's example 6.6: the shortest path, and many falls."""
    assert greedy_paths(lab) == [EDGE] * 3
    assert lab.curve[-5:].mean() == approx(-50, abs=10)


def assert_takes_a_safe_path(lab):
    """Sarsa in the same example: a longer path, and more reward."""
    for path in greedy_paths(lab):
        assert path[-1] == 47 and not set(path) & set(range(26, 34))
    assert lab.curve[-5:].mean() == approx(-23, abs=5)


@pytest.mark.slow
def test_q_learning_walks_on_the_edge(run):
    assert_walks_on_the_edge(run("q-learning", plots=1))


@pytest.mark.parametrize("lab", ["sarsa", "expected-sarsa"])
@pytest.mark.slow
def test_on_policy_agents_take_a_safe_path(lab, run):
    assert_takes_a_safe_path(run(lab, plots=1))


@pytest.mark.slow
def test_the_q_learning_loop_walks_on_the_edge_and_learns_from_random_moves(run):
    lab = run("q-learning-loop", plots=2)
    assert_walks_on_the_edge(lab)
    assert lab.wins.mean() < 0.03
    assert lab.lake_table[0].max() == approx(0.9**5, abs=0.005)


@pytest.mark.slow
def test_the_sarsa_loop_takes_a_safe_path_and_looks_past_a_time_limit(run):
    lab = run("sarsa-loop", plots=2)
    assert_takes_a_safe_path(lab)
    assert lab.values["truncated"][-1] == approx(10, abs=0.1)
    assert lab.values["terminated"][-1] == approx(3.6, abs=0.15)


@pytest.mark.slow
def test_the_expected_sarsa_loop_takes_a_safe_path_and_gains_from_large_steps(run):
    lab = run("expected-sarsa-loop", plots=2)
    assert_takes_a_safe_path(lab)
    assert lab.by_step_size[1].mean() > lab.by_step_size[0.3].mean() > lab.by_step_size[0.1].mean()


@pytest.mark.slow
def test_planning_pays_once_the_goal_is_found(run):
    goals = run("dyna-q", plots=1).goals
    assert goals[50][-1] > goals[5][-1] > 2 * goals[0][-1]
    assert len({np.flatnonzero(curve)[0] for curve in goals.values()}) == 1


@pytest.mark.slow
def test_only_curiosity_finds_the_shortcut(run):
    late = {name: curve[-1] - curve[-501] for name, curve in run("dyna-q-plus", plots=1).goals.items()}
    the_long_way = 500 / 11
    assert late["plain"] < the_long_way < 1.3 * the_long_way < late["curious"]


@pytest.mark.slow
def test_exploring_pays_and_a_constant_step_size_follows_a_change(run):
    lab = run("bandit", plots=2)
    (greedy, _), (exploring, _) = lab.steady.values()
    assert greedy[-100:].mean() == approx(greedy[50:150].mean(), abs=0.03)
    assert exploring[-100:].mean() > greedy[-100:].mean() + 0.2
    (averaging, _), (constant, _) = lab.changing.values()
    assert averaging[450:650].mean() < -0.5 and constant[450:650].mean() > 0.5


def solve_frozen_lake(map_name, actions, gamma):
    """The action values of a policy, from its Bellman equations and Gymnasium's own table of moves."""
    rules = gym.make("FrozenLake-v1", map_name=map_name).unwrapped.P
    states = np.arange(len(rules))
    rewards, moves = np.zeros((len(rules), 4)), np.zeros((len(rules), 4, len(rules)))
    for state, action in np.ndindex(rewards.shape):
        for chance, landed, reward, done in rules[state][action]:
            rewards[state, action] += chance * reward
            moves[state, action, landed] += 0 if done else chance
    values = np.linalg.solve(np.eye(len(rules)) - gamma * moves[states, actions], rewards[states, actions])
    return values, rewards + gamma * moves @ values


@pytest.mark.parametrize(("method", "map_name"), [("value_iteration", "8x8"), ("policy_iteration", "4x4")])
@pytest.mark.slow
def test_dynamic_programming_solves_the_bellman_equations(method, map_name, run):
    lab = run("dp", plots=0, ready=False)
    history, policy = getattr(lab, method)(lab.Lake(map_name), 0.99)
    values, action_values = solve_frozen_lake(map_name, policy.argmax(axis=1), 0.99)
    assert action_values.max(axis=1) == approx(values)  # no action does better, so these are the optimal values
    assert history[-1] == approx(values, abs=1e-4)


@pytest.mark.slow
def test_the_planned_policy_wins_four_games_in_five(run):
    lab = run("dp", plots=2)
    assert lab.history[-1][0] == approx(0.54, abs=0.005)
    assert lab.share_of_wins(lab.lake, lab.policy, seed=1) == approx(0.8, abs=0.07)


@pytest.mark.slow
def test_traces_carry_a_reward_back_and_a_middling_lambda_is_best(run):
    lab = run("td-lambda", plots=2)
    for trace_decay, values in lab.after_one_walk.items():
        assert values == approx([0] * 9 + [0.5 * trace_decay**back for back in range(9, -1, -1)])
    none, middling, full = lab.errors.values()
    assert min(middling) < min(none) < min(full)
    assert np.argmin(full) < np.argmin(middling) < np.argmin(none)
    assert full[-1] > lab.TRUE_VALUES.std()


@pytest.mark.slow
def test_dqn_balances_the_pole(run):
    lab = run("dqn", plots=1)
    assert lab.lengths[:10].mean() < 50 and np.median(lab.lengths[-10:]) > 150
    assert [lab.agent.act(np.radians([0, 0, 6 * side, 45 * side])) for side in (-1, 1)] == [0, 1]
    assert lab.upright > 1 / (1 - 0.95)


@pytest.mark.slow
def test_a3c_balances_the_poles(run):
    lab = run("a3c", plots=1)
    lengths = lab.episodes[:, 1]
    assert lengths[:20].mean() < 30 and lengths[-20:].mean() > 100
    states = np.radians([[0, 0, 8, 50], [0, 0, 8, -50], [0, 0, -8, -50]]) * lab.SCALE
    logits, (falling_right, righting, _) = lab.agent.network(lab.torch.tensor(states).float())
    assert logits[[0, 2]].argmax(dim=1).tolist() == [1, 0]
    assert falling_right < righting


# The pencil work


@pytest.fixture
def load(run):
    return lambda lab: run(lab, plots=0, ready=False)


@pytest.mark.parametrize(
    ("lab", "name", "epsilon", "answers"),
    [
        ("q-learning", "QLearningAgent", 1, [-2.85] * 3),
        ("sarsa", "SarsaAgent", 1, [-3.3, -2.85, -4.2]),
        ("expected-sarsa", "ExpectedSarsaAgent", 0.3, [-3.03] * 3),
    ],
)
def test_pencil_answers_of_the_control_agents(lab, name, epsilon, answers, load):
    agent = getattr(load(lab), name)()
    agent.agent_init({"num_states": 2, "num_actions": 3, "epsilon": epsilon, "step_size": 0.5, "discount": 0.9})
    for next_action, answer in enumerate(answers):
        agent.choose_action = lambda _, action=next_action: action
        agent.q[:] = [[-2, -2, -2], [-4, -3, -6]]
        action = agent.agent_start(0)
        agent.agent_step(-1, 1)
        assert agent.q[0, action] == approx(answer)


@pytest.mark.parametrize(("name", "goes_on"), [("q_learning", -2.85), ("sarsa", -4.2), ("expected_sarsa", -3.03)])
@pytest.mark.parametrize(("terminated", "truncated"), [(True, False), (False, True), (True, True)])
def test_pencil_answers_of_the_loops(name, goes_on, terminated, truncated, load):
    """Four episodes of one step fill the table: at α = 0.5, a first ending leaves half of its reward there."""
    loop = getattr(load(f"{name}_loop"), name)
    endings = [(1, 0, -8), (1, 1, -6), (1, 2, -12), (0, 0, -4)]
    episodes = [(state, action, (1, reward, True, False, {})) for state, action, reward in endings]
    episodes.append((0, 0, (1, -1, terminated, truncated, {})))
    world = SimpleNamespace(observation_space=gym.spaces.Discrete(2), action_space=gym.spaces.Discrete(3))

    def reset():
        state, action, outcome = episodes.pop(0)
        choices = iter([action, 2])
        loop.__globals__["epsilon_greedy"] = lambda *_: next(choices)
        world.step = lambda _: outcome
        return state, {}

    world.reset = reset
    table = loop(world, len(episodes), alpha=0.5, gamma=0.9, epsilon=0.3)
    assert table[1] == approx([-4, -3, -6])
    assert table[0, 0] == approx(-1.5 if terminated else goes_on)


@pytest.mark.parametrize(
    ("name", "estimates", "shares"),
    [
        ("GreedyAgent", [1, 1, 0.5], [0.5, 0.5, 0]),
        ("EpsilonGreedyAgent", [1, 1, 0.5], [0.45, 0.45, 0.1]),
        ("EpsilonGreedyAgentConstantStepsize", [1, 1.7, 0.5], [0.1, 0.8, 0.1]),
    ],
)
def test_pencil_answers_of_the_bandit(name, estimates, shares, load):
    agent = getattr(load("bandit"), name)(num_actions=3, epsilon=0.3)
    np.random.seed(0)
    arms = []
    for _ in range(2000):
        agent.q_values, agent.arm_count, agent.last_action = [1, 2, 0.5], [4, 2, 1], 1
        arms.append(agent.agent_step(-1))
    assert agent.q_values == approx(estimates)
    assert np.bincount(arms, minlength=3) / len(arms) == approx(shares, abs=0.04)


def test_pencil_answers_of_dynamic_programming(load):
    lab = load("dp")
    wait_or_jump = np.array([[[-1, 1], [0, 0]], [[-6, 0.2], [-2, 0.8]]])
    world = SimpleNamespace(S=[0, 1], A=[0, 1], transitions=lambda _, action: wait_or_jump[action])
    start, evaluated, optimal = np.array([[-10.0, 0]] * 3)
    policy = np.array([[0.75, 0.25]] * 2)
    lab.bellman_update(world, evaluated, policy, 0, 0.9)
    lab.q_greedify_policy(world, start, policy, 0, 0.9)
    lab.bellman_optimality_update(world, optimal, 0, 0.9)
    assert (evaluated[0], *policy[0], optimal[0]) == approx((-8.65, 0, 1, -4.6))


@pytest.mark.parametrize(("trace_decay", "values"), [(0.5, [1.16, 0.4]), (0, [1, 0])])
def test_pencil_answers_of_td_lambda(trace_decay, values, load):
    agent = load("td-lambda").TDLambdaAgent()
    agent.agent_init({"policy": np.ones((2, 1)), "discount": 0.8, "step_size": 0.1, "lambda": trace_decay})
    agent.agent_start(0)
    agent.agent_step(0, 1)
    agent.agent_step(0, 0)
    agent.agent_end(10)
    assert agent.values == approx(values) and not agent.traces.any()


@pytest.mark.slow
def test_pencil_answers_of_dqn(load):
    lab = load("dqn")
    torch, agent = lab.torch, lab.Agent(2, 2, seed=0)
    agent.qnetwork_local, agent.qnetwork_target = local, target = [torch.nn.Linear(2, 2, bias=False) for _ in range(2)]
    local.weight.data, target.weight.data = torch.tensor([[[2.0, 5], [4, 1]], [[3, 10], [20, 7]]]).mT
    agent.optimizer = torch.optim.SGD(local.parameters(), lr=0.5)
    actions, rewards, dones = torch.tensor([[0.0, 1], [1, -1], [0, 1]])[..., None]
    agent.learn((torch.eye(2), actions.long(), rewards, torch.eye(2), dones), gamma=0.9)
    assert local.weight.T.detach().numpy() == approx(np.array([[6, 5], [4, 0]]))  # halfway to the targets, 10 and −1
    assert target.weight.grad is None and target.weight[0, 0].item() == approx(3 + lab.TAU * (6 - 3))


@pytest.mark.parametrize(("done", "advantage"), [(False, 1.97), (True, -1)])
@pytest.mark.slow
def test_pencil_answers_of_a3c(done, advantage, load):
    lab = load("a3c")
    torch, agent = lab.torch, lab.Agent(2)
    outputs = torch.tensor([[0.0, 0, 2], [0, 0, 3]], requires_grad=True)  # two logits and a value, for each state
    agent.network = lambda states: (states @ outputs[:, :2], states @ outputs[:, 2])
    agent.step(np.array([[1, 0]]), np.array([0]), np.array([1.0]), np.array([[0, 1]]), np.array([done]))
    assert outputs.grad.numpy() == approx(advantage * np.array([[-0.5, 0.5, -2], [0, 0, 0]]), abs=1e-5)


# Wrong answers that run


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("lab", "right", "wrong", "plots", "message"),
    [
        ("nstep", "gamma * total", "gamma + 9 * total", 1, "blown up"),
        ("q-learning", "* error", "* error**2", 1, "blown up"),
        ("dyna-q-plus", "* (target -", "* (target +", 1, "blown up"),
        ("bandit", "(reward - self.q_values[arm])", "np.exp(9 + self.q_values[arm])", 2, "blown up"),
        ("dp", "gamma * V", "9 + 9 * V", 2, "reaches the goal"),
        ("q-learning-loop", "while not (terminated or truncated)", "for _ in range(300)", 0, "goes on after"),
        ("sarsa-loop", "range(num_episodes)", "range(50 * num_episodes)", 0, "goes on after"),
        ("dqn", "gamma * (1 - dones)", "gamma / (1 - dones)", 1, "blown up"),
        ("a3c", "advantage**2", "advantage**0.5", 1, "blown up"),
    ],
)
@pytest.mark.slow
def test_an_experiment_survives_a_runaway_answer(lab, right, wrong, plots, message, run, capsys):
    run(lab, plots=plots, edit=lambda solution: solution.replace(right, wrong))
    assert message in capsys.readouterr().out
