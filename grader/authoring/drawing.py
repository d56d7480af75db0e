"""How Hypothesis is asked for cases: seeded, quiet, and leaving no folder behind."""

import random
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from grader.drivers.packages import Package

hypothesis: Any = Package("hypothesis")
st: Any = Package("hypothesis.strategies")


def examples(strategy: Any, seed: int, count: int) -> list[Any]:
    drawn: list[Any] = []
    with _own_folder():
        test = hypothesis.given(strategy)(lambda example: drawn.append(example))
        hypothesis.seed(seed)(_settings(count, hypothesis.Phase.generate)(test))()
    return drawn


def smallest(strategy: Any, holds: Callable[[Any], bool], tries: int) -> Any:
    """The simplest example for which it holds, or None."""
    settings = _settings(tries, hypothesis.Phase.generate, hypothesis.Phase.shrink)
    with _own_folder(), suppress(hypothesis.errors.HypothesisException):
        return hypothesis.find(strategy, holds, settings=settings, random=random.Random(0))
    return None


def _settings(count: int, *phases: Any) -> Any:
    return hypothesis.settings(
        max_examples=count,
        phases=phases,
        database=None,
        deadline=None,
        derandomize=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )


@contextmanager
def _own_folder() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder:
        hypothesis.configuration.set_hypothesis_home_dir(folder)
        try:
            yield
        finally:
            hypothesis.configuration.set_hypothesis_home_dir(None)
