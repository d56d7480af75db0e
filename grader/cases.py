"""A lab's cases: drawn and shrunk by Hypothesis once, then kept, so that everyone meets the same ones.

The built-in labs' cases ship with the package; `python -m grader.cases LAB...` draws them again. Those of an
instructor's lab are drawn on first use and kept in the user's cache folder.
"""

import hashlib
import random
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from grader.catalogue import FOLDER, LabRef, describe_lab_error, load, resolve
from grader.errors import GraderError
from grader.files import write_atomically
from grader.labs.kit.lab import Trial
from grader.labs.kit.rule import Case

Cases = dict[str, list[Case]]  # by the trial's name


@cache
def public_cases(ref: LabRef) -> Cases:
    path = _home(ref)
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=Cases)
    cases = _draw(ref, _public)
    with suppress(OSError):  # with nowhere to keep them, they are drawn again next time
        write_atomically(path, _as_lines(cases))
    return cases


def private_cases(ref: LabRef, seed: int, times: int = 1) -> Cases:
    """Further cases that no student has seen."""
    return _draw(ref, lambda trial: _random(trial, seed, trial.private_cases * times))


def cases_file_name(ref: LabRef) -> str:
    return f"{hashlib.sha256(ref.source.encode() + grader_digest()).hexdigest()[:32] if ref.source else ref.name}.json"


def _home(ref: LabRef) -> Path:
    shipped = FOLDER / "cases" / cases_file_name(ref)
    if not ref.source or shipped.exists():
        return shipped
    import platformdirs

    return platformdirs.user_cache_path("rl-grader") / shipped.name


@cache
def grader_digest() -> bytes:
    """Changes whenever the installed grader's code does."""
    files = sorted(FOLDER.parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).digest()


def _draw(ref: LabRef, draw_for: Callable[[Trial], list[Case]]) -> Cases:
    from hypothesis.configuration import set_hypothesis_home_dir

    trials = load(ref).trials
    with tempfile.TemporaryDirectory() as folder:
        set_hypothesis_home_dir(folder)  # or it leaves a folder wherever the user happens to be
        try:
            drawn = {trial.name: draw_for(trial) for trial in trials}
        except Exception as error:
            raise GraderError(f"The cases of {ref.name} cannot be drawn: {describe_lab_error(error, ref)}") from error
        finally:
            set_hypothesis_home_dir(None)
    return msgspec.json.decode(msgspec.json.encode(drawn), type=Cases)


def _public(trial: Trial) -> list[Case]:
    cases = [_find(trial, kind, holds, readable=True) for kind, holds in trial.readable_kinds().items()]
    cases += [_find(trial, kind, holds, readable=False) for kind, holds in trial.corner_kinds().items()]
    cases += _random(trial, 0, trial.random_cases)
    return [case for index, case in enumerate(cases) if case not in cases[:index]]


def _strategy(trial: Trial, readable: bool) -> Any:
    from hypothesis import strategies

    return strategies.composite(lambda draw: trial.draw(draw, readable))()


def _settings(examples: int, shrink: bool) -> Any:
    from hypothesis import HealthCheck, Phase, Verbosity, settings

    return settings(
        max_examples=examples,
        phases=[Phase.generate, Phase.shrink] if shrink else [Phase.generate],
        database=None,
        deadline=None,
        derandomize=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )


def _find(trial: Trial, kind: str, holds: Callable[[Case], bool], readable: bool) -> Case:
    from hypothesis import errors, find

    try:
        settings = _settings(20_000, shrink=readable)
        case: Case = find(_strategy(trial, readable), holds, settings=settings, random=random.Random(kind))
    except errors.NoSuchExample:
        raise LookupError(f"no case of the kind {kind!r} turned up for {trial.name}") from None
    return case


def _random(trial: Trial, seed: int, count: int) -> list[Case]:
    import hypothesis

    drawn: list[Case] = []

    @hypothesis.seed(seed)
    @_settings(count + 1, shrink=False)  # type: ignore[untyped-decorator]
    @hypothesis.given(_strategy(trial, readable=False))
    def keep(case: Case) -> None:
        drawn.append(case)

    if count:
        keep()
    return drawn[1:]  # the first is always the simplest there is


def _as_lines(cases: Cases) -> bytes:
    """JSON with a case a line."""
    encode = msgspec.json.encode
    blocks = (encode(name) + b": [\n" + b",\n".join(map(encode, each)) + b"\n]" for name, each in cases.items())
    return b"{\n" + b",\n".join(blocks) + b"\n}\n"


if __name__ == "__main__":
    for lab in resolve(sys.argv[1:]):
        write_atomically(_home(lab), _as_lines(_draw(lab, _public)))
