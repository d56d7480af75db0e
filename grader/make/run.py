"""Make a lab: find the exercises, run the notebook, generalise its examples, search for cases, and write it all."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from grader.authoring.lab import Lab
from grader.authoring.validate import check_points
from grader.catalogue.load import LabRef, run_lab_file, with_blame
from grader.catalogue.recorded import LAB_FILE, RecordedLab, bare_lab, digest
from grader.errors import GraderError, LabError
from grader.judge.grading import grade_submission
from grader.judge.session import Settings
from grader.make.contents import Contents
from grader.make.exercises import Made, make_exercise
from grader.make.folder import HANDOUT, Folder
from grader.make.labfile import lab_file
from grader.make.notebook import Solved
from grader.make.patience import Patience
from grader.make.running import workplace
from grader.make.second_opinions import SecondOpinions
from grader.make.study import Study
from grader.make.summary import in_words, summary, tally

Say = Callable[[str], None]
SUMMARY = "summary.md"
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
    purpose = f", to see how it calls {', '.join(solved.exercises)}" if solved.exercises else ""
    say(f"Running {request.solution.name}{purpose}")
    contents, opinions, edited = Contents(solved), SecondOpinions(request.also), folder.edited_lab_file()
    with Patience() as patience, workplace(request.solution.absolute().parent):
        study = Study(solved, contents.given_text, patience)
        name = re.sub(r"[^\w-]+", "-", folder.path.name).strip("-_") or "lab"
        generated = lab_file(name, solved, [*study.proposals.values()], study.followers)
        ref = LabRef(LAB_FILE, edited or generated)
        lab = run_lab_file(ref)
        remarks = [*study.ran.remarks][:MOST_REMARKS] + with_blame(ref, lambda: _left_out(lab, study))
        for remark in (*remarks, *(f"{each.target}: {in_words(each)}" for each in study.followers)):
            say(f"  {remark}")
        recorded = contents.without_exercises(lab, study.proposals.values())
        try:
            made = [*_exercises(lab, study, bare_lab(recorded, study.solvers), opinions, say)]
        except LabError as error:
            raise GraderError(f"{f'In {LAB_FILE}, ' * bool(edited)}{str(error).rstrip('.')}.") from error
    recorded.exercises = [each.exercise for each in made]
    files = contents.files(recorded) | {LAB_FILE: generated.encode()}
    roles = {each.target: study.solvers[each.target].rule(each.stated_roles).roles for each in lab.functions}
    files[SUMMARY] = summary(lab, ref.source, made, roles, [*dict.fromkeys(remarks + contents.remarks)]).encode()
    recorded.command, recorded.lab_file = request.command, digest(ref.source)
    recorded.written = {name: digest(content) for name, content in files.items()}
    say("Grading the solution with the new lab")
    _try_out(recorded, solved)
    for name in folder.kept(files):
        say(f"Kept your edits to {request.out / name}")
    folder.write(files, msgspec.json.encode(recorded))
    weaknesses = [f"{each.exercise.target}: {weakness}" for each in made for weakness in each.weaknesses]
    for weakness in weaknesses:
        say(f"Too weak. {weakness}")
    say(f"Wrote {request.out}. Read {request.out / SUMMARY}, and give students {request.out / HANDOUT} alone.")
    return not weaknesses


def _left_out(lab: Lab, study: Study) -> list[str]:
    """A remark on each exercise that the lab's file does not describe. It may describe no other."""
    exercises = {*study.solvers, *(each.target for each in study.followers)}
    described = {each.target for each in lab.functions} | {each.target for each in lab.followers}
    for target in described - exercises:
        raise LabError(f"it describes `{target}`, which is not one of the notebook's exercises")
    for solution in lab.functions:
        check_points(solution.target, [solution.points])
    return [
        f"`{target}` is not in your {LAB_FILE}, so it is not marked. Delete that file to have it written anew."
        for target in sorted(exercises - described)
    ]


def _exercises(lab: Lab, study: Study, bare: Lab, opinions: SecondOpinions, say: Say) -> Iterator[Made]:
    for solution in lab.functions:
        say(f"Searching for cases that tell mistakes in {(target := solution.target)} apart")
        others, agreed = [each for each in study.solvers if each != target], partial(opinions.agreed, bare)
        made = make_exercise(solution, study.proposals[target], study.solvers[target], others, agreed)
        if count := opinions.left_out.get(target):
            made.remarks.append(f"{count} inputs were left out, because a solution given with --also differs on them.")
        say(f"  {tally(made)}")
        yield made


def _try_out(recorded: RecordedLab, solved: Solved) -> None:
    """Her own solution must pass, as a student's would be run."""
    ref = LabRef(recorded.name, recorded=msgspec.json.encode(recorded).decode())
    report = grade_submission(solved.submission, Settings([ref]))
    for result in (each for each in report.exercises if each.status != "passed"):
        why = result.message or "its results are not the same when only the code that it needs is run"
        raise GraderError(f"Your own `{result.name}` fails the lab, so nothing has been written: {why.rstrip('.')}.")
    if report.status != "graded":
        raise GraderError(f"Your own solution cannot be graded, so nothing has been written. {report.message}")
