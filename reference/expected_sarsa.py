# %% [markdown]
# # Expected Sarsa: allow for your own slips
#
# An agent that explores will sometimes take a bad action. Q-learning's target pretends that it never does. Expected
# Sarsa's target allows for it, and beside a cliff that makes a difference.
#
# **You need** the grader (installed as your instructor describes), NumPy, Gymnasium and Matplotlib.

# %%
import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np

from grader import check, ready

# %% [markdown]
# ## Average over what you might do next
#
# The agent is *ε-greedy*: with probability ε it takes any action at random, and otherwise a best one. So, in a state
# $s'$, the probability $\pi(a' \mid s')$ of an action has two parts:
#
# - **all** the actions, the best included, share ε equally;
# - the **best** actions also share the other 1 − ε equally. Often there is just one.
#
# The agent takes action $a$ in state $s$, gets the reward $r$, and lands in $s'$. Its target weighs each next action by
# its probability:
#
# $$\text{target} = r + \gamma \sum_{a'} \pi(a' \mid s')\, Q(s', a')$$
#
# $$Q(s, a) \leftarrow Q(s, a) + \alpha\,\big(\text{target} - Q(s, a)\big)$$
#
# The action that it really takes next plays no part. When the step ends the episode, the target is the reward alone.
#
# ## With a pencil
#
# Take α = 0.5, γ = 0.9 and ε = 0.3. The action just taken is worth −2, and it pays −1.
#
# 1. The agent lands in a state whose three actions are worth [−4, −3, −6]. What are their probabilities?
# 2. What is the action just taken worth afterwards?
# 3. What would the probabilities be for the values [−3, −3, −6]?
#
# <details><summary>Check your answers</summary>
#
# 1. Each gets 0.1, and the best gets 0.7 more: **[0.1, 0.8, 0.1]**. They must add up to 1.
# 2. The expected value is −0.4 − 2.4 − 0.6 = −3.4, so the target is −1 + 0.9 × (−3.4) = −4.06. The value becomes
#    −2 + 0.5 × (−4.06 + 2) = **−3.03**.
# 3. The two best share the 0.7: **[0.45, 0.45, 0.1]**.
#
# </details>

# %% [markdown]
# ## Your turn
#
# An episode calls `agent_start` once, `agent_step` after each move but the last, and `agent_end` after the last. $Q$ is
# `self.q`, α is `self.step_size`, γ is `self.discount` and ε is `self.epsilon`. There are `self.num_actions` actions,
# not always four.
#
# Run the cells from the top, and fill in each place marked YOUR CODE HERE. **After every edit, run that cell again,
# save, and run the check.** When the check names a mistake, `grade explain MISTAKE` in a terminal gives the idea with a
# worked example.


# %%
class ExpectedSarsaAgent:
    def agent_init(self, info):
        """Given: keep the settings, and start every value at 0."""
        self.num_states = info["num_states"]
        self.num_actions = info["num_actions"]
        self.epsilon = info["epsilon"]
        self.step_size = info["step_size"]
        self.discount = info["discount"]
        self.rand_generator = np.random.RandomState(info.get("seed"))
        self.q = np.zeros((self.num_states, self.num_actions))

    def choose_action(self, state):
        """Given: ε-greedy, with ties broken at random."""
        if self.rand_generator.rand() < self.epsilon:
            return self.rand_generator.randint(self.num_actions)
        return self.rand_generator.choice(np.flatnonzero(self.q[state] == self.q[state].max()))

    def agent_start(self, state):
        """Given: choose the first action, and remember it with its state."""
        self.prev_state = state
        self.prev_action = self.choose_action(state)
        return self.prev_action

    def agent_step(self, reward, state):
        """Learn from taking `self.prev_action` in `self.prev_state`, which paid `reward` and led to `state`.

        Update that pair's value. Then choose the next action, remember it with its state, and return it.
        """
        ### BEGIN SOLUTION
        # Exploring takes any action alike. Otherwise the agent takes a best one, and all of those are worth the same.
        expected = self.epsilon * self.q[state].mean() + (1 - self.epsilon) * self.q[state].max()
        target = reward + self.discount * expected
        error = target - self.q[self.prev_state, self.prev_action]
        self.q[self.prev_state, self.prev_action] += self.step_size * error
        self.prev_state = state
        self.prev_action = self.choose_action(state)
        return self.prev_action
        ### END SOLUTION

    def agent_end(self, reward):
        """Learn from taking `self.prev_action` in `self.prev_state`, which paid `reward` and ended the episode."""
        ### BEGIN SOLUTION
        error = reward - self.q[self.prev_state, self.prev_action]
        self.q[self.prev_state, self.prev_action] += self.step_size * error
        ### END SOLUTION


# %%
check(ExpectedSarsaAgent)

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
# episode.
#
# We plot the reward that your agent collects while it learns, exploring as it goes. Then we switch exploring off and
# follow its best actions: the *greedy path*. For comparison, Q-learning takes the 13 steps along the edge, and collects
# about −50 an episode while it explores.


# %%
def has_blown_up(agent):
    return not np.abs(agent.q).max() < 1e9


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
        if has_blown_up(agent):
            break
    return total


def practise(env, seed, epsilon, episodes=400):
    """A trained agent, and the reward that it collected in each episode."""
    agent = ExpectedSarsaAgent()
    agent.agent_init(
        {"num_states": 48, "num_actions": 4, "epsilon": epsilon, "step_size": 0.5, "discount": 1.0, "seed": seed}
    )
    rewards = np.full(episodes, np.nan)
    for episode in range(episodes):
        rewards[episode] = run_episode(env, agent)
        if has_blown_up(agent):
            print(f"The values have blown up in episode {episode + 1}, so this run stops there.")
            break
    return agent, rewards


def greedy_path(env, agent, max_steps=50):
    path = [env.reset()[0]]
    while path[-1] != 47 and len(path) <= max_steps:
        path.append(env.step(int(agent.q[path[-1]].argmax()))[0])
    return np.array(path)


def draw_cliff(ax):
    ax.set(xlim=(-0.5, 11.5), ylim=(3.5, -0.5), aspect="equal", xticks=[], yticks=[])
    ax.hlines(np.arange(0.5, 3), -0.5, 11.5, color="0.85", zorder=0)
    ax.vlines(np.arange(0.5, 11), -0.5, 3.5, color="0.85", zorder=0)
    ax.fill_between([0.5, 10.5], 2.5, 3.5, color="0.8")
    for column, label in [(0, "start"), (5.5, "cliff"), (11, "goal")]:
        ax.text(column, 3.35, label, ha="center", size=8)


# %%
EPSILON = 0.1

if ready(ExpectedSarsaAgent):
    env = gym.make("CliffWalking-v1")
    agents, rewards = zip(*(practise(env, seed, EPSILON) for seed in range(3)), strict=True)
    curve = np.mean(rewards, axis=0).reshape(-1, 20).mean(axis=1)
    path = greedy_path(env, agents[0])

    _, axes = plt.subplots(1, 2, figsize=(11, 3.3), width_ratios=[2, 3], layout="constrained")
    axes[0].plot(
        20 * np.arange(1, len(curve) + 1), curve, "o-", ms=4, label="your agent (3 runs, means of 20 episodes)"
    )
    axes[0].axhline(-13, color="black", linestyle=":", label="best possible, −13")
    axes[0].set(title="Reward while learning", xlabel="episode", ylabel="reward in an episode")
    axes[0].legend()
    draw_cliff(axes[1])
    axes[1].plot(path % 12, path // 12, "o-")
    axes[1].set_title(f"Greedy path: {len(path) - 1} steps" if path[-1] == 47 else "The greedy path misses the goal")
    plt.show()
    print(f"Mean reward over the last 100 episodes: {np.mean(np.array(rewards)[:, -100:]):.1f}")

# %% [markdown]
# ## To think about
#
# 1. Your agent's greedy path is longer than Q-learning's, yet it collects more reward. Which agent has learnt the
#    *better* policy, and for what purpose?
# 2. Predict the greedy path for `EPSILON` at 0 and at 0.3, then try both. Which algorithm do you have at 0?
# 3. Sarsa uses the value of the one action that it takes next, and Expected Sarsa the average. Which can afford the
#    larger step size, and why?
