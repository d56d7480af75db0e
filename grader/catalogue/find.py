"""What a user types for a lab → a reference to it."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from grader.authoring.validate import validate
from grader.catalogue.cases import as_lines, grader_digest
from grader.catalogue.load import LabRef, built_in, load, with_blame
from grader.catalogue.recorded import LAB_DATA, LAB_FILE, decoded, digest
from grader.drivers.packages import Package
from grader.errors import GraderError, suggestion
from grader.files import write_atomically


def resolve(names: Iterable[str | os.PathLike[str]]) -> list[LabRef]:
    """A made lab's folder comes before a built-in lab of the same name."""
    return list(dict.fromkeys(_resolve(os.fspath(name)) for name in names))


def labs_beside(folder: Path) -> list[LabRef]:
    """The lab whose handout this folder is, if it is one. Never for a class, where a student could plant one."""
    return [_made(folder)] if (folder / LAB_DATA).is_file() else []


def starter_of(ref: LabRef) -> tuple[str, bytes]:
    """Its name and its content."""
    name = f"{load(ref).name}.ipynb"
    if ref.is_built_in:
        return name, Package("importlib.resources").files("grader.templates").joinpath(name).read_bytes()
    for path in (Path(ref.name, name), Path(ref.name, "handout", name)) if ref.recorded else ():
        if path.is_file():
            return name, path.read_bytes()
    raise GraderError(f"The lab {ref.name} has no starter. Built-in labs and those that `grade make` writes have one.")


def _resolve(name: str) -> LabRef:
    known, path = [ref.name for ref in built_in()], Path(name)
    if (spelt := name.lower().replace("_", "-")) in known and not (path / LAB_DATA).is_file():
        return LabRef(spelt)
    if (folder := path.parent if path.name in (LAB_FILE, LAB_DATA) else path).joinpath(LAB_DATA).is_file():
        return _made(folder)
    if name.endswith(".py"):
        return _own(LabRef(path.name, _text(path) + "\n"))
    if path.is_dir():
        raise GraderError(f"The folder {name} holds no lab. A made lab or its handout has a {LAB_DATA}.")
    raise GraderError(f"There is no lab {name!r}.{suggestion(name, known)} The labs are {', '.join(known)}.")


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise GraderError(f"Cannot read the lab {path}: {getattr(error, 'strerror', error)}.") from error


def _made(folder: Path) -> LabRef:
    ref = LabRef(str(folder), recorded=_text(folder / LAB_DATA))
    recorded = decoded(ref.recorded, ref.name)
    if recorded.command and (folder / LAB_FILE).exists() and digest(_text(folder / LAB_FILE)) != recorded.lab_file:
        raise GraderError(f"{folder / LAB_FILE} has been edited. Bring the lab up to date with: {recorded.command}")
    return ref


def _own(ref: LabRef) -> LabRef:
    """Its author's errors are found now. Its cases are cached until the file or the grader changes."""
    lab = load(ref)
    path = Package("platformdirs").user_cache_path("rl-grader") / f"{digest(ref.source + grader_digest().hex())}.json"
    with suppress(OSError):
        return ref._replace(cases=path.read_text(encoding="utf-8"))
    cases = as_lines(with_blame(ref, lambda: validate(lab)))
    with suppress(OSError):  # with nowhere to keep them, they are found again next time
        write_atomically(path, cases)
    return ref._replace(cases=cases.decode())
