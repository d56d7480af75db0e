"""Find labs: the built-in ones by name, and an instructor's own by its file."""

import difflib
import importlib
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from grader.errors import GraderError
from grader.labs.kit.lab import Lab

FOLDER = Path(__file__).parent / "labs"


class LabRef(NamedTuple):
    """Enough to load a lab on another machine: a built-in's name, or the name and text of an instructor's file."""

    name: str
    source: str = ""


@cache
def built_in() -> list[LabRef]:
    modules = {name.removesuffix(".py") for name in os.listdir(FOLDER) if name[0].isalpha()} - {
        "cases",
        "drivers",
        "kit",
    }
    return sorted((LabRef(module.replace("_", "-")) for module in modules), key=lambda ref: (load(ref).lesson, ref))


def resolve(names: Iterable[str | os.PathLike[str]]) -> list[LabRef]:
    return list(dict.fromkeys(_resolve(os.fspath(name)) for name in names))


def _resolve(name: str) -> LabRef:
    if name.endswith(".py"):
        try:
            ref = LabRef(Path(name).name, Path(name).read_text(encoding="utf-8-sig") + "\n")
        except (OSError, UnicodeError) as error:
            raise GraderError(f"Cannot read the lab {name}: {getattr(error, 'strerror', error)}.") from error
        load(ref)
        return ref
    known = [ref.name for ref in built_in()]
    if (spelt := name.lower().replace("_", "-")) not in known:
        raise GraderError(f"There is no lab {name!r}.{suggestion(name, known)} The labs are {', '.join(known)}.")
    return LabRef(spelt)


@cache
def load(ref: LabRef) -> Lab:
    if not ref.source:
        lab: Lab = importlib.import_module(f"grader.labs.{ref.name.replace('-', '_')}").LAB
        return lab
    namespace: dict[str, Any] = {"__name__": "own_lab"}
    try:
        exec(compile(ref.source, ref.name, "exec"), namespace)
    except Exception as error:
        raise GraderError(f"The lab {ref.name} does not load: {describe_lab_error(error, ref)}") from error
    if not isinstance(own := namespace.get("LAB"), Lab):
        raise GraderError(f"The lab {ref.name} must end with `LAB = Lab(...)`.")
    return own


def describe_lab_error(error: Exception, ref: LabRef) -> str:
    import traceback

    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == ref.name]
    return f"{type(error).__name__}: {error}" + (f" (line {lines[-1]})" if lines else "")


def suggestion(word: str, known: Iterable[str]) -> str:
    return "".join(f" Did you mean {near!r}?" for near in difflib.get_close_matches(word, list(known), 1))
