# %% [markdown]
# # TD(0): how good is this policy?
#
# Someone hands you a way of behaving, a *policy*, and asks how much reward it collects from each state. You will write
# an agent that finds out by walking, and that improves its guesses after every step.
#
# **You need** the grader (installed as your instructor describes), NumPy, Gymnasium and Matplotlib.

# %%
import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np

from grader import check, ready

# %% [markdown]
# ## A nudge towards a target
#
# The agent keeps a guess $V(s)$ for each state. It leaves a state, gets a reward $r$, and lands somewhere. Now it has a
# better-informed guess for the state it **left**: the reward it really got, plus the discounted value of where it
# landed. That is the *target*.
#
# $$\text{target} = r + \gamma\, V(\text{landed})$$
#
# One step may be luck, so the agent moves only a fraction $\alpha$, the *step size*, of the way there:
#
# $$V(\text{left}) \leftarrow V(\text{left}) + \alpha\,\big(\text{target} - V(\text{left})\big)$$
#
# When the step ends the episode, nothing follows. The target is the reward alone.
#
# ## With a pencil
#
# Take α = 0.1 and γ = 0.99. The agent leaves a state worth 0 and gets the reward −1.
#
# 1. It lands on a state worth 1. What are the two states worth afterwards?
# 2. Suppose instead that the episode ends. What is the state it left worth afterwards?
#
# <details><summary>Check your answers</summary>
#
# 1. The target is −1 + 0.99 × 1 = −0.01, so the state left becomes 0 + 0.1 × (−0.01 − 0) = **−0.001**. The state landed
#    on is still worth **1**.
# 2. The target is −1, so the state left becomes 0 + 0.1 × (−1 − 0) = **−0.1**.
#
# </details>

# %% [markdown]
# ## Your turn
#
# An episode calls `agent_start` once, `agent_step` after each move but the last, and `agent_end` after the last. $V$ is
# `self.values`, α is `self.step_size` and γ is `self.discount`.
#
# Run the cells from the top, and fill in each place marked YOUR CODE HERE. **After every edit, run that cell again,
# save, and run the check.** When the check names a mistake, `grade explain MISTAKE` in a terminal gives the idea with a
# worked example.


# %%
class TDAgent:
    def agent_init(self, info):
        """Given: keep the settings, and start every value at 0."""
        self.policy = info["policy"]
        self.discount = info["discount"]
        self.step_size = info["step_size"]
        self.rand_generator = np.random.RandomState(info.get("seed"))
        self.values = np.zeros(len(self.policy))

    def choose_action(self, state):
        """Given: draw an action from the policy's probabilities for `state`."""
        return self.rand_generator.choice(len(self.policy[state]), p=self.policy[state])

    def agent_start(self, state):
        """Given: remember the first state, and return the first action."""
        self.last_state = state
        return self.choose_action(state)

    def agent_step(self, reward, state):
        """Learn from a move that left `self.last_state`, paid `reward` and landed on `state`.

        Nudge the value of the state left, remember where you are now, and return the next action.
        """
        ### BEGIN SOLUTION
        target = reward + self.discount * self.values[state]
        error = target - self.values[self.last_state]
        self.values[self.last_state] += self.step_size * error
        self.last_state = state
        return self.choose_action(state)
        ### END SOLUTION

    def agent_end(self, reward):
        """Learn from a move that left `self.last_state`, paid `reward` and ended the episode."""
        ### BEGIN SOLUTION
        error = reward - self.values[self.last_state]
        self.values[self.last_state] += self.step_size * error
        ### END SOLUTION


# %%
check(TDAgent)

# %% [markdown]
# ## Experiment: the safe way round a cliff
#
# This is Gymnasium's CliffWalking, with its states numbered:
#
# ```
#  0  1  2  3  4  5  6  7  8  9 10 11
# 12 13 14 15 16 17 18 19 20 21 22 23
# 24 25 26 27 28 29 30 31 32 33 34 35
#  S  x  x  x  x  x  x  x  x  x  x  G      start 36, cliff 37 to 46, goal 47
# ```
#
# Every move pays −1, but a step off the cliff pays −100 and puts the walker back at the start. Only the goal ends an
# episode. The *safe policy* goes up the left wall, along the top and down the right wall.
#
# Your agent knows none of these rules. We do, so we can solve for the exact values and compare. Look at state 35, just
# above the goal, first: every other value is built on it.

# %%
UP, RIGHT, DOWN, LEFT = range(4)  # Gymnasium's numbering
SAFE_PATH = [36, 24, 12, *range(12), 23, 35]

safe_policy = np.zeros((48, 4))
safe_policy[:, UP] = 1
safe_policy[:11] = np.eye(4)[RIGHT]  # the top row
safe_policy[11::12] = np.eye(4)[DOWN]  # the right wall


def run_episode(env, agent, max_steps=200):
    """Let the agent walk from the start, and return the sum of its rewards."""
    state, _ = env.reset()
    action = agent.agent_start(state)
    total = 0
    for _ in range(max_steps):
        state, reward, done, _, _ = env.step(int(action))
        total += reward
        if done:
            agent.agent_end(reward)
            break
        action = agent.agent_step(reward, int(state))
    return total


def exact_values(env, policy, discount):
    """Solve the Bellman equations, one for each state, from the world's own rules."""
    rewards, moves = np.zeros(48), np.zeros((48, 48))
    for (state, action), chance in np.ndenumerate(policy):
        [(_, landed, reward, done)] = env.unwrapped.P[state][action]
        rewards[state] += chance * reward
        moves[state, landed] += 0 if done else chance
    return np.linalg.solve(np.eye(48) - discount * moves, rewards)


def draw_values(ax, values, states, title):
    grid = np.full((4, 12), np.nan)
    for state in states:
        row, column = divmod(state, 12)
        grid[row, column] = values[state]
        ax.text(column, row, f"{values[state]:.3g}", ha="center", va="center", size=9)
    ax.imshow(grid, cmap="Blues_r", vmin=-18, vmax=0, alpha=0.5)
    ax.fill_between([0.5, 10.5], 2.5, 3.5, color="0.8")
    ax.text(5.5, 3, "cliff", ha="center", va="center")
    ax.text(11, 3.4, "goal", ha="center", size=8)
    ax.text(0, 3.4, "start", ha="center", size=8)
    ax.set(title=title, xticks=[], yticks=[])


# %%
EPISODES = 500

if ready(TDAgent):
    env = gym.make("CliffWalking-v1")
    agent = TDAgent()
    agent.agent_init({"policy": safe_policy, "discount": 0.99, "step_size": 0.1, "seed": 0})
    for _ in range(EPISODES):
        run_episode(env, agent)
    exact = exact_values(env, safe_policy, 0.99)

    _, axes = plt.subplots(1, 2, figsize=(12, 2.5), layout="constrained")
    draw_values(axes[0], agent.values, {*SAFE_PATH, *np.flatnonzero(agent.values)}, f"Yours, after {EPISODES} episodes")
    draw_values(axes[1], exact, SAFE_PATH, "Exact")
    plt.show()
    print(f"Largest error on the safe path: {np.abs(agent.values - exact)[SAFE_PATH].max():.2g}")

# %% [markdown]
# ## Experiment: how big a nudge?
#
# On that walk nothing was left to chance. Usually the targets are noisy. Say they go 12, 8, 12, 8, … around a true
# value of 10. With a pencil, make four updates each way:
#
# 1. With a constant step size of 0.5, starting from the right answer, 10.
# 2. With step size 1/n at the n-th update, starting from 0.
#
# <details><summary>Check your answers</summary>
#
# 1. **11, 9.5, 10.75, 9.375.** It started at the right answer and still never settles.
# 2. **12, 10, 10.667, 10.** This is the average of the targets so far, so it converges.
#
# </details>
#
# Now let your agent do it, in a world of one state where each episode is a single step.


# %%
def estimates(first_guess, step_sizes, targets):
    """The value of the only state, at the start and after each episode."""
    agent = TDAgent()
    agent.agent_init({"policy": np.ones((1, 1)), "discount": 0.99, "step_size": step_sizes[0], "seed": 0})
    agent.values[0] = first_guess
    history = [first_guess]
    for step_size, target in zip(step_sizes, targets, strict=True):
        agent.step_size = step_size
        agent.agent_start(0)
        agent.agent_end(target)
        history.append(agent.values[0])
    return history


if ready(TDAgent):
    noisy_targets = [12, 8] * 15
    counts = np.arange(1, len(noisy_targets) + 1)
    plt.figure(figsize=(8, 4), layout="constrained")
    plt.plot(counts, noisy_targets, "x", color="0.5", label="targets")
    plt.plot(estimates(10, np.full(len(counts), 0.5), noisy_targets), "s--", ms=4, label="constant step size 0.5")
    plt.plot(estimates(0, 1 / counts, noisy_targets), "o-", ms=4, label="step size 1/n")
    plt.axhline(10, color="black", linewidth=0.8, label="true value")
    plt.gca().set(title="Two step sizes, the same noisy targets", xlabel="updates", ylabel="value")
    plt.legend()
    plt.show()

# %% [markdown]
# ## To think about
#
# 1. Set `EPISODES` to 50. Which states are right first, and why those?
# 2. The white squares were never visited. What does your agent believe about them, and what would have to change for it
#    to learn better?
# 3. 1/n settles and a constant step size does not. Make the targets jump to 22, 18, 22, 18, … halfway through. Which
#    would you choose now?
