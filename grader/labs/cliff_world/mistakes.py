"""The mistakes that can be made in a grid world."""

from collections.abc import Callable

from grader.labs.cliff_world.rule import DOWN, LEFT, RIGHT, UP, Stepping
from grader.labs.kit.rule import Mistake

NUMBERING = [
    Mistake(
        "fixed-width",
        "You number the states as if every grid were 12 wide.",
        "Use `self.grid_w`.",
        number=lambda n, row, column: 12 * row + column,
    ),
    Mistake(
        "height-for-width",
        "You multiply the row by the grid's height.",
        "Each row holds `grid_w` states.",
        number=lambda n, row, column: n.height * row + column,
    ),
    swapped := Mistake(
        "row-and-column-swapped",
        "Row and column have changed places.",
        "A place is (row, column), and states are numbered along the rows: row × width + column.",
        number=lambda n, row, column: n.width * column + row,
    ),
    swapped.also("You number the states down the columns.", number=lambda n, row, column: n.height * column + row),
    Mistake("nothing-returned", "You return nothing.", "Return the number.", number=lambda n, row, column: None),
    Mistake(
        "place-returned",
        "You return the place itself.",
        "Turn (row, column) into one number.",
        number=lambda n, row, column: str((row, column)),
    ),
]


def _never_moves(calls: list[Stepping], rerun: object) -> bool:
    worked_out = any(call.seen["state"] == call.returned() for call in calls if call.stands() != call.place)
    return worked_out and all(call.seen["place"] == str(call.place) for call in calls)


NO_WRITE_BACK = Mistake(
    "no-write-back",
    "You work out where the walker goes, but `agent_loc` stays as it was.",
    "Store the new place in `self.agent_loc`.",
    evidence=_never_moves,
)
PLACE_FOR_STATE = Mistake(
    "place-returned",
    "You return the place where a state number is due.",
    "Pass it through `self.state`.",
    returned=lambda s: str(s.stands()),
)
STARTING = [
    PLACE_FOR_STATE,
    Mistake("nothing-returned", "You return nothing.", "Return the start's state number.", returned=lambda s: None),
    stays := Mistake(
        "not-reset",
        "A new episode begins wherever the last one left the walker.",
        "Set `agent_loc` to `start_loc` before you number it.",
        stands=lambda s: s.place,
    ),
    stays.also(
        "You return the start's state, but the walker stays wherever the last episode left it.",
        expected=lambda s: {"state": s.returned(), "place": str(s.place)},
    ),
    wrong_start := Mistake(
        "wrong-start", "The walker starts in the top left corner.", "Use `self.start_loc`.", start=lambda s: (0, 0)
    ),
    wrong_start.also("The walker starts on the goal.", start=lambda s: (s.height - 1, s.width - 1)),
    wrong_start.also("The walker starts in row 3, whatever the grid's height.", start=lambda s: (3, 0)),
]


def _moved_wrongly(calls: list[Stepping], rerun: object) -> bool:
    """On open ground, where neither a wall nor the cliff has a say."""
    inland = [call for call in calls if 0 < call.place[0] < call.height - 2 and 0 < call.place[1] < call.width - 1]
    return not _never_moves(calls, rerun) and any(call.seen["place"] != str(call.reached()) for call in inland)


def _only_walls_wrong(calls: list[Stepping], rerun: object) -> bool:
    """Every wrong step either runs into a wall or is stopped by one that is not there."""
    wrong = [call for call in calls if not call.agrees() and call.seen["place"] != str(call.stands())]
    at_walls = all(str(call.place) in (str(call.reached()), call.seen["place"]) for call in wrong)
    return (
        bool(wrong)
        and at_walls
        and not _moved_wrongly(calls, rerun)
        and any(call.seen["place"] != str(call.place) for call in calls)
    )


def _wrong_only_in(key: str, where: Callable[[Stepping], bool]) -> Callable[[list[Stepping], object], bool]:
    """The walker always arrives where it should, so the fault is in `key` itself."""

    def evidence(calls: list[Stepping], rerun: object) -> bool:
        arrives = all(call.seen["state"] == call.returned() for call in calls if not call.fell())
        return arrives and any(key in call.faults(call.expected()) for call in calls if where(call))

    return evidence


def _only_falls_wrong(calls: list[Stepping], rerun: object) -> bool:
    misplaced = [call for call in calls if {"state", "place"} & {*call.faults(call.expected())}]
    return bool(misplaced) and all(call.fell() and call.seen["reward"] == -100 for call in misplaced)


DIRECTIONS = Mistake(
    "wrong-direction",
    "On open ground, an action does not move the walker one square its own way.",
    "Actions are 0 up, 1 left, 2 down, 3 right. Row 0 is the top, so up lowers the row.",
    evidence=_moved_wrongly,
)
WALLS = Mistake(
    "wrong-walls",
    "Your walls are not at the edges of the grid.",
    "Rows run from 0 to `grid_h` − 1 and columns from 0 to `grid_w` − 1. A move off them leaves the walker in place.",
    evidence=_only_walls_wrong,
)
STEPPING = [
    NO_WRITE_BACK,
    NO_WRITE_BACK.also(kept=lambda s: s.place),
    PLACE_FOR_STATE,
    DIRECTIONS,
    DIRECTIONS.also("Left and right are swapped, as in Gymnasium.", move=lambda s: (UP, RIGHT, DOWN, LEFT)[s.action]),
    DIRECTIONS.also("Up and down are swapped.", move=lambda s: (DOWN, LEFT, UP, RIGHT)[s.action]),
    WALLS,
    WALLS.also("The walker can leave the grid.", within_walls=lambda s, row, column: (row, column)),
    WALLS.also(
        "The walker comes back in on the other side of the grid.",
        within_walls=lambda s, row, column: (row % s.height, column % s.width),
    ),
    Mistake(
        "wrong-reward",
        "A move pays the wrong reward.",
        "Every move pays −1, the one onto the goal too. Only the cliff pays −100, in place of the −1.",
        evidence=_wrong_only_in("reward", lambda s: not s.fell() or s.seen["state"] == s.returned()),
    ),
    Mistake(
        "cliff-ends-episode",
        "Falling off the cliff ends the episode.",
        "The cliff sends the walker back to the start, and the episode goes on. Only the goal ends it.",
        terminal=lambda s: s.at_goal() or s.fell(),
    ),
    Mistake(
        "wrong-ending",
        "The episode does not end exactly when the walker reaches the goal.",
        "`terminal` is true on the goal, and nowhere else.",
        evidence=_wrong_only_in("terminal", lambda s: not s.fell()),
    ),
    not_reset := Mistake(
        "cliff-does-not-reset",
        "After a fall the walker is not back on the start, or you return another state than the start.",
        "Put it on `self.start_loc` before you number the state.",
        evidence=_only_falls_wrong,
    ),
    not_reset.also("After a fall the walker stays on the cliff.", stands=lambda s: s.reached()),
    not_reset.also("After a fall the walker goes to row 3, whatever the grid's height.", start=lambda s: (3, 0)),
    Mistake(
        "cliff-ignored",
        "The walker crosses the cliff like any other square.",
        "Test the new place against `self.cliff`, which holds tuples: a list is never equal to one.",
        fell=lambda s: False,
    ),
    Mistake(
        "old-state-returned",
        "You return the state that the walker left.",
        "Move first, then number the new place.",
        returned=lambda s: s.number(*s.place),
    ),
    Mistake(
        "wrong-state-returned",
        "The walker moves as it should, but the state you return is not where it stands.",
        "Return `self.state(self.agent_loc)`, after the move.",
        evidence=lambda calls, rerun: (
            all(call.seen["place"] == call.expected()["place"] for call in calls)
            and any(call.seen["state"] != call.returned() for call in calls if not call.fell())
        ),
    ),
    Mistake(
        "results-in-wrong-order",
        "You return the state before the reward.",
        "The order is `(reward, state, terminal)`.",
        expected=lambda s: {**Stepping.expected(s), "reward": s.returned(), "state": s.reward()},
    ),
]
