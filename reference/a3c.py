# %% [markdown]
# # A3C: an actor, a critic, and many worlds at once
#
# DQN learns values, and reads a policy off them. An *actor* learns the policy itself: a probability for each action. A
# *critic* learns what each state is worth, and tells the actor whether an action turned out better or worse than
# expected. You will write the update that trains them both (Mnih et al., 2016, *Asynchronous Methods for Deep
# Reinforcement Learning*, algorithm S3). Do the TD(0) lab first.
#
# **You need** the grader (installed as your instructor describes), PyTorch, NumPy, Gymnasium and Matplotlib. You need
# no GPU.

# %%
import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
import torch
from torch import nn, optim

from grader import check, ready

# %% [markdown]
# ## Better than expected?
#
# For a state $s$, the network gives the critic's value $V(s)$, and the actor's *logits*, which a softmax turns into the
# probabilities $\pi(a \mid s)$. The action $a$ pays the reward $r$ and leads to $s'$. The flag $d$ is 1 if the episode
# ended there, and 0 if not. The target is that of TD(0), and the *advantage* says by how much it beat the critic's
# guess:
#
# $$\text{target} = r + \gamma\, (1 - d)\, V(s') \qquad\qquad \text{advantage} = \text{target} - V(s)$$
#
# The loss has three parts, each averaged over a batch of steps:
#
# $$\text{loss} = \underbrace{-\log \pi(a \mid s) \times \text{advantage}}_\text{actor} +
# \underbrace{\big(\text{target} - V(s)\big)^2}_\text{critic} - 0.01\, \underbrace{H}_\text{entropy}$$
#
# - The **actor's** part makes the action likelier if its advantage is positive, and less likely if it is negative. The
#   advantage counts as a fixed number here, or the critic would be trained to flatter the actor.
# - The **critic's** part moves $V(s)$ towards the target. The target counts as a fixed number, or it would come to meet
#   $V(s)$.
# - The **entropy**, $H = -\sum_b \pi(b \mid s) \log \pi(b \mid s)$, is highest when all the actions $b$ are equally
#   likely. A small reward for it keeps the actor exploring.
#
# The batch does not come from a replay memory, because the actor must learn from what it does *now*. It holds one step
# from each of several copies of the world. In the paper, each copy runs at its own pace, which is the "asynchronous" in
# *asynchronous advantage actor-critic*. Ours keep in step, a form often called A2C.
#
# ## With a pencil
#
# Take γ = 0.99 and a batch of one step. The state is worth 2, and its two actions are equally likely. The action taken
# pays 1, and leads to a state worth 3. Logarithms are natural, so log 0.5 = −0.693.
#
# 1. What are the target and the advantage? Does the action become more likely, or less?
# 2. What is the loss?
# 3. Suppose instead that the episode ends. What is the advantage now?
#
# <details><summary>Check your answers</summary>
#
# 1. The target is 1 + 0.99 × 3 = **3.97**, so the advantage is **1.97**. The action becomes **more** likely.
# 2. The actor's part is 0.693 × 1.97 = 1.365, the critic's is 1.97² = 3.881, and the entropy is 0.693. The loss is
#    1.365 + 3.881 − 0.007 = **5.239**.
# 3. The target is 1, so the advantage is **−1**. The action was paid, and still becomes less likely: the critic had
#    hoped for more.
#
# </details>
#
# ## Looking further ahead
#
# Your target takes one real reward, and trusts the critic for the rest. The paper lets each world run for up to n steps
# first, and uses the *n-step return*. Work it out backwards. Start $G$ at the value of the last state reached, or at 0
# if the episode has ended. Then, for each step from the last to the first,
#
# $$G \leftarrow r + \gamma\, G$$
#
# gives that step's target. A larger n leans less on a critic that may be wrong, and more on rewards that may be luck.
# Try it with γ = 0.9: three steps pay 1, 0 and 2, and reach a state worth 10.
#
# 1. What are the three steps' targets?
# 2. And if the third step ends the episode?
#
# <details><summary>Check your answers</summary>
#
# 1. Backwards: 2 + 0.9 × 10 = 11, then 0 + 0.9 × 11 = 9.9, then 1 + 0.9 × 9.9 = 9.91. In order, **9.91, 9.9, 11**. The
#    first looks three steps ahead, and the last only one.
# 2. Start from 0: **2.62, 1.8, 2**.
#
# </details>
#
# The exercise is the case n = 1.


# %%
class Network(nn.Module):
    def __init__(self, action_size, state_size=4, hidden=64):
        """Given: two small networks, side by side."""
        super().__init__()
        self.actor = nn.Sequential(nn.Linear(state_size, hidden), nn.Tanh(), nn.Linear(hidden, action_size))
        self.critic = nn.Sequential(nn.Linear(state_size, hidden), nn.ReLU(), nn.Linear(hidden, 1))

    def forward(self, states):
        """Given: B states in. Out come B rows of logits, and the values, with the shape (B,)."""
        return self.actor(states), self.critic(states).squeeze(-1)


# %% [markdown]
# ## Your turn
#
# These pieces of torch will help.
#
# | To | Write |
# |---|---|
# | turn an array into a tensor of floats | `torch.as_tensor(array, dtype=torch.float32)` |
# | turn logits into a policy | `policy = torch.distributions.Categorical(logits=logits)` |
# | get log π of the actions taken, and the entropies | `policy.log_prob(torch.as_tensor(action))`, `policy.entropy()` |
# | count something as a fixed number | `tensor.detach()` |
# | make a gradient step | `optimizer.zero_grad()`, then `loss.backward()`, then `optimizer.step()` |
#
# Keep the rewards, flags, values and advantages in the shape (B,), for a batch of B. If one of them is B × 1, torch
# pairs every step with every other, B × B, and raises no error.
#
# Run the cells from the top, and fill in each place marked YOUR CODE HERE. **After every edit, run that cell again,
# save, and run the check.** When the check names a mistake, `grade explain MISTAKE` in a terminal gives the idea with a
# worked example.

# %%
discount_factor = 0.99
entropy_weight = 0.01
learning_rate = 0.001


class Agent:
    def __init__(self, action_size):
        """Given: a network, and an optimizer for it."""
        self.action_size = action_size
        self.network = Network(action_size)
        self.optimizer = optim.Adam(self.network.parameters(), lr=learning_rate)

    def act(self, state):
        """Given: draw an action from the policy, for each of a batch of states."""
        with torch.no_grad():
            logits, _ = self.network(torch.as_tensor(state, dtype=torch.float32))
        return torch.multinomial(logits.softmax(dim=1), 1)[:, 0].numpy()

    def step(self, state, action, reward, next_state, done):
        """Make one gradient step on the loss, with the globals `discount_factor` and `entropy_weight`.

        The arguments are NumPy arrays, with a step from each of B worlds. `state` and `next_state` have a row for each.
        `action` holds whole numbers, `reward` floats and `done` booleans, all with the shape (B,).
        """
        ### BEGIN SOLUTION
        state = torch.as_tensor(state, dtype=torch.float32)
        next_state = torch.as_tensor(next_state, dtype=torch.float32)
        reward = torch.as_tensor(reward, dtype=torch.float32)
        done = torch.as_tensor(done, dtype=torch.float32)
        logits, value = self.network(state)
        _, next_value = self.network(next_state)
        target = (reward + discount_factor * (1 - done) * next_value).detach()
        advantage = target - value
        policy = torch.distributions.Categorical(logits=logits)
        actor_loss = -(policy.log_prob(torch.as_tensor(action)) * advantage.detach()).mean()
        critic_loss = (advantage**2).mean()
        loss = actor_loss + critic_loss - entropy_weight * policy.entropy().mean()
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        ### END SOLUTION


# %%
check(Agent)

# %% [markdown]
# ## Experiment: sixteen poles at once
#
# This is Gymnasium's CartPole. A state is four numbers: the cart's place and speed, and the pole's angle and rate of
# turn. The actions push the cart left (0) or right (1). The episode ends when the pole tips past 12° or the cart runs
# off its track, and we cut it off at 200 steps, which does not count as done. Random pushes last about 22 steps. In our
# version a fall pays −1 and nothing else pays, which keeps the values small.
#
# One agent plays in sixteen worlds, and your `step` learns from one move in each. This takes some seconds. Expect the
# episodes to grow several times longer, with setbacks on the way. The maps show what each half of the network has
# learnt; their far corners, where the agent has hardly been, are guesswork. Before you run it, guess: which is worse, a
# pole that leans right and turns right, or one that leans right and turns left?


# %%
SCALE = np.array([0.5, 0.5, 10, 1], dtype=np.float32)  # networks learn best from inputs of about the same size


def new_world():
    env = gym.make("CartPole-v1", max_episode_steps=200, sutton_barto_reward=True)
    return gym.wrappers.TransformObservation(env, lambda state: state * SCALE, observation_space=None)


def practise(worlds=16, updates=2000, seed=0):
    """A trained agent, and a row for each episode: the update at which it stopped, and its number of steps."""
    torch.manual_seed(seed)
    agent = Agent(action_size=2)
    envs = [new_world() for _ in range(worlds)]
    state = np.array([env.reset(seed=seed * worlds + index)[0] for index, env in enumerate(envs)])
    episodes, began = [], np.zeros(worlds)
    for update in range(1, updates + 1):
        action = agent.act(state)
        outcomes = [env.step(push)[:4] for env, push in zip(envs, action.tolist(), strict=True)]
        next_state, reward, terminated, truncated = map(np.array, zip(*outcomes, strict=True))
        agent.step(state, action, reward, next_state, terminated)
        if not nn.utils.parameters_to_vector(agent.network.parameters()).abs().max() < 1e6:
            print("The weights have blown up, so training stops here. Look at your loss.")
            break
        state = next_state.copy()
        for index in np.flatnonzero(terminated | truncated):  # each world starts again in its own time
            episodes.append((update, update - began[index]))
            state[index], began[index] = envs[index].reset()[0], update
    return agent, np.reshape(episodes, (-1, 2))


def draw_lengths(ax, ends, lengths):
    recent = [lengths[: episode + 1][-20:].mean() for episode in range(len(lengths))]
    ax.plot(ends, lengths, ".", color="0.7", ms=3, label="an episode")
    ax.plot(ends, recent, label="mean of the last 20")
    ax.axhline(22, color="black", linestyle=":", label="random pushes")
    ax.set(title="Learning curve", xlabel="updates", ylabel="steps in an episode", ylim=(0, 210))
    ax.legend()


def draw_beliefs(axes, agent):
    """Ask the network about a grid of angles and rates of turn, with the cart at rest in the middle."""
    angles, turns = np.meshgrid(np.linspace(-12, 12, 41), np.linspace(-90, 90, 41))
    states = np.radians(np.stack([0 * angles, 0 * angles, angles, turns], axis=-1)).reshape(-1, 4)
    with torch.no_grad():
        logits, values = agent.network(torch.tensor(states * SCALE, dtype=torch.float32))
    maps = [
        ("Actor: chance of pushing right", logits.softmax(dim=1)[:, 1], {"cmap": "PuOr_r", "vmin": 0, "vmax": 1}),
        ("Critic: value", values, {"cmap": "viridis"}),
    ]
    for ax, (title, shades, colours) in zip(axes, maps, strict=True):
        ax.figure.colorbar(ax.pcolormesh(angles, turns, shades.numpy().reshape(angles.shape), **colours))
        ax.set(title=title, xlabel="lean to the right (degrees)")
    axes[0].set_ylabel("turn to the right (degrees a second)")


# %%
if ready(Agent):
    torch.set_num_threads(1)  # more only slow so small a network down
    agent, episodes = practise(worlds=16, seed=0)

    _, axes = plt.subplots(1, 3, figsize=(13, 3.6), width_ratios=[3, 2, 2], layout="constrained")
    draw_lengths(axes[0], *episodes.T)
    draw_beliefs(axes[1:], agent)
    plt.show()

# %% [markdown]
# ## To think about
#
# 1. Try `worlds=1`, with a few values of `seed`. Even with more `updates`, one step is much like the step before it.
#    What do many worlds and a replay memory have in common?
# 2. Set `entropy_weight` to 1. Predict the actor's map, and then look. What would you risk at 0?
# 3. Only a fall pays, so at first the critic knows nothing about a push made ten steps earlier. How does the news get
#    there? What would a 5-step return change, and what would `practise` have to keep for it?
