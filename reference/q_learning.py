# %% [markdown]
# # Q-learning: find the best path
#
# TD(0) judges a policy that it is given. Q-learning finds a policy, by keeping a value $Q(s, a)$ for each *action* in
# each state and mostly taking the action that looks best.
#
# **You need** the grader (installed as your instructor describes), NumPy, Gymnasium and Matplotlib.

# %%
import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np

from grader import check, ready

# %% [markdown]
# ## Act with some chance, learn as if there were none
#
# To find anything new, the agent has to explore. It is *ε-greedy*: with probability ε it takes any action at random,
# and otherwise a best one.
#
# It takes action $a$ in state $s$, gets the reward $r$, and lands in $s'$. Its target assumes the **best** action from
# there, whichever one it really takes next:
#
# $$\text{target} = r + \gamma \max_{a'} Q(s', a')$$
#
# $$Q(s, a) \leftarrow Q(s, a) + \alpha\,\big(\text{target} - Q(s, a)\big)$$
#
# When the step ends the episode, nothing follows. The target is the reward alone.
#
# ## With a pencil
#
# Take α = 0.5 and γ = 0.9. The action just taken is worth −2, and it pays −1.
#
# 1. The agent lands in a state whose three actions are worth [−4, −3, −6]. What is the action just taken worth
#    afterwards?
# 2. Next it explores, and picks the action worth −6. Does your answer change?
# 3. Suppose instead that the episode ends. What is the action worth afterwards?
#
# <details><summary>Check your answers</summary>
#
# 1. The best is −3, so the target is −1 + 0.9 × (−3) = −3.7. The value becomes −2 + 0.5 × (−3.7 + 2) = **−2.85**.
# 2. **No.** The target uses the best action, not the one taken. Using the one taken is another algorithm, Sarsa.
# 3. The target is −1, so the value becomes −2 + 0.5 × (−1 + 2) = **−1.5**.
#
# </details>

# %% [markdown]
# ## Your turn
#
# An episode calls `agent_start` once, `agent_step` after each move but the last, and `agent_end` after the last. $Q$ is
# `self.q`, with a row for each state and a column for each action. α is `self.step_size` and γ is `self.discount`.
#
# Run the cells from the top, and fill in each place marked YOUR CODE HERE. **After every edit, run that cell again,
# save, and run the check.** When the check names a mistake, `grade explain MISTAKE` in a terminal gives the idea with a
# worked example.


# %%
class QLearningAgent:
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
        target = reward + self.discount * self.q[state].max()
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
check(QLearningAgent)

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
# follow its best actions: the *greedy path*. Before you run it, guess: along the edge, or well away from it?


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
    agent = QLearningAgent()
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

if ready(QLearningAgent):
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
# 1. The greedy path is worth −13, yet the agent collects far less while it learns. Where does the rest go?
# 2. Set `EPSILON` to 0. The agent still finds its way. All values start at 0 and all rewards are negative: how does
#    that make it explore?
# 3. If the walker were a real robot, and a fall broke it, what would you want the target to take into account?
