"""In the worker: a driver's handle on the student's code."""

import inspect
import reprlib
from collections.abc import Callable
from typing import Any, NoReturn

from grader.sandbox.messages import BREACH, UNDEFINED, Failure, Run
from grader.sandbox.student import Failed, StudentCode
from grader.sandbox.tracing import Tracer


class Subject:
    def __init__(self, student: StudentCode, run: Run) -> None:
        self.exercise = run.exercise
        self.broken = run.broken
        self.supplied = student.supplied
        self.tracer = Tracer(student.files) if run.trace else None
        self._student = student
        self._name = run.definition
        self._last_call: tuple[str, tuple[object, ...]] | None = None
        self._class: type | None = None

    def definition(self) -> Any:
        """The class or function that the lab grades."""
        return self._student.lookup(self._name)

    def instance(self) -> Any:
        """A new object of the graded class. Bare functions that take `self` get a class made for them."""
        self._last_call = None
        self._class = self._class or self._graded_class()
        return self._class()

    def method(self, instance: object, name: str, *arguments: object) -> Any:
        method = getattr(instance, name, None)
        if method is None:
            raise Failed(Failure(UNDEFINED, f"`{name}` is not defined."))
        self._last_call = name, arguments
        return self.call(method, *arguments) if name == self.exercise else method(*arguments)

    def call(self, function: Callable[..., Any], *arguments: object, **keywords: object) -> Any:
        """Call the graded function itself."""
        return self.tracer.call(function, *arguments, **keywords) if self.tracer else function(*arguments, **keywords)

    def breach(self, mistake: str, message: str) -> NoReturn:
        """Give up on a case because the code ran but did not keep to the lab's interface."""
        raise Failed(Failure(BREACH, message, name=mistake))

    def last_call(self) -> str:
        if self._last_call is None:
            return ""
        name, arguments = self._last_call
        return f"{name}({', '.join('…' if isinstance(each, dict) else reprlib.repr(each) for each in arguments)})"

    def is_unwritten(self, error: Exception) -> bool:
        """Whether the error only says that a method is absent, blank or in a cell that does not parse."""
        absent = isinstance(error, Failed) and error.failure.kind == UNDEFINED
        return absent or isinstance(error, NotImplementedError | SyntaxError)

    def _graded_class(self) -> type:
        if self._name:
            graded: type = self.definition()
            if getattr(graded, "__abstractmethods__", None):
                graded.__abstractmethods__ = frozenset()  # type: ignore[attr-defined]
            return graded
        self._student.lookup(self.exercise)
        functions = {name: each for name, each in vars(self._student.main).items() if inspect.isfunction(each)}
        return type("Agent", (), {name: each for name, each in functions.items() if not name.startswith("__")})
