"""What a user types for a lab → a reference to it."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from grader.authoring.validate import validate
from grader.catalogue.cases import as_lines, grader_digest
from grader.catalogue.load import LabRef, built_in, load, with_blame
from grader.drivers.packages import Package
from grader.errors import GraderError, suggestion
from grader.files import write_atomically


def resolve(names: Iterable[str | os.PathLike[str]]) -> list[LabRef]:
    """A built-in lab's name comes before a folder of that name, which `./name` reaches."""
    return list(dict.fromkeys(_resolve(os.fspath(name)) for name in names))


def labs_beside(folder: Path) -> list[LabRef]:
    """The made labs that a notebook in this folder may be for."""
    return []


def _resolve(name: str) -> LabRef:
    known, path = [ref.name for ref in built_in()], Path(name)
    if (spelt := name.lower().replace("_", "-")) in known:
        return LabRef(spelt)
    if name.endswith(".py"):
        return _own(LabRef(path.name, _text(path) + "\n"))
    raise GraderError(f"There is no lab {name!r}.{suggestion(name, known)} The labs are {', '.join(known)}.")


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise GraderError(f"Cannot read the lab {path}: {getattr(error, 'strerror', error)}.") from error


def _own(ref: LabRef) -> LabRef:
    """Its author's errors are found now. Its cases are cached until the file or the grader changes."""
    lab = load(ref)
    digest = hashlib.sha256(ref.source.encode() + grader_digest()).hexdigest()[:32]
    path = Package("platformdirs").user_cache_path("rl-grader") / f"{digest}.json"
    with suppress(OSError):
        return ref._replace(cases=path.read_text(encoding="utf-8"))
    cases = as_lines(with_blame(ref, lambda: validate(lab)))
    with suppress(OSError):  # with nowhere to keep them, they are found again next time
        write_atomically(path, cases)
    return ref._replace(cases=cases.decode())
