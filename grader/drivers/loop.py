"""Let a whole training function run in a scripted world, and read its table before every step."""

import inspect
import math
import sys
from collections.abc import Mapping
from types import FrameType
from typing import Any

from msgspec import Struct

from grader.drivers import tables
from grader.drivers.code import Case, Code, InterfaceError
from grader.drivers.packages import np
from grader.drivers.stand_in import standing_in
from grader.drivers.stored import Builder
from grader.drivers.tables import Row
from grader.drivers.world import PLOTTED_EPISODES, ScriptedWorld


class Training(Struct, array_like=True):
    actions: list[list[int]]  # for each episode
    asked: int  # how many episodes were asked for
    old_gym: bool
    takes_epsilon: bool
    final: list[list[float]]
    # Before each step, the rows that have changed since the last, or from zeros. None if the table was not in sight.
    changes: list[list[tuple[int, Row]]] | None


class Loop(Struct, frozen=True):
    """A case has `states`, `actions`, `episodes`, how many of those are `asked` for, and `settings` by role."""

    target: str
    roles: tuple[tuple[str, str], ...] = ()  # each parameter and global that we supply, with its role
    constants: tuple[tuple[str, Any], ...] = ()  # and those that keep the value of the instructor's example
    stand_ins: dict[str, Any] = {}

    def __call__(self, code: Code, case: Case) -> Training:
        """Gymnasium's interface is tried first. If both fail, the error is that of the one that suited the code."""
        failures: list[tuple[tuple[int, bool], Exception]] = []
        for old_gym in (False, True):
            for asked in dict.fromkeys([case["asked"], max(case["asked"], PLOTTED_EPISODES)]):
                watch = _Watch(code, (case["states"], case["actions"]))
                world = ScriptedWorld(case, old_gym, watch.look)
                try:
                    result = self._train(code, case, world, asked)
                except InterfaceError:
                    raise
                except Exception as error:
                    if not (old_gym and "expected 5, got 4" in str(error)):  # that `step` is written for Gymnasium
                        failures.append(((sum(map(len, world.log)), "unpack" not in str(error)), error))
                    if len(world.log) < asked:
                        break
                else:
                    table, final = _returned_table(result, watch.size)
                    takes = {
                        dict(self.roles).get(name) for name in inspect.signature(code.lookup(self.target)).parameters
                    }
                    actions, changes = [*filter(None, world.log)], watch.changes(table, final)
                    return Training(actions, asked, old_gym, "epsilon" in takes, final, changes)
        raise max(failures, key=lambda failure: failure[0])[1]

    def _train(self, code: Code, case: Case, world: ScriptedWorld, asked: int) -> Any:
        function = code.lookup(self.target)
        by_role = case["settings"] | {"env": world, "episodes": asked, "states": world.nS, "actions": world.nA}
        by_role["table"] = np.zeros((world.nS, world.nA))
        supplied = Builder(code, case["seed"]).all(dict(self.constants)) | {
            name: by_role[role] for name, role in self.roles if role in by_role
        }
        parameters = inspect.signature(function).parameters
        is_setting = {name for name in supplied if isinstance(code.names.get(name, 0), int | float | np.number)}
        code.names.update(
            {name: supplied[name] for name in is_setting & code.names.keys() - parameters.keys()}, env=world
        )
        code.begin()
        with standing_in(code, self.stand_ins):
            return function(**{name: supplied[name] for name in parameters if name in supplied})


def _returned_table(result: Any, size: tables.Size) -> tuple[Any, list[Any]]:
    if result is None:
        raise InterfaceError("nothing-returned", "The function returned nothing.")
    options = [result, *(result if isinstance(result, tuple | list) and len(result) < size[0] else ())]
    for _, table in tables.candidates(dict(zip(map(str, range(len(options))), options, strict=True)), size):
        return table, tables.read(table, size)
    raise InterfaceError("wrong-shape", "The function did not return a table with a value for each state and action.")


class _Watch:
    """Follows every table that the running code holds, since which one it will return is only known at the end."""

    def __init__(self, code: Code, size: tables.Size) -> None:
        self._code, self.size = code, size
        self._seen: list[tuple[Any, list[list[Any]]]] | None = None

    def look(self) -> None:
        self._code.begin("", "a step")  # each step counts as a call of its own
        if self._seen is None:
            found = {
                id(table): table for variables in self._scopes() for _, table in tables.candidates(variables, self.size)
            }
            self._seen = [(table, []) for table in found.values()]
        for table, history in self._seen:
            try:
                history.append(tables.read(table, self.size))
            except tables.UNREADABLE:
                history.append([[math.nan] * self.size[1]] * self.size[0])

    def _scopes(self) -> list[Mapping[str, Any]]:
        frame: FrameType | None = sys._getframe()
        scopes: list[Mapping[str, Any]] = []
        while frame:
            scopes += [frame.f_locals] if frame.f_globals is self._code.names else []
            frame = frame.f_back
        return [*scopes, self._code.names]

    def changes(self, returned: Any, final: list[Any]) -> list[list[tuple[int, Row]]] | None:
        for table, history in sorted(self._seen or [], key=lambda each: each[0] is not returned):
            if table is returned or tables.read(table, self.size) == final != history[0]:
                zeros = [[0.0] * self.size[1]] * self.size[0]
                return [*map(tables.changed_rows, [zeros, *history], history)]
        return None
