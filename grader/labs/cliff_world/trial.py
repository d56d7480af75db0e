"""Grids of many sizes."""

from typing import Any

from grader.labs.cliff_world.rule import Stepping
from grader.labs.drivers.world import CODED, ROW, run_world
from grader.labs.kit import st
from grader.labs.kit.lab import Draw, Kinds, Trial
from grader.labs.kit.rule import Case, Facts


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
