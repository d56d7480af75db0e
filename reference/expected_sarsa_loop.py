# %% [markdown]
# # Expected Sarsa, the whole loop: take the luck out of the target
#
# Sarsa's target depends on which action happens to be drawn next. But the agent knows its own policy, so it can average
# over the draw. You will write all of Expected Sarsa as one function, which works on any Gymnasium world with numbered
# states and actions (Sutton and Barto, section 6.6).
#
# **You need** the grader (installed as your instructor describes), NumPy, Gymnasium and Matplotlib.

# %%
from contextlib import suppress

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np

from grader import check, ready

# %% [markdown]
# ## Act, average, move on
#
# Keep a value $Q(s, a)$ for each action in each state. Start each episode by resetting the world, and then repeat:
#
# 1. **Act** *ε-greedily* in the state $s$: with probability ε take any action at random, and otherwise a best one. The
#    action $a$ pays the reward $r$ and leads to $s'$.
# 2. **Learn**, with a target that weighs each action in $s'$ by its probability there.
# 3. **Move on**: $s'$ is the new $s$.
#
# $$\text{target} = r + \gamma \sum_{a'} \pi(a' \mid s')\, Q(s', a')$$
#
# $$Q(s, a) \leftarrow Q(s, a) + \alpha\,\big(\text{target} - Q(s, a)\big)$$
#
# The probability $\pi(a' \mid s')$ has two parts. **All** the actions, the best included, share ε equally. The **best**
# actions in $s'$ also share the other 1 − ε.
#
# ## Talking to Gymnasium
#
# ```python
# state, info = env.reset()  # begin an episode
# next_state, reward, terminated, truncated, info = env.step(action)
# ```
#
# States and actions are numbered from 0, and there are `env.observation_space.n` and `env.action_space.n` of them. An
# episode can stop in two ways. After either, go on to the next episode.
#
# - `terminated`: the world has ended it. Nothing follows, so the target is the reward alone.
# - `truncated`: a time limit has cut it short. The state reached still has a future, so the target is the usual one,
#   unless the step is `terminated` too.
#
# ## With a pencil
#
# Take α = 0.5, γ = 0.9 and ε = 0.3. In a state whose three actions are worth [−2, −5, −7], the agent takes the first.
# It pays −1, and leads to a state whose actions are worth [−4, −3, −6].
#
# 1. Which probabilities go into the target?
# 2. What is the action just taken worth afterwards?
# 3. What if the step is `terminated`? And if it is only `truncated`?
#
# <details><summary>Check your answers</summary>
#
# 1. Those of the state **reached**. Each action gets 0.1, and the best there gets 0.7 more: **[0.1, 0.8, 0.1]**.
# 2. The expected value is −0.4 − 2.4 − 0.6 = −3.4, so the target is −1 + 0.9 × (−3.4) = −4.06. The value becomes
#    −2 + 0.5 × (−4.06 + 2) = **−3.03**.
# 3. If it is `terminated`, the target is −1 and the value becomes **−1.5**. If it is only `truncated`, **−3.03** again.
#
# </details>

# %% [markdown]
# ## Your turn
#
# You need a loop over episodes, and inside it a loop over steps. Make the table once, outside both.
# `epsilon_greedy(Q[state], epsilon)` chooses an action, but the probabilities are yours to work out. There are not
# always four actions, and at first they all tie.
#
# Run the cells from the top, and fill in each place marked YOUR CODE HERE. **After every edit, run that cell again,
# save, and run the check.** When the check names a mistake, `grade explain MISTAKE` in a terminal gives the idea with a
# worked example.


# %%
def epsilon_greedy(row, epsilon):
    """Given: an action for a state whose Q-values are `row`. Any with probability `epsilon`, otherwise a best one."""
    shuffled = np.random.permutation(len(row))  # so that ties are broken at random
    if np.random.random() < epsilon:
        return int(shuffled[0])
    return int(shuffled[row[shuffled].argmax()])


# %%
def expected_sarsa(env, num_episodes, alpha, gamma, epsilon):
    """Learn by Expected Sarsa for `num_episodes` episodes of `env`, acting ε-greedily.

    Return Q, an array with a row for each state and a column for each action, which starts at 0.
    """
    ### BEGIN SOLUTION
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for _ in range(num_episodes):
        state, _ = env.reset()
        terminated = truncated = False
        while not (terminated or truncated):
            action = epsilon_greedy(Q[state], epsilon)
            next_state, reward, terminated, truncated, _ = env.step(action)
            expected = epsilon * Q[next_state].mean() + (1 - epsilon) * Q[next_state].max()
            target = reward if terminated else reward + gamma * expected
            Q[state, action] += alpha * (target - Q[state, action])
            state = next_state
    return Q
    ### END SOLUTION


# %%
check(expected_sarsa)

# %% [markdown]
# ## Experiment: learning to walk by a cliff
#
# This is Gymnasium's CliffWalking, whose actions are 0 up, 1 right, 2 down and 3 left.
#
# ```
#  0  1  2  3  4  5  6  7  8  9 10 11
# 12 13 14 15 16 17 18 19 20 21 22 23
# 24 25 26 27 28 29 30 31 32 33 34 35
#  S  x  x  x  x  x  x  x  x  x  x  G      start 36, cliff 37 to 46, goal 47
# ```
#
# Every move pays −1, but a step off the cliff pays −100 and puts the walker back at the start. Only the goal ends an
# episode, and we add a time limit of 200 steps.
#
# We plot the reward that your loop collects while it learns, exploring as it goes. Then we switch exploring off and
# follow the best actions in your table: the *greedy path*. This is the world of the textbook's example 6.6, where
# Q-learning takes the 13 steps along the edge and Sarsa keeps away. Which does Expected Sarsa take after?


# %%
TIME_LIMIT = 200  # steps in an episode


class Runaway(Exception):
    """The loop has gone on when it should have stopped."""


class Watched(gym.Wrapper):
    """Count the arrivals in each state, and stop a loop that might never end."""

    def __init__(self, env, max_steps):
        super().__init__(env)
        self.max_steps, self.steps, self.stopped = max_steps, 0, False
        self.arrivals = np.zeros(env.observation_space.n)

    def reset(self, **options):
        self.stopped = False
        return self.env.reset(**options)

    def step(self, action):
        if self.stopped or self.steps == self.max_steps:
            print("Your loop goes on after an episode has stopped, or after the last one, so the experiment ends here.")
            raise Runaway
        state, reward, terminated, truncated, info = self.env.step(action)
        self.steps += 1
        self.stopped = terminated or truncated
        self.arrivals[state] += 1
        return state, reward, terminated, truncated, info


def practise(env, episodes, alpha, gamma, epsilon, seed=0):
    """Run your loop. Return its Q, the reward of each episode, and the mean arrivals in each state in an episode."""
    np.random.seed(seed)
    env.reset(seed=seed)
    recorded = gym.wrappers.RecordEpisodeStatistics(env, buffer_length=episodes)
    watched = Watched(recorded, max_steps=episodes * TIME_LIMIT)
    Q = expected_sarsa(watched, episodes, alpha, gamma, epsilon)
    rewards = np.full(episodes, np.nan)
    rewards[: len(recorded.return_queue)] = recorded.return_queue
    return Q, rewards, watched.arrivals / episodes


def greedy_path(env, Q, max_steps=50):
    path = [env.reset()[0]]
    while path[-1] != 47 and len(path) <= max_steps:
        path.append(env.step(int(np.argmax(Q[path[-1]])))[0])
    return np.array(path)


def draw_cliff(ax):
    ax.set(xlim=(-0.5, 11.5), ylim=(3.5, -0.5), aspect="equal", xticks=[], yticks=[])
    ax.hlines(np.arange(0.5, 3), -0.5, 11.5, color="0.85", zorder=0)
    ax.vlines(np.arange(0.5, 11), -0.5, 3.5, color="0.85", zorder=0)
    ax.fill_between([0.5, 10.5], 2.5, 3.5, color="0.8")
    for column, label in [(0, "start"), (5.5, "cliff"), (11, "goal")]:
        ax.text(column, 3.35, label, ha="center", size=8)


# %%
ALPHA, EPSILON = 0.5, 0.1

if ready(expected_sarsa):
    with suppress(Runaway):
        cliff = gym.make("CliffWalking-v1", max_episode_steps=TIME_LIMIT)
        runs = [practise(cliff, 400, ALPHA, 1.0, EPSILON, seed) for seed in range(3)]
        tables, rewards, arrivals = zip(*runs, strict=True)
        curve = np.mean(rewards, axis=0).reshape(-1, 20).mean(axis=1)
        path = greedy_path(cliff, tables[0])

        _, axes = plt.subplots(1, 2, figsize=(11, 3.3), width_ratios=[2, 3], layout="constrained")
        axes[0].plot(range(20, 401, 20), curve, "o-", ms=4, label="your loop (3 runs, means of 20 episodes)")
        axes[0].axhline(-13, color="black", linestyle=":", label="best possible, −13")
        axes[0].axhline(-50, color="C1", linestyle="--", label="Q-learning at ε = 0.1, about −50")
        axes[0].set(title="Reward while learning", xlabel="episode", ylabel="reward in an episode")
        axes[0].legend()
        axes[1].imshow(arrivals[0].reshape(4, 12), cmap="Blues", vmin=0, vmax=3)
        draw_cliff(axes[1])
        axes[1].plot(path % 12, path // 12, "o-", color="black")
        axes[1].set_title(f"Greedy path: {len(path) - 1} steps" if path[-1] == 47 else "Greedy path: misses the goal")
        axes[1].set_xlabel("the darker a square, the more often the walker was there while it learnt")
        plt.show()
        print(f"Mean reward over the last 100 episodes: {curve[-5:].mean():.1f}")

# %% [markdown]
# ## Experiment: how big a nudge?
#
# A small step size is there to average away the noise in the targets. The cliff world has no chance in it, and your
# target has none either. So what is left to average? We try step sizes right up to 1, where each target simply replaces
# the old value. Sarsa does badly there. Your loop should only learn faster.

# %%
if ready(expected_sarsa):
    with suppress(Runaway):
        cliff = gym.make("CliffWalking-v1", max_episode_steps=TIME_LIMIT)
        by_step_size = {}
        for alpha in [1.0, 0.3, 0.1]:
            runs = [practise(cliff, 100, alpha, 1.0, EPSILON, seed)[1] for seed in range(3)]
            by_step_size[alpha] = np.mean(runs, axis=0).reshape(-1, 10).mean(axis=1)

        plt.figure(figsize=(8, 4), layout="constrained")
        for (alpha, means), style in zip(by_step_size.items(), ["o-", "s--", "^:"], strict=True):
            plt.plot(range(10, 101, 10), means, style, label=f"α = {alpha}")
        plt.gca().set(title="Reward while learning (3 runs, means of 10 episodes)", xlabel="episode", ylabel="reward")
        plt.legend()
        plt.show()

# %% [markdown]
# ## To think about
#
# 1. Predict the greedy path for `EPSILON` at 0 and at 0.3, then try both. Which algorithm do you have at 0?
# 2. Would α = 1 still be a good choice on slippery ice, where the same action can lead to different states? Which luck
#    does the average remove, and which does it leave?
# 3. The ε in the target need not be the ε that chooses the actions. What would your loop learn if it acted with
#    ε = 0.5, and averaged with ε = 0.1?
