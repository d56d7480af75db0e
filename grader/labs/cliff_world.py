"""The cliff-walking world (Sutton and Barto, 2018, example 6.6)."""

from contextlib import suppress
from itertools import product
from typing import Any

from grader.authoring import InterfaceError, Lab, index, one_of, size

lab = Lab("cliff-world", "Build the cliff-walking world", lesson=4)
lab.expect("CliffWalkEnvironment", traits={"grid_h", "grid_w"})
UP, LEFT, DOWN, RIGHT = MOVES = (-1, 0), (0, -1), (1, 0), (0, 1)
SQUARE = {"height": size("rows"), "width": size("columns"), "row": index("rows"), "column": index("columns")}


@lab.exercise("CliffWalkEnvironment.state", **SQUARE)
def state(height: int, width: int, row: int, column: int) -> dict[str, Any]:
    return {"state": row * width + column}


@lab.exercise("CliffWalkEnvironment.env_start", **SQUARE)
def env_start(height: int, width: int, row: int, column: int) -> dict[str, Any]:
    place = (height - 1, 0)
    return {"state": place[0] * width + place[1], "agent_loc": place}


@lab.exercise("CliffWalkEnvironment.env_step", **SQUARE, action=index(4), episode=one_of(1, 1, 2))
def env_step(height: int, width: int, row: int, column: int, action: int, episode: int) -> dict[str, Any]:
    down, right = MOVES[action]
    place = (row + down, column + right) if 0 <= row + down < height and 0 <= column + right < width else (row, column)
    fell = place[0] == height - 1 and 0 < place[1] < width - 1
    terminal = place == (height - 1, width - 1)
    place = (height - 1, 0) if fell else place
    reward, number = -100 if fell else -1, place[0] * width + place[1]
    is_over = (row, column, action) == (height - 2, width - 1, 2)  # then the walker may be left anywhere
    return {"reward": reward, "state": number, "terminal": terminal, "agent_loc": None if is_over else place}


# How the student's class is called.


def new_world(kind: Any, height: int, width: int) -> Any:
    world, bottom = kind(), [(height - 1, column) for column in range(width)]
    with suppress(NotImplementedError):
        getattr(world, "env_init", id)({"grid_height": height, "grid_width": width})
    if not vars(world):  # its `env_init` is not written yet
        vars(world).update(grid_h=height, grid_w=width, start_loc=bottom[0], goal_loc=bottom[-1], cliff=bottom[1:-1])
    return world


def like(own: Any, row: int, column: int) -> Any:
    """A place, in the form of one of the world's own."""
    if hasattr(own, "_fields"):
        return type(own)(row, column)
    return own * 0 + (row, column) if hasattr(own, "shape") else [row, column] if type(own) is list else (row, column)


def call_state(kind: Any, height: int, width: int, row: int, column: int) -> dict[str, Any]:
    world = new_world(kind, height, width)
    return {"state": world.state(like(getattr(world, "start_loc", None), row, column))}


def call_start(kind: Any, height: int, width: int, row: int, column: int) -> dict[str, Any]:
    world = new_world(kind, height, width)
    world.agent_loc = like(getattr(world, "start_loc", None), row, column)
    return {"state": world.env_start(), "agent_loc": world.agent_loc}


def call_step(kind: Any, height: int, width: int, row: int, column: int, action: int, episode: int) -> dict[str, Any]:
    world = new_world(kind, height, width)
    world.env_start()
    if episode > 1:  # the first was a fall, and then a walk along the edge to the goal
        for each in [3, 0, *[3] * (width - 1), 2]:
            world.env_step(each)
        world.env_start()
        for _ in range(1100 if height > 9 else 0):  # and this one has long been walking into the wall
            world.env_step(1)
    if (row, column) != (height - 1, 0):
        world.agent_loc = like(world.agent_loc, row, column)
    result = world.env_step(action)
    if not isinstance(result, tuple | list) or len(result) != 3:
        id = "nothing-returned" if result is None else "wrong-shape"
        raise InterfaceError(id, "`env_step` does not return three things, `(reward, state, terminal)`.")
    place = None if (row, column, action) == (height - 2, width - 1, 2) else world.agent_loc
    return dict(zip(("reward", "state", "terminal"), result, strict=True), agent_loc=place)


def right_state(world: Any, place: Any) -> Any:
    return place[0] * world.grid_w + place[1]


def right_start(world: Any) -> None:
    world.agent_loc = (world.grid_h - 1, 0)


def can_stand(height: int, row: int, column: int, **others: int) -> bool:
    return row < height - 1 or column == 0


def on_grid(height: int, width: int, **others: int) -> str:
    return f"on a grid {height} high and {width} wide"


EDGES = [
    {"height": height, "width": width, "row": row, "column": column}
    for height, width in ((4, 12), (7, 3), (2, 14))
    for row, column in product({0, height - 2, height - 1}, {0, 1, width - 2, width - 1})
]
for each, name, via in (
    (state, "state", call_state),
    (env_start, "env_start", call_start),
    (env_step, "env_step", call_step),
):
    each.name, each.via, each.sizes = name, via, {"rows": (4, 6), "columns": (3, 9)}
LARGE = {"height": 190, "width": 360, "row": 188, "column": 359}
state.points, state.also_cases = 3, [*EDGES[::3], LARGE]
state.story = lambda row, column, **grid: f"Row {row}, column {column}, {on_grid(**grid)}"
env_start.points, env_start.also_cases = 2, EDGES[::9]
env_start.story = lambda row, column, **grid: f"A new episode {on_grid(**grid)}, with the walker left at {row, column}"
env_start.needs = {state.target: right_state}
env_step.needs, env_step.keep_if = {state.target: right_state, env_start.target: right_start}, can_stand
env_step.also_cases = [
    square | {"action": action, "episode": 1 + (square["width"] == 3)}
    for square in EDGES
    for action in range(4)
    if can_stand(**square)
] + [{"height": 19, "width": 21, "row": 17, "column": 20, "action": 1, "episode": 2}]
env_step.story = lambda row, column, action, episode, **grid: (
    f"Action {action} ({('up', 'left', 'down', 'right')[action]}) from {row, column}, {on_grid(**grid)}"
    + ", after an episode with a fall in it" * (episode > 1)
)
MOVE, PAY, END = (
    "It moves the walker to the right square",
    "It pays the right reward",
    "It ends the episode at the goal",
)
env_step.parts = {MOVE: 3, PAY: 1, END: 1}
env_step.charge = lambda entry, **inputs: [{"reward": PAY, "terminal": END}.get(entry[0], MOVE)]

# The mistakes.

NUMBER, PLACE = "row * width + column", "place[0] * width + place[1]"
ALONG_ROWS = "A place is (row, column), and states are numbered along the rows: row × `self.grid_w` + column."
state.mistake("fixed-width", "You number the states as if every grid were 12 wide.", ALONG_ROWS, edit=("width", "12"))
state.mistake("height-for-width", "You multiply the row by the grid's height.", ALONG_ROWS, edit=("width", "height"))
state.mistake(
    "row-and-column-swapped", "Row and column have changed places.", ALONG_ROWS, edit=(NUMBER, "column * width + row")
)
state.mistake(
    "row-and-column-swapped", "You number the states down the columns.", edit=(NUMBER, "column * height + row")
)
for each, number, place in ((state, NUMBER, "(row, column)"), (env_start, PLACE, "place"), (env_step, PLACE, "place")):
    each.mistake(
        "place-returned", "You return the place where a state's number is due.", ALONG_ROWS, edit=(number, place)
    )
    each.mistake("nothing-returned", "You return nothing.", "Return the state's number.", edit=(number, "None"))
    each.omit("wrong-shape")

START = "Set `self.agent_loc` to `self.start_loc`, and then number it."
env_start.mistake(
    "not-reset",
    "A new episode begins wherever the last one left the walker.",
    START,
    edit=("(height - 1, 0)", "(row, column)"),
)
env_start.mistake(
    "not-reset",
    "You return the start's state, but the walker stays wherever the last episode left it.",
    edit=("{'state': X, 'agent_loc': place}", "{'state': X, 'agent_loc': (row, column)}"),
)
for where, place in {
    "in the top left corner": "(0, 0)",
    "on the goal": "(height - 1, width - 1)",
    "in row 3, whatever the grid's height": "(3, 0)",
}.items():
    env_start.mistake("wrong-start", f"The walker starts {where}.", START, edit=("(height - 1, 0)", place))


def steps(behaviour: Any) -> list[tuple[dict[str, int], dict[str, Any], dict[str, Any]]]:
    """For each call in a first episode: its inputs, what is due, and what came."""
    calls = (call for call in behaviour.calls if call.inputs["episode"] == 1)
    return [(call.inputs, behaviour.due(call), behaviour.seen(call)) for call in calls]


def misplaced(behaviour: Any) -> list[tuple[dict[str, int], dict[str, Any], dict[str, Any]]]:
    return [(step, due, seen) for step, due, seen in steps(behaviour) if seen["agent_loc"] != due["agent_loc"]]


def stays(step: dict[str, int], outcome: dict[str, Any]) -> bool:
    return bool(outcome["agent_loc"] in ([step["row"], step["column"]], None))


def never_moves(behaviour: Any) -> bool:
    return all(stays(step, seen) for step, _, seen in steps(behaviour))


def only_wrong_in(key: str, behaviour: Any, falls: bool = False) -> bool:
    """Off the cliff the walker arrives where it should, so the fault is in `key` itself."""
    safe = [
        (due, seen)
        for _, due, seen in steps(behaviour)
        if due["reward"] == -1 or (falls and due["state"] == seen["state"])
    ]
    return all(due["agent_loc"] == seen["agent_loc"] for due, seen in safe) and any(
        due[key] != seen[key] for due, seen in safe
    )


def goes_astray(behaviour: Any) -> bool:
    """On open ground, where neither a wall nor the cliff has a say."""
    inland = (
        step
        for step, _, seen in misplaced(behaviour)
        if seen["reward"] != -100 and 0 < step["row"] < step["height"] - 2
    )
    return not never_moves(behaviour) and any(0 < step["column"] < step["width"] - 1 for step in inland)


RESULT = "{'reward': X, 'state': Y, 'terminal': terminal, 'agent_loc': Z}"
WITHIN_WALLS, FALL = "X if 0 <= row + down < height and Y else (row, column)", "(height - 1, 0) if fell else place"
env_step.mistake(
    "no-write-back",
    "You work out where the walker goes, but `agent_loc` stays as it was.",
    "Store the new place in `self.agent_loc`.",
    edit=("None if is_over else place", "None if is_over else (row, column)"),
    sign=lambda b: never_moves(b) and any(due["state"] == seen["state"] for _, due, seen in misplaced(b)),
)
env_step.mistake(
    "wrong-direction",
    "On open ground, an action does not move the walker one square its own way.",
    "Actions are 0 up, 1 left, 2 down, 3 right. Row 0 is the top, so up lowers the row.",
    sign=goes_astray,
)
env_step.mistake(
    "wrong-direction", "Left and right are swapped, as in Gymnasium.", edit=("MOVES", "(UP, RIGHT, DOWN, LEFT)")
)
env_step.mistake("wrong-direction", "Up and down are swapped.", edit=("MOVES", "(DOWN, LEFT, UP, RIGHT)"))
env_step.mistake(
    "wrong-walls",
    "Your walls are not at the edges of the grid.",
    "Rows run from 0 to `grid_h` − 1 and columns from 0 to `grid_w` − 1. A move off them leaves the walker in place.",
    sign=lambda b: (
        any(due["reward"] == -1 for _, due, _ in misplaced(b))
        and all(stays(step, due) or stays(step, seen) for step, due, seen in misplaced(b))
        and not (never_moves(b) or goes_astray(b))
    ),
)
env_step.mistake("wrong-walls", "The walker can leave the grid.", edit=(WITHIN_WALLS, "X"))
env_step.mistake(
    "wrong-walls",
    "The walker comes back in on the other side of the grid.",
    edit=(WITHIN_WALLS, "(X[0] % height, X[1] % width)"),
)
env_step.mistake(
    "wrong-reward",
    "A move pays the wrong reward.",
    "Every move pays −1, the one onto the goal too. Only the cliff pays −100, in place of the −1.",
    sign=lambda behaviour: only_wrong_in("reward", behaviour, falls=True),
)
env_step.mistake(
    "cliff-ends-episode",
    "Falling off the cliff ends the episode.",
    "The cliff sends the walker back to the start, and the episode goes on. Only the goal ends it.",
    edit=("terminal = X", "terminal = X or fell"),
)
env_step.mistake(
    "wrong-ending",
    "The episode does not end exactly when the walker reaches the goal.",
    "`terminal` is true on the goal, and nowhere else.",
    sign=lambda behaviour: only_wrong_in("terminal", behaviour),
)
env_step.mistake(
    "cliff-does-not-reset",
    "After a fall the walker is not back on the start, or you return another state than the start.",
    "Put it on `self.start_loc` before you number the state.",
    sign=lambda b: (
        {
            (due["reward"], seen["reward"])
            for _, due, seen in steps(b)
            if {**seen, "reward": 0, "terminal": 0} != {**due, "reward": 0, "terminal": 0}
        }
        == {(-100, -100)}
    ),
)
env_step.mistake("cliff-does-not-reset", "After a fall the walker stays on the cliff.", edit=(FALL, "place"))
env_step.mistake(
    "cliff-does-not-reset",
    "After a fall the walker goes to row 3, whatever the grid's height.",
    edit=("(height - 1, 0)", "(3, 0)"),
)
env_step.mistake(
    "cliff-ignored",
    "The walker crosses the cliff like any other square.",
    "Test the new place against `self.cliff`, which holds tuples: a list is never equal to one.",
    edit=("fell = X", "fell = False"),
)
env_step.mistake(
    "old-state-returned",
    "You return the state that the walker left.",
    "Move first, then number the new place.",
    edit=(PLACE, NUMBER),
)
env_step.mistake(
    "wrong-state-returned",
    "The walker moves as it should, but the state you return is not where it stands.",
    "Return `self.state(self.agent_loc)`, after the move.",
    sign=lambda behaviour: only_wrong_in("state", behaviour),
)
env_step.mistake(
    "results-in-wrong-order",
    "You return the state before the reward.",
    "The order is `(reward, state, terminal)`.",
    edit=(RESULT, RESULT.replace("X, 'state': Y", "Y, 'state': X")),
)
env_step.omit("reward-ignored", "reward-negated", "no-write-back", "nothing-returned")
