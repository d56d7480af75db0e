"""`hypothesis.strategies`, imported on first use: grading with cases already drawn does not need it."""

from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    from hypothesis import strategies

    return getattr(strategies, name)
