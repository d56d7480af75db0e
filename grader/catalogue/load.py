"""A reference to a lab → the lab."""

import importlib
import linecache
import os
import traceback
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from grader.authoring.lab import Lab
from grader.catalogue.recorded import lab_from
from grader.errors import GraderError, LabError

FOLDER = Path(__file__).parents[1] / "labs"
OLD_FORM = "it is written for the first form of `grader.authoring`. The changelog shows how to rewrite it"


class LabRef(NamedTuple):
    """Enough to load a lab on another machine."""

    name: str  # a built-in lab's, a file's or a folder's
    source: str = ""  # an instructor's own lab file
    cases: str = ""  # and the cases that were found for it, as JSON
    recorded: str = ""  # or a made lab, as JSON

    @property
    def is_built_in(self) -> bool:
        return not self.source and not self.recorded


@cache
def built_in() -> list[LabRef]:
    modules = (name.removesuffix(".py") for name in os.listdir(FOLDER) if name[0].isalpha() and name.endswith(".py"))
    return sorted((LabRef(module.replace("_", "-")) for module in modules), key=lambda ref: (load(ref).lesson, ref))


@cache
def load(ref: LabRef) -> Lab:
    if ref.recorded:
        return lab_from(ref.recorded, ref.name)
    lab: Lab = (
        run_lab_file(ref) if ref.source else importlib.import_module(f"grader.labs.{ref.name.replace('-', '_')}").lab
    )
    if lab.functions and (ref.cases or not ref.source):
        lab.cases = lambda: msgspec.json.decode(ref.cases or cases_file(ref).read_bytes())
    return lab


def cases_file(ref: LabRef) -> Path:
    return FOLDER / "cases" / f"{ref.name}.json"


def run_lab_file(ref: LabRef, **names: Any) -> Lab:
    file = f"{ref.name} ({hash(ref.source):x})"  # rules are read back from their file, and two labs may share a name
    linecache.cache[file] = len(ref.source), None, ref.source.splitlines(keepends=True), file
    names |= {"__name__": "given"}
    with_blame(ref, lambda: exec(compile(ref.source, file, "exec"), names))
    labs = [each for each in names.values() if isinstance(each, Lab)]
    if not labs:
        raise GraderError(f"The lab {ref.name} must make a lab, with `lab = Lab(...)`.")
    return labs[-1]


def with_blame(ref: LabRef, work: Any) -> Any:
    """Whatever goes wrong in it is the lab's fault."""
    try:
        return work()
    except Exception as error:
        is_old = isinstance(error, ImportError) and (error.name or "").startswith("grader") and "Check" in ref.source
        raise GraderError(
            f"The lab {ref.name} does not load: {OLD_FORM if is_old else describe_lab_error(error, ref)}."
        ) from error


def describe_lab_error(error: Exception, ref: LabRef) -> str:
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename.startswith(f"{ref.name} (")]
    kind = "" if isinstance(error, LabError) else f"{type(error).__name__}: "
    return f"{kind}{error}".rstrip(".") + (f" (line {lines[-1]})" if lines else "")
