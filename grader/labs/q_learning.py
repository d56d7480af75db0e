"""Q-learning (Sutton and Barto, 2018, section 6.5)."""

from grader.labs.kit.control import SARSA_TARGET, best_actions, control_lab
from grader.labs.kit.rule import Mistake
from grader.labs.kit.update import Update


class QLearning(Update):
    def ahead(self) -> float:
        return max(self.table[self.state])


NOT_THE_MAXIMUM = Mistake(
    "bootstrap-not-the-maximum",
    "You bootstrap from the lowest value of the state you landed on.",
    "Q-learning assumes the best action from there on: take the maximum of that state's row.",
    ahead=lambda u: min(u.table[u.state]),
)
MAXIMUM_MISTAKES = [
    NOT_THE_MAXIMUM,
    NOT_THE_MAXIMUM.also(
        "You bootstrap from the best value in the whole table.", ahead=lambda u: max(map(max, u.table))
    ),
    NOT_THE_MAXIMUM.also(
        "You bootstrap from the mean value of the state you landed on.",
        ahead=lambda u: sum(u.table[u.state]) / len(u.table[u.state]),
    ),
    NOT_THE_MAXIMUM.also(
        "You bootstrap from the value of repeating your last action.",
        ahead=lambda u: u.table[u.state][u.left_action],
    ),
    Mistake(
        "argmax-for-max",
        "You bootstrap from the best action's index, not its value.",
        "Use `max`, not `argmax`.",
        ahead=lambda u: u.any_of(best_actions(u.table[u.state])),
    ),
    Mistake(
        "maximum-starts-at-zero",
        "When all values of the state you landed on are negative, your maximum is 0.",
        "Start the search from −∞, or call `max`.",
        ahead=lambda u: max(0, *u.table[u.state]),
    ),
    Mistake(
        "four-actions-written-in",
        "Your maximum looks at the first four actions only.",
        "Use `self.num_actions`, or the whole row.",
        ahead=lambda u: max(u.table[u.state][:4]),
    ),
]

LAB = control_lab(
    "q-learning", "Learn the best path with Q-learning", "QLearningAgent", QLearning, [SARSA_TARGET, *MAXIMUM_MISTAKES]
)._replace(lesson=4)
