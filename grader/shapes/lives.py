"""The scripts that agents live through. They are made by seeded chance, so that everyone meets the same ones."""

from collections.abc import Sequence
from random import Random
from typing import Any, NamedTuple

from grader.drivers.agent import END, SET, START, STEP

Moves = list[list[Any]]
# No zeros and no two alike, so that every term of an update shows in its result.
ROUND_VALUES = [2, 5, -4, 8, -3, 7, 12, -6, 9, -8, 15, -11, 4, -7, 6, -13, 11, -5, 14, -9]
ROUND_REWARDS = [-1, 3, 10, -2]


class Life(NamedTuple):
    states: int
    actions: int
    step_size: float
    discount: float
    epsilon: float
    rewards: Sequence[float]
    episodes: Sequence[int]  # the steps in each, before its end


# The first visits every state of a world larger than the cliff, and is long enough for a drift to show. Each of
# the others has what some faulty code needs: ties, nothing but penalties, a rate at its limit, an extreme scale.
LIVES = [
    Life(50, 4, 0.25, 0.9, 0.2, [*ROUND_REWARDS, 0, 0.5], [*[2, 1, 3, 0, 4] * 5, 110, *[2, 3, 0, 1] * 6]),
    Life(2, 3, 1.0, 0.5, 0.5, [-2, 2, 2], [0, 0, 0, 1, 0, 0, 2, 0, 1, 0, 2]),
    Life(3, 3, 0.4, 0.8, 0.0, [-1, -2, -3.5], [3, 1, 5, 4]),
    Life(3, 5, 0.1, 1.0, 0.7, [0, -100, -1, 1], [4, 0, 6, 2]),
    Life(2, 6, 0.65, 0.99, 0.5, [2**-13, -(2**-12), 3 * 2**-13], [3, 2, 5]),
    Life(4, 2, 0.5, 0.0, 1.0, [1500.25, -4000, 625], [2, 3]),
]
CANCELLING = Life(2, 2, 1.0, 0.5, 0.5, [2, -2], [0, 0, 0, 0, 0, 1, 1, 1])  # rows that sum to 0


def rates(chance: Random) -> tuple[float, float, float]:
    """A step size, a discount and an ε."""
    return chance.randint(10, 95) / 100, chance.randint(10, 95) / 100, chance.randint(10, 95) / 100


def fresh_life(chance: Random) -> Life:
    rewards = [chance.randrange(-160, 160) / 8 for _ in range(6)]
    return Life(
        chance.randint(3, 7), chance.randint(2, 6), *rates(chance), rewards, [chance.randint(0, 5) for _ in range(4)]
    )


def script(life: Life, chance: Random, repeats: int = 1) -> Moves:
    """Episodes end in each state in turn, and steps land on each in turn, with some that stay where they are."""

    def in_turn() -> Any:
        while True:
            yield from chance.sample(range(life.states), life.states)

    ends, landings, moves = in_turn(), in_turn(), []
    for steps in [*life.episodes] * repeats:
        states = [*(next(landings) for _ in range(steps)), next(ends)]
        for index in range(1, steps):
            states[index] = states[index - 1] if chance.random() < 0.05 else states[index]
        moves += episode(states, [chance.choice(life.rewards) for _ in states])
    return moves


def episode(states: Sequence[int], rewards: Sequence[float]) -> Moves:
    """It ends if there is a reward for that."""
    steps = ([STEP, reward, state] for reward, state in zip(rewards, states[1:], strict=False))
    return [[START, states[0]], *steps, *([END, reward] for reward in rewards[len(states) - 1 :])]


def table(size: Sequence[int], numbers: Sequence[float]) -> list[Any]:
    """A table of that size, which takes the numbers in turn."""
    width = size[1] if size[1:] else 1
    rows = [[float(numbers[(s * width + a) % len(numbers)]) for a in range(width)] for s in range(size[0])]
    return rows if size[1:] else [row[0] for row in rows]


def small_scripts(size: Sequence[int], ends: bool) -> list[Moves]:
    """For three states. The first shows most mistakes, and each of the others a few more."""
    plain, negative = table(size, ROUND_VALUES), table(size, [-abs(value) for value in ROUND_VALUES])
    tied, zeros = table(size, [6, -3, 6] if size[1:] else [6]), table(size, [0])
    episodes = [
        (plain, [1] if ends else [1, 2], [-1]),
        (negative, [0, 2] if ends else [0, 1], [3, 10][: 1 + ends]),
        (tied, [2] if ends else [2, 0], [10]),
        (zeros, [1] if ends else [1, 2], [3]),
        (plain, [1, 1], [-2, 0][: 1 + ends]),
        (plain, [2, 0, 1], [3, -1, 10][: 2 + ends]),
    ]
    return [[[SET, values], *episode(states, rewards)] for values, states, rewards in episodes]


def small_life(chance: Random) -> tuple[Life, list[int] | None]:
    """For Hypothesis to shrink, together with the numbers to start from. In each list the plainest comes first."""
    pick = chance.choice
    rewards = [pick([*ROUND_REWARDS, 0, -100, 0.001, 2000]) for _ in range(3)]
    episodes = [pick(range(5)) for _ in range(pick([1, 2, 3]))]
    rates = pick([0.1, 0.5, 1.0]), pick([0.5, 0.9, 1.0, 0.0]), pick([0.3, 1.0, 0.0])
    numbers = pick([ROUND_VALUES, None, [-abs(value) for value in ROUND_VALUES], [6, -3, 6], [0, 4, 0, -2]])
    return Life(pick([3, 2, 50]), pick([3, 2, 5]), *rates, rewards, episodes), numbers
