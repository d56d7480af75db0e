# %% [markdown]
# # Sarsa, the whole loop: keep your word
#
# Sarsa learns from the action that it is about to take. So it has to choose that action early, and then really take it,
# and this gives its loop a shape of its own. You will write all of Sarsa as one function, which works on any Gymnasium
# world with numbered states and actions (Sutton and Barto, section 6.4).
#
# **You need** the grader (installed as your instructor describes), NumPy, Gymnasium and Matplotlib.

# %%
from contextlib import suppress

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np

from grader import check, ready

# %% [markdown]
# ## Always one action ahead
#
# Keep a value $Q(s, a)$ for each action in each state. Choose *ε-greedily*: with probability ε any action at random,
# and otherwise a best one. Start each episode by resetting the world **and choosing the first action**, and then
# repeat:
#
# 1. **Take** the action $a$ in the state $s$. It pays the reward $r$ and leads to $s'$.
# 2. **Choose** the next action, $a'$.
# 3. **Learn**, with that action's value in the target.
# 4. **Move on**: $s'$ is the new $s$, and $a'$ is the new $a$. Do not choose again.
#
# $$\text{target} = r + \gamma\, Q(s', a')$$
#
# $$Q(s, a) \leftarrow Q(s, a) + \alpha\,\big(\text{target} - Q(s, a)\big)$$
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
# Take α = 0.5 and γ = 0.9. The action just taken is worth −2, and it pays −1. It leads to a state whose three actions
# are worth [−4, −3, −6]. There the agent explores, and chooses action 2, the last.
#
# 1. What is the action just taken worth afterwards? Which action goes to `env.step` next?
# 2. What would it be worth if the step were `terminated`?
# 3. And if the step were only `truncated`?
#
# <details><summary>Check your answers</summary>
#
# 1. The target is −1 + 0.9 × (−6) = −6.4, so the value becomes −2 + 0.5 × (−6.4 + 2) = **−4.2**. Next comes **action
#    2**, bad as it looks.
# 2. The target is −1, so the value becomes **−1.5**.
# 3. **−4.2** again. Here alone, an action is chosen for the target and never taken. The next episode chooses its own
#    first action.
#
# </details>

# %% [markdown]
# ## Your turn
#
# You need a loop over episodes, and inside it a loop over steps. Make the table once, outside both.
# `epsilon_greedy(Q[state], epsilon)` chooses an action. It can answer differently each time, so keep what it returns.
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
def sarsa(env, num_episodes, alpha, gamma, epsilon):
    """Learn by Sarsa for `num_episodes` episodes of `env`, acting ε-greedily.

    Return Q, an array with a row for each state and a column for each action, which starts at 0.
    """
    ### BEGIN SOLUTION
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for _ in range(num_episodes):
        state, _ = env.reset()
        action = epsilon_greedy(Q[state], epsilon)
        terminated = truncated = False
        while not (terminated or truncated):
            next_state, reward, terminated, truncated, _ = env.step(action)
            next_action = epsilon_greedy(Q[next_state], epsilon)
            target = reward if terminated else reward + gamma * Q[next_state, next_action]
            Q[state, action] += alpha * (target - Q[state, action])
            state, action = next_state, next_action
    return Q
    ### END SOLUTION


# %%
check(sarsa)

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
# follow the best actions in your table: the *greedy path*. This is example 6.6 of the textbook, where Q-learning takes
# the 13 steps along the edge, and falls whenever it explores downwards. Sarsa's values include its own slips. Where
# will it walk?
#
# Sarsa's values never quite settle, so now and then even right code has a greedy path that gets stuck. The reward is
# the surer sign.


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
    Q = sarsa(watched, episodes, alpha, gamma, epsilon)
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
ALPHA, EPSILON = 0.2, 0.1

if ready(sarsa):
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
# ## Experiment: a time limit is not the end
#
# This world has one state and one action, which pays 1, for ever. To get episodes, we cut it off after every five
# steps. With a pencil, and γ = 0.9:
#
# 1. What is the action really worth?
# 2. Suppose that every fifth target is the reward alone, as if the world had ended. Around what value does Q settle?
#
# <details><summary>Check your answers</summary>
#
# 1. Q = 1 + 0.9 Q, so Q = **10**.
# 2. The mean target is 1 + 0.8 × 0.9 Q. That equals Q at 1 / 0.28, or about **3.6**.
#
# </details>
#
# We run your loop on it, and then on a copy that wrongly reports the time limit as `terminated`.


# %%
class Treadmill(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(1)

    def __init__(self, limit_ends_world):
        self.limit_ends_world = limit_ends_world

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        out_of_time = self.steps >= 5
        return 0, 1.0, out_of_time and self.limit_ends_world, out_of_time, {}


if ready(sarsa):
    with suppress(Runaway):
        counts, values = [1, 5, 10, 20, 40, 60, 100, 150, 200], {}
        for flag in ["truncated", "terminated"]:
            world = Treadmill(limit_ends_world=flag == "terminated")
            values[flag] = [practise(world, count, alpha=0.05, gamma=0.9, epsilon=0.1)[0][0][0] for count in counts]

        plt.figure(figsize=(8, 4), layout="constrained")
        plt.plot(counts, values["truncated"], "o-", label="the time limit comes as truncated")
        plt.plot(counts, values["terminated"], "s--", label="the time limit comes as terminated")
        plt.axhline(10, color="black", linestyle=":", label="true value")
        plt.gca().set(title="The same world, with two kinds of ending", xlabel="episodes", ylabel="Q")
        plt.legend()
        plt.show()

# %% [markdown]
# ## To think about
#
# 1. Sarsa's greedy path is longer than Q-learning's, yet it collects more. Which would you want on a real robot that is
#    still learning? And once the learning is over?
# 2. Set `ALPHA` to 0.9. The cliff world has no chance in it, and yet the reward gets much worse. Where does the noise
#    come from?
# 3. In a game of speed chess, running out of time really is the end. What would the state have to include, for the
#    values to make sense?
