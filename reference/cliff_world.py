# %% [markdown]
# # Cliff world: build the place where agents learn
#
# An agent sees only numbers: a state, a reward, and whether the episode is over. Here you write the other side of that
# conversation, a small world with a cliff in it.
#
# **You need** the grader (installed as your instructor describes), NumPy, Gymnasium and Matplotlib.

# %%
import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np

from grader import check, ready

# %% [markdown]
# ## The rules
#
# A *location* is `(row, column)`, with `(0, 0)` at the top left. A *state* is one number for a location, counted along
# each row in turn. On a grid 4 high and 12 wide:
#
# ```
#  0  1  2  3  4  5  6  7  8  9 10 11
# 12 13 14 15 16 17 18 19 20 21 22 23
# 24 25 26 27 28 29 30 31 32 33 34 35
#  S  x  x  x  x  x  x  x  x  x  x  G      start 36, cliff 37 to 46, goal 47
# ```
#
# - The walker starts at the bottom left. The goal is at the bottom right, and the cliff lies between them.
# - The actions are **0 up, 1 left, 2 down, 3 right**. Walking into a wall leaves the walker where it was.
# - Every move pays −1, also one into a wall or onto the goal.
# - A step onto the cliff pays −100 instead, and puts the walker back at the start. The episode goes on.
# - Only reaching the goal ends the episode.
#
# ## With a pencil
#
# 1. Which state is location (2, 3) on this grid? And on a grid 5 wide?
# 2. What are the reward, the new state and the end flag for: left from 24, down from 26, and down from 35?
#
# <details><summary>Check your answers</summary>
#
# 1. Two whole rows and three more squares come before it: **27**. On a grid 5 wide, **13**.
# 2. A wall: **(−1, 24, False)**. A fall: **(−100, 36, False)**. The goal: **(−1, 47, True)**.
#
# </details>

# %% [markdown]
# ## Your turn
#
# Keep the walker's location in `self.agent_loc`, as a tuple. `MOVES[action]` is the change in row and column. The check
# tries grids of several sizes, so use `self.grid_h` and `self.grid_w`, not 4 and 12.
#
# Run the cells from the top, and fill in each place marked YOUR CODE HERE. **After every edit, run that cell again,
# save, and run the check.** When the check names a mistake, `grade explain MISTAKE` in a terminal gives the idea with a
# worked example.

# %%
MOVES = [(-1, 0), (0, -1), (1, 0), (0, 1)]  # up, left, down, right


class CliffWalkEnvironment:
    def env_init(self, info):
        """Given: lay out the grid."""
        self.grid_h = info.get("grid_height", 4)
        self.grid_w = info.get("grid_width", 12)
        self.start_loc = (self.grid_h - 1, 0)
        self.goal_loc = (self.grid_h - 1, self.grid_w - 1)
        self.cliff = [(self.grid_h - 1, column) for column in range(1, self.grid_w - 1)]

    def state(self, loc):
        """Return the state number of the location `loc`, a pair `(row, column)`."""
        ### BEGIN SOLUTION
        row, column = loc
        return row * self.grid_w + column
        ### END SOLUTION

    def env_start(self):
        """Begin an episode: put `self.agent_loc` at the start, and return that state's number."""
        ### BEGIN SOLUTION
        self.agent_loc = self.start_loc
        return self.state(self.agent_loc)
        ### END SOLUTION

    def env_step(self, action):
        """Move `self.agent_loc` by the rules, and return `(reward, state, terminal)`.

        `state` is the number of the state where the walker ends up, and `terminal` says whether the episode is over.
        """
        ### BEGIN SOLUTION
        row = self.agent_loc[0] + MOVES[action][0]
        column = self.agent_loc[1] + MOVES[action][1]
        if 0 <= row < self.grid_h and 0 <= column < self.grid_w:
            self.agent_loc = (row, column)
        reward = -1
        if self.agent_loc in self.cliff:
            reward = -100
            self.agent_loc = self.start_loc
        return reward, self.state(self.agent_loc), self.agent_loc == self.goal_loc
        ### END SOLUTION


# %%
check(CliffWalkEnvironment)

# %% [markdown]
# ## Experiment: a second opinion
#
# Gymnasium has the same world, so we can ask both about every move from every square where a walker can stand. Its
# actions go the other way round (0 up, 1 **right**, 2 down, 3 **left**), so we translate them.

# %%
ACTION_NAMES = ["up", "left", "down", "right"]
TO_GYMNASIUM = [0, 3, 2, 1]


def new_world():
    world = CliffWalkEnvironment()
    world.env_init({"grid_height": 4, "grid_width": 12})
    world.env_start()
    return world


def disagreements():
    rules = gym.make("CliffWalking-v1").unwrapped.P
    for state in range(37):
        for action, name in enumerate(ACTION_NAMES):
            world = new_world()
            world.agent_loc = divmod(state, 12)
            yours = world.env_step(action)
            [(_, landed, reward, done)] = rules[state][TO_GYMNASIUM[action]]
            theirs = (reward, int(landed), done)
            if yours not in (theirs, list(theirs)):
                yield f"{name} from {state}: you say {yours}, Gymnasium says {theirs}"


if ready(CliffWalkEnvironment):
    differences = list(disagreements())
    print(f"You agree with Gymnasium on {37 * 4 - len(differences)} of {37 * 4} moves.", *differences[:8], sep="\n")

# %% [markdown]
# ## Experiment: a careless walk
#
# This walker sets off along the edge, falls, bumps into the left wall, and then takes more care. It should reach the
# goal with a total reward of −120. Change `WALK` to try a route of your own.

# %%
WALK = ["up", "right", "right", "right", "down", "left", "up", "up"] + ["right"] * 11 + ["down", "down"]


def draw_cliff(ax):
    ax.set(xlim=(-0.5, 11.5), ylim=(3.5, -0.5), aspect="equal", xticks=[], yticks=[])
    ax.hlines(np.arange(0.5, 3), -0.5, 11.5, color="0.85", zorder=0)
    ax.vlines(np.arange(0.5, 11), -0.5, 3.5, color="0.85", zorder=0)
    ax.fill_between([0.5, 10.5], 2.5, 3.5, color="0.8")
    for column, label in [(0, "start"), (5.5, "cliff"), (11, "goal")]:
        ax.text(column, 3.35, label, ha="center", size=8)


def draw_walk(ax, walk):
    world, total, terminal = new_world(), 0, False
    for name in walk:
        before = tuple(world.agent_loc)[::-1]  # plots take (x, y), which is (column, row)
        reward, _, terminal = world.env_step(ACTION_NAMES.index(name))
        after = tuple(world.agent_loc)[::-1]
        total += reward
        if after == before:
            ax.plot(*after, "o", color="C1", ms=14, fillstyle="none")
        style = {"color": "C0"} if reward == -1 else {"color": "C3", "linestyle": "--"}
        ax.annotate("", after, before, arrowprops={"arrowstyle": "->", "linewidth": 1.5, **style})
        if terminal:
            break
    ax.set_title(f"Total reward {total}, and the episode is {'over' if terminal else 'not over'}")
    ax.set_xlabel("dashed arrow: a fall          ring: the walker stayed in place")


if ready(CliffWalkEnvironment):
    _, ax = plt.subplots(figsize=(8, 3.4), layout="constrained")
    draw_cliff(ax)
    draw_walk(ax, WALK)
    plt.show()

# %% [markdown]
# ## To think about
#
# 1. What is the best total reward that a walker can get? How much of it does the route along the top row give up?
# 2. Suppose a fall paid −5 and ended the episode. What would the best policy be?
# 3. The comparison with Gymnasium tries every move, and yet a wrong `state` method could pass it. How?
