"""What passes between the grader and the worker.

Requests are pickled, because the worker trusts the grader. Replies are MessagePack, checked against a type and a
size limit, because the grader trusts nothing that comes from a process in which a student's code has run.
"""

from typing import IO, Any

import msgspec

from grader.drivers.code import Case, Driver
from grader.sandbox.scratch import Data

MAIN = "__main__"
SYNTAX_ERROR = "__syntax_error__"  # the built-in that stands in for code that does not parse
WATCH = "__watch__"  # the built-in that watched expressions report to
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
    given: bytes  # the code that the lab gives, which runs apart from the student's
    supplied: dict[str, str]  # globals of the student's that we provide instead → their names in the given code
    limits: Limits
    given_up: dict[int, "Failure"]  # the main steps that ended an earlier worker
    data: Data


class Substitute(msgspec.Struct):
    """An experiment on one watched expression: from its `first` evaluation on, it has these values instead."""

    site: int
    first: int
    values: list[list[float]] | None  # None turns a condition or a loop round


class Run(msgspec.Struct):
    driver: Driver
    cases: list[Case]
    set_aside: frozenset[str]
    watched: dict[str, list[Step]] | None = None  # the program again, with calls of WATCH in it
    substitutes: list[Substitute] = []  # for each case, if it is watched


class Failure(msgspec.Struct, frozen=True):
    kind: str  # an exception's class name, or one of the lower-case kinds below
    message: str
    place: Place | None = None
    call: str = ""  # the call that set it off, such as "agent_step(-1, 2)"
    name: str = ""  # the missing name or module, or the id of an interface error
    near_name: str = ""
    caller: Place | None = None  # the outermost line of the student's that was running
    is_deliberate: bool = False  # an `assert` or a `raise` of the student's own
    variables: dict[str, str] = {}  # at that line: what each dict or tuple holds, and each array's shape
    printed: str = ""


UNDEFINED = "undefined"  # there is no such class, function or method
INTERFACE = "interface"  # the code ran, but what it gave is not of the form that the lab asks for
DEBUGGER = "debugger"
TOO_SLOW = "too-slow"
TOO_BIG = "too-big"
DIED = "died"
LAB_FAULT = "lab"


class Event(msgspec.Struct, array_like=True):
    """A watched expression was evaluated."""

    site: int
    call: int  # during which of the driver's calls
    numbers: list[float] | None  # None for a value that holds none, or too many


class Reply(msgspec.Struct):
    """To `Run`, an outcome a case. To `Load`, an empty one after each step."""

    seen: list[msgspec.Raw] = []
    failures: dict[int, Failure] = {}
    events: list[Event] = []
    is_cut_short: bool = False  # there were more events than that
    printed: dict[int, str] = {}  # by each call of a watched case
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
