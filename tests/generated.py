"""The files that follow from others. `python tests/generated.py [LAB]...` writes them, and finds those labs' cases."""

import sys
from collections import defaultdict
from pathlib import Path

import nbformat

from grader.catalogue import LabRef, built_in, load
from grader.catalogue.cases import as_lines
from grader.catalogue.load import cases_file
from grader.commands.explain import catalogued
from grader.make.notebook import Solved
from grader.make.starter import starter
from grader.mistakes.crashes import KINDS
from grader.mistakes.library import WORDING
from grader.mistakes.symptoms import RANDOM_SYMPTOMS, SYMPTOMS, ignores, wrong_only_in

ROOT = Path(__file__).parents[1]
HEAD = """# The labs and their mistakes

Look up a lab's points, or what a mistake's id means. `grade explain ID` adds the hint and a worked example, and
[labs.md](labs.md) has each lab's interface. `python tests/generated.py` writes this page from the code.
"""


def table(title, heads, rows):
    lines = (" | ".join(["", *(cell.replace("|", r"\|") for cell in row), ""]).strip() for row in (heads, *rows))
    return "\n".join([f"\n## {title}\n", next(lines), "|---" * len(heads) + "|", *lines, ""])


def lab_row(lab):
    points = ", ".join(f"`{each.name}` {each.points:g}" for each in lab.exercises)
    return f"`{lab.name}`", lab.title, ", ".join(f"`{each.name}`" for each in lab.targets), points


def catalogue_page():
    what, labs = {}, defaultdict(dict)
    for ref in built_in():
        for _, _, mistake in catalogued(ref):
            what.setdefault(mistake.id, WORDING.get(mistake.id, mistake).findings()[0].what)
            labs[mistake.id][ref.name] = None
    where = {id: ", ".join(each) if len(each) < 5 else f"{len(each)} labs" for id, each in labs.items()}
    for each in (*WORDING.values(), *SYMPTOMS, *RANDOM_SYMPTOMS, ignores("x"), wrong_only_in((), "one part")):
        what.setdefault(each.id, each.findings()[0].what)
    mistakes = ((f"`{id}`", what[id], where.get(id, "made labs")) for id in sorted(what))
    return (
        HEAD
        + table("Labs", ("Lab", "Teaches", "Defines", "Exercises and points"), map(lab_row, map(load, built_in())))
        + table("Mistakes", ("Id", "What the student reads", "In"), mistakes)
        + table("Crashes, in any lab", ("Id", "Cause"), ((f"`{each.id}`", each.lesson.idea) for each in KINDS))
    )


def starter_notebook(lab):
    return nbformat.writes(starter(Solved(ROOT / "reference" / f"{lab.replace('-', '_')}.py"))) + "\n"


def files():
    starters = {ROOT / f"student_template/{ref.name}.ipynb": starter_notebook(ref.name) for ref in built_in()}
    return starters | {ROOT / "docs/catalogue.md": catalogue_page()}


if __name__ == "__main__":
    for ref in map(LabRef, sys.argv[1:]):
        cases_file(ref).write_bytes(as_lines(load(ref).find_cases()))
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")
