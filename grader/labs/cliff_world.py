"""The cliff-walking world (Sutton and Barto, 2018, example 6.6)."""

from collections.abc import Callable
from typing import Any

from grader.labs.drivers.world import CODED, ROW, run_world
from grader.labs.kit import st
from grader.labs.kit.lab import Check, Draw, Exercise, Kinds, Lab, Trial
from grader.labs.kit.rule import Case, Entries, Facts, Mistake, Rule, Sample

Place = tuple[int, int]
UP, LEFT, DOWN, RIGHT = MOVES = (-1, 0), (0, -1), (1, 0), (0, 1)


class Numbering(Rule):
    height: int
    width: int
    place: Place
    seen: dict[str, Any]

    def number(self, row: int, column: int) -> float:
        return row * self.width + column

    def expected(self) -> Entries:
        return {"state": self.number(*self.place)}

    def observed(self) -> Entries:
        return self.seen

    def idle(self) -> bool:
        return self.seen.get("state") is None

    def label(self, key: str) -> str:
        return "agent_loc" if key == "place" else key

    def story(self) -> str:
        return f"Row {self.place[0]}, column {self.place[1]} of a grid {self.height} high and {self.width} wide"

    def samples(self) -> list[Sample]:
        if type(self) is not Numbering or not isinstance(self.seen.get("state"), int | float):
            return []
        sizes, place = {"width": self.width, "height": self.height}, {"row": self.place[0], "column": self.place[1]}
        return [Sample("state", "", {**sizes}, {**place}, self.seen["state"], self.number(*self.place))]


class Starting(Numbering):
    def start(self) -> Place:
        return self.height - 1, 0

    def stands(self) -> Place:
        return self.start()

    def returned(self) -> Any:
        return self.number(*self.stands())

    def expected(self) -> Entries:
        return {"state": self.returned(), "place": str(self.stands())}

    def story(self) -> str:
        return f"A new episode on a grid {self.height} high and {self.width} wide, with the walker left at {self.place}"


class Stepping(Starting):
    action: int

    def move(self) -> Place:
        return MOVES[self.action]

    def within_walls(self, row: int, column: int) -> Place:
        return (row, column) if 0 <= row < self.height and 0 <= column < self.width else self.place

    def reached(self) -> Place:
        return self.within_walls(self.place[0] + self.move()[0], self.place[1] + self.move()[1])

    def fell(self) -> bool:
        row, column = self.reached()
        return row == self.height - 1 and 0 < column < self.width - 1

    def at_goal(self) -> bool:
        return self.reached() == (self.height - 1, self.width - 1)

    def stands(self) -> Place:
        return self.start() if self.fell() else self.reached()

    def reward(self) -> float:
        return -100 if self.fell() else -1

    def terminal(self) -> bool:
        return self.at_goal()

    def kept(self) -> Place:
        return self.stands()

    def expected(self) -> Entries:
        # Where the walker is left once the episode is over does not matter.
        place = self.seen.get("place") if self.terminal() else str(self.kept())
        return {"reward": self.reward(), "state": self.returned(), "terminal": self.terminal(), "place": place}

    def observed(self) -> Entries:
        terminal = self.seen.get("terminal")
        return {**super().observed(), "terminal": bool(terminal) if terminal in (0, 1) else terminal}

    def costs(self, key: str) -> set[int]:
        return {{"reward": 1, "terminal": 2}.get(key, 0)}

    def story(self) -> str:
        direction = ("up", "left", "down", "right")[self.action]
        return (
            f"Action {self.action} ({direction}) from {self.place}, on a grid {self.height} high and {self.width} wide"
        )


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


class Grids(Trial):
    """Every square that a walker can stand on, with every action if `actions`; then a walk from the start."""

    driver = staticmethod(run_world)
    seen = list[dict[str, float | int | str | None]]
    random_cases = private_cases = 1

    def __init__(self, name: str, actions: bool) -> None:
        self.name, self._actions = name, actions

    def draw(self, draw: Draw, readable: bool) -> Case:
        heights, widths = ([4, 3], [5, 4]) if readable else ([2, 4, 3, 5, 7], [3, 12, 4, 6, 14])
        height, width = draw(st.sampled_from(heights)), draw(st.sampled_from(widths))
        places = [[row, column] for row in reversed(range(height)) for column in reversed(range(width))]
        if not self._actions:
            return {"height": height, "width": width, "moves": [[place, 0] for place in places[1:] + places[:1]][::2]}
        safe = [place for place in places if place[0] < height - 1 or place[1] == 0]
        edge = [
            place for place in safe if readable or place[0] in (0, height - 2, height - 1) or place[1] in (0, width - 1)
        ]
        walk = [[None, action] for action in draw(st.lists(st.integers(0, 3), min_size=6, max_size=6))]
        return {
            "height": height,
            "width": width,
            "moves": [*([] if readable else walk), *([p, a] for p in edge for a in range(4))],
        }

    def corner_kinds(self) -> Kinds:
        return {
            "the book's grid": lambda case: (case["height"], case["width"]) == (4, 12),
            "higher than wide": lambda case: case["height"] > case["width"] + 2,
            "low and wide": lambda case: (case["height"], case["width"]) == (2, 14),
        }

    def calls(self, case: Case, seen: Any) -> list[Facts]:
        shared = {"height": case["height"], "width": case["width"]}
        calls = []
        walker: tuple[int, ...] = case["height"] - 1, 0  # empty once the walk has gone astray or ended
        for index, ((place, action), result) in enumerate(zip(case["moves"], seen, strict=True)):
            if isinstance(state := result.get("state"), int) and state >= CODED:
                row, column = divmod(state - CODED, ROW)
                result["state"] = (row - 1) * case["width"] + column - 1
            if place or walker:
                own = case | {"moves": [[place, action]] if place else case["moves"][: index + 1]}
                facts = {"case": own, "place": tuple(place or walker), "action": action, "seen": result}
                calls.append(shared | facts)
                step = Stepping(calls[-1])
                walker = step.stands() if not place and step.agrees() and not step.at_goal() else ()
        return calls

    def idle(self, case: Case) -> Any:
        return [{}] * len(case["moves"])

    def describe(self, case: Case) -> str:
        return f"a grid {case['height']} high and {case['width']} wide"

    def sizes(self, case: Case) -> dict[str, int]:
        return {"rows": case["height"], "columns": case["width"]}

    def probes(self, cases: list[Case]) -> list[Case]:
        sizes = [] if self._actions else [(5 + k * 3 % 7, 6 + k * 5 % 11) for k in range(24)]
        return [{"height": h, "width": w, "moves": [[[k % h, k * k % w], 0] for k in range(1, 9)]} for h, w in sizes]


SQUARES, STEPS = Grids("squares", actions=False), Grids("steps", actions=True)
STEP_PARTS = {"moves the walker to the right square": 3, "pays the right reward": 1, "ends the episode at the goal": 1}
LAB = Lab(
    "cliff-world",
    "Build the cliff-walking world",
    "CliffWalkEnvironment",
    [
        Exercise("state", [Check({"numbers the squares along the rows": 3}, SQUARES, Numbering, NUMBERING)]),
        Exercise("env_start", [Check({"puts the walker on the start": 2}, SQUARES, Starting, STARTING)]),
        Exercise("env_step", [Check(STEP_PARTS, STEPS, Stepping, STEPPING)]),
    ],
    lesson=3,
    traits={"grid_h", "grid_w"},
)
