"""`--also`: other right solutions. A case on which one of them differs from the instructor's is left out."""

from collections.abc import Sequence
from pathlib import Path

from grader.authoring.lab import Lab
from grader.drivers.code import Case
from grader.drivers.compare import close
from grader.errors import GraderError
from grader.judge.session import Session, Settings
from grader.make.solving import Solver
from grader.shapes.function import CALL, FunctionCalls
from grader.submission.outline import Outline
from grader.submission.read import open_submission

LEAST_AGREED = 1 / 3


class SecondOpinions:
    """They may be students' work, so they run confined, as students' work does."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._submissions = []
        self.left_out: dict[str, int] = {}  # by the exercise
        for path in paths:
            try:
                self._submissions.append(open_submission(path, path.name))
            except GraderError as error:
                raise GraderError(f"{path}: {error}") from error

    def agreed(self, lab: Lab, solver: Solver, cases: list[Case]) -> list[Case]:
        target, shape = solver.driver.target, FunctionCalls(solver.driver, list)
        for submission in self._submissions if cases else ():
            with Session(lab, submission, Outline(submission.cells), Settings()) as session:
                observed = session.runs.run(shape, cases, frozenset())
            if not observed.completed and observed.crashes[0][1].kind in ("undefined", "NotImplementedError"):
                continue
            same = [
                call.case
                for call in observed.calls[CALL]
                if close(solver.outputs(call.case), call.outputs, call.tolerance)
            ]
            if len(same) < LEAST_AGREED * len(cases) > 3:
                raise GraderError(
                    f"`{target}` in {submission.name} agrees with yours on only {len(same)} of {len(cases)} inputs, so "
                    "one of the two is wrong. Make the lab without --also, and grade that file with it to see how."
                )
            self.left_out[target] = self.left_out.get(target, 0) + len(cases) - len(same)
            cases = same
        return cases
