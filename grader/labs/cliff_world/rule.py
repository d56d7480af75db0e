"""How the world numbers its squares, starts and steps."""

from typing import Any

from grader.labs.kit.rule import Entries, Rule, Sample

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
