"""The process that the grader starts: a fork server on Linux, and elsewhere a single worker.

The fork server imports numpy once and forks a worker for each submission. It never holds a lab's rules or anyone's
code, so there is nothing in a worker's inherited memory to find.
"""

import gc
import importlib
import os
import signal
import socket
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from grader.sandbox.runner import Runner, prepare
from grader.sandbox.scratch import empty_working_folder


def preload(modules: list[str]) -> None:
    drivers = Path(__file__).parents[1] / "drivers"
    for driver in drivers.glob("[!_]*.py"):
        importlib.import_module(f"grader.drivers.{driver.stem}")
    for module in modules:
        with suppress(ImportError):  # the student's own import of it will say so
            importlib.import_module(module)


def single_worker(modules: list[str]) -> None:
    runner = Runner(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    preload(modules)
    prepare()
    runner.serve(confine=lambda limits: None)


def fork_server(modules: list[str]) -> None:
    """Answer "fork" with a worker's id, and "end" with how it died. When the grader is gone, clear up and go too."""
    from grader.sandbox.confine import Confinement

    control = socket.socket(fileno=os.dup(0))
    with tempfile.TemporaryDirectory(prefix="rl-grader-") as scratch:
        os.chdir(scratch)
        os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = scratch
        preload(modules)  # whatever cache folder a package settles on is then one that a worker may write
        prepare()
        empty_working_folder()
        confinement = Confinement(Path(scratch))
        control.send("\n".join([scratch, *confinement.gaps]).encode())
        gc.freeze()  # or collections in a worker would touch, and so copy, every inherited page
        while channels := socket.recv_fds(control, 1, 1)[1]:
            channel = channels[0]
            if not (pid := os.fork()):
                control.close()
                signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
                Runner(os.fdopen(channel, "rb"), os.fdopen(os.dup(channel), "wb")).serve(confinement.apply)
            os.close(channel)
            try:
                control.send(str(pid).encode())
                control.recv(1)
            finally:
                os.kill(pid, signal.SIGKILL)
                status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
                empty_working_folder()
            control.send(str(status).encode())


def main() -> None:
    mode, *modules = sys.argv[1:]
    with suppress(ConnectionError):
        {"fork": fork_server, "single": single_worker}[mode](modules)
    os._exit(0)
