"""Start and end worker processes. Imports little, so that a worker can start while the grader is still loading."""

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, NamedTuple

from grader.errors import GraderError

FORKING = sys.platform == "linux"
_BOOTSTRAP = (
    "import sys; sys.path[:] = sys.argv.pop(1).split('\\n'); import grader; del sys.path[-1]; "
    "from grader.sandbox.server import main; main()"
)
PASSED_ON = """LD_LIBRARY_PATH PYTHONHOME TMPDIR OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
    SYSTEMROOT SYSTEMDRIVE WINDIR PROGRAMFILES PROCESSOR_ARCHITECTURE"""
HOME_AND_TEMP = "HOME USERPROFILE APPDATA LOCALAPPDATA TMPDIR TEMP TMP"
_servers = threading.local()


class Process(NamedTuple):
    pid: int
    requests: IO[bytes]
    replies: IO[bytes]
    scratch: str
    end: Callable[[], int]  # kills it, clears up, and gives its exit status


def launch(preload: tuple[str, ...]) -> Process:
    """A fresh worker, with the `preload` modules, such as torch, already imported."""
    if not FORKING:
        return _spawn(preload)
    try:
        return fork_server(preload).fork()
    except (OSError, ValueError) as error:
        raise GraderError(f"The worker process could not be started: {error}") from error


def prestart(preload: tuple[str, ...] = ()) -> None:
    """Let the fork server do its imports, on another core, while the grader gets ready."""
    if FORKING:
        fork_server(preload)


def confinement_gaps(preload: tuple[str, ...] = ()) -> list[str]:
    """Why students' code is not fully confined here; nothing if it is."""
    return fork_server(preload).greeting()[1:] if FORKING else ["only Linux can confine it"]


def fork_server(preload: tuple[str, ...] = ()) -> "ForkServer":
    """This thread's fork server, started if need be."""
    servers: dict[object, ForkServer] = vars(_servers).setdefault("running", {})
    key = os.getpid(), preload
    if key not in servers or servers[key].process.poll() is not None:
        servers[key] = ForkServer(preload)
    return servers[key]


def drop_servers() -> None:
    """After an interrupt, when an exchange with one may be half done. The next worker gets a new server."""
    for server in vars(_servers).pop("running", {}).values():
        server.hang_up()


class ForkServer:
    def __init__(self, preload: tuple[str, ...]) -> None:
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self.process = _python(["fork", *preload], stdin=theirs.fileno(), stdout=subprocess.DEVNULL)
        self._greeting: list[str] = []

    def greeting(self) -> list[str]:
        """Its scratch folder, then the gaps in its confinement."""
        self._greeting = self._greeting or self._control.recv(4096).decode().splitlines()
        if not self._greeting:
            raise GraderError("The worker process could not be started. Check that numpy imports in this Python.")
        return self._greeting

    def hang_up(self) -> None:
        """It ends its worker, clears up and goes."""
        self._control.close()

    def fork(self) -> Process:
        scratch = self.greeting()[0]
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._control, [b"."], [theirs.fileno()])
        pid = int(self._control.recv(32))
        requests, replies = ours.makefile("wb"), ours.makefile("rb")

        def end() -> int:
            self._control.send(b".")
            _close(requests, replies, ours)
            return int(self._control.recv(32) or 0)

        return Process(pid, requests, replies, scratch, end)


def _spawn(preload: tuple[str, ...]) -> Process:
    import tempfile

    scratch = tempfile.TemporaryDirectory(prefix="rl-grader-", ignore_cleanup_errors=True)
    process = _python(["single", *preload], stdin=subprocess.PIPE, stdout=subprocess.PIPE, folder=scratch.name)
    assert process.stdin and process.stdout
    requests, replies = process.stdin, process.stdout

    def end() -> int:
        process.kill()
        _close(requests, replies)
        status = process.wait()
        scratch.cleanup()
        return status

    return Process(process.pid, requests, replies, scratch.name, end)


def _close(*streams: IO[bytes] | socket.socket) -> None:
    for stream in streams:
        with suppress(OSError):  # unsent data, and no one left to read it
            stream.close()


def _python(arguments: list[str], stdin: int, stdout: int, folder: str | None = None) -> "subprocess.Popen[bytes]":
    environment = {name: os.environ[name] for name in PASSED_ON.split() if name in os.environ}
    environment |= dict.fromkeys(HOME_AND_TEMP.split(), folder) if folder else {}  # a fork server sets its own
    environment |= dict.fromkeys(("USER", "USERNAME"), "student")  # torch names its cache folder by it
    environment |= {"PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    environment["PATH"] = os.environ.get("PATH", "") if sys.platform == "win32" else os.defpath  # there, for DLLs
    paths = [*_installation(), os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))]
    # In a Windows virtual environment sys.executable is only a launcher, whose child the limits would miss.
    python = getattr(sys, "_base_executable", sys.executable) if sys.platform == "win32" else sys.executable
    command = [python, "-SBP", "-Xutf8", "-c", _BOOTSTRAP, "\n".join(paths), *arguments]
    return subprocess.Popen(
        command,
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.DEVNULL,
        env=environment,
        cwd=folder,
        start_new_session=True,
    )


def _installation() -> list[str]:
    """The import paths that hold the standard library and installed packages, and not the user's own folders."""
    standard = os.path.dirname(os.__file__), os.path.join(sys.base_prefix, "DLLs")
    return [
        path
        for path in sys.path
        if os.path.isabs(path)
        and (path.startswith(standard) or path.endswith(("-packages", "lib-dynload")) or _holds_numpy(path))
    ]


def _holds_numpy(path: str) -> bool:
    return os.path.isfile(os.path.join(path, "numpy", "__init__.py"))
