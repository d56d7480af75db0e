"""In the worker: the student's modules, built statement by statement, and what went wrong in them."""

import builtins
import difflib
import dis
import marshal
import reprlib
import sys
import traceback
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from types import FrameType, ModuleType
from typing import Any, NoReturn

import msgspec

from grader.drivers.code import InterfaceError, Undefined
from grader.sandbox import messages
from grader.sandbox.messages import MAIN, SYNTAX_ERROR, Failure, Load, Place, Step
from grader.sandbox.stand_ins import (
    GIVEN_NAMES,
    INERT_PACKAGES,
    Absent,
    DebuggerCalled,
    Inert,
    InheritedFromAbsent,
    NotebookGrader,
)

MAX_MESSAGE_CHARACTERS, MAX_VARIABLES = 300, 60
_UNBOUND = Absent(NameError())


class StudentCode:
    def __init__(self, load: Load, **more_builtins: object) -> None:
        self._steps = load.modules
        self.files = {step.place.file for steps in load.modules.values() for step in steps}
        self.given: dict[str, Any] = {"__name__": "given", **GIVEN_NAMES}
        self.kept: dict[str, Any] = {}
        self._helpers: dict[str, ModuleType] = {}
        self._causes: dict[str, Failure] = {}  # why a name was left unbound
        self._builtins = vars(builtins) | {
            "__import__": self._import,
            SYNTAX_ERROR: _raise_syntax_error,
            "breakpoint": Inert().set_trace,
            "display": Inert(),
            "get_ipython": Inert(),
            "input": lambda prompt="": "",
            "exit": sys.exit,
            "quit": sys.exit,
            **more_builtins,
        }
        self.supplied: dict[str, Any] = {}
        self.given["__builtins__"] = self._builtins
        exec(marshal.loads(load.given), self.given)
        self.supplied = {name: self.given[source] for name, source in load.supplied.items()}
        self.main = self._new_module(MAIN)
        self.given["their_globals"] = vars(self.main)

    def run(self, step: Step, module: ModuleType) -> BaseException | None:
        """What it raised, if anything."""
        namespace, raised = vars(module), None
        if step.only_if_unbound and all(not isinstance(namespace.get(name, _UNBOUND), Absent) for name in step.binds):
            return None
        try:
            exec(marshal.loads(step.code), namespace)
        except MemoryError:
            raise
        except BaseException as error:
            raised = error
            if step.imports and not isinstance(error, SystemExit):
                namespace.update({name: Absent(error) for name in step.binds if name not in namespace})
            else:
                self.give_up(step, self.describe(error))
                for name in step.binds:  # a loop that stopped half way has not left the value that Run All would
                    namespace.pop(name, None)
        namespace.update(self.supplied)
        return raised

    def give_up(self, step: Step, failure: Failure) -> None:
        self._causes.update(dict.fromkeys(step.binds, failure))

    def describe(self, error: BaseException) -> Failure:
        """Put an exception into plain data, going back to its first cause where we know one."""
        if isinstance(error, NameError) and error.name in self._causes:
            return self._causes[error.name]
        frames = list(traceback.walk_tb(error.__traceback__))
        place = self.place(reversed(frames))
        if isinstance(error, Undefined):
            return self._causes.get(str(error)) or Failure(messages.UNDEFINED, f"`{error}` is not defined.")
        if isinstance(error, InterfaceError):
            return Failure(messages.INTERFACE, str(error), place, name=error.mistake)
        if isinstance(error, DebuggerCalled):
            return Failure(messages.DEBUGGER, "the code stopped in a debugger", place)
        if isinstance(error, SyntaxError) and error.filename in self.files:
            return Failure("SyntaxError", error.msg, Place(error.filename, error.lineno or 0))
        if isinstance(error, TypeError) and Absent.__name__ in str(error):  # compiled code that turned one down
            frame = frames[-1][0]
            used = (frame.f_globals.get(name) for name in frame.f_code.co_names)
            error = next((each.import_error for each in used if isinstance(each, Absent)), error)
        kind, message, name, near_name = type(error).__name__, _text(error), "", ""
        if isinstance(error, NameError | AttributeError | ImportError) and isinstance(error.name, str):
            name, near_name = error.name, _near_name(error, frames[-1][0])
        if isinstance(error, InheritedFromAbsent):
            kind = "AttributeError"
            message += "" if near_name else f" (its base class could not be imported: {_text(error.__cause__)})"
        own = [frame for frame, _ in frames if frame.f_code.co_filename in self.files]
        is_deliberate = bool(own) and own[-1] is frames[-1][0] and _is_raised_here(error)
        failure = Failure(kind, message, place, "", name, near_name, self.place(frames), is_deliberate)
        return msgspec.structs.replace(failure, variables=_variables(own[-1]) if own else {})

    def place(self, frames: Iterable[tuple[FrameType, int]]) -> Place | None:
        """The first of the frames that is the student's own."""
        places = (Place(frame.f_code.co_filename, line or 0) for frame, line in frames)
        return next((place for place in places if place.file in self.files), None)

    def _new_module(self, name: str) -> ModuleType:
        module = sys.modules[name] = ModuleType(name)
        is_package = any(other.startswith(f"{name}.") for other in self._steps)
        package = name if is_package else name.rpartition(".")[0]
        vars(module).update(self.supplied, __builtins__=self._builtins, __file__=f"{name}.py", __package__=package)
        return module

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> object:
        if level and globals:
            name = f"{globals['__package__'].rsplit('.', level - 1)[0]}.{name}".strip(".")
        top = name.partition(".")[0]
        if top in INERT_PACKAGES:
            return Inert()
        if name == "grader":
            return NotebookGrader()
        if not any(module.partition(".")[0] == top for module in self._steps):
            return builtins.__import__(name, globals, locals, fromlist or ())
        for member in fromlist or ():
            if f"{name}.{member}" in self._steps:
                self._helper(f"{name}.{member}")
        module = self._helper(name)
        return module if fromlist else self._helper(top)

    def _helper(self, name: str) -> ModuleType:
        parent, _, child = name.rpartition(".")
        if parent:
            self._helper(parent)  # first, as Python does: its `__init__.py` may import this module
        if name not in self._helpers:
            module = self._helpers[name] = self.main if name == MAIN else self._new_module(name)
            if parent:
                setattr(self._helper(parent), child, module)
            for step in self._steps.get(name, []) if name != MAIN else []:
                self.run(step, module)
        return self._helpers[name]


def _raise_syntax_error(message: str, file: str, line: int) -> NoReturn:
    raise SyntaxError(message, (file, line, 0, ""))


def _text(error: object) -> str:
    try:
        return str(error)[:MAX_MESSAGE_CHARACTERS].encode(errors="replace").decode()
    except Exception:
        return "(the error cannot be printed)"


def _is_raised_here(error: BaseException) -> bool:
    entry = error.__traceback__
    while entry and entry.tb_next:
        entry = entry.tb_next
    is_raise = entry and dis.opname[entry.tb_frame.f_code.co_code[entry.tb_lasti]] == "RAISE_VARARGS"
    return bool(is_raise) and isinstance(error, AssertionError | ValueError)


def _variables(frame: FrameType) -> dict[str, str]:
    def described(value: object) -> str:
        if type(value) in (dict, tuple):
            return f"is {_text(reprlib.repr(value))}"
        shape = tuple(value.shape) if hasattr(type(value), "shape") else ()  # type: ignore[attr-defined]
        return f"has the shape {shape}" if shape else ""

    attributes = getattr(frame.f_locals.get("self"), "__dict__", {})
    variables = {**frame.f_locals, **{f"self.{name}": value for name, value in attributes.items()}}
    return {_text(name): described(value) for name, value in islice(variables.items(), MAX_VARIABLES)}


def _near_name(error: NameError | AttributeError | ImportError, frame: FrameType) -> str:
    """What the student probably meant to write."""
    variables, name = frame.f_locals, error.name or ""
    if isinstance(error, ImportError):
        return ""
    if isinstance(error, NameError):
        for owner, value in (("self", variables.get("self")), ("np", frame.f_globals.get("np"))):
            if hasattr(value, name):
                return f"{owner}.{name}"
        return _closest(name, [*variables, *frame.f_globals, *dir(builtins)])
    having_it = [other for other, value in variables.items() if hasattr(type(value), name)]
    for variable, value in variables.items():  # `target.append` for `targets.append`
        if value is error.obj and (twin := _closest(variable, having_it)):
            return f"{twin}.{name}"
    return _closest(name, dir(error.obj))


def _closest(name: str, names: Iterable[str]) -> str:
    return "".join(difflib.get_close_matches(name, [other for other in names if other != name], 1, 0.8))
