"""Expected Sarsa under an ε-greedy policy (Sutton and Barto, 2018, section 6.6)."""

from grader.labs.kit.control import SARSA_TARGET, best_actions, control_lab
from grader.labs.kit.rule import Mistake
from grader.labs.kit.update import Update
from grader.report.results import show


class ExpectedSarsa(Update):
    epsilon: float

    def exploration(self) -> float:
        return self.epsilon

    def base_weight(self, actions: int) -> float:
        return self.exploration() / actions

    def greedy_weight(self, actions: int) -> float:
        return 1 - self.exploration()

    def greedy_shares(self, values: list[float]) -> dict[int, float]:
        best = best_actions(values)
        return dict.fromkeys(best, 1 / len(best))

    def weights(self, values: list[float]) -> list[float]:
        base, greedy, shares = (
            self.base_weight(len(values)),
            self.greedy_weight(len(values)),
            self.greedy_shares(values),
        )
        return [base + greedy * shares.get(action, 0) for action in range(len(values))]

    def ahead(self) -> float:
        values = self.table[self.state]
        return sum(weight * value for weight, value in zip(self.weights(values), values, strict=True))

    def rates(self) -> dict[str, float]:
        return super().rates() | {"ε": self.epsilon}

    def rates_in_words(self) -> str:
        return f"{super().rates_in_words()}, ε = {show(self.epsilon)}"

    def ahead_in_words(self) -> str:
        weights = [round(weight, 4) for weight in self.weights(self.table[self.state])]
        return f"{super().ahead_in_words()}, weighted by {show(weights)}, averages {show(self.ahead())}"


WEIGHTS = Mistake(
    "bad-probabilities",
    "Your weights do not sum to 1: every action gets ε, not a share of it.",
    "Each action gets ε / number of actions. The best ones share a further 1 − ε.",
    base_weight=lambda u, actions: u.exploration(),
)
MISTAKES = [
    SARSA_TARGET,
    WEIGHTS,
    WEIGHTS.also(
        "Your weights do not sum to 1: every action gets 1 / number of actions, and a best one ε on top.",
        base_weight=lambda u, actions: 1 / actions,
        greedy_weight=lambda u, actions: u.exploration(),
    ),
    WEIGHTS.also(
        "Your weights do not sum to 1: a best action gets 1 − ε but not its share of ε.",
        greedy_weight=lambda u, actions: 1 - u.exploration() - u.base_weight(actions),
    ),
    WEIGHTS.also(
        "Your weights do not sum to 1 when actions tie: each best action gets the whole of 1 − ε.",
        greedy_shares=lambda u, values: dict.fromkeys(best_actions(values), 1),
    ),
    WEIGHTS.also(
        "Your weights do not sum to 1: a best action gets 1 − ε, and the exploring share is missing.",
        base_weight=lambda u, actions: 0,
    ),
    Mistake(
        "greedy-weight-missing",
        "Every action gets its share of ε, but the best ones never get the remaining 1 − ε.",
        WEIGHTS.hint,
        greedy_weight=lambda u, actions: 0,
    ),
    Mistake(
        "greedy-mass-on-sampled-action",
        "You give the weight 1 − ε to the action that you drew, which may be an exploring one.",
        "It belongs to the actions with the highest value, whichever action the agent goes on to take.",
        greedy_shares=lambda u, values: {u.action: 1},
    ),
    Mistake(
        "tie-resampled-in-loop",
        "You draw a best action afresh for each term of the sum. When actions tie, the weights need not sum to 1.",
        "Find the best actions once, before the sum, and share 1 − ε among them.",
        greedy_shares=lambda u, values: {
            a: u.any_of([0, 1]) if len(best) > 1 else 1 for best in [best_actions(values)] for a in best
        },
    ),
    Mistake(
        "policy-of-wrong-state",
        "You weight the next state's values by the policy of the state you left.",
        "The greedy actions are those with the highest value in the state you landed on.",
        greedy_shares=lambda u, values: ExpectedSarsa.greedy_shares(u, u.table[u.left]),
    ),
    Mistake(
        "q-learning-target",
        "You bootstrap from the best value alone. That is Q-learning.",
        "Average over all actions, each weighted by its chance under the ε-greedy policy.",
        exploration=lambda u: 0,
    ),
    Mistake(
        "plain-average",
        "You weight all actions alike.",
        "Weight each by its chance under the ε-greedy policy.",
        exploration=lambda u: 1,
    ),
    Mistake(
        "epsilon-reversed",
        "In your expectation the best actions get ε, and 1 − ε is spread over all.",
        WEIGHTS.hint,
        exploration=lambda u: 1 - u.epsilon,
    ),
    Mistake(
        "fixed-epsilon",
        "Your expectation uses ε = {constant}, whatever the agent was given.",
        "Use `self.epsilon`.",
        constant=(0.001, 0.999),
        exploration=lambda u: u.constant,
    ),
    Mistake(
        "explores-only-others",
        "Your expectation spreads ε over the other actions only.",
        "An exploring step may take a best action too. " + WEIGHTS.hint,
        base_weight=lambda u, actions: u.exploration() / (actions - 1),
        greedy_weight=lambda u, actions: 1 - u.exploration() - u.base_weight(actions),
    ),
    Mistake(
        "four-actions-written-in",
        "You share ε among four actions, however many there are.",
        "Use `self.num_actions`.",
        base_weight=lambda u, actions: u.exploration() / 4,
    ),
]

LAB = control_lab(
    "expected-sarsa", "Learn a safe path with Expected Sarsa", "ExpectedSarsaAgent", ExpectedSarsa, MISTAKES
)._replace(lesson=5)
