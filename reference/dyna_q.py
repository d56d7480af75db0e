# %% [markdown]
# # Dyna-Q: learn from what you remember
#
# Q-learning uses each step once and throws it away. Dyna-Q writes down what happened, in a *model*, and replays it
# between real steps. Real steps are often slow or costly; replays are cheap. Do the Q-learning lab first.
#
# **You need** the grader (installed as your instructor describes), NumPy and Matplotlib.

# %%
import matplotlib.pyplot as plt
import numpy as np

from grader import check, ready

# %% [markdown]
# ## Learn, remember, plan, act
#
# The agent takes action $a$ in state $s$, gets the reward $r$, and lands in $s'$. Then it does four things, in this
# order.
#
# 1. **Learn** from the real step, by Q-learning. If the episode has ended, the target is $r$ alone.
#
# $$Q(s, a) \leftarrow Q(s, a) + \alpha\,\big(r + \gamma \max_{a'} Q(s', a') - Q(s, a)\big)$$
#
# 2. **Remember** it. The model is a dictionary of dictionaries, in which `model[s][a]` is the latest
#    `(next state, reward)`. The next state **−1** stands for the end of the episode.
# 3. **Plan**, several times over: draw a state from the model, draw an action tried there, and make the same update
#    with the remembered outcome.
# 4. **Act**, unless the episode has ended.
#
# ## With a pencil
#
# Take α = 0.5 and γ = 0.9, with all values at 0. In its first episode, the agent takes action 1 in state 0 and lands in
# state 2 with reward 0. Then it takes action 0, which ends the episode with reward 1.
#
# 1. Before any planning, what is in the model, and which values have changed?
# 2. Planning replays state 0, action 1. What is that pair worth now?
# 3. Planning replays state 2, action 0. What is that pair worth now?
#
# <details><summary>Check your answers</summary>
#
# 1. The model is `{0: {1: (2, 0)}, 2: {0: (-1, 1)}}`. Only Q(2, 0) has changed, to **0.5**.
# 2. The target is 0 + 0.9 × 0.5 = 0.45, so Q(0, 1) becomes **0.225**. The good news has travelled, and the agent has
#    not moved.
# 3. The next state is −1, so the target is just 1, and Q(2, 0) becomes **0.75**. Take care in code: to NumPy, row −1 is
#    the table's last row.
#
# </details>

# %% [markdown]
# ## Your turn
#
# There are five methods. Each has its own line in the check, so write them one at a time, from the top. $Q$ is
# `self.q_values`, α is `self.step_size` and γ is `self.gamma`. To draw one item from a list, use
# `self.planning_rand_generator.choice(items)`.
#
# Run the cells from the top, and fill in each place marked YOUR CODE HERE. **After every edit, run that cell again,
# save, and run the check.** When the check names a mistake, `grade explain MISTAKE` in a terminal gives the idea with a
# worked example.


# %%
class DynaQAgent:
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

    def choose_action(self, state):
        """Given: ε-greedy, with ties broken at random."""
        if self.rand_generator.rand() < self.epsilon:
            return self.rand_generator.randint(self.num_actions)
        return self.rand_generator.choice(np.flatnonzero(self.q_values[state] == self.q_values[state].max()))

    def update_model(self, past_state, past_action, state, reward):
        """Record in `self.model` that `past_action` in `past_state` led to `(state, reward)`.

        Keep what the model knows about that state's other actions.
        """
        ### BEGIN SOLUTION
        if past_state not in self.model:
            self.model[past_state] = {}
        self.model[past_state][past_action] = (state, reward)
        ### END SOLUTION

    def planning_step(self):
        """Replay `self.planning_steps` pairs, each drawn at random from the model, and update their values.

        A next state of -1 means that the episode ended there.
        """
        ### BEGIN SOLUTION
        for _ in range(self.planning_steps):
            state = self.planning_rand_generator.choice(list(self.model))
            action = self.planning_rand_generator.choice(list(self.model[state]))
            next_state, reward = self.model[state][action]
            target = reward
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

        Learn, update the model and plan. Then choose the next action, remember it with its state, and return it.
        """
        ### BEGIN SOLUTION
        target = reward + self.gamma * self.q_values[state].max()
        error = target - self.q_values[self.past_state, self.past_action]
        self.q_values[self.past_state, self.past_action] += self.step_size * error
        self.update_model(self.past_state, self.past_action, state, reward)
        self.planning_step()
        self.past_state = state
        self.past_action = self.choose_action(state)
        return self.past_action
        ### END SOLUTION

    def agent_end(self, reward):
        """`self.past_action` in `self.past_state` paid `reward` and ended the episode.

        Learn, update the model with -1 as the next state, and plan.
        """
        ### BEGIN SOLUTION
        error = reward - self.q_values[self.past_state, self.past_action]
        self.q_values[self.past_state, self.past_action] += self.step_size * error
        self.update_model(self.past_state, self.past_action, -1, reward)
        self.planning_step()
        ### END SOLUTION


# %%
check(DynaQAgent)

# %% [markdown]
# ## Experiment: how much is thinking worth?
#
# The agent goes from S to G, round the walls `#`. The goal pays 1 and everything else pays 0, so it learns nothing
# until it first stumbles on the goal.
#
# Three agents get the same number of real steps, with 0, 5 and 50 replays after each. The steeper an agent's line, the
# shorter its route. The maps show how far the news of the reward has spread by the end of the first run.

# %%
MAZE = np.array(
    [
        list("....#G"),
        list(".#..#."),
        list("S#...."),
        list("...#.."),
    ]
)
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
STEPS, RUNS = 500, 4


def new_agent(planning_steps, seed):
    agent = DynaQAgent()
    settings = {"num_states": MAZE.size, "num_actions": 4, "discount": 0.9, "step_size": 0.2, "epsilon": 0.1}
    agent.agent_init(
        settings | {"planning_steps": planning_steps, "random_seed": seed, "planning_random_seed": 100 + seed}
    )
    return agent


if ready(DynaQAgent):
    figure, axes = plt.subplot_mosaic(
        [["curve"] * 3, [0, 5, 50]], figsize=(9, 6), height_ratios=[2, 1], layout="constrained"
    )
    goals = {}
    for replays, style in [(50, "-"), (5, "--"), (0, ":")]:
        agents = [new_agent(replays, seed) for seed in range(RUNS)]
        goals[replays] = np.mean([np.cumsum(MAZE.flat[run(each, [MAZE] * STEPS)] == "G") for each in agents], axis=0)
        axes["curve"].plot(goals[replays], style, label=f"{replays} planning steps")
        image = draw_maze(axes[replays], MAZE, agents[0].q_values.max(axis=1), f"{replays} planning steps", darkest=1)
    axes["curve"].set(title=f"Goals reached (mean of {RUNS} runs)", xlabel="real steps", ylabel="goals so far")
    axes["curve"].legend()
    figure.colorbar(image, ax=axes[50], label="best Q-value")
    plt.show()

# %% [markdown]
# ## To think about
#
# 1. All three agents reach their first goal at the same moment. Why is planning no help before that?
# 2. Ten times the planning does not bring ten times the goals. What sets the limit? When would you choose 5 replays
#    over 50?
# 3. The model keeps only the latest outcome of each action. What would go wrong on a slippery floor? And if a wall were
#    taken away, far from the agent's route?
