"""The mistakes that can be made in any temporal-difference update."""

from itertools import islice

from grader.labs.kit.rule import Case, Mistake, Rerun
from grader.labs.kit.update import Update


def _nothing_changed(calls: list[Update], rerun: Rerun) -> bool:
    return not any(call.changes for call in calls)


def _another_state_changed(calls: list[Update], rerun: Rerun) -> bool:
    """Only an episode's first update counts: later ones also go astray when the state is not remembered."""
    return any(
        state != call.left and not call.close(call.before((state, action)), value)
        for call in calls
        if call.first
        for (state, action), value in call.changes.items()
    )


def _shift(rerun: Rerun, case: Case, other: Case) -> float | None:
    """How much more the same update adds to the table in the second case, if that is not down to chance."""
    runs = rerun(case)[-1:] + rerun(other)[-1:]
    if len(runs) < 2 or runs[0].left_action != runs[1].left_action:
        return None
    one, two = (sum(value - call.before(key) for key, value in call.changes.items()) for call in runs)
    if runs[0].close(one, two):
        return 0.0
    return float(two - one) if [call.changes for call in rerun(case)[-1:]] == [runs[0].changes] else None


def _first_wrong(calls: list[Update]) -> list[Update]:
    return list(islice((call for call in calls if call.changes and not call.agrees()), 6))


def _end_depends_on_discount(calls: list[Update], rerun: Rerun) -> bool:
    """The discount multiplies a value: how much it matters depends on the table."""
    for call in _first_wrong([call for call in calls if call.state is None]):
        doubled = [[2 * value for value in row] for row in call.table]
        once, twice = (
            _shift(rerun, *(call.alone(table, call.reward, discount=discount) for discount in (0.3, 0.8)))
            for table in (call.table, doubled)
        )
        if once and twice is not None and abs(twice - once) > 10 * call.tolerance:
            return True
    return False


def _other_entries_matter(calls: list[Update], rerun: Rerun) -> bool:
    """Raise every entry that has no part in the update, and see whether the result moves."""
    if _end_depends_on_discount(calls, rerun):  # which says it better
        return False
    for wrong in _first_wrong(calls):
        case = wrong.alone(wrong.table, wrong.reward, epsilon=0.9)  # so that the action hardly depends on the table
        for call in rerun(case)[-1:]:
            kept = {call.entry(), *call.changes}
            raised = [
                [value if (s, a) in kept or s == call.state else value + 1 + abs(value) for a, value in enumerate(row)]
                for s, row in enumerate(call.table)
            ]
            if call.changes.keys() == {call.entry()} and _shift(rerun, case, case | {"table": raised}):
                return True
    return False


NO_WRITE_BACK = Mistake(
    "no-write-back",
    "The table is the same after your update as before it. What you computed was never stored.",
    "Assign the new value to the table's entry itself. Changing a variable or a copy leaves the table alone.",
    evidence=_nothing_changed,
    writes=lambda u: {},
)
WRONG_STATE = Mistake(
    "wrong-state-nudged",
    "You changed the value of another state than the one you just left.",
    "The reward teaches you about the state you left. Update that entry first, then remember the new state.",
    evidence=_another_state_changed,
)
DISCOUNT_IN_TERMINAL = Mistake(
    "discount-in-terminal",
    "Your update at the end of an episode leans on a discounted value, though nothing follows the end.",
    "At the end the target is the reward alone.",
    evidence=_end_depends_on_discount,
)
BRACKET = Mistake(
    "misplaced-bracket",
    "The step size scales the target but not the old value that you subtract.",
    "Work out the whole error, target − old value, and multiply that by the step size.",
    nudge=lambda u: u.alpha() * u.target() - u.old(),
)
NOT_ADVANCED = Mistake(
    "state-not-advanced",
    "Every update of an episode goes to the state where it began: the agent does not remember where it moved.",
    "After the update, store the new state (and action) for the next call.",
)
FALSY_ZERO = Mistake(
    "zero-taken-as-false",
    "The update is skipped when the state you left is state 0.",
    "0 is a state and an action like any other, but `if 0:` is false. Compare with `is None`.",
    writes=lambda u: {u.entry(): u.new()} if u.left else {},
)
RATES_SWAPPED = Mistake(
    "rates-swapped",
    "The step size and the discount have changed places.",
    "The discount weighs the next value. The step size scales the whole error.",
    alpha=lambda u: u.discount,
    gamma=lambda u: u.step_size,
)

ANY_UPDATE = [
    NO_WRITE_BACK,
    WRONG_STATE,
    BRACKET,
    BRACKET.also(
        "The step size scales the old value but not the target.",
        nudge=lambda u: u.target() - u.alpha() * u.old(),
    ),
    Mistake(
        "sign-flipped",
        "Your update moves the value away from the target.",
        "The error is target − old value, and it is added.",
        error=lambda u: u.old() - u.target(),
    ),
    Mistake(
        "old-value-not-subtracted",
        "You add a share of the target itself, so the value grows without bound.",
        "Move by a share of the difference: target − old value.",
        old=lambda u: 0,
    ),
    Mistake(
        "old-value-added",
        "You add the old value to the target where it should be subtracted.",
        "The error is target − old value.",
        old=lambda u: -u.before(u.entry()),
    ),
    Mistake(
        "overwrites-with-increment",
        "You store the nudge in place of the value, so all that was learnt before is lost.",
        "Add the nudge to the old value: `+=`, not `=`.",
        new=lambda u: u.nudge(),
    ),
    Mistake(
        "no-step-size",
        "The value jumps all the way to the target.",
        "Multiply the error by the step size, so that the value averages over many targets.",
        alpha=lambda u: 1,
    ),
    Mistake(
        "fixed-step-size",
        "Your step size is {constant}, whatever the agent was given.",
        "Use `self.step_size`.",
        constant=(1e-4, 0.999),
        alpha=lambda u: u.constant,
    ),
    Mistake(
        "weights-swapped",
        "The old value gets the weight meant for the target, and the target gets the rest.",
        "As an average the update is (1 − step size) × old value + step size × target.",
        alpha=lambda u: 1 - u.step_size,
    ),
    Mistake(
        "reward-ignored",
        "The reward plays no part in your update.",
        "The target starts with the reward.",
        paid=lambda u: 0,
    ),
    Mistake(
        "reward-negated",
        "You subtract the reward.",
        "Penalties already come as negative rewards. Add the reward as it is.",
        paid=lambda u: -u.reward,
    ),
    Mistake(
        "fixed-reward",
        "Your update uses {constant} as the reward, whatever was paid.",
        "Use the `reward` that is passed in.",
        constant=(-1000, 1000),
        paid=lambda u: u.constant,
    ),
    Mistake(
        "whole-numbers-only",
        "The new value is cut down to a whole number.",
        "Make the table an array of floats, and do not round.",
        new=lambda u: int(u.before(u.entry()) + u.nudge()),
    ),
    FALSY_ZERO,
    Mistake(
        "wrong-entry-read",
        "Your result depends on an entry of the table that has no part in this update.",
        "Check each index. Only the entry being updated and the values of the state landed on may be read.",
        evidence=_other_entries_matter,
    ),
]

BOOTSTRAPPING = [
    Mistake(
        "no-discount",
        "You count the value of the next state in full.",
        "Multiply it by the discount. With a discount of 1, as in many tests, the slip does not show.",
        gamma=lambda u: 1,
    ),
    Mistake(
        "fixed-discount",
        "Your discount is {constant}, whatever the agent was given.",
        "Use the discount that `agent_init` stored.",
        constant=(1e-3, 0.9999),
        gamma=lambda u: u.constant,
    ),
    Mistake(
        "gamma-added",
        "You add the discount to the next value.",
        "The discount is a factor: reward + discount × next value.",
        future=lambda u: u.gamma() + u.ahead(),
    ),
    Mistake(
        "no-bootstrap",
        "Your target is the reward alone, so the agent never looks beyond one step.",
        "Add the discounted value of the state you landed on.",
        future=lambda u: 0,
    ),
    Mistake(
        "reward-discounted",
        "You discount the reward along with the next value.",
        "The reward has just been paid. Only what comes after it is discounted.",
        target=lambda u: u.paid() + u.after_end() if u.state is None else u.gamma() * u.paid() + u.future(),
    ),
    RATES_SWAPPED,
    Mistake(
        "bootstraps-from-state-left",
        "Your target uses the value of the state you left.",
        "Look ahead: use the value of the state you landed on.",
        future=lambda u: u.gamma() * u.but(state=u.left).ahead(),
    ),
    BRACKET.also(
        "The step size scales the reward alone.",
        nudge=lambda u: u.error() + (u.alpha() - 1) * u.paid(),
    ),
    BRACKET.also(
        "The discount multiplies the old value as well as the next one.",
        error=lambda u: u.target() - (1 if u.state is None else u.gamma()) * u.old(),
    ),
]

LANDED = "You updated the state you landed on."
STEP = [
    *ANY_UPDATE,
    *BOOTSTRAPPING,
    WRONG_STATE.also(LANDED, entry=lambda u: (u.state, u.left_action)),
    WRONG_STATE.also(LANDED, entry=lambda u: (u.state, u.left_action), old=lambda u: u.table[u.left][u.left_action]),
    WRONG_STATE.also(LANDED, writes=lambda u: {(u.state, u.left_action): u.new()}),
    NOT_ADVANCED.also(entry=lambda u: u.start),
    Mistake(
        "self-loop-mishandled",
        "Your update is right, except when the agent lands on the state that it left.",
        "Then both values are the same entry. Read all that you need before you write, and treat it like any step.",
        evidence=lambda calls, rerun: {call.left == call.state for call in calls if not call.agrees()} == {True},
    ),
]

ENDING = [
    DISCOUNT_IN_TERMINAL,
    DISCOUNT_IN_TERMINAL.also(
        "At the end you still add a discounted value, that of the state you left, though nothing follows.",
        after_end=lambda u: u.discount * max(u.table[u.left]),
    ),
    DISCOUNT_IN_TERMINAL.also(
        "At the end you still add a discounted value, that of the table's last state, though nothing follows.",
        after_end=lambda u: u.discount * max(u.table[-1]),
    ),
    DISCOUNT_IN_TERMINAL.also(
        "At the end you still add {constant} times the value of the state you left, though nothing follows.",
        constant=(0.01, 0.9999),
        after_end=lambda u: u.constant * max(u.table[u.left]),
    ),
    DISCOUNT_IN_TERMINAL.also(
        "At the end you still add {constant} times the value of the table's last state, though nothing follows.",
        constant=(0.01, 0.9999),
        after_end=lambda u: u.constant * max(u.table[-1]),
    ),
]
END = [
    *ANY_UPDATE,
    *ENDING,
    RATES_SWAPPED.also("You use the discount as the step size.", alpha=lambda u: u.discount),
    Mistake(
        "reward-discounted",
        "You discount the last reward.",
        "The reward has just been paid. Only what comes after it is discounted, and at the end nothing does.",
        paid=lambda u: u.discount * u.reward,
    ),
]
