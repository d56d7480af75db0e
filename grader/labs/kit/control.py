"""What agents with a table of action values share: ε-greedy acting, and the mistakes of a Q-value update."""

from collections.abc import Callable, Sequence
from typing import Any

from grader.labs.drivers.agents import Agent
from grader.labs.kit import st
from grader.labs.kit.actions import ANY_POLICY, Acting, Choices
from grader.labs.kit.agent import UPDATES, step_checks
from grader.labs.kit.episodes import Endings, Setup, Steps
from grader.labs.kit.lab import Check, Draw, Exercise, Lab
from grader.labs.kit.rule import Case, Mistake
from grader.labs.kit.update import Update
from grader.labs.kit.update_mistakes import DISCOUNT_IN_TERMINAL, END, FALSY_ZERO, LANDED, STEP, WRONG_STATE
from grader.report.results import show


def best_actions(values: list[float]) -> list[int]:
    best = max(values)
    return [action for action, value in enumerate(values) if value == best]


def epsilon_greedy(epsilon: float, greedy: Sequence[int], explored: Sequence[int], actions: int) -> list[float]:
    return [
        (action in greedy) * (1 - epsilon) / len(greedy) + (action in explored) * epsilon / len(explored)
        for action in range(actions)
    ]


class EpsilonGreedy(Acting):
    epsilon: float

    def exploration(self) -> float:
        return self.epsilon

    def greedy(self, values: list[float]) -> Sequence[int]:
        return best_actions(values)

    def explored(self, values: list[float]) -> Sequence[int]:
        return range(len(values))

    def chances(self, state: int) -> list[float]:
        values = self.table[state]
        return epsilon_greedy(self.exploration(), self.greedy(values), self.explored(values), len(values))

    def story(self) -> str:
        return f"whose values are {show(self.table[self.state])}, with ε = {show(self.epsilon)}"


TIES = Mistake(
    "ties-not-random",
    "When actions tie for the best value, you always take the first.",
    "`np.argmax` does that. Collect all the best actions and draw one, or an agent that starts at zero never varies.",
    greedy=lambda a, values: best_actions(values)[:1],
)
EPSILON_GREEDY = [
    *ANY_POLICY,
    TIES,
    TIES.also(
        "When actions tie for the best value, you always take the last.",
        greedy=lambda a, values: best_actions(values)[-1:],
    ),
    Mistake(
        "epsilon-reversed",
        "You act greedily with chance ε and explore the rest of the time.",
        "Explore when the random number is below ε.",
        exploration=lambda a: 1 - a.epsilon,
    ),
    Mistake("never-explores", "You always act greedily.", "With chance ε, take any action.", exploration=lambda a: 0),
    Mistake("never-greedy", "You always act at random.", "Do so only with chance ε.", exploration=lambda a: 1),
    Mistake(
        "fixed-epsilon",
        "You explore about one time in ten, whatever ε the agent was given.",
        "Use `self.epsilon`.",
        exploration=lambda a: 0.1,
    ),
    Mistake(
        "explores-only-others",
        "When you explore, you never take a best action.",
        "An exploring step draws from all the actions alike.",
        explored=lambda a, values: [i for i, value in enumerate(values) if value < max(values)] or range(len(values)),
    ),
    Mistake(
        "last-action-never-explored",
        "When you explore, you never take the last action.",
        "`randint(n)` already stops at n − 1.",
        explored=lambda a, values: range(len(values) - 1),
    ),
    Mistake(
        "four-actions-written-in",
        "You explore among four actions, however many there are.",
        "Use `self.num_actions`.",
        chances=lambda a, state: epsilon_greedy(
            a.exploration(), a.greedy(a.table[state]), range(4), max(4, len(a.table[state]))
        ),
    ),
    Mistake(
        "worst-action",
        "Your greedy action is the one with the lowest value.",
        "Take the highest.",
        greedy=lambda a, values: best_actions([-value for value in values]),
    ),
    Mistake(
        "maximum-starts-at-zero",
        "When all values are negative you do not find the best action.",
        "Start the search for the maximum from −∞, not from 0.",
        greedy=lambda a, values: best_actions(values) if max(values) >= 0 else [0],
    ),
]


def choices(setup: Setup) -> Choices:
    def kind(epsilon: float, actions: int, tied: bool, negative: bool) -> Callable[[Case], bool]:
        def holds(case: Case) -> bool:
            first, second = map(best_actions, case["table"][:2])
            return (
                (case["info"]["epsilon"], len(case["table"][0])) == (epsilon, actions)
                and (len(first) > 1 if tied else [0] != first != second)
                and (max(map(max, case["table"])) < 0) == negative
            )

        return holds

    kinds = {"greedy": kind(0, 3, True, False), "mixed": kind(0.5, 3, False, True), "random": kind(1, 5, False, False)}
    return Choices(setup, kinds)


def draw_control_info(draw: Draw, states: int, actions: int, readable: bool) -> dict[str, Any]:
    epsilon = draw(st.sampled_from([0.3, 0.5, 0.0, 1.0] if readable else [0.7, 0.1, 0.45, 0.9, 0.0, 1.0]))
    return {"num_states": states, "num_actions": actions, "epsilon": epsilon, "seed": draw(st.integers(1, 9999))}


CONTROL = Setup(Agent("q", ("prev_state", "prev_action")), draw_control_info)

WRONG_ACTION = Mistake(
    "wrong-action-nudged",
    "In the state you left, you changed the value of another action than the one you took there.",
    "The reward teaches you about the previous action. Store the new action only after the update.",
    evidence=lambda calls, rerun: any(
        state == call.left != call.state and action != call.left_action
        for call in calls
        if call.first
        for state, action in call.changes
    ),
)
ANY_Q_UPDATE = [
    WRONG_ACTION,
    FALSY_ZERO.also(
        "The update is skipped when the action you took is action 0.",
        writes=lambda u: {u.entry(): u.new()} if u.left_action else {},
    ),
]
Q_STEP = [
    *STEP,
    *ANY_Q_UPDATE,
    WRONG_STATE.also(LANDED, entry=lambda u: (u.state, u.action)),
    WRONG_ACTION.also(entry=lambda u: (u.left, u.action)),
]
Q_END = [
    *END,
    *ANY_Q_UPDATE,
    DISCOUNT_IN_TERMINAL.also(
        "At the end you still add a discounted value, that of the action you took, though nothing follows.",
        after_end=lambda u: u.discount * u.table[u.left][u.left_action],
    ),
]
SARSA_TARGET = Mistake(
    "sarsa-target",
    "You bootstrap from the value of the action that you go on to take. That is Sarsa.",
    "This target does not depend on the next action. Compute it from the whole row of the state you landed on.",
    ahead=lambda u: u.table[u.state][u.action],
)


def control_lab(name: str, title: str, definition: str, update: type[Update], mistakes: Sequence[Mistake]) -> Lab:
    """A lab for an ε-greedy agent with the table `q`, given its update and the mistakes particular to that."""
    step = step_checks(Steps(CONTROL), update, [*Q_STEP, *mistakes], choices(CONTROL), EpsilonGreedy, EPSILON_GREEDY)
    end = Check({UPDATES: 5}, Endings(CONTROL), update, Q_END)
    exercises = [Exercise("agent_step", step), Exercise("agent_end", [end])]
    # The course's template takes its seed from a global that only its test cells set.
    return Lab(name, title, definition, exercises, supply=lambda outline, definition: {"agent_info": dict})
