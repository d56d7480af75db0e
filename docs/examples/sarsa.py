"""A lab of one's own: Sarsa (Sutton and Barto, 2018, section 6.4)."""

from grader.authoring import (
    EPSILON_GREEDY,
    Q_END,
    Q_STEP,
    Agent,
    Check,
    Endings,
    EpsilonGreedy,
    Exercise,
    Lab,
    Mistake,
    Setup,
    Steps,
    Update,
    choices,
    st,
    step_checks,
)


# The rule. `Update` is Q(s,a) += α (r + γ × ahead − Q(s,a)), so only `ahead` is left to say.
class Sarsa(Update):
    def ahead(self):
        return self.table[self.state][self.action]  # the action that the student's agent really returned

    def applies(self):
        """A step that returned no action has no right target. The check of the actions reports it."""
        return super().applies() and (self.state is None or self.action in range(self.num_actions))


# The strategies. Tables, rewards, step sizes, discounts and moves are drawn for us; this draws the rest of the info.
def draw_info(draw, states, actions, readable):
    return {
        "num_states": states,
        "num_actions": actions,
        "epsilon": draw(st.sampled_from([1.0, 0.5, 0.0] if readable else [0.9, 0.6, 0.1, 0.0])),
        "seed": draw(st.integers(1, 9999)),
    }


# The driver. It runs beside the student's code, and is told only where the agent keeps things.
SETUP = Setup(Agent(table="q", memory=("prev_state", "prev_action")), draw_info)

# The mistakes. Each swaps one method of the rule. Q_STEP and Q_END hold those that any Q-value update can have.
MISTAKES = [
    Mistake(
        "q-learning-target",
        "You bootstrap from the best action, not from the one you take. That is Q-learning.",
        "Choose the next action first, and use its value in the target.",
        ahead=lambda u: max(u.table[u.state]),
    ),
    Mistake(
        "previous-action-target",
        "You bootstrap from the value of the action you took last time.",
        "Use the new action, the one that you are about to return.",
        ahead=lambda u: u.table[u.state][u.left_action],
    ),
    Mistake(
        "action-drawn-twice",
        "The action in your target is not always the one that you return.",
        "Choose once. Learn from that action, store it and return it.",
        ahead=lambda u: u.any_of(u.table[u.state]),
    ),
]

STEP = step_checks(Steps(SETUP), Sarsa, [*Q_STEP, *MISTAKES], choices(SETUP), EpsilonGreedy, EPSILON_GREEDY)
END = [Check({"nudges the last pair towards the reward": 5}, Endings(SETUP), Sarsa, Q_END)]

LAB = Lab(
    "sarsa", "Learn on-policy with Sarsa", "SarsaAgent", [Exercise("agent_step", STEP), Exercise("agent_end", END)]
)
