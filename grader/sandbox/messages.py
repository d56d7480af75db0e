"""What passes between the grader and the worker.

Requests are pickled, because the worker trusts the grader. Replies are MessagePack, checked against a type and a
size limit, because the grader trusts nothing that comes from a process in which a student's code has run.
"""

from collections.abc import Callable
from typing import IO, Any

import msgspec

from grader.sandbox.scratch import Data

MAIN = "__main__"
SYNTAX_ERROR = "__syntax_error__"  # the built-in that stands in for code that does not parse
NO_LANDLOCK = "the kernel offers no Landlock"
MAX_REPLY_BYTES = 4_000_000


class Limits(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    cpu_seconds: float = 3
    wait_seconds: float = 10
    memory_mb: int = 1024
    scratch_mb: int = 16


class Place(msgspec.Struct, frozen=True):
    file: str  # a cell's label or a file's name
    line: int


class Step(msgspec.Struct):
    """One top-level statement."""

    code: bytes
    place: Place
    binds: list[str]
    imports: bool
    only_if_unbound: bool = False


class Load(msgspec.Struct):
    modules: dict[str, list[Step]]
    supplied: dict[str, Callable[[], object]]
    limits: Limits
    given_up: dict[int, "Failure"]  # the main steps that ended an earlier worker
    data: Data


class Run(msgspec.Struct):
    driver: Callable[[Any, Any], object]
    cases: list[Any]
    definition: str  # the class or function to drive
    exercise: str
    broken: frozenset[str]  # the lab's earlier exercises that did not pass
    trace: bool = False


class Failure(msgspec.Struct, frozen=True):
    kind: str  # an exception's class name, or one of the lower-case kinds below
    message: str
    place: Place | None = None
    call: str = ""  # the call that set it off, such as "agent_step(-1, 2)"
    name: str = ""  # the missing name or module, or the id of a breach of contract
    near_name: str = ""
    caller: Place | None = None  # the outermost line of the student's that was running


UNDEFINED = "undefined"  # there is no such class, function or method
BREACH = "breach"  # the code ran, but what it gave is not of the form that the lab asks for
DEBUGGER = "debugger"
TOO_SLOW = "too-slow"
TOO_BIG = "too-big"
DIED = "died"


class Event(msgspec.Struct):
    """One executed line, with the numbers that it put into tables and those that it gave a name."""

    place: Place
    stored: list[float]
    named: list[float]


class Reply(msgspec.Struct):
    """To `Run`, an outcome a case. To `Load`, an empty one after each step."""

    seen: list[msgspec.Raw] = []
    failures: dict[int, Failure] = {}
    trace: list[Event] = []
    fatal: Failure | None = None  # the worker's last words


class Garbled(Exception):
    """The worker sent something that the protocol does not allow."""


def send(stream: IO[bytes], payload: bytes) -> None:
    stream.write(len(payload).to_bytes(4) + payload)
    stream.flush()


def receive(stream: IO[bytes], limit: int = 2**32) -> bytes:
    header = stream.read(4)
    size = int.from_bytes(header)
    if size > limit:
        raise Garbled(f"it sent more than the limit of {limit // 10**6} MB of results")
    payload = stream.read(size)
    if len(header) < 4 or len(payload) < size:
        raise EOFError
    return payload


def decode(payload: bytes | msgspec.Raw, expected: Any) -> Any:
    try:
        return msgspec.msgpack.decode(payload, type=expected)
    except (msgspec.DecodeError, ValueError, RecursionError, OverflowError) as error:
        raise Garbled("it sent the grader a message that makes no sense") from error
