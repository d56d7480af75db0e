"""A made lab as it is stored: cases, recorded results and wording, and no line of its solution."""

import hashlib
import importlib
from collections.abc import Iterable
from functools import lru_cache
from itertools import starmap
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.authoring.lab import Follower, Lab
from grader.drivers.code import Case
from grader.drivers.compare import Path, at
from grader.drivers.function import RESULT, Function
from grader.errors import GraderError
from grader.mistakes.choices import CHOICES
from grader.mistakes.outputs import FUNCTION_SIGNS
from grader.mistakes.symptoms import RANDOM_SYMPTOMS, RECORDED_SIGNS, SYMPTOMS, ignores, wrong_only_in
from grader.shapes.check import Check
from grader.shapes.exercise import Exercise, Question
from grader.shapes.function import CALL, FunctionCalls, as_plain, inputs_of
from grader.shapes.recorded import Record, RecordedChances, RecordedResults

LAB_DATA, LAB_FILE = "lab.json", "lab.py"
FORMAT_VERSION = 1


class RecordedCheck(Struct):
    title: str
    points: float
    driver: Function
    cases: list[Case]
    hidden: list[Case]
    solution: Record
    others: list[Record]


class RecordedExercise(Struct):
    name: str
    target: str
    needs: list[str]
    checks: list[RecordedCheck]


class RecordedLab(Struct, kw_only=True):
    format_version: int = FORMAT_VERSION
    name: str
    title: str = ""
    packages: list[str] = []
    optional_packages: list[str] = []
    given: str = ""  # the notebook's own classes and functions that are among the inputs
    files: dict[str, bytes] = {}
    exercises: list[RecordedExercise] = []
    followers: list[Follower] = []
    questions: list[Question] = []
    # In the instructor's copy only:
    command: str = ""  # that made it
    lab_file: str = ""  # the digest of the lab.py that it was made from
    written: dict[str, str] = {}  # the digest of each file as it was generated, by its path

    def for_students(self) -> "RecordedLab":
        def public(check: RecordedCheck) -> RecordedCheck:
            shown = {case["id"] for case in check.cases}
            others = [
                replace(each, marks={id: each.marks[id] for id in each.marks if id in shown}) for each in check.others
            ]
            return replace(check, hidden=[], others=others)

        return replace(self, exercises=[replace(e, checks=[*map(public, e.checks)]) for e in self.exercises])


class _Versioned(Struct):
    format_version: int


def digest(content: str | bytes) -> str:
    """Whatever has been done to its line endings."""
    data = content.encode() if isinstance(content, str) else content
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:32]


@lru_cache(maxsize=8)
def decoded(text: str, where: str) -> RecordedLab:
    try:
        if msgspec.json.decode(text, type=_Versioned).format_version > FORMAT_VERSION:
            raise GraderError(f"The lab in {where} was made by a later rl-grader. Install the one in its handout.")
        return msgspec.json.decode(text, type=RecordedLab)
    except (msgspec.DecodeError, RecursionError) as error:
        raise GraderError(f"The {LAB_DATA} in {where} is damaged ({error}). Get a fresh copy.") from error


def bare_lab(recorded: RecordedLab, targets: Iterable[str]) -> Lab:
    """With no exercise yet."""
    lab = Lab(recorded.name, recorded.title, packages=recorded.packages, optional_packages=recorded.optional_packages)
    lab.files, lab.questions, lab.given_source = recorded.files, recorded.questions, recorded.given
    for target in targets:
        lab.expect(target)
    return lab


def lab_from(text: str, where: str) -> Lab:
    recorded = decoded(text, where)
    lab = bare_lab(recorded, (each.target for each in recorded.exercises))
    lab.add(lambda: [Exercise(e.name, e.target, [*map(_check, e.checks)], {*e.needs}) for e in recorded.exercises])
    for follower in recorded.followers:
        follow(lab, follower)
    return lab


def follow(lab: Lab, follower: Follower) -> None:
    """Add the exercises of a function or a class that is held to a built-in lab's rule."""
    name = follower.lab.removesuffix("-loop").replace("-", "_")
    module: Any = importlib.import_module(f"grader.labs.{name}")
    if follower.lab.endswith("-loop"):
        lab.loop(follower.target, getattr(module, name), **follower.options)
    else:
        lab.agent(follower.target, getattr(module, name), **follower.options)


def _check(recorded: RecordedCheck) -> Check:
    shape = FunctionCalls(recorded.driver, lambda: recorded.cases, hidden=recorded.hidden)
    parts, rule = {recorded.title: recorded.points}, recorded.solution
    if rule.draws:
        shape.name += ", many times"
        return RecordedChances(
            parts, shape, CALL, rule, library=[CHOICES[0], *RANDOM_SYMPTOMS], records=recorded.others
        )
    ignored = map(ignores, dict.fromkeys(case["twin"][0] for case in recorded.cases if "twin" in case))
    library = [*FUNCTION_SIGNS, *RECORDED_SIGNS, *ignored, *SYMPTOMS, *starmap(wrong_only_in, _parts(recorded))]
    return RecordedResults(parts, shape, CALL, rule, library=library, records=recorded.others)


def _parts(recorded: RecordedCheck) -> list[tuple[Path, str]]:
    """The things that the solution gives or changes, each with its name, if there are several."""
    outputs, inputs = recorded.cases[-1]["expected"], inputs_of(recorded.cases[-1])
    results = (case["expected"].get(RESULT) for case in recorded.cases)
    is_a_pair = all(type(each) is list and [*map(type, each)] == [list, list] for each in results)
    parts: list[tuple[Path, str]] = [((RESULT, n), f"`result[{n}]`") for n in range(2 * is_a_pair)]
    parts += [((name,), f"`{name}`") for name in outputs if name.startswith("self.") or name in inputs]
    changing = [(part, name) for part, name in parts if at(outputs, part) != as_plain(inputs.get(part[0]))]
    return changing if changing[1:] else []
