"""What goes into a made lab's folder, and which part of it students get."""

import re
from collections.abc import Iterable

import msgspec
import nbformat

from grader.authoring.lab import Lab
from grader.catalogue.recorded import LAB_DATA, RecordedLab
from grader.make import belongings
from grader.make.folder import HANDOUT
from grader.make.notebook import Solved
from grader.make.proposal import Proposal
from grader.make.starter import starter
from grader.make.wheel import wheel
from grader.sandbox.messages import MAIN
from grader.submission.read import Cell

SOLUTION = "solution.py"


class Contents:
    def __init__(self, solved: Solved) -> None:
        self._solved, self._wheel = solved, wheel()
        self._starter = starter(solved, self._wheel[0])
        self._program = belongings.program_for(solved.submission, {each.partition(".")[0] for each in solved.exercises})
        self.given_text = "\n".join(cell.source for cell in self._starter.cells)
        self.remarks: list[str] = []

    def without_exercises(self, lab: Lab, proposals: Iterable[Proposal]) -> RecordedLab:
        """All that a worker needs beside them: packages, given code and files."""
        stored = repr([(each.recorded, each.examples, each.inputs, each.state) for each in proposals])
        needed = {"torch"} if re.search(r"'(tensor|network|distribution)'|tensor\(|distribution\(", stored) else set()
        imported = belongings.packages_of(self._program.statements(), self._program.outlines.keys())
        prompts = {each.name: each.prompt for each in self._solved.questions}
        return RecordedLab(
            name=lab.name,
            title=lab.title,
            packages=sorted({*imported, *needed}),
            optional_packages=sorted({*imported} - needed),
            given=belongings.given_code(self._solved, set(re.findall(r"'name': '(\w+)'", stored))),
            files=self._shareable(belongings.files_of(self._program, self._solved.submission)),
            followers=lab.followers,
            questions=[each._replace(prompt=each.prompt or prompts.get(each.name, "")) for each in lab.questions],
        )

    def files(self, recorded: RecordedLab) -> dict[str, bytes]:
        """The handout and the solution, by their paths in the lab's folder."""
        cells = [Cell(f"cell {n}", cell.source, cell.cell_type) for n, cell in enumerate(self._starter.cells, 1)]
        blank = self._solved.submission._replace(cells=cells)
        used = self._shareable(belongings.files_of(belongings.program_for(blank, None), blank))
        handout = {name: each for name, each in used.items() if not name.endswith((".ipynb", ".whl"))}
        handout |= dict([*belongings.pictures_in(self._solved), self._wheel])
        handout[f"{recorded.name}.ipynb"] = nbformat.writes(self._starter).encode()
        handout[LAB_DATA] = msgspec.json.encode(recorded.for_students())
        solution = "".join(f"{each.text}\n" for each in self._program.selected[MAIN])
        return {f"{HANDOUT}/{name}": content for name, content in handout.items()} | {SOLUTION: solution.encode()}

    def _shareable(self, files: dict[str, bytes]) -> dict[str, bytes]:
        telling = [name for name in files if belongings.holds_solution(files[name], self._solved, self.given_text)]
        self.remarks += [f"{name} holds a line of the solution, so it is not in the handout." for name in telling]
        return {name: each for name, each in files.items() if name not in telling}
