# %% [markdown]
# # Dynamic programming: plan when you know the rules
#
# If you know all the rules of a world, you can work out how to act in it without taking a step. You will write three
# small updates, each for one state. Swept over all the states, they make *policy iteration* and *value iteration*
# (Sutton and Barto, chapter 4).
#
# **You need** the grader (installed as your instructor describes), NumPy, Gymnasium and Matplotlib.

# %%
import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np

from grader import check, ready

# %% [markdown]
# ## Look one step ahead
#
# Keep a guess $V(s)$ of what each state is worth. Action $a$ in state $s$ leads to each next state $s'$ with some
# chance $p$, and pays a reward $r$ on the way. So, with the discount $\gamma$, the action is worth
#
# $$q(s, a) = \sum_{s'} p(s' \mid s, a)\,\big(r(s, a, s') + \gamma\, V(s')\big)$$
#
# A *policy* gives each action a probability, $\pi(a \mid s)$. All three updates start from the values $q$ of a state's
# actions.
#
# 1. **Evaluate** the policy: $V(s) \leftarrow \sum_a \pi(a \mid s)\, q(s, a)$.
# 2. **Improve** the policy: give all the probability in $s$ to an action with the highest $q(s, a)$. If several tie,
#    choose one or share it among them.
# 3. **Do both at once**, with no policy: $V(s) \leftarrow \max_a q(s, a)$.
#
# ## With a pencil
#
# Take γ = 0.9 and two states, with V = [−10, 0]. In state 0 the policy is [0.75, 0.25], over these two actions:
#
# - *wait* pays −1 and stays in state 0;
# - *jump* reaches state 1 with chance 0.8, paying −2, and otherwise stays in state 0, paying −6.
#
# Start each question from these numbers.
#
# 1. What is each action worth in state 0?
# 2. What is V(0) after evaluating the policy once?
# 3. What is the improved policy in state 0?
# 4. What is V(0) after doing both at once?
#
# <details><summary>Check your answers</summary>
#
# 1. Waiting is worth −1 + 0.9 × (−10) = **−10**. Jumping is worth 0.8 × (−2 + 0) + 0.2 × (−6 − 9) = **−4.6**.
# 2. 0.75 × (−10) + 0.25 × (−4.6) = **−8.65**.
# 3. **[0, 1]**. The old policy plays no part in this.
# 4. **−4.6**. The best of the values can be below 0.
#
# </details>
#
# ## The world
#
# `env.S` lists the states and `env.A` the actions, both from 0. `env.transitions(s, a)` is an array with a row for each
# next state, in order: its reward, then its chance. Ours is Gymnasium's FrozenLake, but the check uses other worlds
# too.


# %%
class Lake:
    def __init__(self, map_name="4x4", is_slippery=True):
        self.game = gym.make("FrozenLake-v1", map_name=map_name, is_slippery=is_slippery, max_episode_steps=500)
        self.squares = self.game.unwrapped.desc.astype(str)
        self.S = list(range(self.squares.size))
        self.A = list(range(4))  # left, down, right, up

    def transitions(self, s, a):
        """A row `[reward, chance]` for each next state. A hole or the goal leads only to itself, and pays 0."""
        rows = np.zeros((len(self.S), 2))
        for chance, landed, reward, _ in self.game.unwrapped.P[s][a]:
            rows[landed, 0] = reward
            rows[landed, 1] += chance
        return rows


lake = Lake()
lake.transitions(14, 2)  # going right, from beside the goal: the ice may carry you to 10, 14 or 15

# %% [markdown]
# ## Your turn
#
# `V` is an array with a value for each state, and `pi[s]` is a row with a probability for each action. Each function
# changes one of them in place, for the state `s` alone, and returns nothing. An action can lead back to `s`, so work
# out all the actions' values before you write to `V[s]`.
#
# Run the cells from the top, and fill in each place marked YOUR CODE HERE. **After every edit, run that cell again,
# save, and run the check.** When the check names a mistake, `grade explain MISTAKE` in a terminal gives the idea with a
# worked example.


# %%
def bellman_update(env, V, pi, s, gamma):
    """Overwrite `V[s]` with the mean of the actions' values, weighted by their probabilities in `pi[s]`."""
    ### BEGIN SOLUTION
    q = np.zeros(len(env.A))
    for a in env.A:
        rewards, chances = env.transitions(s, a).T
        q[a] = np.sum(chances * (rewards + gamma * V))
    V[s] = np.sum(pi[s] * q)
    ### END SOLUTION


# %%
def q_greedify_policy(env, V, pi, s, gamma):
    """Overwrite `pi[s]` with probabilities that add up to 1, and that are 0 for every action but the best."""
    ### BEGIN SOLUTION
    q = np.zeros(len(env.A))
    for a in env.A:
        rewards, chances = env.transitions(s, a).T
        q[a] = np.sum(chances * (rewards + gamma * V))
    pi[s] = 0
    pi[s, q.argmax()] = 1
    ### END SOLUTION


# %%
def bellman_optimality_update(env, V, s, gamma):
    """Overwrite `V[s]` with the value of the best action."""
    ### BEGIN SOLUTION
    q = np.zeros(len(env.A))
    for a in env.A:
        rewards, chances = env.transitions(s, a).T
        q[a] = np.sum(chances * (rewards + gamma * V))
    V[s] = q.max()
    ### END SOLUTION


# %%
check(bellman_update, q_greedify_policy, bellman_optimality_update)

# %% [markdown]
# ## Experiment: across the ice
#
# The walker starts at the top left of a frozen lake. The goal, at the bottom right, pays 1, and nothing else pays. The
# goal and the holes end the episode. The ice is slippery: a move goes the way you meant one time in three, and
# otherwise to one side or the other.
#
# A *sweep* updates every state once. Value iteration repeats your third update until the values settle. Watch the news
# of the goal spread, and then look at the arrows. Why do so many point away from it?


# %%
def sweep_until_settled(env, V, update, max_sweeps=1000):
    """Call `update(s)` for each state in turn, until `V` stops changing. Return a copy of `V` from after each sweep."""
    history = []
    for _ in range(max_sweeps):
        before = V.copy()
        for s in env.S:
            update(s)
        history.append(V.copy())
        if not 1e-6 < np.abs(V - before).max() < 1e6:  # settled, or blown up
            break
    return history


def random_policy(env):
    return np.full((len(env.S), len(env.A)), 1 / len(env.A))


def value_iteration(env, gamma):
    """The values after each sweep, and a policy that is greedy for the last of them."""
    V, pi = np.zeros(len(env.S)), random_policy(env)
    history = sweep_until_settled(env, V, lambda s: bellman_optimality_update(env, V, s, gamma))
    for s in env.S:
        q_greedify_policy(env, V, pi, s, gamma)
    return history, pi


def share_of_wins(env, pi, episodes=300, seed=0):
    """Play the real game, always with the policy's likeliest action."""
    env.game.reset(seed=seed)
    wins = 0
    for _ in range(episodes):
        (state, _), terminated, truncated = env.game.reset(), False, False
        while not (terminated or truncated):
            state, reward, terminated, truncated, _ = env.game.step(int(pi[state].argmax()))
        wins += reward
    return wins / episodes


def draw_lake(ax, env, V, title, pi=None):
    shades = np.ma.masked_where(env.squares == "H", V.reshape(env.squares.shape))
    ax.imshow(shades, cmap=plt.get_cmap("Blues").with_extremes(bad="0.7"), vmin=0, vmax=1.6)
    for s, ((row, column), square) in enumerate(np.ndenumerate(env.squares)):
        arrow = "" if pi is None else "\n" + "←↓→↑"[pi[s].argmax()]
        label = {"H": "hole", "G": "goal"}.get(square, f"{V[s].round(2):.3g}{arrow}")
        ax.text(column, row, label, ha="center", va="center", size=44 / len(env.squares))
    ax.set(title=title, xticks=[], yticks=[])


# %%
GAMMA = 0.99

if ready(bellman_update, q_greedify_policy, bellman_optimality_update):
    history, policy = value_iteration(lake, GAMMA)
    _, axes = plt.subplots(1, 4, figsize=(12, 3.3), layout="constrained")
    for ax, sweeps in zip(axes[:3], [1, 4, 20], strict=True):
        draw_lake(ax, lake, history[:sweeps][-1], f"After sweep {sweeps}")
    draw_lake(axes[3], lake, history[-1], f"After sweep {len(history)}, with the policy", policy)
    plt.show()
    print(f"In the real game, this policy reaches the goal in {share_of_wins(lake, policy):.0%} of episodes.")

# %% [markdown]
# ## Experiment: two roads to the same place
#
# Policy iteration starts from the random policy. It evaluates that until the values settle, improves it, and starts
# over, until improving changes nothing. We follow the value of the start under both methods. They should end at the
# same height, but policy iteration levels off once for each policy that it tries.


# %%
def policy_iteration(env, gamma, max_rounds=15):
    """The values after each sweep, and the last policy."""
    V, pi, history = np.zeros(len(env.S)), random_policy(env), []
    for _ in range(max_rounds):
        history += sweep_until_settled(env, V, lambda s: bellman_update(env, V, pi, s, gamma))
        before = pi.copy()
        for s in env.S:
            q_greedify_policy(env, V, pi, s, gamma)
        if np.array_equal(pi, before) or not np.abs(V).max() < 1e6:
            break
    return history, pi


if ready(bellman_update, q_greedify_policy, bellman_optimality_update):
    plt.figure(figsize=(8, 4), layout="constrained")
    for method, style in [(value_iteration, "-"), (policy_iteration, "--")]:
        start_values = [V[0] for V in method(lake, GAMMA)[0]]
        label = f"{method.__name__.replace('_', ' ')}: {start_values[-1]:.3g} after {len(start_values)} sweeps"
        plt.plot(range(1, len(start_values) + 1), start_values, style, marker="o", markevery=[-1], label=label)
    plt.gca().set(title="What the start is worth", xlabel="sweeps", ylabel="V(start)")
    plt.legend()
    plt.show()

# %% [markdown]
# ## To think about
#
# 1. Find a square beside a hole, and list the three ways in which its arrow can turn out. What is the policy's trick?
# 2. The start is worth about 0.54, yet the policy wins about four games in five. Where does the difference go? Set
#    `GAMMA` to 0.8, and see what an impatient walker does.
# 3. Policy iteration spends most of its sweeps on the last decimals of a policy that it is about to drop. What if it
#    improved the policy after every sweep?
# 4. Try `Lake(is_slippery=False)` and `Lake("8x8")`. A sweep visits every state: what would stop you from doing this
#    for chess?
