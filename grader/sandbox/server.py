"""The process that the grader starts: a fork server on Linux, and elsewhere a single worker.

The fork server imports numpy once and forks a worker for each submission. It never holds a lab's rules or anyone's
code, so there is nothing in a worker's inherited memory to find.
"""

import gc
import importlib
import os
import shutil
import signal
import socket
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from grader.sandbox.runner import Runner, prepare


def preload(modules: list[str]) -> None:
    drivers = Path(__file__).parents[1] / "labs" / "drivers"
    for driver in drivers.glob("[!_]*.py"):
        importlib.import_module(f"grader.labs.drivers.{driver.stem}")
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
    preload(modules)
    prepare()
    with tempfile.TemporaryDirectory(prefix="rl-grader-") as scratch:
        os.chdir(scratch)
        os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = scratch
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
            for entry in os.scandir(scratch):
                shutil.rmtree(entry) if entry.is_dir(follow_symlinks=False) else os.unlink(entry)
            control.send(str(status).encode())


def main() -> None:
    mode, *modules = sys.argv[1:]
    with suppress(ConnectionError):
        {"fork": fork_server, "single": single_worker}[mode](modules)
    os._exit(0)
