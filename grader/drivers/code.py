"""A driver's handle on the code under test, which is a student's or a solution."""

import reprlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Case = dict[str, Any]  # plain data: all that a driver needs for one run


class InterfaceError(Exception):
    """The code ran, but what it gave is not of the form that the lab asks for."""

    def __init__(self, mistake: str, message: str) -> None:
        super().__init__(message)
        self.mistake = mistake


class Undefined(Exception):
    """There is no such class, function or method."""


@dataclass
class Code:
    names: dict[str, Any]  # its globals
    given: dict[str, Any]  # the globals of the code that the lab gives
    set_aside: frozenset[str] = frozenset()  # exercises that are wrong, and must not cost the one being judged
    kept: dict[str, Any] = field(default_factory=dict)  # what a driver remembers from one case to the next
    last_call: tuple[str, tuple[object, ...]] | None = None

    def lookup(self, name: str) -> Any:
        if name not in self.names:
            raise Undefined(name)
        found = self.names[name]
        if getattr(found, "__abstractmethods__", None):  # a course's base class asks for more than a lab does
            found.__abstractmethods__ = frozenset()
        return found

    def method(self, instance: object, name: str, *arguments: object) -> Any:
        method = getattr(instance, name, None)
        if method is None:
            raise Undefined(name)
        self.begin(name, *arguments)
        return method(*arguments)

    def begin(self, name: str = "", *arguments: object) -> None:
        """Note that a call is beginning, for reports of what is printed and what fails in it."""
        self.last_call = name, arguments

    def describe_last_call(self) -> str:
        if not self.last_call or not self.last_call[0]:
            return ""
        name, arguments = self.last_call
        return f"{name}({', '.join('…' if isinstance(each, dict) else reprlib.repr(each) for each in arguments)})"


Driver = Callable[[Code, Case], object]
