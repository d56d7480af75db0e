"""In any class, each student gets exactly one row, with the mark of their own work, or else the run is refused."""

import os
import random
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from classes import grade_here, results, uploaded, uses, zipped
from helpers import TD0, WRONG_STATE, edited, notebook, reference

from grader.errors import GraderError
from grader.judge.grading import judge_submission
from grader.submission.own import folders_above

FIRST = ["Ann", "Bo", "Zoë", "Mary Jo", "李", "Jean-Luc", "Will"]
LAST = ["Lee", "Müller", "O'Neil", "de la Cruz", "Nguyễn", "Best", "Late"]
ANSWERS = {10: TD0, 7: WRONG_STATE, 5: TD0[: TD0.index("    def agent_end")]}
TITLES = ["td0", "TD0 final", "hw_1_2_td", "Copy of td0", "1_td0", "bellman", "solution"]
STRAYS = ["solution.ipynb", "starter/td0.ipynb", "old/td0.py", "README.md", "data/x.csv", "utils.py", "grades.csv"]
PLATFORMS = ["canvas", "moodle", "moodle, flat", "blackboard", "brightspace"]
ORDERED = ["canvas", "blackboard", "brightspace"]
LAYOUTS = [*PLATFORMS, "nbgrader", "github", "folders", "zips", "files"]
CLASSES = int(os.environ.get("GENERATED_CLASSES", 60))


@dataclass
class Pupil:
    first: str
    last: str
    number: int
    attempts: list = field(default_factory=list)  # each the files that went in together
    mark: int = 0
    paths: set = field(default_factory=set)

    @property
    def name(self):
        return f"{self.first} {self.last}"

    @property
    def login(self):
        return f"u{self.number}"


def hand_in(pupil, layout, has_two_labs, chance):
    """Code with a helper is right only with its author's own."""
    has_helper, title = (
        layout != "files" and chance.random() < 0.4,
        chance.choice(TITLES[: 4 if layout == "files" else None]),
    )
    suffix = chance.choice([".ipynb", ".py", ".IPYNB"])
    marks = chance.choices(list(ANSWERS), k=1 if layout == "files" else chance.choice([1, 1, 2, 3]))
    for number, mark in enumerate(marks):
        code = f"# {pupil.login} {number}\n{ANSWERS[mark]}"
        if has_helper:
            code = "from tools import ME\n" + edited(code, "reward + ", f"(ME == {pupil.number}) * reward + ")
        copy = f"-{number}" if layout == "canvas" else "" if layout in ORDERED else ["", "_old", " (1)"][number]
        pupil.attempts.append({f"{title}{copy * bool(number)}{suffix}": code if suffix == ".py" else notebook(code)})
    pupil.mark = marks[-1] if layout in ORDERED else max(marks)
    if has_helper:
        chance.choice(pupil.attempts)["tools.py"] = f"ME = {pupil.number}"
    if has_two_labs and chance.random() < 0.8:
        chance.choice(pupil.attempts)["cliff-world.py"] = reference("cliff-world")
        pupil.mark += 10


def named(pupil, layout, chance):
    """The pupil's files as the layout names them."""
    files = {}
    for attempt, own in enumerate(pupil.attempts):
        blackboard = f"TD_Lab 1_{pupil.login}_attempt_2027-03-0{attempt + 1}-09-00-00"
        if layout == "blackboard":
            files[f"{blackboard}.txt"] = f"Name: {pupil.name} ({pupil.login})\n"
        for index, (name, content) in enumerate(own.items()):
            sortable = "".join(filter(str.isalnum, pupil.last + pupil.first)).lower()
            prefix = {
                "canvas": f"{sortable}_{pupil.number}_{(9 + attempt) * 10_000 + pupil.number * 5 + index}_",
                "moodle": f"{pupil.name}_{pupil.number}_assignsubmission_file/",
                "moodle, flat": f"{pupil.name}_{pupil.number}_assignsubmission_file_",
                "blackboard": f"{blackboard}_",
                "brightspace": f"{pupil.number}-77 - {pupil.name} - Mar 1, 2027 {9 + attempt}00 AM/",
                "nbgrader": f"submitted/{pupil.login}/ps1/",
                "github": f"rl-submissions/rl-{pupil.login}/",
                "folders": f"{pupil.name}/",
                "zips": "work/",
                "files": f"{pupil.name} ",
            }[layout]
            files[prefix + name] = content
    return {f"{pupil.name}.zip": zipped(files)} if layout == "zips" else files


def gradebook(pupils, layout):
    """Its text, the title of the column that picks a pupil out, and that of the marks."""
    if layout.startswith("moodle"):
        lines = (f"Participant {each.number},{each.name},{each.login},,20" for each in pupils)
        return "\n".join(["Identifier,Full name,Username,Grade,Maximum Grade", *lines]), "Username", "Grade"
    if layout in ("blackboard", "brightspace"):
        column = "TD [Total Pts: 20 Score] |1" if layout == "blackboard" else "TD Points Grade <Numeric MaxPoints:20>"
        end = ",End-of-Line Indicator" * (layout == "brightspace")
        lines = (f"{each.last},{each.first},{each.login}," for each in pupils)
        return "\n".join([f"Last Name,First Name,Username,{column}{end}", *lines]), "Username", column
    lines = (f'"{each.last}, {each.first}",{each.number},{each.login},A,' for each in pupils)
    return (
        "\n".join(["Student,ID,SIS Login ID,Section,TD (1)", "Points Possible,,,,20", *lines]),
        "SIS Login ID",
        "TD (1)",
    )


def generated_class(seed):
    chance = random.Random(seed)
    layout, has_two_labs = LAYOUTS[seed % len(LAYOUTS)], chance.random() < 0.3
    names = [(first, last) for first in FIRST for last in LAST]
    names = chance.sample(names, chance.randint(2, 5))
    names += names[:1] * (layout in PLATFORMS and chance.random() < 0.3)  # namesakes
    pupils = [Pupil(*name, 101 + number) for number, name in enumerate(names)]
    places = [""] if layout in ("nbgrader", "github") else chance.choice([[""], ["", "late/"], ["secA/", "Section 2/"]])
    places = ["Monday/", "Tuesday/"] if layout in PLATFORMS and chance.random() < 0.2 else places
    wrapper, files = chance.choice(["", "", "RL 2027/", "cs_101_2027_td/all/"]), {}
    for pupil in pupils:
        hand_in(pupil, layout, has_two_labs, chance)
        theirs, again = named(pupil, layout, chance), ["second download/"] * (layout in PLATFORMS and seed % 3 == 0)
        for place in (chance.choice(places), *again):
            files |= {wrapper + place + name: content for name, content in theirs.items()}
            pupil.paths |= {wrapper + place + name for name in theirs}
    for stray in chance.sample(STRAYS, chance.randint(0, 3)):
        answer = notebook(TD0) if stray.endswith("nb") else TD0 if "td0" in stray else "x = 1"
        files[chance.choice(["", wrapper]) + stray] = answer
    labs = ["td0", "cliff-world"][: 1 + has_two_labs]
    return layout, pupils, files, {"labs": labs, "as_zip": chance.random() < 0.5}, chance.random() < 0.6


def check(seed, folder):
    layout, pupils, files, options, has_gradebook = generated_class(seed)
    text, key, column = gradebook([*pupils, Pupil("Absent", "Person", 999)], layout)
    grade_here(folder, files, gradebook=text if has_gradebook else None, **options)
    rows, listed = results(folder / "out"), uses(folder / "out")
    assert len(rows) == len(pupils)
    for pupil in pupils:
        (row,) = (row for row in rows if row["submission"].startswith(tuple(pupil.paths)))
        used = [path for choice in row["choices"] for path in (choice["file"], *choice["helpers"])]
        assert row["final_score"] == pupil.mark and all(path.startswith(tuple(pupil.paths)) for path in used)
    for path in (path for path in files if path.lower().endswith((".py", ".ipynb"))):
        assert listed.keys() & {path, *folders_above(path)}
    if has_gradebook:
        # Brightspace gives only a name, so there namesakes must be left out.
        known = [each for each in pupils if layout != "brightspace" or [p.name for p in pupils].count(each.name) == 1]
        marks = {login: float(mark) for login, mark in uploaded(folder / "out", key, column).items() if mark}
        assert marks == {each.login: each.mark * 2 / len(options["labs"]) for each in known}


def without_explanations(submission, settings):
    return judge_submission(submission, settings._replace(explains=False))


def test_each_student_gets_their_own_mark(monkeypatch):
    monkeypatch.setattr("classes.judge_submission", without_explanations)
    monkeypatch.setattr("classes.VERDICTS", {})
    refused = []
    for seed in range(CLASSES):
        with tempfile.TemporaryDirectory() as folder:
            try:
                check(seed, Path(folder))
            except GraderError as refusal:
                assert "--layout" in str(refusal)
                refused.append(seed)
            except (AssertionError, ValueError) as error:
                pytest.fail(f"Seed {seed}, {[*generated_class(seed)[2]]}: {error}")
    assert len(refused) <= CLASSES / 20, refused  # or refusing everything would do
