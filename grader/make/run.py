"""Make a lab: find the exercises, run the notebook, generalise its examples, search for cases, and write it all."""

import re
import shlex
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import nbformat

from grader.authoring.lab import Follower, Lab
from grader.authoring.storing import Unsupported
from grader.authoring.validate import check_points
from grader.catalogue.load import LabRef, run_lab_file, with_blame
from grader.catalogue.recorded import LAB_DATA, LAB_FILE, RecordedLab, digest
from grader.drivers.function import Function
from grader.drivers.stored import kind_of
from grader.errors import GraderError, LabError
from grader.judge.grading import grade_submission
from grader.judge.session import Settings
from grader.make import belongings
from grader.make.exercises import Made, make_exercise
from grader.make.folder import HANDOUT, Folder
from grader.make.followers import agent_follower, is_loop, loop_follower
from grader.make.labfile import lab_file
from grader.make.notebook import Solved
from grader.make.patience import Patience
from grader.make.proposal import Proposal, Proposer, SolutionFails
from grader.make.reading import Reading
from grader.make.recording import Example
from grader.make.running import Ran, workplace
from grader.make.second_opinions import SecondOpinions
from grader.make.solving import Solver
from grader.make.starter import starter
from grader.make.summary import in_words, summary, tally
from grader.make.wheel import wheel
from grader.sandbox.messages import MAIN
from grader.submission.read import Cell

Say = Callable[[str], None]
SUMMARY, SOLUTION = "summary.md", "solution.py"
MOST_REMARKS = 6


class Request(NamedTuple):
    solution: Path
    out: Path
    exercises: Sequence[str] = ()
    also: Sequence[Path] = ()

    @property
    def command(self) -> str:
        options = [*(("--exercise", each) for each in self.exercises), *(("--also", str(each)) for each in self.also)]
        return shlex.join(
            ["grade", "make", str(self.solution), "--out", str(self.out), *(w for each in options for w in each)]
        )


def make(request: Request, say: Say) -> bool:
    """Whether the lab is sound. Raises GraderError, having written nothing, if it cannot be made."""
    folder, solved = Folder(request.out), Solved(request.solution, request.exercises)
    if not solved.exercises and not solved.questions:
        raise GraderError(
            f"{request.solution} has no solution block in any function. Put `### BEGIN SOLUTION` and "
            "`### END SOLUTION` round what students are to write, or name a function with --exercise."
        )
    say(f"Running {request.solution.name}, to see how it calls {', '.join(solved.exercises) or 'nothing'}")
    with Patience() as patience:
        maker = Maker(solved, SecondOpinions(request.also), patience, say)
        with workplace(request.solution.absolute().parent):
            maker.record(folder.edited_lab_file(), folder.path.name)
    files, recorded = maker.files(request.command)
    maker.try_out(recorded)
    for name in folder.kept(files):
        say(f"Kept your edits to {request.out / name}")
    folder.write(files, msgspec.json.encode(recorded))
    weaknesses = [f"{each.exercise.target}: {weakness}" for each in maker.made for weakness in each.weaknesses]
    for weakness in weaknesses:
        say(f"Too weak. {weakness}")
    say(f"Wrote {request.out}. Read {request.out / SUMMARY}, and give students {request.out / HANDOUT} alone.")
    return not weaknesses


class Maker:
    def __init__(self, solved: Solved, opinions: SecondOpinions, patience: Patience, say: Say) -> None:
        self._solved, self._opinions, self._patience, self._say = solved, opinions, patience, say
        self._wheel = wheel()
        self._starter = starter(solved, self._wheel[0])
        self._given_text = "\n".join(cell.source for cell in self._starter.cells)
        self._wanted = {target.partition(".")[0] for target in solved.exercises}
        self._program = belongings.program_for(solved.submission, self._wanted)
        self.made: list[Made] = []

    def record(self, edited: str | None, name: str) -> None:
        solved = self._solved
        self._ran = Ran(solved.submission, solved.exercises, self._patience)
        self._remarks = list(self._ran.remarks)[:MOST_REMARKS]
        for remark in self._remarks:
            self._say(f"  {remark}")
        followers = self._followers()
        followed = {each.target for each in followers}
        self._solvers = {
            each: self._solver(each) for each in solved.exercises if not followed & {each, each.partition(".")[0]}
        }
        proposals = {target: self._proposal(target) for target in self._solvers}
        self._generated = lab_file(
            re.sub(r"[^\w-]+", "-", name).strip("-_") or "lab", solved, [*proposals.values()], followers
        )
        self._source = edited or self._generated
        ref = LabRef(LAB_FILE, self._source)
        self._lab = lab = run_lab_file(ref)
        with_blame(ref, lambda: self._check_lab_file(followed))
        self._stub = self._bare_lab([*proposals.values()])
        for solution in lab.functions:
            self._say(f"Searching for cases that tell mistakes in {solution.target} apart")
            others, agreed = (
                [each for each in self._solvers if each != solution.target],
                partial(self._opinions.agreed, self._stub),
            )
            try:
                made = make_exercise(
                    solution, proposals[solution.target], self._solvers[solution.target], others, agreed
                )
            except LabError as error:
                raise GraderError(f"{f'In {LAB_FILE}, ' * bool(edited)}{str(error).rstrip('.')}.") from error
            if count := self._opinions.left_out.get(solution.target):
                made.remarks.append(
                    f"{count} inputs were left out, because a solution given with --also differs on them."
                )
            self._say(f"  {tally(made)}")
            self.made.append(made)
        self._roles = {each.target: self._solvers[each.target].rule(each.roles).roles for each in lab.functions}

    def _examples(self, target: str) -> list[Example]:
        recorder = self._ran.recorder
        if examples := recorder.examples[target]:
            return examples
        if why := recorder.unsupported.get(target):
            raise GraderError(
                f"`{target}` has an input that cannot be kept as a case: {why}. Pass it as numbers, "
                "arrays or a class of your own, or leave this exercise out with --exercise."
            )
        failed = next((f" {each}" for each in self._ran.remarks if "failed" in each), "")
        raise GraderError(f"Nothing in the notebook calls `{target}`. Add a cell with one example call.{failed}")

    def _followers(self) -> list[Follower]:
        solved, code, found = self._solved, self._ran.code, list[Follower]()
        nodes = {target: solved.definition(target)[1] for target in solved.exercises}
        for owner in dict.fromkeys(target.partition(".")[0] for target in nodes if "." in target):
            targets = [each for each in nodes if each.startswith(f"{owner}.")]
            examples = [example for each in targets for example in self._ran.recorder.examples[each]]
            found += filter(
                None, [agent_follower(owner, [nodes[each].name for each in targets], examples, code, self._patience)]
            )
        for target in (each for each in nodes if is_loop(nodes[each]) and "." not in each):
            example = self._examples(target)[0]
            helpers = {name: node for name, node in nodes.items() if name in Reading(nodes[target], "", "").calls}
            if example.raised:
                raise GraderError(f"`{target}` fails on its example in {example.where}: {example.raised}.")
            if follower := loop_follower(target, example, code, self._patience, helpers):
                found.append(follower)
            elif any(
                kind in repr([*example.arguments.values(), *example.globals.values()])
                for kind in ("'world'", "'unsupported'")
            ):
                raise GraderError(
                    f"`{target}` runs episodes in an environment, so it cannot be recorded, and it follows none of the "
                    "rules that loops are held to: one-step Q-learning, Sarsa and Expected Sarsa, on a table. Make its "
                    "update a function of its own and name that with --exercise."
                )
        for follower in found:
            self._say(f"  {follower.target}: {in_words(follower)}")
        return found

    def _solver(self, target: str) -> Solver:
        cell, node = self._solved.definition(target)
        cells = self._solved.cells
        earlier = [each for each in cells[: cells.index(cell)] if not each.is_code and not each.is_solution]
        naming = [
            each.source for each in cells if not each.is_code and not each.is_solution and node.name in each.source
        ]
        own = "\n".join(
            [*(each.source for each in earlier[-1:]), *naming, *cell.lines[node.lineno - 1 : node.end_lineno]]
        )
        told = "\n".join(line for line in own.split("\n") if line.strip() in self._given_text)
        return Solver(self._ran.code, Function(target), Reading(node, self._given_text, told), self._patience)

    def _proposal(self, target: str) -> Proposal:
        examples, solver = self._examples(target), self._solvers[target]
        others = (
            e for name, each in self._ran.recorder.examples.items() if name.startswith(f"{solver.owner}.") for e in each
        )
        set_directly = {name for each in others for name in each.set_directly}
        for example in examples:  # a table that the notebook sets for one method may be set for any
            example.set_directly |= {name for name in set_directly if kind_of(example.state.get(name)) == "array"}
        try:
            return Proposer(solver, examples).proposal()
        except SolutionFails:
            why = examples[0].raised or (self._ran.describe(solver.error) if solver.error else "")
            raise GraderError(f"`{target}` fails on its example in {examples[0].where}: {why.rstrip('.')}.") from None
        except Unsupported as error:
            raise GraderError(f"`{target}` has an input that cannot be kept as a case: {error}.") from error

    def _check_lab_file(self, followed: set[str]) -> None:
        described = {each.target for each in self._lab.functions} | {each.target for each in self._lab.followers}
        for target in described - self._solvers.keys() - followed:
            raise LabError(f"it describes `{target}`, which is not one of the notebook's exercises")
        for solution in self._lab.functions:
            check_points(solution.target, [solution.points])
        for target in sorted({*self._solvers, *followed} - described):
            self._remarks.append(
                f"`{target}` is not in your {LAB_FILE}, so it is not marked. Delete that file to have it written anew."
            )
            self._say(f"  {self._remarks[-1]}")

    def _bare_lab(self, proposals: list[Proposal]) -> Lab:
        """With all that a worker needs, and no exercise yet."""
        solved, stored = (
            self._solved,
            repr([(each.recorded, each.examples, each.inputs, each.state) for each in proposals]),
        )
        names = set(re.findall(r"'name': '(\w+)'", stored))
        packages = belongings.packages_of(self._program.statements(), self._program.outlines.keys())
        needs_torch = bool(re.search(r"'(tensor|network|distribution)'|tensor\(|distribution\(", stored))
        packages = sorted({*packages, *["torch"] * needs_torch})
        lab = Lab(
            self._lab.name,
            self._lab.title,
            packages=packages,
            optional_packages=[each for each in packages if each != "torch" or not needs_torch],
        )
        lab.given_source = belongings.given_code(solved, names)
        lab.files = self._shareable(belongings.files_of(self._program, solved.submission))
        for each in proposals:
            lab.expect(each.target)
        return lab

    def _shareable(self, files: dict[str, bytes]) -> dict[str, bytes]:
        telling = [
            name for name, each in files.items() if belongings.holds_solution(each, self._solved, self._given_text)
        ]
        self._remarks += [f"{name} holds a line of the solution, so it is not in the handout." for name in telling]
        return {name: each for name, each in files.items() if name not in telling}

    def files(self, command: str) -> tuple[dict[str, bytes], RecordedLab]:
        """All but the instructor's own data, by their paths in the lab's folder; and that data."""
        solved, stub, prompts = self._solved, self._stub, {each.name: each.prompt for each in self._solved.questions}
        recorded = RecordedLab(
            name=stub.name,
            title=stub.title,
            packages=[*stub.packages],
            optional_packages=[*stub.optional_packages],
            given=stub.given_source,
            files=stub.files,
            exercises=[each.exercise for each in self.made],
            followers=self._lab.followers,
            questions=[each._replace(prompt=each.prompt or prompts.get(each.name, "")) for each in self._lab.questions],
        )
        cells = [Cell(f"cell {n}", cell.source, cell.cell_type) for n, cell in enumerate(self._starter.cells, 1)]
        self._blank = solved.submission._replace(cells=cells)
        handout = self._shareable(belongings.files_of(belongings.program_for(self._blank, None), self._blank))
        handout = {
            name: each for name, each in handout.items() if not name.endswith((".ipynb", ".whl")) and name != LAB_DATA
        }
        handout |= dict(belongings.pictures_in(solved)) | dict([self._wheel])
        handout[f"{stub.name}.ipynb"] = nbformat.writes(self._starter).encode()
        handout[LAB_DATA] = msgspec.json.encode(recorded.for_students())
        files = {f"{HANDOUT}/{name}": content for name, content in handout.items()}
        files[LAB_FILE] = self._generated.encode()
        files[SOLUTION] = "\n".join(each.text for each in self._program.selected[MAIN]).encode() + b"\n"
        files[SUMMARY] = summary(
            self._lab, self._source, self.made, self._roles, [*dict.fromkeys(self._remarks)]
        ).encode()
        recorded.command, recorded.lab_file = command, digest(self._source)
        recorded.written = {name: digest(content) for name, content in files.items()}
        return files, recorded

    def try_out(self, recorded: RecordedLab) -> None:
        """Her own solution must pass, as a student's would be run."""
        self._say("Grading the solution with the new lab")
        ref = LabRef(recorded.name, recorded=msgspec.json.encode(recorded).decode())
        report = grade_submission(self._solved.submission, Settings([ref]))
        for result in (each for each in report.exercises if each.status != "passed"):
            why = result.message or "its results are not the same when only the code that it needs is run"
            raise GraderError(
                f"Your own `{result.name}` does not pass the lab, so nothing has been written: {why.rstrip('.')}."
            )
        if report.status != "graded":
            raise GraderError(f"Your own solution cannot be graded, so nothing has been written. {report.message}")
