"""A small environment with Gymnasium's interface, or the older Gym's, that follows a script and logs every move."""

import random
from collections.abc import Callable
from typing import Any

from grader.drivers.code import InterfaceError
from grader.drivers.plain import whole

PLOTTED_EPISODES = 100  # some loops plot a mean over this many, and crash on fewer


class Discrete:
    shape, start = (), 0

    def __init__(self, n: int) -> None:
        self.n = n
        self._chance = random.Random(n)

    def sample(self, *args: object, **kwargs: object) -> int:
        return self._chance.randrange(self.n)

    def seed(self, seed: object = None) -> None:
        pass

    def contains(self, value: object) -> bool:
        return value in range(self.n)

    __contains__ = contains


class World:
    """Sizes and, for dynamic programming, the table of transitions."""

    spec = render_mode = None

    def __init__(self, states: int = 6, actions: int = 4, P: object = None) -> None:
        self.observation_space, self.action_space = Discrete(states), Discrete(actions)
        self.nS = self.n_states = self.num_states = states
        self.nA = self.n_actions = self.num_actions = actions
        self.P = P
        self.unwrapped = self.env = self

    def close(self, *args: object, **kwargs: object) -> None:
        pass

    render = seed = close


class ScriptedWorld(World):
    """An episode is a first state, then a (reward, state) for each step, then whether it ends or is cut off."""

    def __init__(self, case: dict[str, Any], old_gym: bool, look: Callable[[], None]) -> None:
        super().__init__(case["states"], case["actions"])
        self._episodes, self._old_gym, self._look = case["episodes"], old_gym, look
        self.log: list[list[int]] = []  # each episode's actions
        self.np_random = random.Random(0)

    def reset(self, *args: object, **kwargs: object) -> Any:
        if not self.log or self.log[-1]:  # a reset with no step after it starts no episode
            self.log.append([])
        if len(self.log) > 2 * max(len(self._episodes), PLOTTED_EPISODES):
            raise InterfaceError("wrong-number-of-episodes", "Your loop runs far more episodes than it was asked for.")
        state = self._episode()[0]
        return state if self._old_gym else (state, {})

    def step(self, action: Any) -> tuple[Any, ...]:
        if not self.log:
            raise InterfaceError("no-reset", "Your loop takes a step before it has reset the environment.")
        taken, (_, moves, ends) = self.log[-1], self._episode()
        if not isinstance(number := whole(action), int) or not 0 <= number < self.nA:
            raise InterfaceError("not-an-action", f"`env.step` is given {number}, which is not one of its actions.")
        if len(taken) >= len(moves):
            how = "ended" if ends else "been cut off by the time limit"
            raise InterfaceError("no-stop-at-the-end", f"Your loop takes another step after the episode has {how}.")
        self._look()
        taken.append(number)
        (reward, state), is_last = moves[len(taken) - 1], len(taken) == len(moves)
        if self._old_gym:
            return state, reward, is_last, {}
        return state, reward, is_last and ends, is_last and not ends, {}

    def _episode(self) -> Any:
        return self._episodes[(len(self.log) - 1) % len(self._episodes)]
