"""Drive a grid world."""

from typing import TYPE_CHECKING, Any

from grader.labs.drivers.agents import plain

if TYPE_CHECKING:
    from grader.sandbox.subject import Subject

# While the student's own `state` does not work, a place stands for its number, coded as 1_RRR_CCC.
CODED, ROW = 1_000_000, 1000


def run_world(subject: "Subject", case: dict[str, Any]) -> list[dict[str, Any]]:
    """What each move gave. A move is a place to stand, if any, and an action."""
    world = _build(subject, case["height"], case["width"])
    if "state" in subject.broken:
        world.state = lambda place: CODED + (place[0] + 1) * ROW + place[1] + 1
    seen = []
    for place, action in case["moves"]:
        if subject.exercise == "state":
            seen.append({"state": _number(subject.method(world, "state", tuple(place)))})
        elif subject.exercise == "env_start":
            world.agent_loc = tuple(place)
            seen.append({"state": _number(subject.method(world, "env_start")), "place": _place(world)})
        else:
            seen.append(_step(subject, world, place, action, is_first=not seen))
    return seen


def _build(subject: "Subject", height: int, width: int) -> Any:
    world = subject.instance()
    try:
        subject.method(world, "env_init", {"grid_height": height, "grid_width": width})
    except Exception as error:
        if not subject.is_unwritten(error):
            raise
        bottom = [(height - 1, column) for column in range(width)]
        vars(world).update(grid_h=height, grid_w=width, start_loc=bottom[0], goal_loc=bottom[-1], cliff=bottom[1:-1])
    return world


def _step(subject: "Subject", world: Any, place: list[int] | None, action: int, is_first: bool) -> dict[str, Any]:
    if (is_first or place) and "env_start" not in subject.broken:
        subject.method(world, "env_start")
    elif is_first:
        world.agent_loc = world.start_loc
    if place:
        world.agent_loc = list(place) if isinstance(getattr(world, "agent_loc", None), list) else tuple(place)
    result = subject.method(world, "env_step", action)
    if result is None:
        subject.breach("nothing-returned", "`env_step` returned nothing.")
    if not isinstance(result, tuple | list) or len(result) != 3:
        subject.breach("wrong-shape", "`env_step` did not return three things, `(reward, state, terminal)`.")
    reward, state, terminal = map(_number, result)
    return {"reward": reward, "state": state, "terminal": terminal, "place": _place(world)}


def _number(value: Any) -> float | str | None:
    return float(value) if isinstance(value, float) else plain(value)


def _place(world: Any) -> str:
    place = getattr(world, "agent_loc", None)
    is_pair = hasattr(place, "__len__") and len(place) == 2  # type: ignore[arg-type]
    return "({}, {})".format(*map(plain, place)) if is_pair else ascii(place)[:40]  # type: ignore[arg-type]
