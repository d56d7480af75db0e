"""Marks go to the right line of each platform's gradebook, and nothing else in it changes."""

import csv
import re

import pytest
from classes import RIGHT, WRONG, grade_here, grade_into, lay_out, many, results, uploaded, zipped
from helpers import TD0, WRONG_STATE, edited, run_grade, write

from grader.errors import GraderError

CANVAS = (
    'Student,ID,Section,TD (1)\r\nPoints Possible,,,20\r\n"Lee, Ann",501,A,\r\n"Roy, Bo",502,A,\r\n"Wu, Cy",503,A,\r\n'
)
ROSTER = (
    '"identifier","github_username","github_id","name"\n"503","lee",1,""\n"501","Ann-Lee",2,"Ann"\n"502","","",""\n'
)


def marks(tmp_path, files, gradebook, key="ID", column="TD (1)", **options):
    """Those that were entered. `files` hold the right answer, the wrong one, and then the right one again."""
    grade_here(tmp_path, dict(zip(files, [RIGHT, WRONG, RIGHT], strict=False)), gradebook=gradebook, **options)
    return {key: mark for key, mark in uploaded(tmp_path / "out", key, column).items() if mark}


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_canvas_gradebook(tmp_path, separator):
    export = [
        ["Student", "ID", "SIS Login ID", "Section", "Quiz (1)", "TD (2)", "Final Score"],
        ["    Points Possible", "", "", "", "5", "20.00", "(read only)"],
        ["Åna, Li", "11", "li", "A", "4", "", ""],
        ["Bo, B", "12", "bo", "A", "-1", "", ""],
        ["Cut, C", "13", "cut", "A", "", "", ""],
        ["Absent, D", "14", "d", "A", "", "3", ""],
    ]
    with (tmp_path / "export.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(export)
    files = {
        "ånali_11_1_a.ipynb": RIGHT,
        "bob_12_2_a.ipynb": WRONG,
        "cutc_13_3_a.ipynb": "{",
        "new_99_4_a.ipynb": RIGHT,
    }
    gradebook = (tmp_path / "export.csv").read_bytes()
    with pytest.raises(GraderError, match=re.escape("--column: one of 'Quiz (1)', 'TD (2)'")):
        grade_here(tmp_path, files, gradebook=gradebook)
    said = grade_here(tmp_path, files, gradebook=gradebook, column="TD")
    export[2][5], export[3][5] = "20.00", "14.00"
    with (tmp_path / "out/upload.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file, delimiter=separator)) == export
    assert all(
        each in said
        for each in ("new_99_4_a.ipynb: matches no one", "Absent, D (14): no submission", "Cut, C (13): the")
    )


def test_a_maximum_that_is_no_number_is_refused(tmp_path):
    export = write(tmp_path / "export.csv", "Student,ID,Section,TD (2)\nPoints Possible,,,n/a\nBo,12,A,\n")
    refused = run_grade(many(tmp_path / "in", 1), "--out", tmp_path / "out", "--gradebook", export)
    assert refused.returncode == 2 and "not a number: 'n/a'" in refused.stderr


def test_a_moodle_number_must_come_with_its_name(tmp_path):
    sheet = 'Identifier,Full name,Grade,Maximum Grade,Feedback comments\r\nParticipant 1,Jo,,"1,000.00",\r\n'
    sheet += 'Participant 2,Zoë,{},"1,000.00",- good start\r\n'
    files = {"Team A_1_assignsubmission_file/a.ipynb": RIGHT, "Zoe_2_assignsubmission_file/a.ipynb": WRONG}
    out = tmp_path / "out"
    assert "matches no one" in grade_here(tmp_path, files, gradebook=sheet.format(""))
    assert (out / "upload.csv").read_bytes().decode("utf-8-sig") == sheet.format("700.00")
    grade_here(tmp_path, {})
    assert not (out / "upload.csv").exists()  # it would be out of date


def test_a_moodle_worksheet_in_another_language(tmp_path):
    sheet = "ID;Name;Status;Bewertung;Bestwertung;Zuletzt geändert\r\nTeilnehmer/in7;Bo B;ok;{};100,00;-\r\n"
    source = lay_out(tmp_path / "in", {"Bo B_7_assignsubmission_file/a.ipynb": WRONG})
    grade_into(
        source, tmp_path / "out", "--gradebook", write(tmp_path / "s.csv", sheet.format("")), "--column", "Bewertung"
    )
    assert (tmp_path / "out/upload.csv").read_bytes().decode("utf-8-sig") == sheet.format("70,00")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_other_cells_come_back_unchanged(tmp_path, encoding):
    export = (
        f'Student,ID,Notes,Section,TD (1)\r\n"Müller, Zoë",1,- agreed – €5,=A1,{{}}\r\nBo,2,{"x" * 200_000}, @a ,EX\r\n'
    )
    marks(tmp_path, ["müllerzoë_1_1_a.ipynb", "bo_2_2_a.ipynb"], export.format("").encode(encoding))
    assert (tmp_path / "out/upload.csv").read_bytes().decode("utf-8-sig") == export.format("10.00")


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["leeann_501_1", "roybo_502_2", "smithal_503_3"], {"501": "20.00", "502": "14.00"}),
        (["roybo_501_1", "leeann_502_2"], {}),
        (["leeann_999_1", "roybo_502_2"], {"502": "14.00"}),
        (["team_1_501_1", "team_2_502_2", "wucy_503_3"], {"501": "20.00", "502": "14.00", "503": "20.00"}),
        (["bellmen_501_1", "sutton_2027_502_2"], {"501": "20.00", "502": "14.00"}),
        (["leeann_501_1", "roybo_502_2", "late/Ann Lee"], {"501": "20.00", "502": "14.00"}),
        (["Ann Lee", "roy_bo", "503"], {"501": "20.00", "502": "14.00", "503": "20.00"}),
    ],
)
def test_canvas_ids_and_names(tmp_path, names, expected):
    assert marks(tmp_path, [f"{name}_td0.ipynb" for name in names], CANVAS) == expected


def test_a_name_that_excel_could_not_save(tmp_path):
    export = 'Student,ID,Section,TD (1)\n"Nguyễn, José",1,A,\n李明,2,A,\nAl,3,A,'.encode("cp1252", "replace")
    assert marks(tmp_path, ["nguyễnjosé_1_1_a.ipynb", "李明_2_2_a.ipynb", "al_3_3_a.ipynb"], export).keys() == {
        "1",
        "2",
        "3",
    }


def test_a_canvas_group_with_a_column_for_groups(tmp_path):
    export = "Student,ID,Section,Group,TD (1)\nAnn,501,A,Team 1,\nBo,502,A,Team 2,\nCy,503,A,Team 2,\n"
    files = ["team1_501_1_a.ipynb", "team2_503_2_a.ipynb"]
    assert marks(tmp_path, files, export) == {"501": "10.00", "502": "7.00", "503": "7.00"}


def test_moodle_groups_and_their_overrides(tmp_path):
    lines = (
        f"Participant {n},{name},{group},,10" for n, name, group in [(11, "Ann", "B"), (12, "Bo", "A"), (13, "Cy", "A")]
    )
    sheet = "\n".join(["Identifier,Full name,Group,Grade,Maximum Grade", *lines])
    arguments = (
        ["B_12_assignsubmission_file/a.ipynb", "A_11_assignsubmission_file/a.ipynb"],
        sheet,
        "Full name",
        "Grade",
    )
    assert marks(tmp_path, *arguments) == {"Ann": "10.00", "Bo": "7.00", "Cy": "7.00"}
    assert [(row["student_id"], row["group"]) for row in results(tmp_path / "out")] == [
        ("11", "B"),
        ("12", "A"),
        ("13", "A"),
    ]
    toml = "students = {A = {score = 9}, 12 = {score = 0}}"
    assert marks(tmp_path, *arguments, toml=toml) == {"Ann": "10.00", "Bo": "0.00", "Cy": "9.00"}


@pytest.mark.parametrize(
    ("maximum", "mark"), [("40.000", "28.000"), ("40.00000", "28.00000"), ("40", "28.00"), ("1.000,00", "700,00")]
)
def test_moodles_maximum_and_blind_marking(tmp_path, maximum, mark):
    sheet = f'Identifier,Status,Grade,Maximum Grade\nParticipant 2,Submitted for grading,,"{maximum}"'
    files = [f"Participant_{n}_assignsubmission_file/a.ipynb" for n in (1, 2)]
    assert marks(tmp_path, files, sheet, "Identifier", "Grade") == {"Participant 2": mark}


@pytest.mark.parametrize(
    ("gradebook", "message"),
    [
        (CANVAS.replace(",20", ',"1,000"'), "can be read in two ways"),
        ("Last Name,First Name,Username,TD [Total Pts: 40 Letter] |1\nLee,Ann,al,", "not a number"),
        (zipped({"xl/workbook.xml": ""}), "is a workbook"),
        ("a,b,c\n1,2,3", "lists no students"),
        (bytes(range(256)), "lists no students"),
    ],
    ids=range(5),
)
def test_a_gradebook_that_cannot_be_filled(tmp_path, gradebook, message):
    with pytest.raises(GraderError, match=message):
        marks(tmp_path, ["a.ipynb"], gradebook)


def test_blackboard(tmp_path):
    attempt, files = "Lab_1_{}_attempt_2027-03-01-09-00-00", {}
    for username, name in [("a_lee", "Ann Marie Lee"), ("b_lee", "Bo Lee"), ("cwu", "Someone Else")]:
        prefix = attempt.format(username)
        listed = f"\tOriginal filename: my_tools.py\r\n\tFilename: {prefix}_my5ftools.py"
        files[f"{prefix}.txt"] = f"Name: {name} ({username})\r\nFiles:\r\n{listed}\r\n"
        files[f"{prefix}_my5ftools.py"] = "import numpy as np"
        files[f"{prefix}_a.py"] = edited(
            WRONG_STATE if "Bo" in name else TD0, "import numpy as np", "from my_tools import np"
        )
    column = "TD [Total Pts: 40 Score] |12"
    export = f"Last Name\tFirst Name\tUsername\tTotal [Total Pts: up to 40 Score] |11\t{column}\r\n"
    export += "Lee\tAnn\ta_lee\t\t{}\r\nLee\tBo\tb_lee\t\t{}\r\nWu\tCy\tcwu\t\tNeeds Grading\r\n"
    grade_here(tmp_path, files, gradebook=export.format("", "").encode("utf-16"))
    assert (tmp_path / "out/upload.csv").read_bytes().decode("utf-8-sig") == export.format("40.00", "28.00")


def test_brightspace(tmp_path):
    column = "TD Points Grade <Numeric MaxPoints:40 Weight:10>"
    export = f"OrgDefinedId,Username,Last Name,First Name,{column},End-of-Line Indicator\n"
    export += "#2,#alee,Lee,Ann,,#\n#1,#broy,Roy,Bo,,#\n#8,#c1,Wu,Cy,,#\n#9,#c2,Wu,Cy,,#\n"
    files = [
        f"{n}-5 - {name} - Mar 1, 2027 900 AM/a.ipynb" for n, name in enumerate(["alee Ann Lee", "Bo Roy", "Cy Wu"], 1)
    ]
    assert marks(tmp_path, files, export, "Username", column) == {"#alee": "40.00", "#broy": "28.00"}


def test_github_classroom(tmp_path):
    files = ["td-lab-ann-lee/a.ipynb", "td-lab-lee/a.ipynb", "td-lab-bo-lee/a.ipynb"]
    assert marks(tmp_path, files, ROSTER, "identifier", "score") == {"501": "10.00", "503": "7.00"}
    assert marks(tmp_path, files, CANVAS, roster=ROSTER) == {"501": "20.00", "503": "14.00"}


def test_github_classrooms_teams(tmp_path):
    roster = "identifier,github_username,github_id,name,group_name\n501,a,1,,Big Q\n502,b,2,,TDs\n503,c,3,,Big Q\n"
    files = ["lab-big-q/a.ipynb", "lab-tds/a.ipynb"]
    assert marks(tmp_path, files, CANVAS, roster=roster) == {"501": "20.00", "502": "14.00", "503": "20.00"}


@pytest.mark.parametrize(
    ("gradebook", "key", "column"),
    [
        (
            "Full name,Maximum Grade,Grade,Identifier\nAnn,40,,Participant 1\nBo,40,,Participant 2\n,80,,Total",
            "Full name",
            "Grade",
        ),
        ("Student,ID,Notes,Section,TD （1）\nPoints Possible,,,,4.0E+01\nAnn,1.0,,A,", "Student", "TD （1）"),
        (
            "USERNAME,LAST NAME,TD POINTS GRADE <MAXPOINTS:40>,END-OF-LINE INDICATOR\n#a,Ann,,#",
            "LAST NAME",
            "TD POINTS GRADE <MAXPOINTS:40>",
        ),
    ],
    ids=["moved", "retyped", "capitals"],
)
def test_a_gradebook_that_has_been_worked_on(tmp_path, gradebook, key, column):
    assert marks(tmp_path, ["Ann_1_assignsubmission_file/a.ipynb"], gradebook, key, column)["Ann"] == "40.00"
