"""Dynamic programming: evaluating, improving and optimising in one state (Sutton and Barto, 2018, chapter 4)."""

from itertools import combinations
from typing import Any

from grader.authoring import Lab, any_of, array, chances, discount, index, instance, items, np, reward, show, size

lab = Lab("dp", "Solve a known world by dynamic programming", lesson=2)


class Environment:
    rewards: Any
    chances: Any
    states: int
    actions: int

    S = property(lambda self: list(range(self.states)))
    A = property(lambda self: list(range(self.actions)))

    def transitions(self, s: int, a: int) -> Any:
        """A row for each next state: its reward, then its chance."""
        return np.stack([self.rewards[s][a], self.chances[s][a]], axis=1)


WORLD = instance(
    Environment,
    states=size("S"),
    actions=size("A"),
    rewards=items("S", items("A", items("S", reward()))),
    chances=items("S", items("A", chances("S", zeros=True))),
)
INPUTS = {"env": WORLD, "V": array("S"), "s": index("S", role="state"), "gamma": discount()}
POLICY = array("S", of=chances("A", zeros=True))


@lab.exercise(pi=POLICY, **INPUTS)
def bellman_update(env: Environment, V: Any, pi: Any, s: int, gamma: float) -> None:
    q = [sum(p * (r + gamma * V[s2]) for s2, (r, p) in enumerate(env.transitions(s, a))) for a in env.A]
    V[s] = sum(pi[s][a] * q[a] for a in env.A)


@lab.exercise(pi=POLICY, **INPUTS)
def q_greedify_policy(env: Environment, V: Any, pi: Any, s: int, gamma: float) -> None:
    q = [sum(p * (r + gamma * V[s2]) for s2, (r, p) in enumerate(env.transitions(s, a))) for a in env.A]
    best = [a for a in env.A if q[a] >= max(q) - 1e-6]
    chosen = any_of(some for count in range(len(best)) for some in combinations(best, count + 1))
    pi[s] = [(a in chosen) / len(chosen) for a in env.A]


@lab.exercise(**INPUTS)
def bellman_optimality_update(env: Environment, V: Any, s: int, gamma: float) -> None:
    q = [sum(p * (r + gamma * V[s2]) for s2, (r, p) in enumerate(env.transitions(s, a))) for a in env.A]
    V[s] = max(q)


def story(env: Environment, V: Any, s: int, gamma: float, pi: Any = None) -> str:
    actions = (
        f"action {a} leads to each state with the chances {show(np.round(row, 3).tolist())} and pays {show(rewards)}"
        for a, (row, rewards) in enumerate(zip(env.chances[s], env.rewards[s], strict=True))
    )
    policy = "" if pi is None else f", pi[{s}] = {show(pi[s].round(3).tolist())}"
    return f"With V = {show(V.tolist())}{policy} and γ = {gamma}. In state {s}, {'; '.join(actions)}"


SUM = "An action's value is the sum, over next states, of chance × (reward + γ × that state's value)."
for each, points in ((bellman_update, 4), (q_greedify_policy, 3), (bellman_optimality_update, 3)):
    each.points, each.story, each.sizes = points, story, {"S": (2, 5), "A": (2, 4)}
    each.mistake("chance-left-out", "You do not weight each outcome by its chance.", SUM, edit=("p * X", "X"))
    each.mistake(
        "chance-on-one-term",
        "The chance weights only one of the reward and the next value.",
        SUM,
        edit=[("p * (r + X)", "p * r + X"), ("p * (r + X)", "r + p * X")],
    )
    each.mistake(
        "reward-and-chance-swapped",
        "You read the chance first.",
        "A row is (reward, chance).",
        edit=("env.transitions(s, a)", "env.transitions(s, a)[:, ::-1]"),
    )
    each.mistake(
        "negative-terms-dropped",
        "You leave out the terms that are negative.",
        "Rewards and values can be negative, and count like any others.",
        edit=[
            ("p * X", "max(p * X, 0)"),
            *([("pi[s][a] * q[a]", "max(pi[s][a] * q[a], 0)")] if each is bellman_update else []),
        ],
    )
bellman_update.mistake(
    "policy-ignored",
    "You weight all actions alike.",
    "Weight each by `pi[s][a]`.",
    edit=[("pi[s][a]", "1"), ("pi[s][a]", "1 / len(env.A)")],
)
bellman_update.mistake(
    "value-cleared-first",
    "You set `V[s]` to 0 before you have finished reading it.",
    "A state can lead back to itself. Add up in a variable of your own, and store that at the end.",
    edit=("V[s2]", "V[s2] * (s2 != s)"),
)
q_greedify_policy.mistake(
    "weighted-by-old-policy",
    "You weight each action's value by its chance under the old policy.",
    "Compare the actions by their own values. Otherwise one that the policy never takes can never win.",
    edit=("q[a] >= max(q) - 1e-6", "pi[s][a] * q[a] >= max(pi[s] * q) - 1e-6"),
)
q_greedify_policy.mistake(
    "row-set-to-index",
    "You fill the policy's row with the best action's index.",
    "The row holds chances: 1 for the best action, and 0 for the others.",
    edit=("pi[s] = X", "pi[s] = chosen[0]"),
)
q_greedify_policy.mistake(
    "row-not-a-policy",
    "The policy's row does not sum to 1.",
    "Set the other actions to 0, and where several tie, choose one or share the 1 among them.",
    edit=[("pi[s] = X", "pi[s][chosen[0]] = 1"), ("pi[s] = X", "pi[s] = [a in best for a in env.A]")],
)
q_greedify_policy.mistake(
    "maximum-starts-at-zero",
    "When all the values are negative, you do not find the best action.",
    edit=[
        ("combinations(best, X)", f"combinations(best if max(q) > {floor} else [{first}], 1)")
        for floor in (0, -1)
        for first in ("0", "env.A[-1]")
    ],
)
