"""Marks by hand: marks.csv, written questions, and points for a whole behaviour."""

import re
from unittest.mock import patch

import pytest
from classes import fill_in, grade_here, read_csv, results, scores, table, text_cell, uploaded
from helpers import TD0, WRONG_STATE, edited, notebook, write

from grader.classroom import outputs
from grader.errors import GraderError

PROMPT = "Why does a constant step size never settle?"
QUESTION = f"questions.why = {{points = 5, prompt = '{PROMPT}'}}\n"
CANVAS = 'Student,ID,Section,TD (1)\nPoints Possible,,,30\n"Lee, Ann",1,A,\n"Roy, Bo",2,A,\n'
STEP, END = "td0.agent_step", "td0.agent_end"
TWICE = [edited(TD0, "reward + ", f"{twice} + ") for twice in ("2 * reward", "reward + reward")]


def answering(code, answer):
    return notebook(code, text_cell(PROMPT), text_cell(answer))


TWO = {"leeann_1_1_a.ipynb": answering(TD0, "Noise."), "roybo_LATE_2_2_a.ipynb": answering(WRONG_STATE, "<b>No idea")}


def page(out, student):
    return (out / table(out)[student]["feedback"]).read_text(encoding="utf-8")


def entries(out):
    return {(row["student"][:3], row["item"]): row["points"] for row in read_csv(out / "marks.csv") if row["points"]}


def test_a_question_is_blank_until_it_is_marked(tmp_path):
    out, options = tmp_path / "out", {"toml": QUESTION + "[late]", "gradebook": CANVAS}
    assert "still to be marked for 2 students" in grade_here(tmp_path, TWO, **options)
    assert uploaded(out, "ID", "TD (1)") == {"1": "", "2": ""} and "No final mark yet" in page(out, "Lee, Ann")
    answers = next(out.glob("questions/*")).read_text(encoding="utf-8")
    assert answers.index("Lee, Ann") < answers.index("Noise.") < answers.index("Roy, Bo") < answers.index("&lt;b&gt;No")

    fill_in(out, {("Lee", "why"): {"points": "0"}, ("Roy", STEP): {"points": "4", "comment": "A slip."}})
    grade_here(tmp_path, {}, **options)
    assert uploaded(out, "ID", "TD (1)") == {"1": "20.00", "2": ""} and scores(out, "why") == {
        "Lee, Ann": "0",
        "Roy, Bo": "",
    }

    fill_in(out, {("Roy", "why"): {"points": "1"}})
    grade_here(tmp_path, {}, **options)
    columns = [STEP, "why", "score", "by_hand", "max_score", "late_penalty", "final_score"]
    assert [table(out)["Roy, Bo"][each] for each in columns] == ["4", "1", "7", "3", "15", "1", "9"]
    assert uploaded(out, "ID", "TD (1)")["2"] == "18.00"
    told = [
        "Final mark: 9/15",
        "1 day late, which costs 10%: 1 of the 10",
        "4/5, given by hand",
        "A slip.",
        "Score 7/10",
    ]
    assert re.search(".*".join(told), page(out, "Roy, Bo"), re.DOTALL) and "A slip." not in page(out, "Lee, Ann")


def test_work_that_cannot_be_graded_can_be_marked_by_hand(tmp_path):
    out = tmp_path / "out"
    grade_here(tmp_path, {"ann.py": TD0, "bo.pdf": "%PDF"})
    fill_in(out, {("bo", STEP): {"points": "5"}})
    grade_here(tmp_path, {})
    assert scores(out, "final_score")["bo.pdf"] == ""
    fill_in(out, {("bo", END): {"points": "3"}})
    grade_here(tmp_path, {})
    assert "Final mark: 8/10" in page(out, "bo.pdf") and "Not graded" not in page(out, "bo.pdf")
    fill_in(out, {("bo", END): {"points": ""}})
    grade_here(tmp_path, {}, toml="students.'bo.pdf'.score = 9")
    assert "Final mark: 9/10" in page(out, "bo.pdf") and "not marked yet" not in page(out, "bo.pdf")


@pytest.mark.parametrize(("delimiter", "encoding"), [(",", "utf-8"), (";", "cp1252"), ("\t", "utf-16")])
def test_a_regrade_keeps_all_that_was_typed(tmp_path, delimiter, encoding):
    out, comment = tmp_path / "out", '- très bien, "so";\nbut long'
    grade_here(tmp_path, {"Zoë.ipynb": notebook(WRONG_STATE), "李.py": TD0})
    fill_in(out, {("Zoë", STEP): {"points": " 2,5", "comment": comment, "Marker": "Al"}, ("李", END): {"points": "4"}})
    rows = (out / "marks.csv").read_text(encoding="utf-8-sig")
    write(out / "marks.csv", rows.replace("李", "?").replace("points", "Points "))
    fill_in(out, {}, delimiter, encoding)
    (tmp_path / "in/Zoë.ipynb").rename(tmp_path / "in/Zoë.ipynb.txt")
    for _ in range(2):
        grade_here(tmp_path, {"Al.py": TD0})
        assert scores(out, "final_score") == {"Al": "10", "Zoë": "7.5", "李": "9"}
        assert results(out)[1]["marks"][0]["comment"] == comment
    sheet = (out / "marks.csv").read_text(encoding="utf-8-sig")
    assert f'"\'- très bien, ""so"";\nbut long"{delimiter}Al' in sheet and f"{delimiter}Marker" in sheet


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"points": "5.5"}, "td0.agent_step: 5.5 is more than the maximum of 5"),
        *(({"points": typo}, "is not a number from 0 to 5") for typo in ["3/5", "-1", "nan", "1e0", "O", "02-May"]),
        ({"points": "1", "item": "td0.agent_stp"}, "Did you mean 'td0.agent_step'?"),
        ({"comment": "x", "student": "Roy, Bo #123"}, "names no one submission here. Write 'Roy, Bo #"),
        ({"points": "1", "student": "Lee, Ann"}, "two rows differ"),
        ({"automatic": "4"}, "Type marks under `points`"),
    ],
)
def test_a_wrong_entry_stops_the_run_and_changes_nothing(tmp_path, cells, message):
    out = tmp_path / "out"
    grade_here(tmp_path, TWO, gradebook=CANVAS)
    fill_in(out, {("Lee", STEP): {"points": "3"}, ("Roy", STEP): cells})
    before = {path: path.read_bytes() for path in out.glob("*.csv")}
    with pytest.raises(GraderError, match=re.escape(message)):
        grade_here(tmp_path, {}, gradebook=CANVAS)
    assert {path: path.read_bytes() for path in out.glob("*.csv")} == before


@pytest.mark.parametrize(
    ("typed", "message"),
    [(',2,"unclosed', "stray quotation mark"), (",2,5,", "too long"), (",2,good, but late", "too long")],
)
def test_a_row_that_was_typed_in_a_text_editor(tmp_path, typed, message):
    grade_here(tmp_path, TWO, gradebook=CANVAS)
    path = tmp_path / "out/marks.csv"
    write(path, path.read_bytes().replace(b",,\r\n", f"{typed}\r\n".encode(), 1))
    with pytest.raises(GraderError, match=message):
        grade_here(tmp_path, {}, gradebook=CANVAS)


def test_someone_elses_marks_csv_is_left_alone(tmp_path):
    write(tmp_path / "out/marks.csv", "name,quiz,exam\nAnn,1,2")
    with pytest.raises(GraderError, match="move it away"):
        grade_here(tmp_path, TWO)


def test_entries_that_are_saved_during_a_run_are_kept(tmp_path):
    out, grades_csv = tmp_path / "out", outputs.grades_csv
    grade_here(tmp_path, TWO)

    def meanwhile(*arguments):
        fill_in(out, {("roy", STEP): {"points": "3"}})
        return grades_csv(*arguments)

    with patch.object(outputs, "grades_csv", meanwhile), pytest.raises(GraderError, match="changed during the run"):
        grade_here(tmp_path, {"wucy_3_3_a.py": TD0})
    grade_here(tmp_path, {})
    assert scores(out, "final_score") == {"leeann": "10", "roybo": "8", "wucy": "10"}


def test_an_answer_that_changes_after_it_was_marked(tmp_path):
    out = tmp_path / "out"
    grade_here(tmp_path, TWO, toml=QUESTION)
    fill_in(out, {("lee", "why"): {"points": "5"}, ("roy", "why"): {"points": "0"}})
    for _ in range(2):
        said = grade_here(tmp_path, {"roybo_2_9_a.ipynb": answering(TD0, "Noise.")}, toml=QUESTION, gradebook=CANVAS)
        assert "marks.csv):\n  Roy, Bo, why\n" in said and entries(out) == {("Lee", "why"): "5", ("Roy", "why"): "0"}
    fill_in(out, {("Roy", "why"): {"version": ""}})
    assert "Changed since" not in grade_here(tmp_path, {}, toml=QUESTION)


def test_namesakes_and_groups_keep_their_own_marks(tmp_path):
    people = [(1, "Jo Lee", "A"), (2, "Jo Lee", "B"), (3, "=Cy", "B")]
    sheet = "Identifier,Full name,Group,Grade,Maximum Grade\n"
    sheet += "".join(f"Participant {number},{name},{group},,10\n" for number, name, group in people)
    grade_here(tmp_path, {f"{group}_assignsubmission_file/a.py": TD0 for group in ("A_2", "B_1")}, gradebook=sheet)
    fill_in(tmp_path / "out", {("B #", STEP): {"points": "1"}})
    grade_here(tmp_path, {}, gradebook=sheet)
    assert [*uploaded(tmp_path / "out", "Identifier", "Grade").values()] == ["10.00", "6.00", "6.00"]
    assert sorted(path.name[:-14] for path in tmp_path.glob("out/feedback/*")) == ["Cy", "Jo-Lee-1", "Jo-Lee-2"]


def test_a_whole_behaviour_gets_points(tmp_path):
    out, files = tmp_path / "out", {"a.py": TWICE[0], "b.py": TWICE[1], "c.py": TWICE[1], "d.py": WRONG_STATE}
    grade_here(tmp_path, files | {"e.py": edited(TD0, "reward + ", "3 * reward + ")})
    key = re.search(r'\[behaviours\.".*"\]', (out / "index.html").read_text(encoding="utf-8"))[0]
    fill_in(out, {("c", STEP): {"points": "1"}})
    grade_here(tmp_path, {}, toml=f"{key}\npoints = 4.5\ncomment = 'One reward too many.'")
    assert scores(out, "final_score") == {"a": "9.5", "b": "9.5", "c": "6", "d": "7", "e": "7"}
    assert [name for name in "abcde" if "One reward too many." in page(out, name)] == ["a", "b", "c"]
    wrong = {
        "maximum is 5": f"{key}\npoints = 6",
        "Did you mean": key.replace("/", "/0"),
        "no exercise": "[behaviours.x]",
    }
    for message, toml in wrong.items():
        with pytest.raises(GraderError, match=message):
            grade_here(tmp_path, {}, toml=toml)


def test_a_behaviours_points_outlast_an_upgrade(tmp_path, monkeypatch):
    grade_here(tmp_path, {"a.py": TWICE[0], "b.py": TD0})
    toml = f"behaviours.'{results(tmp_path / 'out')[0]['marks'][0]['behaviour']}'.points = 4"
    monkeypatch.setattr("grader.classroom.marks.behaviour_of", lambda result: f"{STEP}/on-new-cases")
    for _ in range(2):
        grade_here(tmp_path, {}, toml=toml)
        assert scores(tmp_path / "out", "final_score") == {"a": "9", "b": "10"}


def test_a_lab_of_written_questions_alone(tmp_path):
    lab = f"from grader.authoring import Lab\nlab = Lab('essay')\nlab.question('why', 2, {PROMPT!r})"
    files = {
        "ann_1_1_a.ipynb": answering("", "Noise."),
        "ann_1_2_a-1.ipynb": answering("", "YOUR ANSWER HERE"),
        "ann_1_3_tools.py": "x = 1",
        "bo_2_4_a.ipynb": notebook("x = 1"),
    }
    options = {"labs": [write(tmp_path / "essay.py", lab)], "toml": "points.why = 4"}
    grade_here(tmp_path, files, **options)
    assert [(row["submission"], row["answers"][0]["text"]) for row in results(tmp_path / "out")] == [
        ("ann_1_1_a.ipynb", "Noise."),
        ("bo_2_4_a.ipynb", None),
    ]
    fill_in(tmp_path / "out", {("ann", "essay.why"): {"points": "4"}})
    assert "1 with full marks" in grade_here(tmp_path, {}, **options)
    assert scores(tmp_path / "out", "final_score") == {"ann": "4", "bo": ""}


def test_the_answers_may_be_in_another_file(tmp_path):
    grade_here(tmp_path, {"ann/a.py": TD0, "ann/notes.ipynb": answering("", "Noise."), "bo/a.py": TD0}, toml=QUESTION)
    ann, bo = results(tmp_path / "out")
    assert (ann["answers"][0]["text"], ann["answered_in"], bo["answered_in"]) == (
        "Noise.",
        {"why": "ann/notes.ipynb"},
        {},
    )
