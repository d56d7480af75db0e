# %% [markdown]
# # TD(λ): share the credit
#
# When TD(0) gets a surprise, it corrects only the state that it has just left. But the states before that one led there
# too. TD(λ) keeps a fading record of where it has been, and corrects them all at once (Sutton and Barto, section 12.2).
# Do the TD(0) lab first.
#
# **You need** the grader (installed as your instructor describes), NumPy and Matplotlib.

# %%
import matplotlib.pyplot as plt
import numpy as np

from grader import check, ready

# %% [markdown]
# ## A trail that fades
#
# Beside its value $V(s)$, each state has an *eligibility trace* $z(s)$: its share in the next surprise. The agent
# leaves a state, gets a reward $r$, and lands somewhere. The surprise is the *TD error*:
#
# $$\delta = r + \gamma\, V(\text{landed}) - V(\text{left})$$
#
# Then it does three things, in this order.
#
# 1. **Fade** every trace: $z(s) \leftarrow \gamma \lambda\, z(s)$.
# 2. **Mark** the state left: $z(\text{left}) \leftarrow z(\text{left}) + 1$. Visits add up, so these are *accumulating*
#    traces.
# 3. **Nudge** every state by its share: $V(s) \leftarrow V(s) + \alpha\, \delta\, z(s)$.
#
# When the step ends the episode, nothing follows, so $\delta = r - V(\text{left})$. After that last nudge, **clear**
# the traces: this episode's states did not lead to the next one's rewards.
#
# At λ = 0 only the state left has a trace, and this is TD(0). At λ = 1 a reward reaches all the way back, faded by γ
# alone, much as in a Monte Carlo method.
#
# ## With a pencil
#
# Take α = 0.1, γ = 0.8 and λ = 0.5, with two states whose values and traces start at 0. The agent goes from state 0 to
# state 1 and back to state 0, with no reward. Its third move ends the episode and pays 10.
#
# 1. What are the traces after each of the first two moves? Have any values changed?
# 2. What are the values after the third? What would TD(0) have learnt?
# 3. What are the traces when the next episode starts?
#
# <details><summary>Check your answers</summary>
#
# 1. They fade by 0.8 × 0.5 = 0.4, so they are **[1, 0]** and then **[0.4, 1]**. **No**: δ was 0 both times.
# 2. The traces fade to [0.16, 0.4], and the mark makes them [1.16, 0.4]. With δ = 10, the values become
#    **[1.16, 0.4]**. TD(0) gets **[1, 0]**.
# 3. **[0, 0]**
#
# </details>
#
# ## How this differs from `nstep`
#
# The `nstep` lab has a function called `eligibility_trace`, but that function keeps no trace. It looks **forwards**: it
# waits for n more steps, adds up their rewards, and makes a target for one state. TD(λ) looks **backwards**: it stores
# no steps and waits for nothing, and each error updates many states. Both carry a reward further than one step. In
# `nstep` the reach stops dead at n; here it fades by λ at each step. This lab's trace is the one that the textbook
# means.

# %% [markdown]
# ## Your turn
#
# An episode calls `agent_start` once, `agent_step` after each move but the last, and `agent_end` after the last. $V$ is
# `self.values` and $z$ is `self.traces`. α is `self.step_size`, γ is `self.discount` and λ is `self.trace_decay`, since
# Python keeps the word `lambda` for itself. Arrays can be scaled and added whole, so you need no loop.
#
# Run the cells from the top, and fill in each place marked YOUR CODE HERE. **After every edit, run that cell again,
# save, and run the check.** When the check names a mistake, `grade explain MISTAKE` in a terminal gives the idea with a
# worked example.


# %%
class TDLambdaAgent:
    def agent_init(self, info):
        """Given: keep the settings, and start every value and every trace at 0."""
        self.policy = info["policy"]
        self.discount = info["discount"]
        self.step_size = info["step_size"]
        self.trace_decay = info["lambda"]
        self.rand_generator = np.random.RandomState(info.get("seed"))
        self.values = np.zeros(len(self.policy))
        self.traces = np.zeros(len(self.policy))

    def choose_action(self, state):
        """Given: draw an action from the policy's probabilities for `state`."""
        return self.rand_generator.choice(len(self.policy[state]), p=self.policy[state])

    def agent_start(self, state):
        """Given: remember the first state, and return the first action. This does not clear the traces."""
        self.last_state = state
        return self.choose_action(state)

    def agent_step(self, reward, state):
        """Learn from a move that left `self.last_state`, paid `reward` and landed on `state`.

        Fade, mark and nudge. Then remember where you are now, and return the next action.
        """
        ### BEGIN SOLUTION
        target = reward + self.discount * self.values[state]
        error = target - self.values[self.last_state]
        self.traces *= self.discount * self.trace_decay
        self.traces[self.last_state] += 1
        self.values += self.step_size * error * self.traces
        self.last_state = state
        return self.choose_action(state)
        ### END SOLUTION

    def agent_end(self, reward):
        """Learn from a move that left `self.last_state`, paid `reward` and ended the episode.

        Fade, mark and nudge. Then clear the traces for the next episode.
        """
        ### BEGIN SOLUTION
        error = reward - self.values[self.last_state]
        self.traces *= self.discount * self.trace_decay
        self.traces[self.last_state] += 1
        self.values += self.step_size * error * self.traces
        self.traces[:] = 0
        ### END SOLUTION


# %%
check(TDLambdaAgent)

# %% [markdown]
# ## Experiment: one walk, one reward
#
# Nineteen states stand in a row, and the walker starts in the middle. Stepping off the right end pays 1, and stepping
# off the left end pays −1. Either ends the episode. Nothing else pays, and γ = 1.
#
# First the walker goes straight to the right, just once, with α = 0.5. Before you run it, sketch the values afterwards
# for λ = 0 and for λ = 1.

# %%
STATES = 19


def new_agent(chance_of_right, trace_decay, step_size, seed=0):
    agent = TDLambdaAgent()
    policy = np.tile([1 - chance_of_right, chance_of_right], (STATES, 1))
    agent.agent_init({"policy": policy, "discount": 1.0, "step_size": step_size, "lambda": trace_decay, "seed": seed})
    return agent


def walk(agent, max_steps=1000):
    """Let the agent walk from the middle for one episode, unless its values blow up first."""
    state = STATES // 2
    action = agent.agent_start(state)
    for _ in range(max_steps):
        if not abs(agent.values[state]) < 1e6:
            break
        state += 1 if action == 1 else -1
        if not 0 <= state < STATES:
            agent.agent_end(1.0 if state == STATES else -1.0)
            break
        action = agent.agent_step(0.0, state)


if ready(TDLambdaAgent):
    _, axes = plt.subplots(1, 4, figsize=(12, 2.8), sharey=True, layout="constrained")
    after_one_walk = {}
    for ax, trace_decay in zip(axes, [0, 0.5, 0.9, 1], strict=True):
        agent = new_agent(1.0, trace_decay, step_size=0.5)
        walk(agent)
        after_one_walk[trace_decay] = agent.values
        ax.bar(range(STATES), agent.values)
        ax.set(title=f"λ = {trace_decay}", xlabel="state (the walk starts at 9)", xticks=[0, 9, 18])
    axes[0].set_ylabel("value after one walk")
    plt.show()

# %% [markdown]
# ## Experiment: how far back is best?
#
# That walk makes λ = 1 look best. But now the walker tosses a coin at each step, so that any one ending is partly luck,
# and a long trace spreads the luck too. The true values rise in a straight line, from −0.9 to 0.9. We measure how far
# your agent is from them, on average over its first ten episodes, for several λ and α.
#
# Compare the lowest points of the curves. The best λ should be at neither extreme, and a longer trace should need a
# smaller step size.

# %%
TRUE_VALUES = np.linspace(-0.9, 0.9, STATES)
STEP_SIZES = [0.01, 0.03, 0.1, 0.2, 0.4, 0.7, 1]
EPISODES = 10


def mean_error(trace_decay, step_size, seeds=range(6)):
    """The root-mean-square error of the values after each episode, averaged over the episodes and the seeds."""
    errors = []
    for seed in seeds:
        agent = new_agent(0.5, trace_decay, step_size, seed)
        for _ in range(EPISODES):
            walk(agent)
            errors.append(np.sqrt(np.mean((agent.values - TRUE_VALUES) ** 2)))
    return np.mean(errors)


if ready(TDLambdaAgent):
    plt.figure(figsize=(8, 4), layout="constrained")
    errors = {}
    for trace_decay, style in [(0, "s--"), (0.8, "o-"), (1, "^:")]:
        errors[trace_decay] = [mean_error(trace_decay, step_size) for step_size in STEP_SIZES]
        plt.semilogx(STEP_SIZES, np.fmin(errors[trace_decay], 1), style, label=f"λ = {trace_decay}")
    plt.axhline(TRUE_VALUES.std(), color="black", linewidth=0.8, label="before any learning")
    plt.xticks(STEP_SIZES, STEP_SIZES)
    plt.gca().set(
        title=f"Mean error over the first {EPISODES} episodes", xlabel="step size α", ylabel="error (cut off at 1)"
    )
    plt.ylim(0, 1.05)
    plt.legend()
    plt.show()

# %% [markdown]
# ## To think about
#
# 1. With λ = 1 and a large α, the agent ends up worse than it began. How large is the trace of a state that it has left
#    ten times in this episode? What step size does that state really get?
# 2. *Replacing* traces set the trace of the state left to 1, instead of adding 1. Redo the pencil work with them. Which
#    of the three curves would change most, and which not at all?
# 3. Set `EPISODES` to 50. Does TD(0) catch up? When would you pay for updating every state at every step?
