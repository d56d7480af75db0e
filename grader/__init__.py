"""An autograder for reinforcement-learning coursework that says which mistake was made."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from grader.commands.notebook import check, ready
    from grader.errors import GraderError
    from grader.judge.grading import grade
    from grader.report.results import ExerciseResult, Report

__all__ = ["ExerciseResult", "GraderError", "Report", "check", "grade", "ready"]
_HOMES = {"GraderError": "errors", "check": "commands.notebook", "ready": "commands.notebook", "grade": "judge.grading"}


def __getattr__(name: str) -> object:
    """Imported on first use, because workers and pytest import this package too and must not load the labs."""
    if name not in __all__:
        raise AttributeError(f"module 'grader' has no attribute {name!r}")
    return getattr(importlib.import_module(f"grader.{_HOMES.get(name, 'report.results')}"), name)
