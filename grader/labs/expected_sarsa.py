"""Expected Sarsa under an ε-greedy policy (Sutton and Barto, 2018, section 6.6)."""

from grader.authoring import Lab, Table, rule

lab = Lab("expected-sarsa", "Learn a safe path with Expected Sarsa", lesson=7)


@rule
def expected_sarsa(
    q: Table,
    state: int,
    action: int,
    reward: float,
    next_state: int,
    done: bool,
    step_size: float,
    discount: float,
    epsilon: float,
) -> None:
    target = reward
    if not done:
        row = q[next_state]
        share = epsilon / len(row)
        expectation = share * sum(row) + (1 - epsilon) * max(row)
        target = reward + discount * expectation
    error = target - q[state][action]
    q[state][action] += step_size * error


WEIGHTS = "Each action gets ε / number of actions. The best ones share a further 1 − ε."
GREEDY = "(1 - epsilon) * max(row)"
for why, edit in {
    "every action gets ε, not a share of it": ("epsilon / len(row)", "epsilon"),
    "every action gets 1 / number of actions, and a best one ε on top": (
        *("epsilon / len(row)", "1 / len(row)"),
        *("1 - epsilon", "epsilon"),
    ),
    "a best action gets 1 − ε but not its share of ε": ("1 - epsilon", "1 - epsilon - share"),
    "each best action gets 1 − ε but not its share of ε": ("1 - epsilon", "1 - epsilon - share * row.count(max(row))"),
    "when actions tie, each best one gets the whole of 1 − ε": (GREEDY, f"{GREEDY} * row.count(max(row))"),
    "a best action gets 1 − ε, and the exploring share is missing": ("share * sum(row)", "0"),
}.items():
    expected_sarsa.mistake("bad-probabilities", f"Your weights do not sum to 1: {why}.", WEIGHTS, edit=edit)
expected_sarsa.mistake(
    "greedy-weight-missing",
    "Every action gets its share of ε, but the best ones never get the remaining 1 − ε.",
    WEIGHTS,
    edit=(GREEDY, "0"),
)
expected_sarsa.mistake(
    "greedy-mass-on-sampled-action",
    "You give the weight 1 − ε to the action that you drew, which may be an exploring one.",
    "It belongs to the actions with the highest value, whichever action the agent goes on to take.",
    edit=("max(row)", "row[next_action]"),
)
expected_sarsa.mistake(
    "tie-resampled-in-loop",
    "You draw a best action afresh for each term of the sum. When actions tie, the weights need not sum to 1.",
    "Find the best actions once, before the sum, and share 1 − ε among them.",
    edit=("max(row)", "max(row) * (any_of(range(row.count(max(row)) + 1)) if row.count(max(row)) > 1 else 1)"),
)
expected_sarsa.mistake(
    "policy-of-wrong-state",
    "You weight the next state's values by the policy of the state you left.",
    "The greedy actions are those with the highest value in the state you landed on.",
    edit=[
        ("max(row)", "mean(row[best] for best in best_actions(q[state]))"),
        ("max(row)", "row[any_of(best_actions(q[state]))]"),
    ],
)
expected_sarsa.mistake(
    "averaged-twice",
    "You take the mean of the weighted values, which divides by the number of actions once more.",
    "The weights already sum to 1, so the expectation is the sum of weight × value.",
    edit=("discount * expectation", "discount * expectation / len(row)"),
)
expected_sarsa.mistake("sarsa-target", edit=("discount * expectation", "discount * row[next_action]"))
expected_sarsa.mistake("q-learning-target", edit=("epsilon", "0"))
expected_sarsa.mistake("plain-average", "You weight all actions alike.", WEIGHTS, edit=("epsilon", "1"))
expected_sarsa.mistake("epsilon-reversed", edit=("epsilon", "1 - epsilon"))
expected_sarsa.mistake(
    "fixed-epsilon",
    "Your expectation uses ε = {constant}, whatever ε you were given.",
    edit=("epsilon", "constant"),
    constant=(0.001, 0.999),
)
expected_sarsa.mistake(
    "explores-only-others",
    "Your expectation spreads ε over the other actions only.",
    edit=("share * sum(row)", "epsilon * (sum(row) - max(row)) / (len(row) - 1)"),
)
expected_sarsa.mistake("four-actions-written-in", edit=("len(row)", "4"))
expected_sarsa.omit("sarsa-target", "four-actions-written-in", "bootstrap-not-the-maximum")

lab.agent("ExpectedSarsaAgent", expected_sarsa)
