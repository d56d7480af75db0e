"""Whose file is it?"""

import json

import pytest
from classes import RIGHT, WRONG, grade_here, results, scores, table, uploaded, uses, zipped
from helpers import TD0, WRONG_STATE, notebook, reference

from grader.errors import GraderError

LAYOUTS = {
    "flat": {"ana.ipynb": RIGHT, "bo.py": WRONG_STATE, ".ipynb_checkpoints/x.ipynb": WRONG, "._ana.ipynb": "x"},
    "wrapped": {"hw/all/ana.ipynb": RIGHT, "hw/all/bo.ipynb": WRONG, "__MACOSX/hw/._a": "x"},
    "folders": {"ana/deep/td.ipynb": RIGHT, "ana/notes.ipynb": notebook("1"), "ana/a.png": "x", "bo/td.ipynb": WRONG},
    "zips": {"ana.zip": zipped({"work/td.ipynb": RIGHT}), "bo.zip": zipped({"td.ipynb": WRONG})},
    "canvas": {"ana_11_9_td.ipynb": WRONG, "ana_11_10_td-1.ipynb": RIGHT, "bo_LATE_12_3_td (1).ipynb": WRONG},
    "moodle": {"ana_1_assignsubmission_file/td.ipynb": RIGHT, "bo_2_assignsubmission_file_/td.ipynb": WRONG},
    "a stray beside the wrapper": {
        "all/ana_1_assignsubmission_file/a.ipynb": RIGHT,
        "all/bo_2_assignsubmission_file/a.py": WRONG_STATE,
        "old/.rl-grader/x": "",
    },
    "a zip unzipped in place": {
        "ana_1_5_x.zip": zipped({"a.ipynb": RIGHT}),
        "ana_1_5_x/a.ipynb": RIGHT,
        "bo_2_6_a.ipynb": WRONG,
    },
    "zipped twice": {"all.zip": zipped({"ana.zip": zipped({"a.ipynb": RIGHT}), "bo.ipynb": WRONG})},
    "moodle, flat": {"ana_1_assignsubmission_file_my_td.ipynb": RIGHT, "bo_2_assignsubmission_file_td.ipynb": WRONG},
    "canvas, in sections": {"rl_2027_1_td/a/ana_11_1_td.ipynb": RIGHT, "rl_2027_1_td/b/bo_12_2_td.ipynb": WRONG},
    "canvas, downloaded twice": {
        "first.zip": zipped({"ana_11_1_td.ipynb": WRONG, "bo_12_2_x.zip": zipped({"td.ipynb": WRONG})}),
        "second.zip": zipped({"ana_11_3_td.ipynb": RIGHT, "bo_12_2_x.zip": zipped({"td.ipynb": WRONG})}),
    },
    "canvas, among the instructor's files": {
        "ana_11_1_td.ipynb": RIGHT,
        "bo_12_2_td.ipynb": WRONG,
        **dict.fromkeys(["solution.ipynb", "td0.ipynb", "old/cy.ipynb", "x/di/a.ipynb", "x/ed/a.ipynb"], RIGHT),
        "plots/returns_10_20_a.png": "",
        "glue.py": "x = 1",
    },
    "canvas, and one by email": {"ana_11_1_td.ipynb": RIGHT, "late/bo.ipynb": WRONG},
    "canvas, files that begin with a number": {"ana_11_900_1_td.ipynb": RIGHT, "bo_12_901_1_td.ipynb": WRONG},
    "brightspace, flat": {
        "index.html": "",
        "1-5 - ana - Mar 1, 2027 1205 AM - a - b.ipynb": WRONG,
        "1-5 - ana - Mar 1, 2027 905 AM - a - b.ipynb": RIGHT,
        "2-5 - bo - Feb 28, 2027 1159 PM - a.ipynb": RIGHT,
        "2-5 - bo - 1 March, 2027 905 - a.ipynb": WRONG,
    },
    "blackboard, no receipts": {
        "TD_Lab_ana_attempt_2027-03-01-09-00-00_a.ipynb": RIGHT,
        "TD_Lab_bo_attempt_2027-03-01-09-00-00_a.ipynb": WRONG,
    },
    "github classroom": {"td-submissions/td-ana/x.ipynb": RIGHT, "td-submissions/td-bo/src/y.ipynb": WRONG},
    "sections": {"Section A/ana.ipynb": RIGHT, "sec2/bo/td.ipynb": WRONG},
    "a late folder": {"ana.ipynb": WRONG, "late/ana.ipynb": RIGHT, "late/bo.ipynb": WRONG},
    "a solution beside": {"ana.ipynb": RIGHT, "bo.ipynb": WRONG, "bo.pdf": "%PDF", "solutions/td0.py": TD0},
    "a folder called solutions": {"solutions/ana.ipynb": RIGHT, "solutions/bo.ipynb": WRONG},
    "own files named like canvas's": {"ana/cliff_1_2_td.ipynb": RIGHT, "bo/cliff_1_2_td.ipynb": WRONG},
    "results of one's own": {
        "ana/td.ipynb": RIGHT,
        "ana/.rl-grader/journal.jsonl": "",
        "bo/td.IPYNB": WRONG,
        "spring/.rl-grader/journal.jsonl": "",
        "spring/feedback/cy.html": "",
        "spring/grades.csv": "",
    },
    "nbgrader": {
        "submitted/ana/ps1/td.ipynb": RIGHT,
        "submitted/bo/ps1/td.ipynb": WRONG,
        "source/ps1/td.ipynb": RIGHT,
        "data/x.csv": "",
        "nbgrader_config.py": "c = 1",
    },
}


@pytest.mark.parametrize("as_zip", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(tmp_path, layout, as_zip):
    files = LAYOUTS[layout]
    assert "td0 (in 2 of 2)" in grade_here(tmp_path, files, labs=[], as_zip=as_zip)
    assert scores(tmp_path / "out") == {"ana": "10", "bo": "7"}
    for line in (tmp_path / "out/results.jsonl").read_text(encoding="utf-8").splitlines():
        report = json.loads(line)
        assert report["submission"].startswith(tuple(files)) and report["format_version"] == 1
        assert report["student"] in (tmp_path / "out" / report["feedback"]).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "names",
    [
        ["hw_1_2_ana", "hw_1_2_bo"],
        ["hw_1_501_ana", "hw_1_502_bo", "hw_01_503_cy"],
        ["td_2027_1_ana", "td_2027_2_bo", "cy", "di"],
        ["hw_1_501_ana", "hw_1_502_bo", "lab_2_503_cy"],
        ["cs229_2027_1_ana", "cs229_2027_2_bo"],
    ],
)
def test_names_that_only_look_like_canvas(tmp_path, names):
    grade_here(tmp_path, {f"{name}.ipynb": RIGHT for name in names})
    assert set(table(tmp_path / "out")) == set(names)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"notes.txt": "", **{f"all/{n}.py": TD0 for n in "abc"}}, {"a": "10", "b": "10", "c": "10"}),
        ({"a/td": RIGHT, "a/glue.py": "x = 1", "b/td.pdf": "%PDF", "b/glue.py": "x = 1"}, {"a": "10", "b": ""}),
        ({"a/td.py": TD0, "b/": "", "c/.ipynb_checkpoints/td.ipynb": RIGHT}, {"a": "10", "b": "", "c": ""}),
        ({"jo_1_2_td.ipynb": WRONG, "jo_1_3_final.ipynb": RIGHT}, {"jo": "10"}),
        ({"jo_1_2_td.ipynb": "{", "al_3_4_td.ipynb": "{"}, {"jo": "", "al": ""}),
        ({"leejo_1_2_a.py": TD0, "wual_3_4_a.py": TD0, "late/Jo Lee.ipynb": WRONG}, {"leejo": "10", "wual": "10"}),
        ({"solution1.ipynb": RIGHT, "solution2.ipynb": WRONG}, {"solution1": "10", "solution2": "7"}),
        ({"jo_1_2_td.ipynb": RIGHT, "jo_1_3_tools.py": "x = 1", "jo_1_4_notes.pdf": "%PDF"}, {"jo": "10"}),
    ],
)
def test_no_one_is_merged_split_or_given_a_false_zero(tmp_path, files, expected):
    grade_here(tmp_path, files, as_zip=True)
    assert scores(tmp_path / "out") == expected


def test_one_students_zip_as_a_class(tmp_path):
    grade_here(tmp_path, {"td0.ipynb": RIGHT, "gridworld.py": "x = 1"}, as_zip=True)
    assert scores(tmp_path / "out") == {"in": "10"}


def test_namesakes_stay_apart(tmp_path):
    files = {"secA/jo.ipynb": RIGHT, "secB/jo.ipynb": WRONG, "secB/jo (1).ipynb": "{", "secB/al.ipynb": RIGHT}
    grade_here(tmp_path, files)
    assert {row["submission"]: row["score"] for row in results(tmp_path / "out")} == dict(
        zip(files, [10, 7, None, 10], strict=True)
    )


def test_what_is_passed_over_is_said_and_listed(tmp_path):
    said = grade_here(tmp_path, LAYOUTS["canvas, among the instructor's files"])
    passed_over = {file for file, use in uses(tmp_path / "out").items() if use == "passed over"}
    assert passed_over == {"solution.ipynb", "td0.ipynb", "old/", "x/", "plots/", "glue.py"}
    assert all(f"  {file}: it " in said for file in passed_over)


DAYS = {"mon/ana.ipynb": RIGHT, "mon/bo.ipynb": WRONG, "tue/cy.ipynb": WRONG}
WEEKS = {"hw1/ana.ipynb": RIGHT, "hw1/bo.ipynb": WRONG, "hw2/ana.ipynb": WRONG}
NBGRADER = {"submitted/ana/ps1/a.ipynb": RIGHT, "submitted/bo/ps1/a.ipynb": WRONG, "submitted/ana/ps2/a.ipynb": WRONG}


@pytest.mark.parametrize(
    ("files", "layout", "expected"),
    [
        (DAYS, "{student}", [("mon", 10), ("tue", 7)]),
        (DAYS, "{section}/{student}", [("ana", 10), ("bo", 7), ("cy", 7)]),
        (WEEKS, "*/{student}", [("ana", 10), ("bo", 7)]),
        (WEEKS, "{section}/{student}", [("ana", 10), ("ana", 7), ("bo", 7)]),
        (NBGRADER, "submitted/{student}/ps1", [("ana", 10), ("bo", 7)]),
    ],
)
def test_an_ambiguous_layout_is_refused_with_the_way_to_settle_it(tmp_path, files, layout, expected):
    files, layout = {f"all/{name}": content for name, content in files.items()}, f"all/{layout}"
    with pytest.raises(GraderError) as refusal:
        grade_here(tmp_path, files)
    assert f"--layout '{layout}'" in str(refusal.value) and not (tmp_path / "out").exists()
    grade_here(tmp_path, files, layout=[layout])
    assert [(row["student"], row["score"]) for row in results(tmp_path / "out")] == expected


def test_a_gradebook_settles_a_layout(tmp_path):
    grade_here(tmp_path, DAYS, gradebook="Student,ID,Section,TD (1)\nAna,1,A,\nBo,2,A,\nCy,3,A,")
    assert uploaded(tmp_path / "out", "ID", "TD (1)") == {"1": "10.00", "2": "7.00", "3": "7.00"}


def test_the_lab_chooses_among_nbgraders_assignments(tmp_path):
    grade_here(tmp_path, NBGRADER | {"submitted/ana/ps2/a.ipynb": notebook(reference("nstep"))}, labs=["nstep"])
    assert scores(tmp_path / "out") == {"ana": "10"} and uses(tmp_path / "out")["submitted/bo/ps1/"] == "passed over"


@pytest.mark.parametrize("layout", ["*/*", "{student}/{student}", "{name}/{student}"])
def test_a_wrong_layout(tmp_path, layout):
    with pytest.raises(GraderError, match="takes a path with"):
        grade_here(tmp_path, DAYS, layout=[layout])


def test_a_zip_of_zips_or_a_deep_path_stops_no_one(tmp_path, monkeypatch):
    monkeypatch.setattr("grader.classroom.files.MAX_FILES_IN_A_STUDENTS_ZIP", 20)
    bomb = zipped({f"{n}.zip": zipped({f"{n}.txt": "" for n in range(9)}) for n in range(9)})
    deep = {f"{name}/{'d/' * depth}a.py": TD0 for name, depth in [("bo", 400), ("cy", 3000)]}
    grade_here(tmp_path, {"ana.zip": bomb, **deep}, as_zip=True)
    assert scores(tmp_path / "out") == {"ana": "", "bo": "10", "cy": ""}
