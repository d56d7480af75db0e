"""`pytest --grade submission.ipynb`: a test for each exercise. Without that option nothing more is imported."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("rl-grader")
    group.addoption("--grade", action="append", default=[], metavar="FILE", help="grade a notebook or script")
    group.addoption("--grade-lab", action="append", default=[], metavar="NAME", help="the lab to grade it on")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("grade") and config.args_source != pytest.Config.ArgsSource.ARGS:
        config.args = []  # the submission alone, not whatever tests lie around it


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    for name in session.config.getoption("grade"):
        items += session.genitems(Submission.from_parent(session, path=Path(name).absolute(), nodeid=name))


class Submission(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from grader.errors import GraderError
        from grader.judge.grading import grade
        from grader.report.terminal import plain_text

        try:
            report = grade(self.path, self.config.getoption("grade_lab"))
        except GraderError as error:
            raise self.CollectError(str(error)) from error
        if report.status != "graded":
            raise self.CollectError(report.message)
        for result in report.exercises:
            explanation = None if result.status == "passed" else plain_text(result)
            yield Exercise.from_parent(self, name=f"{result.lab}.{result.name}", explanation=explanation)


class Exercise(pytest.Item):
    def __init__(self, *, explanation: str | None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._explanation = explanation

    def runtest(self) -> None:
        if self._explanation:
            pytest.fail(self._explanation, pytrace=False)

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, self.name
