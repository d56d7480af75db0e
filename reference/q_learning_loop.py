# %% [markdown]
# # Q-learning, the whole loop: from an empty table to a policy
#
# An update rule is one line. Around it goes a loop that starts episodes, chooses actions, and knows when to stop, and
# most bugs live there. You will write all of Q-learning as one function, which works on any Gymnasium world with
# numbered states and actions (Sutton and Barto, section 6.5).
#
# **You need** the grader (installed as your instructor describes), NumPy, Gymnasium and Matplotlib.

# %%
from contextlib import suppress

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np

from grader import check, ready

# %% [markdown]
# ## Act, learn, move on
#
# Keep a value $Q(s, a)$ for each action in each state. Start each episode by resetting the world, and then repeat:
#
# 1. **Act** *ε-greedily* in the state $s$: with probability ε take any action at random, and otherwise a best one. The
#    action $a$ pays the reward $r$ and leads to $s'$.
# 2. **Learn**, with a target that assumes the **best** action from there, whichever one you really take next.
# 3. **Move on**: $s'$ is the new $s$.
#
# $$\text{target} = r + \gamma \max_{a'} Q(s', a')$$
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
# are worth [−4, −3, −6]. What is it worth afterwards,
#
# 1. if the episode goes on?
# 2. if the step is `terminated`?
# 3. if the step is only `truncated`?
#
# <details><summary>Check your answers</summary>
#
# 1. The best is −3, so the target is −1 + 0.9 × (−3) = −3.7. The value becomes −2 + 0.5 × (−3.7 + 2) = **−2.85**.
# 2. The target is −1, so the value becomes **−1.5**. Make this update before you leave the loop: in many worlds the
#    last reward is the only one.
# 3. **−2.85** again. Our clock ran out, but the state reached is no better for that.
#
# </details>

# %% [markdown]
# ## Your turn
#
# You need a loop over episodes, and inside it a loop over steps. Make the table once, outside both.
# `epsilon_greedy(Q[state], epsilon)` chooses an action.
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
def q_learning(env, num_episodes, alpha, gamma, epsilon):
    """Learn by Q-learning for `num_episodes` episodes of `env`, acting ε-greedily.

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
            target = reward if terminated else reward + gamma * Q[next_state].max()
            Q[state, action] += alpha * (target - Q[state, action])
            state = next_state
    return Q
    ### END SOLUTION


# %%
check(q_learning)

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
# follow the best actions in your table: the *greedy path*. This is example 6.6 of the textbook, where Sarsa keeps away
# from the edge. Before you run it, guess: which of the two finds the shorter path, and which collects more?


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
    Q = q_learning(watched, episodes, alpha, gamma, epsilon)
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

if ready(q_learning):
    with suppress(Runaway):
        cliff = gym.make("CliffWalking-v1", max_episode_steps=TIME_LIMIT)
        runs = [practise(cliff, 400, ALPHA, 1.0, EPSILON, seed) for seed in range(3)]
        tables, rewards, arrivals = zip(*runs, strict=True)
        curve = np.mean(rewards, axis=0).reshape(-1, 20).mean(axis=1)
        path = greedy_path(cliff, tables[0])

        _, axes = plt.subplots(1, 2, figsize=(11, 3.3), width_ratios=[2, 3], layout="constrained")
        axes[0].plot(range(20, 401, 20), curve, "o-", ms=4, label="your loop (3 runs, means of 20 episodes)")
        axes[0].axhline(-13, color="black", linestyle=":", label="best possible, −13")
        axes[0].axhline(-23, color="C1", linestyle="--", label="Sarsa at ε = 0.1, about −23")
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
# ## Experiment: learning from a walker that never tries
#
# Q-learning's target does not ask how the actions were chosen. It is *off-policy*: it can learn the best way to act
# while acting in another. So set ε = 1, and make every action random.
#
# The world is Gymnasium's FrozenLake, with the slipping switched off. The walker starts at the top left. The goal pays
# 1, nothing else pays, and a hole ends the episode. A random walker nearly always falls in. The goal is six moves from
# the start, so with γ = 0.9 the start should be worth 0.9⁵ = 0.59. Can your table find that out?


# %%
def draw_lake(ax, squares, Q, title):
    best = np.max(Q, axis=1).reshape(squares.shape)
    colours = plt.get_cmap("Blues").with_extremes(bad="0.7")
    ax.imshow(np.ma.masked_where(squares == "H", best), cmap=colours, vmin=0, vmax=2)
    for state, ((row, column), square) in enumerate(np.ndenumerate(squares)):
        label = f"{best[row, column]:.2g}\n{'←↓→↑'[np.argmax(Q[state])]}"
        ax.text(column, row, {"H": "hole", "G": "goal"}.get(square, label), ha="center", va="center")
    ax.set(title=title, xlabel="the best action in each square, and its value", xticks=[], yticks=[])


if ready(q_learning):
    with suppress(Runaway):
        lake = gym.make("FrozenLake-v1", is_slippery=False)
        lake_table, wins, _ = practise(lake, 3000, alpha=0.5, gamma=0.9, epsilon=1.0)
        _, ax = plt.subplots(figsize=(5, 4.3), layout="constrained")
        draw_lake(
            ax, lake.unwrapped.desc.astype(str), lake_table, f"Learnt by a walker that won {wins.mean():.1%} of games"
        )
        plt.show()

# %% [markdown]
# ## To think about
#
# 1. On the cliff, the greedy path is worth −13, yet your loop collects far less while it learns. Where does the rest
#    go? What would you report, if asked how good your agent is?
# 2. Many programs start with ε = 1 and lower it after each episode. From these two experiments, what does each end of
#    that schedule buy?
# 3. A loop that ignored `terminated` in its target would learn the same tables here. Why? In Blackjack, the state after
#    the last move can be one that also comes up in the middle of a game. What would go wrong there?
