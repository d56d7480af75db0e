"""Written answers are found however the notebook has been treated."""

import json

import pytest
from classes import text_cell as text
from helpers import SARSA_LAB, TD0, notebook, reference, write

import grader
from grader.errors import GraderError
from grader.submission.answers import MAX_CHARACTERS, find_answers
from grader.submission.read import read_cells

WHY = "**Question 1.** Why does a constant step size $\\alpha$ never settle?"
WHEN = "### Question 10\nWhen would you choose TD(0) over Monte Carlo, and why?"
PROMPTS = {"why": WHY, "when": WHEN}
NOISE, EARLY = "Each reward adds noise.", "When episodes are long."


def found(*cells, prompts=PROMPTS):
    return [*find_answers(read_cells("a.ipynb", notebook(*cells).encode()), prompts).values()]


REST = text(WHEN), text(EARLY, "when"), text("Well done.")
TREATED = {
    "as given": [text(WHY), text(NOISE, "why"), text("Now the next."), *REST],
    "in a code cell": [text(WHY), text(NOISE, "why", "code"), *REST],
    "moved": [text(WHY), *REST, text(NOISE, "why")],
    "copied": [text(WHY), text("YOUR ANSWER HERE", "why"), text(NOISE, "why"), text(NOISE, "why"), *REST],
    "retyped": [text(WHY), text(NOISE), *REST],
    "retyped as code": [text(WHY), NOISE, *REST],
    "below the placeholder": [text(WHY), text("_Type your answer here, replacing this text._", "why"), NOISE, *REST],
    "below it, with no prompt": [text("# YOUR CODE HERE\nraise NotImplementedError()", "why"), text(NOISE), *REST],
    "in the prompt's cell": [text(f"{WHY}\n\n{NOISE}"), text("", "why"), *REST],
    "up to a heading": [text(WHY), text(NOISE), text("## Experiments"), "plot()", *REST],
    "up to an exercise": [text(WHY), text(NOISE), text(TD0, "agent", "code"), *REST],
    "other markup": [text("question 1: why does a constant step-size \\alpha never settle"), text(NOISE), *REST],
    "a typo in the prompt": [text(WHY.replace("constant", "constnat")), text(NOISE), *REST],
    "a prompt in two cells": [text(WHY[:15]), text(WHY[15:]), text(NOISE), *REST],
    "all in one cell": [text(f"{WHY} {NOISE}\n{WHEN}\n{EARLY}")],
    "listed first": [text(f"You will answer this: {WHY}"), text(WHY), text(NOISE), *REST],
}


@pytest.mark.parametrize("how", TREATED)
def test_an_answer_is_found(how):
    assert found(*TREATED[how]) == [NOISE, EARLY]


def test_no_answer_is_told_from_no_question():
    assert found(text(WHY), text("YOUR ANSWER HERE", "why"), *REST) == ["", EARLY]
    assert found(text(WHY), *REST) == ["", EARLY]
    assert found(*REST) == [None, EARLY]


def test_nothing_that_may_be_the_answer_is_dropped():
    assert found(text(WHY), text("### My answer"), text("-1"), "x = 1", *REST)[0] == "### My answer\n\n-1\n\nx = 1"
    assert found(text(WHY), text("YOUR ANSWER HERE it is noise", "why"))[0].endswith("it is noise")
    assert NOISE in found(text(WHY.replace("never settle?", f"never stop? {NOISE}")), *REST)[0]


def test_prompts_that_are_alike_or_absent():
    cells = text("Explain."), text("a"), text("Explain."), text("b")
    assert found(*cells, prompts={"one": "Explain.", "two": "Explain."}) == ["a", "b"]
    cells = text("See Q1 below."), text("## Q10"), text("b"), text("**Q1.** a")
    assert found(*cells, prompts={"q1": "", "q10": ""}) == ["a", "b"]


def commented(source):
    return "".join(f"# {line}\n" for line in source.splitlines())


@pytest.mark.parametrize(
    "script",
    [
        "\n".join([*map(commented, [WHY, NOISE, WHEN, EARLY, "## Next"]), "# In[1]:\n\n\nx = 1"]),
        "\n".join(f"# %% [markdown]\n{commented(each)}" for each in [WHY, NOISE, WHEN, EARLY]),
        f'x = 1\n\n"""{WHY}\n\n{NOISE}\n\n{WHEN}\n\n{EARLY}\n\n## Next\n"""\n\nx = 2',
    ],
    ids=["nbconvert", "Jupytext", "Colab"],
)
def test_exports(script):
    assert find_answers(read_cells("a.py", script.encode()), PROMPTS) == {"why": NOISE, "when": EARLY}


@pytest.mark.parametrize("metadata", [None, 3, [], {"nbgrader": "x"}, {"nbgrader": {"grade_id": ["why"]}}])
def test_damaged_metadata_costs_nothing(metadata):
    assert found(text(WHY), text(NOISE) | {"metadata": metadata}, *REST) == [NOISE, EARLY]


def test_pictures_and_endless_answers_are_cut():
    assert found(text(f"![](data:image/png;base64,{'A' * 10**6}) {NOISE}", "why"))[0] == f"![](data:image/…) {NOISE}"
    assert len(found(text(WHY), text("a " * 10**6))[0]) < MAX_CHARACTERS + 50


def test_a_file_alone_only_notes_the_questions(tmp_path):
    asked = f"lab.question('why', 3, {WHY!r})\nlab.question('when', 1.5)"
    lab = write(tmp_path / "lab.py", f"{SARSA_LAB.read_text()}\n{asked}")
    report = grader.grade(write(tmp_path / "a.ipynb", notebook(reference("sarsa"), text(WHY), text(NOISE))), [lab])
    assert (report.score, report.max_score, report.passed) == (10, 10, True)
    assert json.loads(report.to_json())["answers"] == [
        {"lab": "sarsa", "question": "why", "text": NOISE},
        {"lab": "sarsa", "question": "when", "text": None},
    ]
    assert "`why` (3), `when` (1.5)" in report.notes[-2] and "found for `when`." in report.notes[-1]


@pytest.mark.parametrize("asked", ["lab.question('a', 0)", "lab.question('a', 1); lab.question('a', 1)"])
def test_a_question_that_cannot_be_marked(tmp_path, asked):
    lab = write(tmp_path / "lab.py", f"from grader.authoring import Lab\nlab = Lab('essay')\n{asked}")
    with pytest.raises(GraderError, match="the question 'a' needs"):
        grader.grade(tmp_path / "a.ipynb", [lab])
