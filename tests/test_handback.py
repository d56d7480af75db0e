"""feedback.zip, read as each platform's own source reads it."""

import ast
import io
import json
import re
import zipfile

import nbformat
import pytest
from classes import RIGHT, WRONG, grade_here, results, scores, zipped
from helpers import TD0, WRONG_STATE, edited, notebook
from markdown_it import MarkdownIt
from untidy import HOSTILE, TOML, untidy_class


def handed_back(out):
    with zipfile.ZipFile(out / "feedback.zip") as archive:
        assert len(set(archive.namelist())) == len(archive.namelist())
        return {name: archive.read(name) for name in archive.namelist()}


def canvas_reads(name, groups=()):
    """The user and the attachment that a file is for, or None if Canvas ignores it."""
    name = name.rpartition("/")[2]
    parts = next((name.removeprefix(group) for group in groups if name.startswith(group)), name).split("_")
    if parts[-1].startswith("link") or name.startswith("._"):
        return None
    parts = [part for part in parts if part != "LATE"]
    return tuple(parts[1:3] if parts[0] == "anon" else [part for part in parts if part.isdigit()][:2])


def moodle_reads(path):
    """The participant that a file is for."""
    folder, file = path.split("/")
    _, number, *rest = folder.split("_")
    assert rest == ["assignsubmission", "file"] and folder[0] not in ".~" and file == "feedback.html"
    return number


def feedback_in(name, content):
    if name.endswith(".zip"):
        return zipfile.ZipFile(io.BytesIO(content)).read("feedback.html").decode()
    return json.loads(content)["cells"][0]["source"] if name.endswith(".ipynb") else content.decode()


def test_canvas_gets_one_file_for_each_student_and_no_one_elses_data(tmp_path):
    files, gradebook = untidy_class(40)
    toml = re.sub("(questions|feedback).*\n", "", TOML).replace("25", "20")
    said = grade_here(tmp_path, files, labs=[], toml=toml, gradebook=gradebook, as_zip=True)
    rows, returned = {row["student_id"]: row for row in results(tmp_path / "out")}, handed_back(tmp_path / "out")
    for name, content in returned.items():
        assert name in files
        row, text = rows.pop(canvas_reads(name)[0]), feedback_in(name, content)
        assert ("No final mark" if row["final_score"] is None else f"Final mark: {row['final_score']:g}/20") in text
        assert {*re.findall(r"_(\d+)_\d+_", text)} <= {row["student_id"]} and "Marked from the PDF" not in text
        if name.endswith(".ipynb") and row["status"] == "graded":
            assert json.loads(content)["cells"][1:] == json.loads(files[name])["cells"]
    assert {name.rpartition(".")[2] for name in returned} == {"ipynb", "zip"}
    for row in rows.values():
        assert row["submission"].endswith(".pdf") or not row["submission"]
        assert f"\n  {row['student']}: " in said.partition("Left out of feedback.zip")[2]


def test_canvas_names_that_need_care(tmp_path):
    files = {
        "all/ann_LATE_1_11_td_linked.ipynb": RIGHT,
        "all/bo_2_12_1_td.py": TD0,
        "all/cy_3_13_work/td.py": TD0,
        "all/di_4_text.html": "<p>Sorry",
        "all/LATE_anon_x7Q_15_td.ipynb": RIGHT,
        "late/Ed Wu.py": TD0,
    }
    said = grade_here(tmp_path, files)
    assert {canvas_reads(name): name.rpartition(".")[2] for name in handed_back(tmp_path / "out")} == {
        ("1", "11"): "ipynb",
        ("2", "12"): "py",
        ("3", "13"): "zip",
        ("x7Q", "15"): "ipynb",
    }
    assert "di: Canvas takes feedback only" in said and "Ed Wu: it did not come through Canvas" in said


@pytest.mark.parametrize("minor", [4, 5])
def test_what_is_returned_is_the_students_file_with_inert_feedback(tmp_path, minor):
    text = f"````\n{HOSTILE}\r\x0c\u2028import os # coding: utf-7"
    code = edited(TD0, "        target = ", f"        raise ValueError({text!r})\n        target = ")
    book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)], nbformat_minor=5)
    if minor == 4:
        book.nbformat_minor = 4
        del book.cells[0]["id"]
    script = f"# coding: latin-1\nfrom __future__ import annotations\nNAME = 'Zoë'\n{code}"
    files = {"ann_1_1_a.ipynb": "\ufeff" + json.dumps(book), "bo_2_2_a.py": script.encode("latin-1")}
    files |= {"cy_3_3_a.ipynb": "{", "di_4_4_a.py": b"\xff"}
    grade_here(tmp_path, files, toml=f"students.2.note = {json.dumps(text)}")
    ann, bo, cy, di = handed_back(tmp_path / "out").values()
    for content in (ann, cy):
        assert not [*nbformat.validator.iter_validate(json.loads(content))]
    shown = MarkdownIt().render(json.loads(ann)["cells"][0]["source"])
    assert "onerror" in shown and "<img" not in shown and json.loads(ann)["cells"][1:] == book.cells
    assert ast.dump(ast.parse(bo)) == ast.dump(ast.parse(files["bo_2_2_a.py"])) and b"Final mark: 5/10" in bo
    assert b"damaged" in cy and b"not UTF-8" in di


@pytest.mark.parametrize(("level", "shown"), [("score", 1), ("mistakes", 2), ("full", 3)])
def test_what_is_handed_back_is_limited_and_the_instructors_page_is_not(tmp_path, level, shown):
    files = {"ann_1_1_a.ipynb": WRONG, "bo_2_2_a.zip": zipped({"a.py": WRONG_STATE})}
    grade_here(tmp_path, files, toml=f"feedback = '{level}'")
    told = ["Final mark: 7/10", "wrong-state-nudged", "expected"]
    pages = [path.read_text(encoding="utf-8") for path in tmp_path.glob("out/feedback/*")]
    for text in [*pages, *(feedback_in(*each) for each in handed_back(tmp_path / "out").items())]:
        assert [each for each in told if each in text] == told[:shown] and "review/" not in text
    assert all(each in path.read_text(encoding="utf-8") for path in tmp_path.glob("out/review/*") for each in told)


def test_a_canvas_group_is_not_told_of_one_members_affairs(tmp_path):
    export = "Student,ID,Section,Group,TD (1)\nAnn,501,A,Team 1,\nBo,502,A,Team 1,\nCy,503,A,Team 2,\n"
    toml = "students = {501 = {score = 2, note = 'Illness.'}, team1 = {note = 'Well done.'}}"
    grade_here(tmp_path, {"team1_501_1_a.ipynb": WRONG, "team2_503_2_a.ipynb": RIGHT}, toml=toml, gradebook=export)
    returned = handed_back(tmp_path / "out")
    assert [canvas_reads(name, ["team1", "team2"]) for name in returned] == [("501", "1"), ("503", "2")]
    text = feedback_in(*next(iter(returned.items())))
    assert "Final mark: 7/10" in text and "Well done." in text and not re.search("Illness|Ann|set this mark", text)


def test_moodle_gets_a_folder_for_each_member(tmp_path):
    people = [(11, "Ann_Lee", "Team B"), (12, ".Bo/Roy", "Team A"), (13, "Zoë", "Team A"), (14, "Absent", "")]
    sheet = "Identifier,Full name,Group,Grade,Maximum Grade\n"
    sheet += "".join(f"Participant {number},{name},{group},,10\n" for number, name, group in people)
    files = {"Team B_12": RIGHT, "Team A_11": WRONG, "Bellmen_14": RIGHT}
    files = {f"{name}_assignsubmission_file/a.ipynb": content for name, content in files.items()}
    said = grade_here(tmp_path, files, gradebook=sheet, toml="students.13 = {score = 9, note = 'Illness.'}")
    pages = {moodle_reads(name): page.decode() for name, page in handed_back(tmp_path / "out").items()}
    assert {number: re.search(r"Final mark: (\d+)", page)[1] for number, page in pages.items()} == {
        "11": "10",
        "12": "7",
        "13": "9",
    }
    assert not re.search("Illness|Zoë", pages["12"]) and "Bellmen: it matches no one in the worksheet" in said
    assert "Bellmen: it may be a group's" in grade_here(tmp_path, {}) and not handed_back(tmp_path / "out")


def test_moodle_without_its_worksheet(tmp_path):
    grade_here(
        tmp_path, {"Ann Lee_1_assignsubmission_file_a.ipynb": RIGHT, "Ann Lee_2_assignsubmission_file_/a.py": TD0}
    )
    grade_here(tmp_path, {"Ann Lee_2_assignsubmission_file_/a.py": WRONG_STATE})
    returned = handed_back(tmp_path / "out")
    assert {moodle_reads(name): b"Final mark: 10/10" in page for name, page in returned.items()} == {
        "1": True,
        "2": False,
    }


def test_other_layouts_get_no_zip_and_an_old_one_is_no_ones_work(tmp_path):
    grade_here(tmp_path / "spring", {"ann_1_1_a.ipynb": RIGHT, "ann_1_2_a.pdf": "%PDF", "bo_2_3_a.ipynb": RIGHT})
    (tmp_path / "in").mkdir()
    (tmp_path / "spring/out").rename(tmp_path / "in/spring")
    grade_here(tmp_path, {"cy.ipynb": notebook(TD0), "di.py": WRONG_STATE})
    assert scores(tmp_path / "out") == {"cy": "10", "di": "7"} and not (tmp_path / "out/feedback.zip").exists()
