"""Run the instructor's notebook, statement by statement, on a copy of its folder."""

import ast
import io
import marshal
import os
import shutil
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from types import ModuleType

from grader.drivers.code import Code
from grader.drivers.packages import seed_all
from grader.make.patience import Patience, TimeIsUp
from grader.make.recording import Recorder
from grader.mistakes.builtins import Unbounded
from grader.sandbox.messages import MAIN, Limits, Load, Step
from grader.sandbox.scratch import Data
from grader.sandbox.stand_ins import loading
from grader.sandbox.student import StudentCode
from grader.submission.outline import Outline
from grader.submission.program import Program
from grader.submission.read import Submission

SECONDS_OF_EXPERIMENT, SECONDS_OF_PREPARING = 0.4, 30
MOST_BYTES_COPIED, MOST_FILES_COPIED = 200_000_000, 3000
OURS = {"check": "inert", "ready": "inert"}


class Ran:
    """A notebook that has been run: its globals, and the calls that it made."""

    def __init__(self, submission: Submission, exercises: list[str], patience: Patience) -> None:
        self.outline, self._exercises = Outline(submission.cells), {each.partition(".")[0] for each in exercises}
        steps = Program(submission, self.outline, None, OURS.keys()).steps()
        load = Load(steps, marshal.dumps(compile("", "", "exec")), OURS, Limits(), {}, Data())
        self._notebook, self._patience = StudentCode(load), patience
        self.code = Code(vars(self._notebook.main), {})
        self.recorder = Recorder(self.code.names, {each: self._globals_read(each) for each in exercises})
        self.remarks: dict[str, None] = {}
        seed_all(0)
        with loading():
            for step in steps[MAIN]:
                self._run(step)
        self.recorder.unwrap()

    def describe(self, error: BaseException) -> str:
        failure = self._notebook.describe(error)
        where = f"{failure.place.file}, line {failure.place.line}: " if failure.place else ""
        return f"{where}{failure.kind}: {failure.message}".rstrip(": .")

    def _globals_read(self, target: str) -> set[str]:
        """The variables, as against the functions, classes and modules."""
        code = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
        read = self.outline.reach({target.partition(".")[0]}, OURS.keys())
        bound = ((name, self.outline.bound.get(name)) for name in read - self._exercises)
        return {name for name, each in bound if each and not isinstance(each.node, code) and not each.imports}

    def _run(self, step: Step) -> None:
        """What calls an exercise, or comes after each has been called, is an experiment, and is soon cut short."""
        recorder, began = self.recorder, time.monotonic()
        recorder.where = f"{step.place.file}, line {step.place.line}"
        recorder.calls.clear()
        first_call: list[float] = []

        def is_up() -> bool:
            is_experiment = recorder.calls or all(recorder.examples.values())
            first_call.extend([time.monotonic()] if is_experiment and not first_call else [])
            is_awaited = not all(recorder.examples.values())
            limit = SECONDS_OF_EXPERIMENT * (5 if is_awaited else 1)
            return time.monotonic() > (first_call[0] + limit if first_call else began + SECONDS_OF_PREPARING)

        error: BaseException | None = TimeIsUp()
        with suppress(Unbounded), self._patience.until(is_up):
            error = self._notebook.run(step, self._notebook.main)
        if isinstance(error, KeyboardInterrupt):
            raise error
        if isinstance(error, TimeIsUp):
            self.remarks[f"The long run in {step.place.file} was cut short."] = None
        elif error and not step.imports:
            self.remarks[f"A statement failed, in {self.describe(error)}."] = None
        recorder.wrap()


class _Discarded(io.StringIO):
    def write(self, text: str) -> int:
        return len(text)


@contextmanager
def workplace(folder: Path) -> Iterator[None]:
    """A copy of the folder to work in, with what her code prints and warns of left out, and its modules forgotten."""
    modules, path = dict(sys.modules), sys.path.copy()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as copy:
        _copy_nearest(folder.resolve(), Path(copy))
        os.environ.setdefault("MPLBACKEND", "agg")
        try:
            with (
                chdir(copy),
                redirect_stdout(_Discarded()),
                redirect_stderr(_Discarded()),
                warnings.catch_warnings(action="ignore"),
            ):
                yield
        finally:
            sys.path[:] = path
            for name, module in list(sys.modules.items()):
                if type(module) is ModuleType and vars(module).get("__file__") == f"{name}.py":
                    del sys.modules[name]
            sys.modules.update(modules)


def _copy_nearest(folder: Path, copy: Path) -> None:
    """The notebook may lie in a home folder, so there is a limit, and the nearest files come first."""
    pending, room, files = [folder], MOST_BYTES_COPIED, 0
    for each in pending:
        for entry in sorted(os.scandir(each), key=lambda entry: entry.name) if os.access(each, os.R_OK) else []:
            path, files = Path(entry.path), files + 1
            if files > MOST_FILES_COPIED:
                return
            if entry.name.startswith(".") or path == copy or (path / "pyvenv.cfg").exists():
                continue
            if entry.is_dir():
                (copy / path.relative_to(folder)).mkdir()
                pending.append(path)
            elif entry.is_file() and os.access(path, os.R_OK) and entry.stat().st_size <= room:
                room -= entry.stat().st_size
                shutil.copyfile(path, copy / path.relative_to(folder))
