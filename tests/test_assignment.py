"""Lateness and overrides."""

from unittest.mock import patch

import pytest
from classes import grade_here, grade_into, lay_out, scores, table, uploaded
from helpers import TD0, WRONG_STATE, edited, write

from grader.classroom.assignment import load_assignment
from grader.errors import GraderError

CANVAS = 'Student,ID,SIS Login ID,Section,TD (1)\nPoints Possible,,,,100\n"Lee, Ann",1,al,A,\n"Roy, Bo",2,br,A,\n'
LATE = "late = {due = 2027-03-01T23:59:00-05:00}\n"


def test_an_override_must_fit_one_student(tmp_path):
    with pytest.raises(GraderError, match="'jo' fits 2 students"):
        grade_here(tmp_path, {"jo_1_3_a.py": TD0, "jo_2_4_a.py": TD0, "al_5_6_a.py": TD0}, toml="students.jo.score = 1")


def test_lateness_and_overrides(tmp_path):
    stamps = {
        "ana": "2027-03-01 23:00:00.0 UTC",
        "bo": "2027-03-02 17:00:00.5 America/Los_Angeles",
        "cy": "2027-03-09 00:00:00.0 UTC",
        "di": "soon",
        "ed": "",
    }
    files = {
        f"{name}/ps1/{file}": text for name in stamps for file, text in (("a.py", TD0), ("timestamp.txt", stamps[name]))
    }
    toml = """feedback = "score"
    late = {due = 2027-03-01T23:59:00Z, percent_per_day = 10}
    students = {cy = {due = 2027-03-10T00:00:00Z}, ed = {score = 3}}"""
    source = lay_out(
        tmp_path / "submitted", files | {"ed/ps1/a.py": WRONG_STATE, "ana/ps2/timestamp.txt": stamps["cy"]}
    )
    grade_into(source, tmp_path / "out", "--assignment", write(tmp_path / "a.toml", toml))
    assert scores(tmp_path / "out", "final_score") == {"ana": "10", "bo": "8", "cy": "10", "di": "10", "ed": "3"}
    rows = table(tmp_path / "out")
    assert rows["bo"]["score"] == "10" and "timestamp.txt" in rows["di"]["reason"]
    pages = {name: (tmp_path / "out" / row["feedback"]).read_text(encoding="utf-8") for name, row in rows.items()}
    assert "wrong-state-nudged" not in pages["ed"] and "set this mark, in place of the 7" in pages["ed"]
    assert "an extension until 10 March 2027, 00:00" in pages["cy"] and "2 days late, which costs 20%" in pages["bo"]
    assert pages["bo"].index("Final mark: 8/10") < pages["bo"].index("Score 10/10")


def test_labs_are_found_beside_the_assignments_file(tmp_path, monkeypatch):
    course = lay_out(tmp_path / "course", {"gae/": "", "td0/": ""})
    toml = write(course / "a.toml", "labs = ['gae', 'labs/b', 'c.py', 'TD0', './td0', 'elsewhere', 'td1']")
    monkeypatch.chdir(lay_out(tmp_path, {"elsewhere/": ""}))
    with patch("grader.classroom.assignment.resolve", return_value=[]) as resolve:
        load_assignment(toml.relative_to(tmp_path), [])
    beside = [course / "gae", course / "labs/b", course / "c.py", "TD0", course / "td0", course / "elsewhere", "td1"]
    resolve.assert_called_once_with(beside)


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('lab = ["td0"]', "Did you mean 'labs'?"),
        ("[limits]\ncpu_second = 1", "Did you mean 'cpu_seconds'?"),
        ("[students.ana]\nscores = 1", "Did you mean 'score'?"),
        ("[points]\nagent_stp = 1", "Did you mean 'agent_step'?"),
        ("[late]\ndue = 2027-03-01T23:59:00", "offset from UTC"),
        ("[limits]\nmemory_mb = -1", "positive"),
        ('convention = "book"', "lesson, masked, paper"),
        ('feedback = "all"', "full, mistakes or score"),
        ("students.ana.days_late = 1", "needs a [late] table"),
        ("labs = [", "a.toml"),
        ("[questions.why]\npoints = 1\npromt = ''", "Did you mean 'prompt'?"),
        ("[questions.why]\nprompt = ''", "missing required field `points`"),
        ("questions.agent_end.points = 1", "which no lab here uses"),
        ("[behaviours.x]\npoint = 1", "Did you mean 'points'?"),
    ],
)
def test_a_wrong_assignment_file(tmp_path, toml, message):
    with pytest.raises(GraderError) as error:
        load_assignment(write(tmp_path / "a.toml", toml), [])
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("students.leean.score = 1", "'leean' matches no one. Did you mean 'leeann'?"),
        ("students.1.score = 85", "gives 85 points, but the maximum is 10"),
        ("students.1.score = 1\nstudents.al.note = 'x'", "for the same student"),
    ],
)
def test_a_wrong_override_stops_the_run(tmp_path, toml, message):
    with pytest.raises(GraderError) as refusal:
        grade_here(tmp_path, {"leeann_1_1_a.py": TD0}, labs=[], toml=toml, gradebook=CANVAS)
    assert message in str(refusal.value) and not (tmp_path / "out").exists()


@pytest.mark.parametrize("key", ["2", "br", "Bo Roy", "Roy, Bo"])
def test_an_override_for_a_student_who_handed_in_nothing(tmp_path, key):
    grade_here(tmp_path, {"leeann_1_1_a.py": TD0}, toml=f"students.'{key}'.score = 4", gradebook=CANVAS)
    assert uploaded(tmp_path / "out", "ID", "TD (1)") == {"1": "100.00", "2": "40.00"}
    assert scores(tmp_path / "out", "final_score") == {"Lee, Ann": "10", "Roy, Bo": "4"}


def test_an_extension_for_a_student_who_handed_in_nothing_gives_no_row(tmp_path):
    grade_here(tmp_path, {"leeann_LATE_1_1_a.py": TD0}, toml=LATE + "students.2.days_late = 0", gradebook=CANVAS)
    assert scores(tmp_path / "out", "final_score") == {"Lee, Ann": "9"}


def test_lateness_is_that_of_the_files_that_were_used(tmp_path):
    files = {
        "1-5 - Ann - Mar 1, 2027 1159 PM/a.py": TD0,
        "1-5 - Ann - Mar 9, 2027 900 AM/notes.pdf": "%PDF",
        "2-5 - Bo - Mar 1, 2027 900 AM/a.py": edited(TD0, "import numpy as np", "from tools import np"),
        "2-5 - Bo - Mar 3, 2027 1200 AM/tools.py": "import numpy as np",
    }
    assert "-0500" in grade_here(tmp_path, files, toml=LATE)
    assert scores(tmp_path / "out", "final_score") == {"Ann": "10", "Bo": "8"}


def test_moodles_statuses(tmp_path):
    statuses = {
        "Ann": "Submitted for grading - Graded",
        "Bo": "Submitted for grading - 1 day 2 hours late",
        "Cy": "Submitted for grading - 5 mins 3 secs late - Graded",
        "Di": "Submitted for grading - 3 days 1 hour late",
        "Ed": "Draft (not submitted) - Assignment is overdue by: 9 days",
    }
    lines = [f"Participant {n},{name},{status},,10" for n, (name, status) in enumerate(statuses.items())]
    sheet = "\n".join(["Identifier,Full name,Status,Grade,Maximum Grade", *lines])
    files = {f"{name}_{n}_assignsubmission_file/a.py": TD0 for n, name in enumerate(statuses)}
    toml = LATE + "students.Di.due = 2027-03-04T23:59:00-05:00\n"
    assert "Ed (4): a draft" in grade_here(tmp_path, files, toml=toml, gradebook=sheet)
    assert [*uploaded(tmp_path / "out", "Full name", "Grade").values()] == ["10.00", "8.00", "9.00", "9.00", ""]
    grade_here(tmp_path, files, toml=toml + "accept_drafts = true", gradebook=sheet)
    assert uploaded(tmp_path / "out", "Full name", "Grade")["Ed"] == "10.00"
    assert "none was counted" in grade_here(tmp_path, files, toml=toml)
