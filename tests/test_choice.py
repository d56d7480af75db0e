"""Which of a student's files is graded, and which others it may use."""

import pytest
from classes import RIGHT, WRONG, grade_here, lay_out, results, scores, table, uses, zipped
from helpers import ROOT, TD0, WRONG_STATE, edited, notebook, reference, run_grade, write

import grader
from grader.classroom.commonest import commonest_labs
from grader.classroom.files import list_files
from grader.classroom.students import Student, Upload

Q_LEARNING = notebook(reference("q-learning"))
STARTER = (ROOT / "student_template/td0.ipynb").read_bytes()
UUID = "5d2c8a90-1c1b-4f6e-8a3d-0e9b7c6a5f44"
BO = {"bo/td0.py": TD0}


def needing_one(*lines):
    """A script that is right only if these lines make ONE 1."""
    return "\n".join([*lines, edited(TD0, "reward + ", "ONE * reward + ")])


def ana(tmp_path, files, **options):
    grade_here(tmp_path, files, **options)
    return results(tmp_path / "out")[0]


@pytest.mark.parametrize(
    "names",
    [
        ["ana_1_1_td0.ipynb", "ana_1_2_q.ipynb", "bo_2_3_td0.ipynb"],
        ["ana/a.ipynb", "ana/b.ipynb", "bo/a.ipynb"],
        ["ana_td0.ipynb", "ana-q-learning.ipynb", "bo_td0.ipynb"],
        ["td0/ana.ipynb", "q-learning/ana.ipynb", "td0/bo.ipynb"],
    ],
)
def test_a_notebook_for_each_lab(tmp_path, names):
    row = ana(tmp_path, dict(zip(names, [WRONG, Q_LEARNING, RIGHT], strict=True)), labs=["td0", "q-learning"])
    assert [(each["score"], each["max_score"]) for each in results(tmp_path / "out")] == [(17, 20), (10, 20)]
    assert [(each["lab"], each["file"]) for each in row["choices"]] == [("td0", names[0]), ("q-learning", names[1])]


@pytest.mark.parametrize(
    ("files", "score", "why"),
    [
        ({"ana_1_10_td0-1.ipynb": WRONG, "ana_1_9_td0.ipynb": RIGHT}, 7, "it is the latest upload"),
        ({"ana_1_1_td0.py": WRONG_STATE, "ana_1_2_td0.ipynb": STARTER}, 7, "the later uploads leave the lab blank"),
        ({"ana_1_1_td0.ipynb": RIGHT, "ana_1_2_plots.py": "from td0 import TDAgent"}, 10, ""),
        ({"ana_1_1_td0.ipynb": RIGHT, "again/ana_1_1_td0.ipynb": RIGHT}, 10, ""),
        ({"ana/td0 (1).py": TD0, "ana/td0.ipynb": WRONG, "ana/old/td0.ipynb": STARTER}, 10, "it scores best"),
        ({"ana_1_5_x.zip": zipped({"b.py": TD0, "a.py": WRONG_STATE}), "ana_1_4_a.py": TD0}, 10, "it scores best"),
    ],
)
def test_the_choice_is_made_and_recorded(tmp_path, files, score, why):
    said = grade_here(tmp_path, files | ({"bo_2_99_a.py": TD0} if "ana/td0.ipynb" not in files else BO))
    row = results(tmp_path / "out")[0]
    (chosen,) = row["choices"]
    assert (row["score"], chosen["why"]) == (score, why) and chosen["file"].startswith(next(iter(files)))
    assert uses(tmp_path / "out")[chosen["file"]] == "graded for td0" and (f"as {why}" in said) >= bool(why)


def test_a_lab_that_may_be_in_a_damaged_file_is_no_zero(tmp_path):
    row = ana(tmp_path, {"ana/a.ipynb": RIGHT, "ana/b.ipynb": Q_LEARNING[:99]} | BO, labs=["td0", "q-learning"])
    assert (row["status"], row["final_score"], row["submission"]) == ("unreadable", None, "ana/b.ipynb")
    assert table(tmp_path / "out")["ana"]["td0.agent_end"] == "5"
    assert "cannot be read:\n  ana/b.ipynb" in grade_here(tmp_path, {}) and scores(tmp_path / "out")["ana"] == "10"


def test_answers_cannot_be_tried_by_the_dozen(tmp_path):
    row = ana(tmp_path, {"ana_1_1_x.zip": zipped({f"{n}.py": WRONG_STATE for n in range(21)}), "bo_2_2_a.py": TD0})
    assert row["score"] is None and "More than 20 files" in row["message"]


CLONE = {
    str(path.relative_to(ROOT)): path.read_bytes()
    for pattern in ("reference/*.py", "docs/examples/*.*", "student_template/*.*", "tests/stored/*/sub*/*", "*.toml")
    for path in ROOT.glob(pattern)
}


@pytest.mark.parametrize(
    ("own", "score"),
    [("td0.ipynb", 7), ("x/td0.ipynb", 7), ("x/student_template/td0.ipynb", 7), ("notes.txt", None)],
)
def test_a_clones_answers_are_never_graded(tmp_path, own, score):
    files = {f"ana/x/{name}": content for name, content in CLONE.items()} | {f"ana/{own}": WRONG if score else "x"}
    row = ana(tmp_path, files | BO, labs=[])
    assert row["score"] == score and [each["max_score"] for each in results(tmp_path / "out")[1:]] == [10]
    assert uses(tmp_path / "out")["ana/x/reference/td0.py"] == "passed over"


def test_a_helper_is_importable_only_by_its_owner(tmp_path):
    uses = notebook("from tools import ONE", edited(TD0, "reward + ", "ONE * reward + "))
    files = {"ana_1_5_td.ipynb": uses, "ana_1_6_tools-1.py": "ONE = 1", "bo_2_7_td.ipynb": uses}
    grade_here(tmp_path, files)
    assert scores(tmp_path / "out") == {"ana": "10", "bo": "5"}


PACKAGE = {"course/__init__.py": "", "course/tools/numbers.py": "ONE = 1"}
READ = "ONE = int(open({}).read())"
OWN_FILES = {  # the first is the one graded
    "a package": {"course/agents/td.py": needing_one("from course.tools.numbers import ONE"), **PACKAGE},
    "two dots": {"course/agents/td.py": needing_one("from ..tools.numbers import ONE"), **PACKAGE},
    "one dot": {"td.py": needing_one("from . import tools", "ONE = tools.ONE"), "tools.py": "ONE = 1"},
    "dots in a helper": {
        "td.py": needing_one("from course.more import ONE"),
        "course/more/__init__.py": "from ..tools.numbers import ONE",
        **PACKAGE,
    },
    "a package that gathers its modules": {
        "td.py": needing_one("import lib.a", "from lib import ONE as B", "ONE = B * lib.a.ONE"),
        "lib/__init__.py": "from .a import ONE",
        "lib/a.py": "ONE = 1",
    },
    "Python's own module first": {
        "course/td.py": needing_one("from fractions import Fraction", "ONE = int(Fraction(1))"),
        "course/fractions.py": "",
        **PACKAGE,
    },
    "data": {"td.py": needing_one(READ.format("'one.txt'")), "one.txt": "1"},
    "data in a folder": {
        "td.py": needing_one("import os; n = 1", READ.format("os.path.join('data', f'{n}.txt')")),
        "data/1.txt": "1",
    },
    "data above": {"course/agents/td.py": needing_one(READ.format("'../one.txt'")), "course/one.txt": "1", **PACKAGE},
    "data beside a module": {
        "td.py": needing_one("from lib.a import ONE"),
        "lib/a.py": "from pathlib import Path\n" + READ.format("Path(__file__).parent / 'one.txt'"),
        "lib/one.txt": "1",
    },
}


@pytest.mark.parametrize("kind", OWN_FILES)
def test_a_students_own_files_work_in_a_class_and_alone(tmp_path, kind):
    files = {f"ana/my hw/{name}": content for name, content in OWN_FILES[kind].items()}
    assert ana(tmp_path, files | BO)["score"] == 10
    assert grader.grade(tmp_path / "in" / next(iter(files))).passed


def test_modules_in_a_folder_that_was_put_on_the_path(tmp_path):
    code = needing_one("import sys; sys.path.append('../src')", "from tools import ONE")
    assert ana(tmp_path, {"ana/notebooks/td.py": code, "ana/src/tools.py": "ONE = 1"} | BO)["score"] == 10
    assert uses(tmp_path / "out")["ana/src/tools.py"] == "helper for td0"


def test_files_that_canvas_renamed_work_in_a_class_and_alone(tmp_path):
    files = {
        "ana_1_1_td.py": needing_one("from tools import ONE"),
        "ana_1_2_tools.py": "ONE = 2",
        "ana_1_3_one.txt": "2",
        f"ana_1_10_tools-{UUID}.py": READ.format("'one.txt'"),
        "ana_1_11_one-1.txt": "1",
        "bo_2_12_tools.py": "ONE = 3",
    }
    assert ana(tmp_path, files)["score"] == 10 and grader.grade(tmp_path / "in/ana_1_1_td.py").passed


def test_data_past_the_limit_is_named(tmp_path):
    row = ana(tmp_path, {"ana/td.py": needing_one(READ.format("'one.txt'")), "ana/one.txt": "1" + " " * 8_000_000} | BO)
    assert row["score"] == 5 and any("one.txt is past the limits" in note for note in row["notes"])


@pytest.mark.parametrize(
    "line",
    [
        "from bo_2_2_tools import ONE",
        "from tools import ONE",
        "from late.cy_3_3_tools import ONE",
        "from solution import ONE",
        READ.format("'bo_2_4_one.txt'"),
        READ.format("'../one.txt'"),
    ],
)
def test_a_file_alone_in_a_download_has_only_its_authors_files(tmp_path, line):
    others = dict.fromkeys(["bo_2_2_tools.py", "late/cy_3_3_tools.py", "solution.py"], "ONE = 1")
    folder = lay_out(tmp_path / "in", others | {"bo_2_4_one.txt": "1", "../one.txt": "1"})
    assert grader.grade(write(folder / "ana_1_1_td.py", needing_one(line))).score == 5


def test_a_zip_alone(tmp_path):
    files = {"hw/td.py": needing_one("from tools import ONE"), "hw/tools.py": "ONE = 1", "hw/q.ipynb": Q_LEARNING}
    done = run_grade(write(tmp_path / "ana.zip", zipped(files)))
    assert done.returncode == 0 and "Score 20/20" in done.stdout
    for names in (["ana/a.py", "bo/a.py"], ["ana_1_1_a.py", "bo_2_2_a.py"]):
        refused = run_grade(write(tmp_path / "class.zip", zipped(dict.fromkeys(names, TD0))))
        assert refused.returncode == 2 and "--out DIR" in refused.stderr


@pytest.mark.parametrize(
    ("second", "labs", "among"), [(0, ["td0"], "60 sampled"), (40, ["td0"], "80"), (41, ["td0", "q-learning"], "80")]
)
def test_a_sample_chooses_the_labs_only_if_it_is_clear(tmp_path, second, labs, among):
    files = {f"s{n}_{n}_{n}_a.py": TD0 + reference("q-learning") * (n < second) for n in range(80)}
    students = [
        Student(file.path, "", uploads=[Upload(file.path, file)]) for file in list_files(lay_out(tmp_path, files))
    ]
    refs, said = commonest_labs(students)
    assert {ref.name for ref in refs} == {*labs} and f" of {among})" in said
