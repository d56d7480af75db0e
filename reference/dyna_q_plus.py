# %% [markdown]
# # Dyna-Q+: stay curious
#
# Dyna-Q trusts its model. If the world gets better in a place where it no longer goes, it may never find out. Dyna-Q+
# grows curious about whatever it has not tried for a long time. Do the Dyna-Q lab first, and start from your code
# there.
#
# **You need** the grader (installed as your instructor describes), NumPy and Matplotlib.

# %%
import matplotlib.pyplot as plt
import numpy as np

from grader import check, ready

# %% [markdown]
# ## Three changes to Dyna-Q
#
# As before, the agent learns from each real step, updates its model, plans, and acts. `model[s][a]` is the latest
# `(next state, reward)`, with the next state −1 for the end of an episode.
#
# 1. **Keep time.** $\tau(s, a)$ counts the real steps since action $a$ was last taken in state $s$. After every real
#    step, an episode's last included, all the counts go up by 1, and then the count of the pair just taken goes back
#    to 0.
# 2. **Add a bonus, in planning only.** A replay treats the remembered reward $r$ as a little larger, the longer the
#    pair has gone untried. Real updates and the model keep the real reward.
#
# $$\text{planning target} = r + \kappa \sqrt{\tau(s, a)} + \gamma \max_{a'} Q(s', a')$$
#
# 3. **Imagine the untried.** When a state first enters the model, its other actions enter too, as if they led back to
#    that state with reward 0. Now planning can grow curious about them as well.
#
# A replay of an episode's end still gets the bonus, but has no $\gamma \max Q$ term.
#
# ## With a pencil
#
# Take α = 0.5, γ = 0.9 and κ = 0.01, in a world with three actions.
#
# 1. On its first visit to state 4, the agent takes action 1 and lands in state 7 with reward 2. What is `model[4]`?
# 2. That state's counts were [8, 8, 8]. What are they now?
# 3. Much later, planning replays a pair worth 1 that has gone untried for 400 steps. It paid 0 and led to a state whose
#    best action is worth 1. What is the pair worth afterwards? What would Dyna-Q say?
#
# <details><summary>Check your answers</summary>
#
# 1. `{0: (4, 0), 1: (7, 2), 2: (4, 0)}`
# 2. **[9, 0, 9]**
# 3. The bonus is 0.01 × 20 = 0.2, so the target is 0 + 0.2 + 0.9 × 1 = 1.1, and the value rises to **1.05**. Without
#    the bonus, the target is 0.9 and the value falls to **0.95**.
#
# </details>

# %% [markdown]
# ## Your turn
#
# $Q$ is `self.q_values`, α is `self.step_size`, γ is `self.gamma`, κ is `self.kappa` and τ is `self.tau`.
# `self.actions` lists the actions. Draw the replays with `self.planning_rand_generator`.
#
# Run the cells from the top, and fill in each place marked YOUR CODE HERE. **After every edit, run that cell again,
# save, and run the check.** When the check names a mistake, `grade explain MISTAKE` in a terminal gives the idea with a
# worked example.


# %%
class DynaQPlusAgent:
    def agent_init(self, info):
        """Given: keep the settings, and start with values of 0 and an empty model."""
        self.num_states = info["num_states"]
        self.num_actions = info["num_actions"]
        self.gamma = info["discount"]
        self.step_size = info["step_size"]
        self.epsilon = info["epsilon"]
        self.planning_steps = info["planning_steps"]
        self.rand_generator = np.random.RandomState(info.get("random_seed"))
        self.planning_rand_generator = np.random.RandomState(info.get("planning_random_seed"))
        self.q_values = np.zeros((self.num_states, self.num_actions))
        self.actions = list(range(self.num_actions))
        self.model = {}
        self.kappa = info["kappa"]
        self.tau = np.zeros((self.num_states, self.num_actions))

    def choose_action(self, state):
        """Given: ε-greedy, with ties broken at random."""
        if self.rand_generator.rand() < self.epsilon:
            return self.rand_generator.randint(self.num_actions)
        return self.rand_generator.choice(np.flatnonzero(self.q_values[state] == self.q_values[state].max()))

    def update_model(self, past_state, past_action, state, reward):
        """Record in `self.model` that `past_action` in `past_state` led to `(state, reward)`.

        If `past_state` is new to the model, also record its other actions as staying there with reward 0.
        """
        ### BEGIN SOLUTION
        if past_state not in self.model:
            self.model[past_state] = dict.fromkeys(self.actions, (past_state, 0))
        self.model[past_state][past_action] = (state, reward)
        ### END SOLUTION

    def planning_step(self):
        """Replay `self.planning_steps` pairs, each drawn at random from the model, with the bonus on their rewards.

        A next state of -1 means that the episode ended there.
        """
        ### BEGIN SOLUTION
        for _ in range(self.planning_steps):
            state = self.planning_rand_generator.choice(list(self.model))
            action = self.planning_rand_generator.choice(list(self.model[state]))
            next_state, reward = self.model[state][action]
            target = reward + self.kappa * np.sqrt(self.tau[state, action])
            if next_state != -1:
                target += self.gamma * self.q_values[next_state].max()
            self.q_values[state, action] += self.step_size * (target - self.q_values[state, action])
        ### END SOLUTION

    def agent_start(self, state):
        """Choose an action for `state`, remember both in `self.past_state` and `self.past_action`, and return it."""
        ### BEGIN SOLUTION
        self.past_state = state
        self.past_action = self.choose_action(state)
        return self.past_action
        ### END SOLUTION

    def agent_step(self, reward, state):
        """`self.past_action` in `self.past_state` paid `reward` and led to `state`.

        Learn, update `self.tau` and the model, and plan.
        Then choose the next action, remember it with its state, and return it.
        """
        ### BEGIN SOLUTION
        target = reward + self.gamma * self.q_values[state].max()
        error = target - self.q_values[self.past_state, self.past_action]
        self.q_values[self.past_state, self.past_action] += self.step_size * error
        self.tau += 1
        self.tau[self.past_state, self.past_action] = 0
        self.update_model(self.past_state, self.past_action, state, reward)
        self.planning_step()
        self.past_state = state
        self.past_action = self.choose_action(state)
        return self.past_action
        ### END SOLUTION

    def agent_end(self, reward):
        """`self.past_action` in `self.past_state` paid `reward` and ended the episode.

        Learn, update `self.tau` and the model (with -1 as the next state), and plan.
        """
        ### BEGIN SOLUTION
        error = reward - self.q_values[self.past_state, self.past_action]
        self.q_values[self.past_state, self.past_action] += self.step_size * error
        self.tau += 1
        self.tau[self.past_state, self.past_action] = 0
        self.update_model(self.past_state, self.past_action, -1, reward)
        self.planning_step()
        ### END SOLUTION


# %%
check(DynaQPlusAgent)

# %% [markdown]
# ## Experiment: a shortcut opens
#
# The goal G pays 1 and everything else pays 0. At first, the only way from S is round the left end of the wall: 11
# steps. Then a gap opens at the right end, and 5 steps are enough. Nobody tells the agent.
#
# We run your agent with κ = 0, which has no curiosity, and with κ > 0. Watch for a line that gets steeper after the gap
# opens. The maps show where each agent spent its last 500 steps.

# %%
BEFORE = np.array(
    [
        list(".....G"),
        list(".#####"),
        list("......"),
        list("...S.."),
    ]
)
AFTER = BEFORE.copy()
AFTER[1, -1] = "."
MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]  # up, right, down, left


def move(maze, state, action):
    """The state that an action leads to. Walls and edges leave the agent in place."""
    height, width = maze.shape
    row, column = state // width + MOVES[action][0], state % width + MOVES[action][1]
    is_free = 0 <= row < height and 0 <= column < width and maze[row, column] != "#"
    return row * width + column if is_free else state


def run(agent, mazes):
    """Take one real step in each of `mazes`. Return the states reached, starting again after every goal."""
    start = state = int(np.flatnonzero(mazes[0] == "S")[0])
    action, visited = agent.agent_start(start), np.full(len(mazes), start)
    for step, maze in enumerate(mazes):
        if not np.abs(agent.q_values).max() < 1e9:
            print("The values have blown up, so this run stops here.")
            break
        state = visited[step] = move(maze, state, int(action))
        if maze.flat[state] == "G":
            agent.agent_end(1.0)
            state, action = start, agent.agent_start(start)
        else:
            action = agent.agent_step(0.0, state)
    return visited


def draw_maze(ax, maze, shades, title, darkest):
    colours = plt.get_cmap("Blues").with_extremes(bad="0.6")
    shades = np.ma.masked_where(maze == "#", np.nan_to_num(shades).reshape(maze.shape))
    image = ax.imshow(shades, cmap=colours, vmin=0, vmax=darkest)
    for row, column in np.argwhere(maze != "."):
        backing = None if maze[row, column] == "#" else {"color": "white", "pad": 2}
        ax.text(column, row, maze[row, column], ha="center", va="center", bbox=backing)
    ax.set(title=title, xticks=[], yticks=[])
    return image


# %%
KAPPA, OPENS, STEPS, RUNS = 0.003, 1500, 3000, 3


def new_agent(kappa, seed):
    agent = DynaQPlusAgent()
    settings = {"num_states": BEFORE.size, "num_actions": 4, "discount": 0.9, "step_size": 0.8, "epsilon": 0.1}
    agent.agent_init(
        settings | {"kappa": kappa, "planning_steps": 10, "random_seed": seed, "planning_random_seed": 100 + seed}
    )
    return agent


if ready(DynaQPlusAgent):
    figure, axes = plt.subplot_mosaic(
        [["curve", "plain"], ["curve", "curious"]], figsize=(10, 4.5), width_ratios=[5, 2], layout="constrained"
    )
    mazes = [BEFORE] * OPENS + [AFTER] * (STEPS - OPENS)
    goals = {}
    for name, kappa, style in [("plain", 0, "--"), ("curious", KAPPA, "-")]:
        visited = np.array([run(new_agent(kappa, seed), mazes) for seed in range(RUNS)])
        goals[name] = np.cumsum(AFTER.flat[visited] == "G", axis=1).mean(axis=0)
        axes["curve"].plot(goals[name], style, label=f"κ = {kappa}")
        visits = np.bincount(visited[:, -500:].ravel(), minlength=AFTER.size) / RUNS
        image = draw_maze(axes[name], AFTER, visits, f"κ = {kappa}", darkest=80)
    axes["curve"].axvline(OPENS, color="black", linestyle=":", label="the shortcut opens")
    axes["curve"].set(title=f"Goals reached (mean of {RUNS} runs)", xlabel="real steps", ylabel="goals so far")
    axes["curve"].legend()
    figure.colorbar(image, ax=[axes["plain"], axes["curious"]], label="arrivals in the last 500 steps")
    plt.show()

# %% [markdown]
# ## To think about
#
# 1. With κ = 0 the agent still takes a random action one time in ten. Why is that so rarely enough to find the
#    shortcut?
# 2. Try `KAPPA` at 0.0001 and at 0.1. What does curiosity cost while the world stays the same?
# 3. The bonus could go into the choice of action instead, leaving the values alone. Would that agent cross the maze to
#    try something on the far side?
