"""The two policies that labs share, and the mistakes that can be made in choosing an action.

A policy is a rule that gives each action's chance. `next_state` is where the agent is about to act.
"""

from collections.abc import Sequence
from typing import Any

from grader.mistakes.builtins import best_actions
from grader.mistakes.edits import Swap
from grader.mistakes.mistake import mistake
from grader.mistakes.updates import FOUR_ACTIONS, FROM_ZERO, maximum


def follow_policy(policy: list[list[float]], next_state: int) -> list[float]:
    return policy[next_state]


def epsilon_greedy(row: list[float], epsilon: float) -> list[float]:
    return mixed(len(row), epsilon, range(len(row)), best_actions(row))


def mixed(actions: int, exploring: float, explored: Sequence[int], greedy: Sequence[int]) -> list[float]:
    """With one chance, any of the `explored` actions. Otherwise any of the `greedy` ones."""
    chances = [0.0] * max(actions, len(explored))
    for action in explored:
        chances[action] += exploring / len(explored)
    for action in greedy:
        chances[action] += (1 - exploring) / len(greedy)
    return chances


def _returned(behaviour: Any) -> set[Any]:
    return {outcome for call in behaviour.calls for outcome in behaviour.check.counts(call)}


def _same_in_each_state(behaviour: Any) -> bool:
    """Though the policy leaves a choice, each agent keeps to one action in each state."""
    taken: dict[tuple[int, int], set[Any]] = {}
    for call in behaviour.calls:
        taken.setdefault((id(call.case), call.inputs["next_state"]), set()).add(call.outputs["action"])
    return all(len(actions) == 1 for actions in taken.values()) and not _never_changes(behaviour)


def _never_changes(behaviour: Any) -> bool:
    steps = [call for call in behaviour.calls if "next_state" in call.inputs]
    is_same = len(_returned(behaviour)) == 1
    return bool(steps) and (is_same or all(call.outputs["action"] == call.inputs.get("returned") for call in steps))


TIES = mistake(
    "ties-not-random",
    "When actions tie for the best value, you always take the first.",
    "`np.argmax` does that. Collect all the best actions and draw one, or an agent that starts at zero never varies.",
    ("best_actions(X)", "best_actions(X)[:1]"),
    ("X.choice(np.flatnonzero(Y))", "np.flatnonzero(Y)[0]"),
    Swap("X.choice(Y)", "Y[0]", singly=True, needs="values"),
)
NEVER_EXPLORES = mistake(
    "never-explores", "You always act greedily.", "With chance ε, take any action.", ("epsilon", "0")
)
WORST_ACTION = mistake(
    "worst-action",
    "Your greedy action is the one with the lowest value.",
    "Take the highest.",
    ("best_actions(X)", "best_actions(scaled(X, -1))"),
    maximum("min", of_actions=True),
    ("X.argmax(Y)", "X.argmin(Y)"),
    ("X.argmax()", "X.argmin()"),
)
EPSILON_REVERSED = mistake(
    "epsilon-reversed",
    "The greedy actions get the chance ε, and exploring gets the rest.",
    "It is the other way round: ε is the chance of exploring.",
    ("epsilon", "1 - epsilon"),
)
ONLY_OTHERS = mistake(
    "explores-only-others",
    "When you explore, you never take a best action.",
    "An exploring step draws from all the actions alike.",
    ("range(len(row))", "[a for a in range(len(row)) if row[a] < max(row)] or range(len(row))"),
)
FIXED_EPSILON = mistake(
    "fixed-epsilon",
    "You explore about one time in ten, whatever ε you were given.",
    "Use the ε that your code is given.",
    ("epsilon", "0.1"),
)
GREEDY = [
    TIES,
    TIES.made_by(
        ("best_actions(X)", "best_actions(X)[-1:]"),
        Swap("X.choice(Y)", "Y[-1]", singly=True, needs="values"),
        what="When actions tie for the best value, you always take the last.",
    ),
    NEVER_EXPLORES,
    EPSILON_REVERSED,
    mistake("never-greedy", "You always act at random.", "Do so only with chance ε.", ("epsilon", "1")),
    FIXED_EPSILON,
    ONLY_OTHERS,
    mistake(
        "last-action-never-explored",
        "When you explore, you never take the last action.",
        "`randint(n)` and `integers(n)` already stop at n − 1.",
        ("mixed(X, Y, range(len(row)), Z)", "mixed(X, Y, range(len(row) - 1), Z)"),
        *(Swap(f"X.{draw}(Y)", f"X.{draw}(Y - 1)", needs="epsilon") for draw in ("integers", "randint", "choice")),
    ),
    FOUR_ACTIONS.made_by(("mixed(X, Y, range(len(row)), Z)", "mixed(X, Y, range(4), Z)")),
    WORST_ACTION,
    FROM_ZERO.made_by(
        ("best_actions(X)", "best_actions(X) if max(X) >= 0 else [0]"),
        what="When all the values are negative you do not find the best action.",
    ),
]
CHOICES = [
    mistake(
        "nothing-returned",
        "You return nothing, so there is no action to take.",
        "End with `return action`, on every path through the function.",
        sign=lambda behaviour: None in _returned(behaviour),
    ),
    mistake(
        "not-an-action",
        "What you return is not an action.",
        "Return one whole number, the index of the action.",
        sign=lambda behaviour: any(isinstance(outcome, str) for outcome in _returned(behaviour)),
    ),
    mistake(
        "action-for-wrong-state",
        "The action you return was chosen for the state you left.",
        "The agent is about to act in the state it landed on. Choose a new action for that one, and return it.",
        ("policy[next_state]", "policy[state]"),
        ("row", "row_left"),
        ("row", "new_row_left"),
    ),
    mistake(
        "action-never-changes",
        "You return the same action every time, whatever the state.",
        "Choose a new action for the state you are in, and return that one.",
        sign=lambda behaviour: _never_changes(behaviour) and all(type(each) is int for each in _returned(behaviour)),
    ),
    mistake(
        "state-returned",
        "You return the state.",
        "Return the action that the agent is to take there.",
        sign=lambda behaviour: all(call.outputs["action"] == call.inputs["next_state"] for call in behaviour.calls),
    ),
    mistake(
        "likeliest-action",
        "You always take the policy's likeliest action.",
        "The policy gives chances. Draw from them, as `rand_generator.choice(..., p=policy[state])` does.",
        ("policy[next_state]", "mixed(len(policy[0]), 0, [], [argmax(policy[next_state])])"),
    ),
    mistake(
        "generator-reseeded",
        "Your draws are not random: in each state the same action comes every time.",
        "Make the random generator once, when the agent is set up. One that is seeded anew repeats its first number.",
        sign=lambda behaviour: (
            "policy" in behaviour.calls[0].inputs
            and all(
                call.inputs["policy"][call.inputs["next_state"]][call.outputs["action"]] for call in behaviour.calls
            )
            and _same_in_each_state(behaviour)
        ),
    ),
    mistake(
        "policy-ignored",
        "Every action is equally likely, whatever the policy says.",
        "Pass the policy's row for this state as the chances: `p=self.policy[state]`.",
        ("policy[next_state]", "[1 / len(policy[0])] * len(policy[0])"),
    ),
    mistake(
        "same-state-policy",
        "You draw from the same row of the policy in every state.",
        "Use the row of the state you landed on: `self.policy[state]`.",
        ("policy[next_state]", "policy[0]"),
    ),
    *GREEDY,
]
