"""The mistakes that can be made in learning from rewards. Each edits any rule that has the roles it mentions."""

import ast
from collections.abc import Iterator

from grader.mistakes.edits import Changes, Edit, Source, Swap, beside, filled, matches, parsed, replaced, together
from grader.mistakes.mistake import mistake
from grader.mistakes.roles import stores, target_of


def _drop_stores(source: Source) -> Iterator[Changes]:
    """A list that is only ever appended to is stored into as well."""
    appends = (node for node in source.nodes if isinstance(node, ast.Expr) and ".append(" in ast.unparse(node))
    copies = (node for node in source.nodes if isinstance(node, ast.Expr) and ".copy_(" in ast.unparse(node))
    if found := [*stores(source.tree), *copies] or [*appends]:
        yield dict.fromkeys(found, ast.Pass())
    learnt = [store for store in stores(source.tree) if beside(source, "step_size", [store])]
    yield from ({store: ast.Pass()} for store in learnt if stores(source.tree)[1:])


def _store_elsewhere(role: str, other: str) -> Edit:
    """The store goes to the entry for `other`, with or without reading the old value there too."""

    def edit(source: Source) -> Iterator[Changes]:
        for player in map(parsed, source.roles.get(role, []) if other in source.roles else []):
            for store in stores(source.tree):
                target = target_of(store)
                # Linear weights have no entry for a state. The features that scale the step pick them out.
                is_linear = not isinstance(target, ast.Subscript) and isinstance(store.value, ast.BinOp)
                part = _last_factor(store.value) if is_linear else target
                same = [node for node in source.nodes if matches(target, node, {})] if not is_linear else [store]
                for places in ([part], same):
                    found = [node for place in places for node in ast.walk(place) if matches(player, node, {})]
                    yield from [dict.fromkeys(found, parsed(source.roles[other][0]))] if found else []

    return edit


def _last_factor(step: ast.expr) -> ast.expr:
    return _last_factor(step.right) if isinstance(step, ast.BinOp) else step


def maximum(new: str, of_actions: bool = False) -> Edit:
    """Replace each maximum that is bootstrapped from or, with `of_actions`, each that picks the greedy actions.

    `new` is another reduction's name, or code in which X is what the maximum was over and Y the maximum itself."""

    def edit(source: Source) -> Iterator[Changes]:
        compared = {side for node in source.nodes if isinstance(node, ast.Compare) for side in ast.walk(node)}
        parts = (node for node in source.nodes if isinstance(node, ast.Attribute | ast.Subscript))
        picked = {
            part.value: part
            for part in parts
            if isinstance(part.value, ast.Call) and ast.unparse(part).endswith((".values", "[0]"))
        }
        changes: dict[ast.AST, ast.AST] = {}
        for call in (node for node in source.nodes if isinstance(node, ast.Call)):
            name, over = _reduction(call)
            if name in ("max", "amax") and over and (call in compared) == of_actions:
                whole = picked.get(call, call)  # torch gives the values together with their indices
                if not new.isidentifier():
                    changes[whole] = filled(parsed(new), {"X": over, "Y": whole, **_cast(source)})
                else:
                    changes[call if new == "min" else whole] = _renamed(call, new)
        if changes and (of_actions or "discount" in source.roles):
            yield changes

    return edit


def _cast(source: Source) -> dict[str, ast.AST]:
    return {role: parsed(players[0]) for role, players in source.roles.items()}


def _reduction(call: ast.Call) -> tuple[str, ast.expr | None]:
    match call:
        case ast.Call(ast.Name(name), [over]) | ast.Call(
            ast.Attribute(ast.Name("np" | "numpy" | "torch"), name), [over, *_]
        ):
            return name, over
        case ast.Call(ast.Attribute(over, name)):
            return name, over
    return "", None


def _renamed(call: ast.Call, name: str) -> ast.Call:
    return replaced(call, func=replaced(call.func, **{"id" if isinstance(call.func, ast.Name) else "attr": name}))


def _where(role: str, edit: Edit) -> Edit:
    """The edit, only in the places whose statement mentions a role."""

    def narrowed(source: Source) -> Iterator[Changes]:
        for changes in edit(source):
            near = beside(source, role, changes)
            if 0 < len(near) < len(changes):
                yield {place: changes[place] for place in near}

    return narrowed


NO_WRITE_BACK = mistake(
    "no-write-back",
    "What you computed is never stored: the values are the same after your update as before it.",
    "Assign the new value to the entry itself. Changing a variable or a copy leaves it as it was.",
    _drop_stores,
)
WRONG_STATE = mistake(
    "wrong-state-nudged",
    "You updated the state you landed on.",
    "The reward teaches you about the state you left. Update that one first, and only then move on.",
    _store_elsewhere("state", "next_state"),
    Swap("state", "next_state", needs="step_size"),
    Swap("state", "next_state", "action", "next_action", needs="step_size"),
)
NO_END = [
    Swap("done", "never(done)", singly="discount", needs="discount"),
    Swap("continues", "always(continues)", singly="discount", needs="discount"),
]
DISCOUNT_IN_TERMINAL = mistake(
    "discount-in-terminal",
    "When the episode has ended you still add a discounted value, though nothing follows the end.",
    "At the end the target is the reward alone.",
    *NO_END,
)
WRONG_ACTION = mistake(
    "wrong-action-nudged",
    "In the state you left, you changed the value of another action than the one you took there.",
    "The reward teaches you about the action that earned it. Store the new action only after the update.",
    _store_elsewhere("action", "next_action"),
)
NOT_ADVANCED = mistake(
    "state-not-advanced",
    "Every update of an episode goes to the state where it began: your code does not remember where it moved.",
    "After the update, keep the new state (and action) for the next step.",
    ("state", "first_state"),
    ("state", "first_state", "action", "first_action"),
    ("self.last_state = X", "pass"),
)
BRACKET = mistake(
    "misplaced-bracket",
    "The step size scales the target but not the old value that you subtract.",
    "Work out the whole error, target − old value, and multiply that by the step size.",
    ("X - entry", "X - entry / step_size"),
)
FALSY_ZERO = mistake(
    "zero-taken-as-false",
    "The update is skipped when the state you left is state 0.",
    "0 is a state and an action like any other, but `if 0:` is false. Compare with `is None`.",
    Swap("entry += X", "entry += X if state else 0", needs="step_size"),
)
NOT_THE_MAXIMUM = mistake(
    "bootstrap-not-the-maximum",
    "You take the lowest of the actions' values.",
    "This rule assumes the best action: take the maximum over the actions of that one state.",
    maximum("min"),
)
FROM_ZERO = mistake(
    "maximum-starts-at-zero",
    "When all the values are negative, your maximum is not the highest of them.",
    "Start the search from −∞, or call `max`.",
    maximum("at_least(Y, 0)"),
    maximum("at_least(Y, -1)"),
)
FOUR_ACTIONS = mistake(
    "four-actions-written-in",
    "Your code is written for four actions, however many there are.",
    "Take the number of actions from what you are given.",
    maximum("max(X[:4])"),
)
NO_DISCOUNT = mistake(
    "no-discount",
    "You count what comes later in full, without the discount.",
    "Multiply it by γ. With a discount of 1, as in many tests, the slip does not show.",
    Swap("discount", "1", singly=True),
)
NO_BOOTSTRAP = mistake(
    "no-bootstrap",
    "You use the reward alone, and never look at what follows it.",
    "Unless the episode has ended, add the discounted value of what comes next.",
    ("discount", "0"),
)
LOOKS_BACK = mistake(
    "bootstraps-from-state-left",
    "Your target uses the value of the state you left.",
    "Look ahead: use the value of the state you landed on.",
    Swap("next_state", "state", needs="discount"),
    Swap("values[X + 1]", "values[X]", needs="discount"),
)
SARSA_TARGET = mistake(
    "sarsa-target",
    "You bootstrap from the value of the action that you go on to take. That is Sarsa.",
    "This target does not depend on the next action. Compute it from the whole row of the state you landed on.",
    maximum("X[next_action]"),
)
Q_LEARNING_TARGET = mistake(
    "q-learning-target",
    "You bootstrap from the best action's value alone. That is Q-learning.",
    "This rule learns the value of the policy that it follows, exploring included.",
    ("X[next_state][next_action]", "max(X[next_state])"),
    ("X[next_state, next_action]", "max(X[next_state])"),
)
REWARD_DISCOUNTED = mistake(
    "reward-discounted",
    "You discount a reward that has just been paid.",
    "Only what comes after a reward is discounted: reward + γ × what follows.",
    ("reward", "scaled(reward, discount)"),
)

UPDATES = [
    NO_WRITE_BACK,
    WRONG_STATE,
    mistake(
        "trace-crosses-episodes",
        "What you carry back from later steps runs on past the end of an episode.",
        "Where an episode ends, nothing from the next one counts. Cut the running sum there too.",
        _where("lam", Swap("done", "never(done)")),
        _where("lam", Swap("continues", "always(continues)")),
    ),
    DISCOUNT_IN_TERMINAL,
    mistake(
        "done-reversed",
        "You look ahead when the episode has ended, and not when it goes on.",
        "Swap the two cases. As a factor, the mask is 1 − done.",
        Swap("done", "flipped(done)", needs="discount"),
        implies=DISCOUNT_IN_TERMINAL,
    ),
    WRONG_ACTION,
    NOT_ADVANCED,
    BRACKET,
    BRACKET.made_by(
        ("X - entry", "X / step_size - entry"), what="The step size scales the old value but not the target."
    ),
    BRACKET.made_by(
        ("step_size", "1", "reward", "step_size * reward", "discount", "discount"),
        what="The step size scales the reward alone.",
    ),
    BRACKET.made_by(
        ("X - entry", "X - (1 if done else discount) * entry"),
        what="The discount multiplies the old value as well as the next one.",
    ),
    mistake(
        "sign-flipped",
        "Your update moves the values the wrong way.",
        "The error is target − old value, and it is added.",
        ("step_size", "-step_size"),
    ),
    mistake(
        "old-value-not-subtracted",
        "You add a share of the target itself, so the value grows without bound.",
        "Move by a share of the difference: target − old value.",
        ("X - entry", "X"),
    ),
    mistake(
        "old-value-added",
        "You add the old value to the target where it should be subtracted.",
        "The error is target − old value.",
        ("X - entry", "X + entry"),
    ),
    mistake(
        "overwrites-with-increment",
        "You store the increment in place of the value, so what was there before is lost.",
        "Add it to the old value: `+=`, not `=`.",
        Swap("entry += X", "entry = X", singly=True),
        ("entry = entry + X", "entry = X"),
    ),
    mistake(
        "no-step-size",
        "The step size plays no part, so the value jumps all the way to the target.",
        "Multiply the error by the step size, so that the value averages over many targets.",
        ("step_size", "1"),
    ),
    mistake(
        "fixed-step-size",
        "Your step size is {constant}, whatever it should be.",
        "Use the step size that your code is given.",
        ("step_size", "constant"),
        constant=(1e-4, 0.999),
    ),
    mistake(
        "weights-swapped",
        "The old value gets the weight meant for the target, and the target gets the rest.",
        "As an average the update is (1 − step size) × old value + step size × target.",
        ("step_size", "1 - step_size"),
    ),
    mistake(
        "reward-ignored",
        "The reward plays no part in your result.",
        "The target starts with the reward.",
        ("reward", "scaled(reward, 0)"),
    ),
    mistake(
        "reward-negated",
        "You subtract the reward.",
        "Penalties already come as negative rewards. Add the reward as it is.",
        ("reward", "scaled(reward, -1)"),
    ),
    mistake(
        "fixed-reward",
        "You use {constant} as the reward, whatever was paid.",
        "Use the reward that is passed in.",
        Swap("reward", "scaled(reward, 0, constant)", needs="step_size"),
        constant=(-1000, 1000),
    ),
    mistake(
        "whole-numbers-only",
        "The new value is cut down to a whole number.",
        "Keep values in an array of floats, and do not round. An array made like one of integers holds integers.",
        ("entry += X", "entry = int(entry + X)"),
        ("entry = X", "entry = int(X)"),
    ),
    FALSY_ZERO,
    FALSY_ZERO.made_by(
        Swap("entry += X", "entry += X if action else 0", needs="step_size"),
        what="The update is skipped when the action you took is action 0.",
    ),
    NO_DISCOUNT,
    mistake(
        "fixed-discount",
        "Your discount is {constant}, whatever it should be.",
        "Use the discount that your code is given.",
        ("discount", "constant"),
        constant=(1e-3, 0.9999),
    ),
    mistake(
        "gamma-added",
        "You add the discount where you should multiply by it.",
        "The discount is a factor: reward + γ × what follows.",
        ("discount * X", "discount + X"),
        ("discount * X * Y", "discount + X * Y"),
    ),
    NO_BOOTSTRAP,
    REWARD_DISCOUNTED,
    mistake(
        "discount-on-wrong-term",
        "You discount the reward, and not what follows it.",
        "It is the other way round: reward + γ × what follows.",
        ("reward", "scaled(reward, discount)", "discount", "1"),
    ),
    mistake(
        "rates-swapped",
        "The step size and the discount have changed places.",
        "The discount weighs the next value. The step size scales the whole error.",
        ("step_size", "discount", "discount", "step_size"),
    ),
    LOOKS_BACK,
    mistake(
        "no-lambda",
        "λ plays no part: the trace fades by γ alone.",
        "It should fade by γλ at each step.",
        Swap("lam", "1", needs="discount"),
    ),
    mistake(
        "trace-not-discounted",
        "The trace fades by λ alone.",
        "It should fade by γλ at each step.",
        ("discount * lam", "lam"),
    ),
    mistake(
        "folded-forwards",
        "You go through the steps from first to last, so each one builds on those before it, not those after.",
        "Go backwards, from the last step to the first.",
        Swap("reversed(X)", "X", needs="discount"),
        Swap("range(X - 1, -1, -1)", "range(X)", needs="discount"),
    ),
    NOT_THE_MAXIMUM,
    NOT_THE_MAXIMUM.made_by(maximum("mean"), what="You take the mean of the actions' values."),
    NOT_THE_MAXIMUM.made_by(maximum("sum"), what="You take the sum of the actions' values."),
    NOT_THE_MAXIMUM.made_by(maximum("X[action]"), what="You bootstrap from the value of repeating your last action."),
    NOT_THE_MAXIMUM.made_by(
        ("max(X[next_state])", "max(map(max, X))"),
        ("X[next_state].max()", "X.max()"),
        ("np.max(X[next_state])", "X.max()"),
        what="You bootstrap from the best value in the whole table.",
    ),
    mistake(
        "argmax-for-max",
        "You use the best action's index, not its value.",
        "Use `max`, not `argmax`.",
        maximum("argmax"),
        maximum("any_of(best_actions(X))"),
    ),
    FROM_ZERO,
    FOUR_ACTIONS,
    SARSA_TARGET,
    Q_LEARNING_TARGET,
    mistake(
        "previous-action-target",
        "You bootstrap from the value of the action you took last time.",
        "Use the new action, the one that you are about to take.",
        ("X[next_state][next_action]", "X[next_state][action]"),
        ("X[next_state, next_action]", "X[next_state, action]"),
    ),
    mistake(
        "action-drawn-twice",
        "The action in your target is not always the one that you go on to take.",
        "Choose once. Learn from that action, and then take it.",
        ("X[next_state][next_action]", "any_of(X[next_state])"),
    ),
]

# An agent's last call is told of no next state, so code that looks ahead all the same finds some other value.
UNFLAGGED_ENDS = [
    DISCOUNT_IN_TERMINAL.made_by(together(NO_END[0], maximum("X[action]"))),
    DISCOUNT_IN_TERMINAL.made_by(("done", "False", "next_state", "-1")),
    DISCOUNT_IN_TERMINAL.made_by(
        ("done", "False", "discount", "constant"),
        ("done", "False", "discount", "constant", "next_state", "-1"),
        what="When the episode has ended you still add {constant} times a value, though nothing follows the end.",
        constant=(0.01, 0.9999),
    ),
]
