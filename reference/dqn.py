# %% [markdown]
# # DQN: Q-learning with a network
#
# A table needs a row for each state, and a pole on a cart can lean at endlessly many angles. A *deep Q-network* takes
# the table's place: a state goes in, and a value for each action comes out. You will write the step that trains it
# (Mnih et al., 2015, *Human-level control through deep reinforcement learning*). Do a Q-learning lab first.
#
# **You need** the grader (installed as your instructor describes), PyTorch, NumPy, Gymnasium and Matplotlib. You need
# no GPU.

# %%
import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
import torch
from matplotlib.colors import CenteredNorm
from torch import nn, optim

from grader import check, ready

# %% [markdown]
# ## A target that holds still
#
# Nudging one entry of a table leaves the others alone. Nudging a network moves the values of all states at once, the
# target's included, and that can run away. DQN has two remedies.
#
# - **Replay.** Steps go into a memory, and the network learns from random batches of them, not from the latest alone.
# - **A target network.** The *local* network acts and learns. Targets come from a second one, which follows it slowly.
#
# Each remembered step has a state $s$, an action $a$, a reward $r$, the next state $s'$, and a flag $d$, which is 1 if
# the episode ended there and 0 if not.
#
# $$\text{target} = r + \gamma\, (1 - d) \max_{a'} Q_\text{target}(s', a')$$
#
# $$\text{loss} = \text{the batch's mean of } \big(\text{target} - Q_\text{local}(s, a)\big)^2$$
#
# The target counts as a fixed number: no gradient flows through it. After one step of the optimizer, each weight $w$ of
# the target network moves a small fraction $\tau$ of the way to the local one. This is a *soft update*; the paper
# copies all the weights now and then instead.
#
# $$w_\text{target} \leftarrow \tau\, w_\text{local} + (1 - \tau)\, w_\text{target}$$
#
# ## With a pencil
#
# Take γ = 0.9 and a batch of two steps.
#
# | action | reward | done | local network on s | target network on s′ |
# |---|---|---|---|---|
# | 0 | 1 | 0 | [2, 5] | [3, 10] |
# | 1 | −1 | 1 | [4, 1] | [20, 7] |
#
# 1. What are the two targets, and the loss?
# 2. The rewards have the shape 2 × 1. Suppose that the maxima have the shape (2,). What shape is their sum?
# 3. A weight is 3 in the local network and 1 in the target network. What is it in each, after a soft update with
#    τ = 0.1?
#
# <details><summary>Check your answers</summary>
#
# 1. The targets are 1 + 0.9 × 10 = **10** and, since the episode ended, **−1**. The actions taken are worth 2 and 1, so
#    the loss is (8² + 2²) / 2 = **34**.
# 2. **2 × 2**: every reward is added to every maximum, and torch raises no error. Keep everything B × 1, for a batch of
#    B.
# 3. Still **3** in the local network, and 0.1 × 3 + 0.9 × 1 = **1.2** in the target network.
#
# </details>


# %%
class QNetwork(nn.Module):
    def __init__(self, state_size, action_size, seed, hidden=64):
        """Given: a small network. Two with the same seed start with the same weights."""
        super().__init__()
        torch.manual_seed(seed)
        self.layers = nn.Sequential(
            nn.Linear(state_size, hidden),
            nn.ReLU(),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
            nn.Linear(hidden, action_size),
        )

    def forward(self, states):
        """Given: B states in, B rows of Q-values out."""
        return self.layers(states)


# %% [markdown]
# ## Your turn
#
# These pieces of torch will help.
#
# | To | Write |
# |---|---|
# | pick one entry from each row, as B × 1 | `rows.gather(1, columns)` |
# | take each row's largest entry, as B × 1 | `rows.max(dim=1, keepdim=True).values` |
# | compute, or change weights, with no gradient | `with torch.no_grad():` |
# | make a gradient step | `optimizer.zero_grad()`, then `loss.backward()`, then `optimizer.step()` |
# | go through a network's weights, and overwrite one | `model.parameters()`, `weight.copy_(new)` |
#
# Run the cells from the top, and fill in each place marked YOUR CODE HERE. **After every edit, run that cell again,
# save, and run the check.** When the check names a mistake, `grade explain MISTAKE` in a terminal gives the idea with a
# worked example.

# %%
TAU = 0.05
LEARNING_RATE = 0.002


class Agent:
    def __init__(self, state_size, action_size, seed):
        """Given: two networks that start alike, and an optimizer for the local one."""
        self.action_size = action_size
        self.rand_generator = np.random.default_rng(seed)
        self.qnetwork_local = QNetwork(state_size, action_size, seed)
        self.qnetwork_target = QNetwork(state_size, action_size, seed)
        self.optimizer = optim.Adam(self.qnetwork_local.parameters(), lr=LEARNING_RATE)

    def act(self, state, epsilon=0.0):
        """Given: ε-greedy, by the local network."""
        if self.rand_generator.random() < epsilon:
            return int(self.rand_generator.integers(self.action_size))
        with torch.no_grad():
            return int(self.qnetwork_local(torch.as_tensor(state, dtype=torch.float32)[None]).argmax())

    def learn(self, experiences, gamma):
        """Make one gradient step on the local network. Then soft-update the target network, with `TAU`.

        `experiences` is `(states, actions, rewards, next_states, dones)`: five tensors, with a row for each of B steps.
        The actions are whole numbers, and the rewards and dones are floats. Those three have the shape B × 1.
        """
        ### BEGIN SOLUTION
        states, actions, rewards, next_states, dones = experiences
        with torch.no_grad():
            next_values = self.qnetwork_target(next_states).max(dim=1, keepdim=True).values
            targets = rewards + gamma * (1 - dones) * next_values
        values = self.qnetwork_local(states).gather(1, actions)
        loss = ((targets - values) ** 2).mean()
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        self.soft_update(self.qnetwork_local, self.qnetwork_target, TAU)
        ### END SOLUTION

    def soft_update(self, local_model, target_model, tau):
        """Move each weight of `target_model`, in place, the fraction `tau` of the way to its twin in `local_model`."""
        ### BEGIN SOLUTION
        with torch.no_grad():
            for local, target in zip(local_model.parameters(), target_model.parameters(), strict=True):
                target.copy_(tau * local + (1 - tau) * target)
        ### END SOLUTION


# %%
check(Agent)

# %% [markdown]
# ## Experiment: balance a pole
#
# This is Gymnasium's CartPole. A state is four numbers: the cart's place and speed, and the pole's angle and rate of
# turn. The actions push the cart left (0) or right (1). Every step pays 1, and the episode ends when the pole tips past
# 12° or the cart runs off its track. We cut it off at 200 steps, which does not count as done. Random pushes last about
# 22 steps.
#
# The agent explores less and less, and learns from a random batch of its memory after every other step. This takes some
# seconds. Expect its episodes to grow until most of them last over 150 steps. The map shows which way it ends up
# pushing; its far corners, where the agent has hardly been, are guesswork. Before you run it, guess: if the pole is
# falling to the right, which way should the cart go?


# %%
def practise(steps=6000, gamma=0.95, batch_size=64, seed=0):
    """A trained agent, and the number of steps in each of its episodes."""
    rng = np.random.default_rng(seed)
    env = gym.wrappers.RecordEpisodeStatistics(gym.make("CartPole-v1", max_episode_steps=200), buffer_length=steps)
    agent = Agent(state_size=4, action_size=2, seed=seed)
    memory = np.zeros((steps, 11), dtype=np.float32)  # a row for each step: s, a, r, s′ and d, side by side
    state, _ = env.reset(seed=seed)
    for step in range(steps):
        action = agent.act(state, epsilon=max(0.05, 1 - 3 * step / steps))
        next_state, reward, terminated, truncated, _ = env.step(action)
        memory[step] = [*state, action, reward, *next_state, terminated]
        state = env.reset()[0] if terminated or truncated else next_state
        if step >= batch_size and step % 2 == 0:
            batch = torch.from_numpy(memory[rng.integers(step + 1, size=batch_size)])
            states, actions, rewards, next_states, dones = batch.split([4, 1, 1, 4, 1], dim=1)
            agent.learn((states, actions.long(), rewards, next_states, dones), gamma)
        if step % 100 == 0 and not agent.qnetwork_local(torch.zeros(1, 4)).abs().max() < 1e6:
            print("The Q-values have blown up, so training stops here. Look at your targets.")
            break
    return agent, np.array(env.length_queue)


def draw_lengths(ax, lengths):
    ends = np.cumsum(lengths)
    recent = [lengths[: episode + 1][-10:].mean() for episode in range(len(lengths))]
    ax.plot(ends, lengths, ".", color="0.7", label="an episode")
    ax.plot(ends, recent, label="mean of the last 10")
    ax.axhline(22, color="black", linestyle=":", label="random pushes")
    ax.set(title="Learning curve", xlabel="steps so far", ylabel="steps in an episode", ylim=(0, 210))
    ax.legend(loc="lower right", bbox_to_anchor=(1, 0.12))


def draw_preference(ax, agent):
    """Ask the network about a grid of angles and rates of turn, with the cart at rest in the middle."""
    angles, turns = np.meshgrid(np.linspace(-12, 12, 41), np.linspace(-90, 90, 41))
    states = np.radians(np.stack([0 * angles, 0 * angles, angles, turns], axis=-1)).reshape(-1, 4)
    with torch.no_grad():
        left, right = agent.qnetwork_local(torch.tensor(states, dtype=torch.float32)).numpy().T
    image = ax.pcolormesh(angles, turns, (right - left).reshape(angles.shape), cmap="PuOr_r", norm=CenteredNorm())
    ax.figure.colorbar(image, label="Q(push right) − Q(push left)")
    ax.set(
        title="Which way it pushes", xlabel="lean to the right (degrees)", ylabel="turn to the right (degrees a second)"
    )


# %%
if ready(Agent):
    torch.set_num_threads(1)  # more only slow so small a network down
    agent, lengths = practise(seed=0)

    _, axes = plt.subplots(1, 2, figsize=(11, 3.8), width_ratios=[4, 3], layout="constrained")
    draw_lengths(axes[0], lengths)
    draw_preference(axes[1], agent)
    plt.show()
    upright = agent.qnetwork_local(torch.zeros(1, 4)).max().item()
    print(f"The network says that an upright pole at rest is worth {upright:.3g}.")

# %% [markdown]
# ## To think about
#
# 1. With γ = 0.95, what is the most that any state can be worth? Compare the number printed above. Why might a maximum
#    over noisy guesses come out too high?
# 2. Every step pays 1, the last one too. So what tells the agent that falling is bad? Predict the learning curve
#    without the factor 1 − d, and then try it.
# 3. Set `TAU` to 0.001. Why is learning so much slower? Then set it to 1, which is the same as having no target
#    network. So small a world forgives that: what could go wrong in a harder one?
# 4. Try a few values of `seed`. How many runs would you want to see before believing that some change has helped?
