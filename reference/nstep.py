# %% [markdown]
# # n-step Q-learning: look further before you guess
#
# A one-step update carries news of a reward back by one state. An n-step update carries it back by n. You will write
# the function that turns remembered steps into training targets, and it will teach a small network to find the way out
# of a corridor.
#
# The function is called `eligibility_trace`, a name it has from an older lesson. What it computes is the n-step
# Q-learning target of Mnih et al. (2016), *Asynchronous Methods for Deep Reinforcement Learning*.
#
# **You need** the grader (installed as your instructor describes), NumPy and Matplotlib.

# %%
from collections import deque, namedtuple

import matplotlib.pyplot as plt
import numpy as np

from grader import check, ready

# %% [markdown]
# ## The return of a series
#
# A `Step` holds a `state`, the `action` taken there, that action's `reward`, and whether it ended the episode, `done`.
# A *series* is a tuple of n + 1 steps in a row, or fewer at the end of an episode. Only its last step can be done.
#
# A series tells us what its **first** action, in its **first** state, turned out to be worth. That is the *return* $G$,
# and it is easiest to work out backwards. Start at the last step:
#
# $$G \leftarrow \begin{cases} \text{its reward} & \text{if it is done, since nothing follows} \\
# \max_a Q(\text{its state}, a) & \text{if not: the network's guess at all that is to come} \end{cases}$$
#
# Then go back through all the other steps, from the last but one to the first:
#
# $$G \leftarrow \text{reward} + \gamma\, G$$
#
# The *target* is the network's own row of Q-values for the first state, with the first action's entry replaced by $G$.
# We learnt nothing about the other actions, so their entries stay as they are.
#
# ## With a pencil
#
# Take γ = 0.99 and a series of three steps with rewards 1, 2, 10. The network gives [0.5, 0.2] for the first state and
# [5, 3] for the last. The first action was 1.
#
# 1. The last step is done. What is the return?
# 2. It is not done. What is the return, and where did the 10 go?
# 3. What is the target in the second case?
#
# <details><summary>Check your answers</summary>
#
# 1. Start from 10. Then 2 + 0.99 × 10 = 11.9, and 1 + 0.99 × 11.9 = **12.781**.
# 2. Start from 5. Then 2 + 0.99 × 5 = 6.95, and 1 + 0.99 × 6.95 = **7.8805**. The 5 stands for everything from the last
#    state on, that step's reward included.
# 3. **[0.5, 7.8805]**
#
# </details>
#
# You may meet code that starts a done series from 0. It gets 2.98 in the first case, because it loses the final reward,
# often the one that matters most. We follow the paper. The check accepts either if you keep to it, unless your
# instructor requires one.
#
# ## The network
#
# `cnn` takes an array of N states and returns a new array of N rows, with one Q-value for each action. In a video game
# it would be convolutional. For a corridor, one small hidden layer will do. You only need to call it; the check puts a
# network of its own in its place.

# %%
Step = namedtuple("Step", ["state", "action", "reward", "done"])
LENGTH = 12  # squares in the corridor; a state is all zeros, with a 1 where the agent stands


class Network:
    def __init__(self, rng, hidden=32):
        self.first = rng.normal(0, 0.5, (LENGTH, hidden))
        self.second = rng.normal(0, 0.01, (hidden, 2))

    def __call__(self, states):
        return np.tanh(np.asarray(states) @ self.first) @ self.second

    def fit(self, inputs, targets, step_size=0.1):
        """One step of gradient descent on half the mean squared distance to the targets."""
        inputs = np.asarray(inputs)
        hidden = np.tanh(inputs @ self.first)
        error = (hidden @ self.second - np.asarray(targets)) / len(inputs)
        self.first -= step_size * inputs.T @ (error @ self.second.T * (1 - hidden**2))
        self.second -= step_size * hidden.T @ error


cnn = Network(np.random.default_rng(0))
cnn(np.eye(LENGTH)[:3])  # three states in, three rows of two Q-values out

# %% [markdown]
# ## Your turn
#
# A *batch* is a list of series, which may differ in length. `series[0].state` is a series' first state, and
# `series[-1].done` says whether it ends an episode.
#
# Run the cells from the top, and fill in each place marked YOUR CODE HERE. **After every edit, run that cell again,
# save, and run the check.** When the check names a mistake, `grade explain MISTAKE` in a terminal gives the idea with a
# worked example.


# %%
def eligibility_trace(batch):
    """Turn a list of series into training data for the global network `cnn`, with γ = 0.99.

    Return `inputs, targets`, two arrays with one row for each series:
        inputs   its first state
        targets  that state's Q-values, with the first action's entry replaced by the return
    """
    ### BEGIN SOLUTION
    gamma = 0.99
    inputs = []
    targets = []
    for series in batch:
        first, last = series[0], series[-1]
        values = cnn(np.array([first.state, last.state], dtype=np.float32))
        total = last.reward if last.done else values[1].max()
        for step in reversed(series[:-1]):
            total = step.reward + gamma * total
        target = values[0]
        target[first.action] = total
        inputs.append(first.state)
        targets.append(target)
    return np.array(inputs, dtype=np.float32), np.array(targets)
    ### END SOLUTION


# %%
check(eligibility_trace)

# %% [markdown]
# ## Experiment: out of the corridor
#
# The agent starts at the left end, and can go left (0) or right (1). Reaching the right end pays 1 and ends the
# episode. Every other move pays −0.05. At each step the agent
#
# 1. **acts** by softmax: the higher an action's Q-value, the likelier it is;
# 2. **remembers** its latest n + 1 steps, as a series in a *replay memory*;
# 3. **trains** the network on a random batch from that memory, towards the targets that your function makes.
#
# With good targets, the episodes shrink to about 11 steps, the shortest way out. Expect the values of going left to
# stay rough: the agent soon stops trying it.


# %%
def softmax_action(q_values, rng, temperature=0.03):
    weights = np.exp((q_values - q_values.max()) / temperature)
    return int(rng.choice(len(weights), p=weights / weights.sum()))


def practise(n=4, episodes=40, max_steps=100, move_reward=-0.05, seed=0):
    """Train a new `cnn`, and return the number of steps in each episode."""
    global cnn
    rng = np.random.default_rng(seed)
    cnn = Network(rng)
    states = np.eye(LENGTH, dtype=np.float32)
    memory, lengths = deque(maxlen=500), []
    for _ in range(episodes):
        place, steps = 0, []
        for _ in range(max_steps):
            q_values = cnn(states[place])
            if not np.abs(q_values).max() < 1e6:
                print("The Q-values have blown up, so training stops here. Look at your targets.")
                return lengths
            action = softmax_action(q_values, rng)
            landed = place + 1 if action == 1 else max(place - 1, 0)
            done = landed == LENGTH - 1
            steps.append(Step(states[place], action, 1.0 if done else move_reward, done))
            place = landed

            latest = tuple(steps[-(n + 1) :])
            if done:  # the last few steps get their turn to be first, in shorter series
                memory.extend(latest[start:] for start in range(len(latest)))
            elif len(latest) == n + 1:
                memory.append(latest)

            if len(memory) >= 16:
                batch = [memory[index] for index in rng.integers(len(memory), size=16)]
                inputs, targets = eligibility_trace(batch)
                if not len(inputs) == len(targets) == len(batch):
                    print("Training needs one input and one target for each series, so it stops here.")
                    return lengths
                cnn.fit(inputs, targets)
            if done:
                break
        lengths.append(len(steps))
    return lengths


# %%
if ready(eligibility_trace):
    lengths = practise(n=4)
    learnt = cnn(np.eye(LENGTH)[:-1])

    _, axes = plt.subplots(1, 2, figsize=(11, 3.5), layout="constrained")
    axes[0].plot(range(1, len(lengths) + 1), lengths, label="your agent")
    axes[0].axhline(LENGTH - 1, color="black", linestyle=":", label="shortest way")
    axes[0].set(title="Learning curve", xlabel="episode", ylabel="steps (cut off at 100)", ylim=(0, 105))
    axes[0].legend()
    axes[1].plot(learnt[:, 1], ">-", label="go right")
    axes[1].plot(learnt[:, 0], "<--", label="go left")
    axes[1].set(title="What the network believes", xlabel="square (the exit is on the right)", ylabel="Q-value")
    axes[1].legend()
    plt.show()

# %% [markdown]
# ## To think about
#
# 1. Try `practise(n=1)` and `practise(n=10)`, with a few values of `seed`. A long series carries a reward further. What
#    else does it carry, from the time when the agent behaved worse?
# 2. With `move_reward=0`, only the exit pays. What could an agent learn here if its done series started from 0?
# 3. Why does the target copy the network's own values for the actions not taken? What would zeros there teach it?
