# %% [markdown]
# # Bandits: explore or exploit?
#
# A slot machine has ten arms. Each pays a random amount, some more than others on average, and nobody tells you which.
# Every pull spent on finding out is a pull not spent on the best arm you know. You will write three agents that face
# this choice (Sutton and Barto, sections 2.2 to 2.5).
#
# **You need** the grader (installed as your instructor describes), NumPy and Matplotlib.

# %%
import matplotlib.pyplot as plt
import numpy as np

from grader import check, ready

# %% [markdown]
# ## Estimate, then choose
#
# The agent keeps an estimate $Q(a)$ of what each arm pays. When arm $a$ pays the reward $r$, it nudges that arm's
# estimate a fraction $\alpha$, the *step size*, of the way there:
#
# $$Q(a) \leftarrow Q(a) + \alpha\,\big(r - Q(a)\big)$$
#
# With $\alpha = 1/n$ at the arm's n-th pull, $Q(a)$ is exactly the average of its rewards so far. With a constant
# $\alpha$, recent rewards count for more than old ones.
#
# **Then** it chooses the next arm, from the new estimates. A *greedy* agent takes an arm with the highest estimate, at
# random if several tie. An *ε-greedy* agent does the same, except that with probability ε it takes any arm at random,
# the best included.
#
# ## With a pencil
#
# Three arms have the estimates [1, 2, 0.5], after [4, 2, 1] pulls. The agent pulls arm 1, the middle one, and gets −1.
#
# 1. With step size 1/n, what are the estimates now? Which arm does a greedy agent pull next?
# 2. And with a constant step size of 0.1?
# 3. In the second case, how likely is each arm to come next, if ε = 0.3?
#
# <details><summary>Check your answers</summary>
#
# 1. This is the arm's third pull, so its estimate becomes 2 + (−1 − 2) / 3 = 1, giving **[1, 1, 0.5]**. Arms 0 and 1
#    tie, and **each comes half the time**.
# 2. It becomes 2 + 0.1 × (−1 − 2) = 1.7, giving **[1, 1.7, 0.5]**. The agent stays with **arm 1**.
# 3. Each arm gets 0.1 from exploring, and the best gets 0.7 more: **[0.1, 0.8, 0.1]**.
#
# </details>

# %% [markdown]
# ## Your turn
#
# Start with `argmax`. NumPy's own always returns the first of the best, so an agent that used it would favour arm 0 for
# no reason. Then use yours in the three agents. Draw with NumPy's global functions: `np.random.random()` gives a number
# between 0 and 1, `np.random.randint(n)` a whole number below n, and `np.random.choice(items)` one item of a list.
#
# Run the cells from the top, and fill in each place marked YOUR CODE HERE. **After every edit, run that cell again,
# save, and run the check.** When the check names a mistake, `grade explain MISTAKE` in a terminal gives the idea with a
# worked example.


# %%
def argmax(q_values):
    """Return the index of a highest value in the list or array `q_values`. If several tie, each is equally likely."""
    ### BEGIN SOLUTION
    q_values = np.asarray(q_values)
    best = np.flatnonzero(q_values == q_values.max())
    return np.random.choice(best)
    ### END SOLUTION


# %%
class BanditAgent:
    def __init__(self, num_actions=10, epsilon=0.1, step_size=0.1):
        """Given: keep the settings, and start every estimate and every count of pulls at 0."""
        self.num_actions = num_actions
        self.epsilon = epsilon
        self.step_size = step_size
        self.q_values = np.zeros(num_actions)
        self.arm_count = np.zeros(num_actions)
        self.last_action = 0

    def agent_start(self, observation=None):
        """Given: choose the first arm at random, remember it, and return it. A bandit has nothing to observe."""
        self.last_action = np.random.randint(self.num_actions)
        return self.last_action


# %%
class GreedyAgent(BanditAgent):
    def agent_step(self, reward, observation=None):
        """Learn that arm `self.last_action` paid `reward`: count the pull, and update its estimate with step size 1/n.

        Then choose the next arm greedily, remember it in `self.last_action`, and return it.
        """
        ### BEGIN SOLUTION
        arm = self.last_action
        self.arm_count[arm] += 1
        step_size = 1 / self.arm_count[arm]
        self.q_values[arm] += step_size * (reward - self.q_values[arm])
        self.last_action = argmax(self.q_values)
        return self.last_action
        ### END SOLUTION


# %%
class EpsilonGreedyAgent(BanditAgent):
    def agent_step(self, reward, observation=None):
        """Like `GreedyAgent`, but with probability `self.epsilon` the next arm is any of the `self.num_actions`."""
        ### BEGIN SOLUTION
        arm = self.last_action
        self.arm_count[arm] += 1
        step_size = 1 / self.arm_count[arm]
        self.q_values[arm] += step_size * (reward - self.q_values[arm])
        if np.random.random() < self.epsilon:
            self.last_action = np.random.randint(self.num_actions)
        else:
            self.last_action = argmax(self.q_values)
        return self.last_action
        ### END SOLUTION


# %%
class EpsilonGreedyAgentConstantStepsize(BanditAgent):
    def agent_step(self, reward, observation=None):
        """Like `EpsilonGreedyAgent`, but the step size is always `self.step_size`, so no pulls need counting."""
        ### BEGIN SOLUTION
        arm = self.last_action
        self.q_values[arm] += self.step_size * (reward - self.q_values[arm])
        if np.random.random() < self.epsilon:
            self.last_action = np.random.randint(self.num_actions)
        else:
            self.last_action = argmax(self.q_values)
        return self.last_action
        ### END SOLUTION


# %%
check(argmax, GreedyAgent, EpsilonGreedyAgent, EpsilonGreedyAgentConstantStepsize)

# %% [markdown]
# ## Experiment: what is exploring worth?
#
# Each run gets a new machine. Its ten arms' true means are drawn from a standard normal distribution, and a pull pays
# the arm's mean plus standard normal noise. One run is mostly luck, so we average many, and give both agents the same
# machines.
#
# The ε-greedy agent spends one pull in ten on an arm taken at random. Before you run it, guess: does that pay?


# %%
def pull_arms(agent, means):
    """Pull once for each row of `means`, the true means at that moment. Return the arms, or None after a blow-up."""
    payouts = np.random.normal(means)
    arms = np.full(len(means), agent.agent_start())
    for pull in range(len(means) - 1):
        arms[pull + 1] = agent.agent_step(payouts[pull, arms[pull]], None)
        if not abs(agent.q_values[arms[pull]]) < 1e9:
            return None
    return arms


def average_runs(new_agent, pulls, runs, reverse_at=None, seed=0):
    """At each pull, over all the runs: the mean worth of the arm pulled, and how often it was the best arm."""
    np.random.seed(seed)
    worth, was_best = [], []
    for machine in np.random.normal(size=(runs, 10)):
        means = np.tile(machine, (pulls, 1))
        if reverse_at:
            means[reverse_at:] *= -1
        arms = pull_arms(new_agent(), means)
        if arms is None:
            print("An agent's estimates have blown up, so its curves are left out.")
            return np.full((2, pulls), np.nan)
        worth.append(means[np.arange(pulls), arms])
        was_best.append(arms == means.argmax(axis=1))
    return np.mean(worth, axis=0), np.mean(was_best, axis=0)


def draw_curves(curves):
    _, axes = plt.subplots(1, 2, figsize=(11, 3.5), layout="constrained")
    for (name, (worth, was_best)), style in zip(curves.items(), ["--", "-"], strict=True):
        middles = np.arange(5, len(worth), 10)
        axes[0].plot(middles, worth.reshape(-1, 10).mean(axis=1), style, label=name)
        axes[1].plot(middles, 100 * was_best.reshape(-1, 10).mean(axis=1), style, label=name)
    axes[0].set(title="What a pull pays", xlabel="pulls", ylabel="mean reward")
    axes[1].set(title="How often it is the best arm", xlabel="pulls", ylabel="% of runs", ylim=(0, 100))
    axes[0].legend()


# %%
EPSILON = 0.1

if ready(argmax, GreedyAgent, EpsilonGreedyAgent, EpsilonGreedyAgentConstantStepsize):
    steady = {
        "greedy": average_runs(GreedyAgent, pulls=400, runs=100),
        "ε-greedy": average_runs(lambda: EpsilonGreedyAgent(epsilon=EPSILON), pulls=400, runs=100),
    }
    draw_curves(steady)
    plt.show()

# %% [markdown]
# ## Experiment: the machine changes
#
# After 400 pulls, every arm's mean changes sign, so the best arm becomes the worst. Nobody tells the agents. Both are
# ε-greedy, and only their step sizes differ. First, with a pencil: an arm has paid 1 on each of 300 pulls, and from now
# on pays −1. How many more pulls bring its estimate down to 0?
#
# <details><summary>Check your answer</summary>
#
# With step size 1/n, **300**: the new rewards must balance all the old ones. With a constant 0.1, the distance to −1
# starts at 2 and is multiplied by 0.9 at each pull, so **7** are enough.
#
# </details>

# %%
STEP_SIZE = 0.1

if ready(argmax, GreedyAgent, EpsilonGreedyAgent, EpsilonGreedyAgentConstantStepsize):
    schedule = {"pulls": 1000, "runs": 40, "reverse_at": 400}
    changing = {
        "step size 1/n": average_runs(EpsilonGreedyAgent, **schedule),
        "constant step size": average_runs(lambda: EpsilonGreedyAgentConstantStepsize(step_size=STEP_SIZE), **schedule),
    }
    draw_curves(changing)
    plt.show()

# %% [markdown]
# ## To think about
#
# 1. The greedy agent's curves go flat almost at once. Tell the story of one run in which it never finds the best arm.
# 2. With ε = 0.1, how often can an agent pull the best arm, even after a million pulls? Try `EPSILON` at 0.01. Which
#    would you choose for 400 pulls, and which for a million?
# 3. Try `STEP_SIZE` at 0.01 and at 1. Each goes wrong in its own way. How?
# 4. Suppose that the greedy agent's estimates started at 5, far above anything that an arm pays. What would its first
#    ten pulls be?
