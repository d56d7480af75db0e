"""Files as people really save them."""

import json
import textwrap

import nbformat
import pytest
from helpers import TD0, WRONG_STATE, notebook, statuses, write
from hypothesis import given, settings
from hypothesis import strategies as st

import grader
from grader.errors import Unreadable
from grader.submission import read
from grader.submission.outline import Outline

CLEAN = notebook("# α, γ and 状態", TD0)
MARIMO = f"import marimo\n\napp = marimo.App()\n\n@app.cell\ndef _():\n{textwrap.indent(TD0, '    ')}    return"
R_KERNEL = '{"kernelspec": {"name": "ir", "language": "R"}}'
VERSION_3 = nbformat.v3.writes_json(
    nbformat.convert(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(TD0)]), 3)
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("mark.ipynb", "\ufeff" + CLEAN),
        ("mark in a cell.ipynb", notebook("\ufeff" + TD0)),
        ("crlf.ipynb", notebook(TD0.replace("\n", "\r\n")).replace("\n", "\r\n")),
        ("crlf.py", "\ufeff" + TD0.replace("\n", "\r\n")),
        ("latin.py", f"# -*- coding: latin-1 -*-\n# café\n{TD0}".encode("latin-1")),
        ("tabs.py", TD0.replace("    ", "\t")),
        ("é [1] (2).ipynb.json", CLEAN),
        ("a.ipynb.txt", CLEAN),
        ("LOUD.IPYNB", CLEAN),
        ("no suffix", CLEAN),
        ("old.ipynb", VERSION_3),
        ("lines.ipynb", notebook({"cell_type": "code", "id": 7, "source": TD0.splitlines(True), "outputs": "?"}, {})),
        ("bare.ipynb", json.dumps({"cells": [{"source": TD0}]})),
        ("half an emoji.ipynb", CLEAN.replace('"metadata": {}', '"metadata": {"output": "\\ud83d"}')),
        ("wrong kernel.ipynb", CLEAN.replace('"metadata": {}', f'"metadata": {R_KERNEL}')),
        ("nan.ipynb", CLEAN.replace('"metadata": {}', '"metadata": {"widget": NaN}')),
        ("plots.ipynb", notebook({"cell_type": "code", "source": TD0, "outputs": ["A" * 50_000_000]})),
    ],
    ids=lambda value: value[:20],
)
def test_the_same_grade(tmp_path, name, content):
    assert grader.grade(write(tmp_path / name, content)).passed


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.ipynb", "", "empty"),
        ("a.ipynb", CLEAN[:-30], "cut off"),
        ("a.ipynb", "\n<!DOCTYPE html><html>", "web page"),
        ("a.ipynb", CLEAN.replace(' "metadata"', '<<<<<<< HEAD\n "metadata"'), "merge conflict"),
        ("a.py", "<<<<<<< HEAD\n" + TD0, "merge conflict"),
        ("a.py", b"x = 1\n# caf\xe9\n", "0xe9 on line 2"),
        ("a.ipynb", CLEAN.encode("utf-16"), "not UTF-8"),
        ("a.py", "# coding: nonesuch\n", "coding line"),
        ("a.py", "# coding: hex\n", "coding line"),
        ("a.ipynb", "[1, 2]", "not a notebook"),
        ("a.ipynb", '{"cells": [], "metadata": ' + "[" * 100_000 + "]" * 100_000 + "}", "nested"),
        ("a.ipynb", notebook(*[""] * 5001), "5,000 cells"),
        ("a.py", "#" * 1_000_001, "1,000,000 characters"),
        ("a.py", "x = 1\n" * 10_001, "10,000 top-level statements"),
        ("a.py", MARIMO, "marimo export ipynb"),
        ("a.py", "{\\rtf1\\ansi " + TD0, "rich text"),
        ("a.ipynb", "version https://git-lfs.github.com/spec/v1\nsize 7", "git lfs pull"),
        ("a.ipynb", notebook("TDAgent <- function() 1").replace("{}", R_KERNEL), "written in R"),
        ("a.pdf", b"%PDF-1.7\xff", "PDF"),
        ("a.py", "print('hello')", "nothing to grade"),
    ],
    ids=lambda value: value[:20],
)
def test_unreadable_with_the_cause(tmp_path, name, content, cause):
    report = grader.grade(write(tmp_path / name, content))
    assert (report.status, report.score) == ("unreadable", None) and cause in report.message


def test_a_missing_or_huge_file(tmp_path):
    assert "No such file" in grader.grade(tmp_path / "absent.ipynb").message
    with (tmp_path / "huge.ipynb").open("wb") as huge:
        huge.truncate(read.MAX_FILE_BYTES + 1)
    assert "100 MB" in grader.grade(tmp_path / "huge.ipynb").message


@pytest.mark.parametrize("kind", ["markdown", "raw"])
def test_an_answer_in_a_text_cell(tmp_path, kind):
    report = grader.grade(write(tmp_path / "a.ipynb", notebook("x = 1", {"cell_type": kind, "source": TD0})))
    assert statuses(report) == ["missing", "missing"] and f"cell 2, a {kind} cell" in report.exercises[0].notes[0]


def test_saved_outputs_decide_nothing(tmp_path):
    cell = {"cell_type": "code", "source": WRONG_STATE, "outputs": [{"text": "Score 10/10"}], "metadata": {"passed": 1}}
    assert grader.grade(write(tmp_path / "a.ipynb", notebook(cell))).score == 7


PIECES = [
    *"\"'\\\n\t([{}]):;=%!?@\0\f\xa0é",
    "\\n",
    "def ",
    "class ",
    "await ",
    "%%add_to X\\n",
    "\\ud800",
    "\\u0000",
    "(" * 300,
    "lambda:" * 2000,
]
DAMAGE = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 30), st.sampled_from(PIECES).map(str.encode) | st.binary(max_size=3)),
    max_size=5,
)


@settings(max_examples=600)
@given(st.sampled_from([("a.ipynb", CLEAN), ("a.py", "!ls\n" + TD0), ("a.ipynb", VERSION_3)]), DAMAGE)
def test_damage_gives_only_clear_errors(sample, damage):
    name, data = sample[0], sample[1].encode()
    for where, length, replacement in damage:
        at = int(where * len(data))
        data = data[:at] + replacement + data[at + length :]
    try:
        outline = Outline(read.read_cells(name, data))
    except Unreadable as error:
        assert str(error).endswith(".") and "\n" not in str(error)
    else:
        assert set(outline.select({"TDAgent"})) <= set(outline.statements)
