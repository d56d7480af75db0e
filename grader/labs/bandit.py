"""Bandits: sample averages, ε-greedy choice and a constant step size (Sutton and Barto, 2018, sections 2.2 to 2.5)."""

from typing import Any

from grader.authoring import Lab, array, best_actions, epsilon_greedy, items, mixed, np, one_of, rule

lab = Lab("bandit", "Explore or exploit: ten-armed bandits", lesson=1)


@lab.exercise(q_values=one_of(items("arms"), array("arms")))
def argmax(q_values: list[float]) -> list[float]:
    return mixed(len(q_values), 0, [], best_actions(q_values))


argmax.gives_chances, argmax.points = True, 2
argmax.also_cases = [{"q_values": values} for values in ([-2e6, -1e6, -3e6], [0, 0, 0, 0], [1e-9, 2e-9, 0], [7])]
argmax.mistake(
    "maximum-starts-at-zero",
    "When all the values are very low, you do not find the best.",
    edit=[("best_actions(X)", f"best_actions(X) if max(X) > {floor} else [0]") for floor in (0, -1, -1000)],
)
lab.expect("argmax", marks=None)  # many notebooks have a function of this name


def any_best(q_values: Any) -> Any:
    """Stands in for the student's `argmax` while that is wrong."""
    return np.random.choice(np.flatnonzero(np.asarray(q_values) == max(q_values)))


@rule
def sample_average(q_values: list[float], arm_count: list[float], action: int, reward: float) -> None:
    arm_count[action] += 1
    step_size = 1 / arm_count[action]
    q_values[action] += step_size * (reward - q_values[action])


COUNT = "Add 1 to the count of the arm that was pulled, once, and then take 1 / count as the step size."
sample_average.mistake("pull-counted-twice", "You count each pull twice.", COUNT, edit=("X += 1", "X += 2"))
sample_average.mistake(
    "pull-counted-twice", edit=("X += 1", "X += 2", "1 / arm_count[action]", "1 / (arm_count[action] - 1)")
)
sample_average.mistake(
    "pull-not-counted",
    "The count of the arm that was pulled does not go up.",
    COUNT,
    edit=("X += 1", "pass", "1 / arm_count[action]", "1 / (arm_count[action] + 1)"),
)
sample_average.mistake(
    "wrong-count",
    "Your step size is not 1 / the number of times that this arm has been pulled.",
    COUNT,
    edit=[("1 / arm_count[action]", f"1 / ({count})") for count in ("sum(arm_count)", "arm_count[action] + 1")],
)


@rule
def constant_step(q_values: list[float], action: int, reward: float, step_size: float) -> None:
    q_values[action] += step_size * (reward - q_values[action])


constant_step.mistake(
    "sample-average-kept",
    "You still take 1 / count as the step size.",
    "This agent uses the constant `self.step_size`, so that it can follow arms that change.",
    edit=("step_size", "1 / (arm_count[action] + 1)"),
)


@rule
def greedy(row: list[float]) -> list[float]:
    return mixed(len(row), 0, range(len(row)), best_actions(row))


greedy.mistake("explores-when-greedy", "You explore.", "This agent always takes a best arm.", edit=("0", "epsilon"))

lab.bandit("GreedyAgent", sample_average, greedy, needs={"argmax": any_best})
lab.bandit("EpsilonGreedyAgent", sample_average, epsilon_greedy, needs={"argmax": any_best})
lab.bandit("EpsilonGreedyAgentConstantStepsize", constant_step, epsilon_greedy, needs={"argmax": any_best})
