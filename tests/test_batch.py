"""A class, from a platform's download to its results."""

import csv
import io
import json
import shutil
import signal
import stat
import subprocess
import time
import zipfile

import psutil
import pytest
from helpers import GRADE, ROOT, TD0, WRONG_STATE, edited, notebook, reference, run_grade, step_begins_with, write

from grader.classroom import dispatch, work
from grader.classroom.assignment import load_assignment
from grader.classroom.batch import Options, grade_class
from grader.errors import GraderError
from grader.sandbox import launch

RIGHT, WRONG = notebook(TD0), notebook(WRONG_STATE)


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def lay_out(folder, files):
    for name, content in files.items():
        write(folder / name, content)
    return folder


def grade_into(source, out, *options):
    done = run_grade(source, "--out", out, *options)
    assert done.returncode == 0, done.stderr
    return done.stderr


def table(out):
    with (out / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def scores(out, column="score"):
    return {student: row[column] for student, row in table(out).items()}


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
    source = write(tmp_path / "in.zip", zipped(files)) if as_zip else lay_out(tmp_path / "in", files)
    assert "td0 (in 2 of 2)" in grade_into(source, tmp_path / "out")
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
    ],
)
def test_names_that_only_look_like_canvas(tmp_path, names):
    grade_into(lay_out(tmp_path / "in", {f"{name}.ipynb": RIGHT for name in names}), tmp_path / "out")
    assert set(table(tmp_path / "out")) == set(names)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"notes.txt": "", **{f"all/{n}.py": TD0 for n in "abc"}}, {"notes.txt": "", "a": "10", "b": "10", "c": "10"}),
        ({"a/td": RIGHT, "a/glue.py": "x = 1", "b/td.pdf": "%PDF", "b/glue.py": "x = 1"}, {"a": "10", "b": ""}),
        ({"a/td.py": TD0, "b/": "", "c/.ipynb_checkpoints/td.ipynb": RIGHT}, {"a": "10", "b": "", "c": ""}),
        ({"jo_1_2_td.ipynb": RIGHT, "jo_1_3_tools.py": "x = 1", "jo_1_4_notes.pdf": "%PDF"}, {"jo": "10"}),
    ],
)
def test_no_one_is_merged_split_or_given_a_false_zero(tmp_path, files, expected):
    grade_into(write(tmp_path / "in.zip", zipped(files)), tmp_path / "out")
    assert scores(tmp_path / "out") == expected


def test_an_override_must_fit_one_student(tmp_path):
    source = lay_out(tmp_path / "in", {"jo_1_3_a.py": TD0, "jo_2_4_a.py": TD0, "al_5_6_a.py": TD0})
    refused = run_grade(
        source, "--out", tmp_path / "out", "--assignment", write(tmp_path / "a.toml", "students.jo.score = 1")
    )
    assert refused.returncode == 2 and "'jo' fits 2 students" in refused.stderr


def test_everyone_gets_a_row_and_no_one_stops_the_batch(tmp_path):
    link = zipfile.ZipInfo("link.ipynb")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    files = {
        "right.py": TD0,
        "copier.py": "from right import TDAgent",
        "deleter.ipynb": notebook(TD0[: TD0.index("    def agent_end")]),
        "other lab.py": reference("nstep"),
        "exits.py": step_begins_with("import os; os._exit(1)"),
        "=cmd()<b>.ipynb": RIGHT,
        "cut.ipynb": RIGHT[:99],
        "essay.pdf": "%PDF",
        "../escape.ipynb": RIGHT,
        "bomb.ipynb": " " * 101_000_000,
        link: "right.py",
    }
    grade_into(write(tmp_path / "in.zip", zipped(files)), tmp_path / "out")
    graded = {"right": "10", "copier": "0", "deleter": "5", "other lab": "0", "exits": "5", "'=cmd()<b>": "10"}
    assert scores(tmp_path / "out") == graded | dict.fromkeys(["cut", "essay.pdf", "escape.ipynb", "bomb", "link"], "")
    assert all(row["reason"] for row in table(tmp_path / "out").values() if row["score"] != "10")
    assert "()<b>" not in (tmp_path / "out/index.html").read_text(encoding="utf-8")


def test_a_helper_is_importable_only_by_its_owner(tmp_path):
    uses = notebook("from tools import ONE", edited(TD0, "reward + ", "ONE * reward + "))
    files = {"ana_1_5_td.ipynb": uses, "ana_1_6_tools-1.py": "ONE = 1", "bo_2_7_td.ipynb": uses}
    grade_into(lay_out(tmp_path / "in", files), tmp_path / "out")
    assert scores(tmp_path / "out") == {"ana": "10", "bo": "5"}


def many(folder, count):
    return lay_out(folder, {f"s{n}.py": (WRONG_STATE if n % 3 else TD0) + f"# {n}" for n in range(count)})


def test_a_rerun_regrades_only_what_changed(tmp_path):
    source, out = many(tmp_path / "in", 4), tmp_path / "in/results"
    grade_into(source, out)
    cases = (out / ".rl-grader/cases.json").read_bytes()
    write(source / "s1.py", TD0)
    (source / "s2.py").unlink()
    assert "2 unchanged" in grade_into(source, out)
    assert scores(out) == {"s0": "10", "s1": "10", "s3": "10"} and len([*(out / "feedback").iterdir()]) == 3
    assert "unchanged" not in grade_into(source, out, "--assignment", write(source / "a.toml", "points.agent_end = 1"))
    assert set(scores(out).values()) == {"6"} and (out / ".rl-grader/cases.json").read_bytes() == cases


def test_the_batch_has_cases_of_its_own(tmp_path):
    grade_into(many(tmp_path / "in", 1), tmp_path / "out")
    (private,) = json.loads((tmp_path / "out/.rl-grader/cases.json").read_text())["drawn"].values()
    seen_in = "self.policy.tolist(), self.step_size, self.discount"
    info = max((case["info"] for case in private["agent_step"]), key=lambda info: len(info["policy"]))
    unseen = info["policy"], info["step_size"], info["discount"]
    write(tmp_path / "in/s0.py", step_begins_with(f"assert ({seen_in}) != {unseen}"))
    assert run_grade(tmp_path / "in/s0.py").returncode == 0
    grade_into(tmp_path / "in", tmp_path / "out")
    assert scores(tmp_path / "out") == {"s0": "5"}


def wait_for_pages(out, count):
    deadline = time.monotonic() + 60
    while len([*out.glob("feedback/*")]) < count and time.monotonic() < deadline:
        time.sleep(0.01)


def test_a_killed_run_resumes_to_the_same_grades_whatever_the_jobs(tmp_path):
    source = many(tmp_path / "in", 150)
    with subprocess.Popen([*GRADE, source, "--out", tmp_path / "killed"]) as process:
        wait_for_pages(tmp_path / "killed", 20)
        process.kill()
    assert process.returncode == -signal.SIGKILL and not (tmp_path / "killed/grades.csv").exists()
    assert "unchanged results were reused" in grade_into(source, tmp_path / "killed")
    grade_into(source, tmp_path / "whole", "--jobs", "1")
    assert (tmp_path / "killed/grades.csv").read_bytes() == (tmp_path / "whole/grades.csv").read_bytes()


def test_a_full_disk_leaves_no_half_written_file(tmp_path):
    resource = pytest.importorskip("resource")
    source, out = many(tmp_path / "in", 40), tmp_path / "out"
    full = run_grade(source, "--out", out, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40_000,) * 2))
    assert full.returncode == 2 and "Traceback" not in full.stderr
    assert {page.read_bytes()[-7:] for page in out.rglob("*.html")} == {b"</html>"}
    assert "reused" in grade_into(source, out) and len(table(out)) == 40


def test_files_that_are_not_ours_are_never_overwritten(tmp_path):
    source, out = many(tmp_path / "in", 2), tmp_path / "out"
    write(out / "feedback/mine.txt", "mine")
    grade_into(source, out)
    write(out / "grades.csv", "edited by hand")
    refused = run_grade(source, "--out", out)
    assert refused.returncode == 2 and "has been edited" in refused.stderr
    assert (out / "grades.csv").read_text() == "edited by hand" and (out / "feedback/mine.txt").exists()


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_without_confinement_a_batch_needs_a_waiver(tmp_path, monkeypatch):
    monkeypatch.setattr(launch, "FORKING", False)
    source, options = many(tmp_path / "in", 2), Options(tmp_path / "out")
    with pytest.raises(GraderError, match="--unconfined"):
        grade_class(source, load_assignment(None, []), options, print)
    assert not options.out.exists()
    grade_class(source, load_assignment(None, []), options._replace(unconfined=True), print)
    assert scores(options.out) == {"s0": "10", "s1": "7"}


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_a_submission_that_kills_the_graders_own_process_costs_no_other(tmp_path, monkeypatch):
    grade = work.Work.grade
    monkeypatch.setattr(
        dispatch.Work,
        "grade",
        lambda self, settings: psutil.Process().kill() if self.uploads[0].path == "s3.py" else grade(self, settings),
    )
    grade_class(many(tmp_path / "in", 30), load_assignment(None, []), Options(tmp_path / "out"), print)
    assert [student for student, status in scores(tmp_path / "out", "status").items() if status != "graded"] == ["s3"]


def test_a_cluster_gives_the_same_grades_though_a_worker_is_killed(tmp_path):
    from distributed import LocalCluster

    source = many(tmp_path / "in", 150)
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        command = [*GRADE, source, "--out", tmp_path / "cluster", "--scheduler", cluster.scheduler_address]
        with subprocess.Popen(command) as process:
            wait_for_pages(tmp_path / "cluster", 10)
            assert process.poll() is None
            psutil.Process(cluster.workers[0].pid).kill()
    grade_into(source, tmp_path / "local")
    assert process.returncode == 0 and table(tmp_path / "cluster") == table(tmp_path / "local")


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
    students = {cy = {due = 2027-03-10T00:00:00Z}, ed = {score = 3}, nobody = {score = 1}}"""
    source = lay_out(
        tmp_path / "submitted", files | {"ed/ps1/a.py": WRONG_STATE, "ana/ps2/timestamp.txt": stamps["cy"]}
    )
    said = grade_into(source, tmp_path / "out", "--assignment", write(tmp_path / "a.toml", toml))
    assert scores(tmp_path / "out", "final_score") == {"ana": "10", "bo": "8", "cy": "10", "di": "10", "ed": "3"}
    rows = table(tmp_path / "out")
    assert rows["bo"]["score"] == "10" and "timestamp.txt" in rows["di"]["reason"] and "'nobody' matches no one" in said
    assert "wrong-state-nudged" not in (tmp_path / "out" / rows["ed"]["feedback"]).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('lab = ["td0"]', "Did you mean 'labs'?"),
        ("[limits]\ncpu_second = 1", "Did you mean 'cpu_seconds'?"),
        ("[students.ana]\nscores = 1", "Did you mean 'score'?"),
        ("[points]\nagent_stp = 1", "Did you mean 'agent_step'?"),
        ("[late]\ndue = 2027-03-01T23:59:00", "offset from UTC"),
        ("[limits]\nmemory_mb = -1", "positive"),
        ('convention = "book"', "either, lesson, paper"),
        ('feedback = "all"', "full, mistakes or score"),
        ("students.ana.days_late = 1", "needs a [late] table"),
        ("labs = [", "a.toml"),
    ],
)
def test_a_wrong_assignment_file(tmp_path, toml, message):
    with pytest.raises(GraderError) as error:
        load_assignment(write(tmp_path / "a.toml", toml), [])
    assert message in str(error.value)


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
    arguments = lay_out(tmp_path / "in", files), "--out", tmp_path / "out", "--gradebook", tmp_path / "export.csv"
    assert "--column: one of 'Quiz (1)', 'TD (2)'" in run_grade(*arguments).stderr
    said = run_grade(*arguments, "--column", "TD").stderr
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
    source, out = lay_out(tmp_path / "in", files), tmp_path / "out"
    assert "matches no one" in grade_into(source, out, "--gradebook", write(tmp_path / "s.csv", sheet.format("")))
    assert (out / "upload.csv").read_bytes().decode("utf-8-sig") == sheet.format("700.00")
    grade_into(source, out)
    assert not (out / "upload.csv").exists()  # it would be out of date


def test_a_moodle_worksheet_in_another_language(tmp_path):
    sheet = "ID;Name;Status;Bewertung;Bestwertung;Zuletzt geändert\r\nTeilnehmer/in7;Bo B;ok;{};100,00;-\r\n"
    source = lay_out(tmp_path / "in", {"Bo B_7_assignsubmission_file/a.ipynb": WRONG})
    grade_into(
        source, tmp_path / "out", "--gradebook", write(tmp_path / "s.csv", sheet.format("")), "--column", "Bewertung"
    )
    assert (tmp_path / "out/upload.csv").read_bytes().decode("utf-8-sig") == sheet.format("70,00")


@pytest.mark.parametrize("stored", sorted((ROOT / "tests/stored").iterdir()), ids=lambda path: path.name)
def test_what_an_earlier_release_stored_still_opens(tmp_path, stored):
    folder = shutil.copytree(stored, tmp_path / "copy")
    before, seed = table(folder / "results"), json.loads((folder / "results/.rl-grader/cases.json").read_text())["seed"]
    grade_into(folder / "submissions", folder / "results", "--assignment", folder / "assignment.toml")
    assert table(folder / "results") == before
    assert json.loads((folder / "results/.rl-grader/cases.json").read_text())["seed"] == seed
