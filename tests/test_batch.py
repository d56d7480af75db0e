"""A class, from a platform's download to its results."""

import json
import shutil
import signal
import stat
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager
from unittest.mock import patch

import psutil
import pytest
from classes import RIGHT, grade_here, grade_into, many, read_csv, scores, table, zipped
from helpers import GRADE, ROOT, TD0, WRONG_STATE, notebook, reference, run_grade, step_begins_with, write

import grader
from grader.classroom import choice, cluster, store
from grader.classroom.assignment import load_assignment
from grader.classroom.batch import Options, grade_class
from grader.errors import GraderError
from grader.sandbox import launch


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
    info = max((case["info"] for case in private["TDAgent"]), key=lambda info: len(info["policy"]))
    unseen = info["policy"], info["step_size"], info["discount"]
    write(tmp_path / "in/s0.py", step_begins_with(f"assert ({seen_in}) != {unseen}, self.policy.tolist()"))
    assert grader.grade(tmp_path / "in/s0.py").passed
    grade_into(tmp_path / "in", tmp_path / "out")
    assert scores(tmp_path / "out", "td0.agent_step") == {"s0": "0"}
    (page,) = (path.read_text(encoding="utf-8") for path in tmp_path.glob("out/feedback/*"))
    assert "hidden case" in page and "AssertionError" not in page and str(info["policy"][0])[1:-1] not in page


CLASS = 24  # enough that a run can be stopped part of the way through


@pytest.fixture(scope="module")
def grades(tmp_path_factory):
    """Those of a run that nothing disturbs, on one process."""
    folder = tmp_path_factory.mktemp("whole")
    grade_into(many(folder / "in", CLASS), folder / "out", "--jobs", "1")
    return table(folder / "out")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)


def wait_for_pages(out, count):
    wait_until(lambda: len([*out.glob("feedback/*")]) >= count)


def test_a_killed_run_resumes_to_the_same_grades_whatever_the_jobs(tmp_path, grades):
    source = many(tmp_path / "in", CLASS)
    with subprocess.Popen([*GRADE, source, "--out", tmp_path / "killed"]) as process:
        wait_for_pages(tmp_path / "killed", 3)
        process.kill()
    assert process.returncode == -signal.SIGKILL and not (tmp_path / "killed/grades.csv").exists()
    assert "unchanged results were reused" in grade_into(source, tmp_path / "killed")
    assert table(tmp_path / "killed") == grades


def test_a_full_disk_leaves_no_half_written_file(tmp_path):
    resource = pytest.importorskip("resource")
    source, out = many(tmp_path / "in", CLASS), tmp_path / "out"
    full = run_grade(source, "--out", out, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40_000,) * 2))
    assert full.returncode == 2 and "Traceback" not in full.stderr
    assert {page.read_bytes()[-7:] for page in out.rglob("*.html")} == {b"</html>"}
    assert "reused" in grade_into(source, out) and len(table(out)) == CLASS


def test_files_that_are_not_ours_are_never_overwritten(tmp_path):
    out = tmp_path / "out"
    write(out / "feedback/mine.txt", "mine")
    grade_here(tmp_path, {"a.py": TD0})
    write(out / "grades.csv", "edited by hand")
    refused = run_grade(tmp_path / "in", "--out", out)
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
    grade = choice.grade_work
    monkeypatch.setattr(
        choice,
        "grade_work",
        lambda work, settings: psutil.Process().kill() if work.items[0].path == "s3.py" else grade(work, settings),
    )
    grade_class(many(tmp_path / "in", 8), load_assignment(None, []), Options(tmp_path / "out"), print)
    assert [student for student, status in scores(tmp_path / "out", "status").items() if status != "graded"] == ["s3"]


@pytest.mark.slow
def test_a_cluster_gives_the_same_grades_though_a_worker_is_killed(tmp_path, grades):
    from distributed import LocalCluster

    source = many(tmp_path / "in", CLASS)
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        command = [*GRADE, source, "--out", tmp_path / "cluster", "--scheduler", cluster.scheduler_address]
        with subprocess.Popen(command) as process:
            wait_for_pages(tmp_path / "cluster", 1)
            assert process.poll() is None
            psutil.Process(cluster.workers[0].pid).kill()
    assert process.returncode == 0 and table(tmp_path / "cluster") == grades


def test_a_second_run_into_the_same_folder_is_refused(tmp_path):
    source, out = many(tmp_path / "in", 2), tmp_path / "out"
    with store.opened(out):
        refused = run_grade(source, "--out", out)
    assert refused.returncode == 2 and "Another run is writing" in refused.stderr and not (out / "feedback").exists()
    grade_here(tmp_path, {})


def visible(out):
    return {path: path.read_bytes() for path in out.rglob("*.*") if ".rl-grader" not in path.parts}


@pytest.mark.parametrize("name", ["feedback/c-*", "files.csv", "upload.csv"])
def test_an_edited_file_stops_a_regrade_before_any_is_replaced(tmp_path, name):
    grade_here(tmp_path, dict.fromkeys(["a.py", "b.py", "c.py"], TD0), gradebook="Student,ID,Section,TD (1)\na,1,A,")
    write(next((tmp_path / "out").glob(name)), "edited")
    before = visible(tmp_path / "out")
    with pytest.raises(GraderError, match="has been edited"):
        grade_here(tmp_path, dict.fromkeys(["a.py", "b.py", "c.py"], WRONG_STATE))
    assert visible(tmp_path / "out") == before


def test_a_stopped_regrade_leaves_the_earlier_results_whole(tmp_path, monkeypatch):
    names, out = [f"s{n}.py" for n in range(9)], tmp_path / "out"
    grade_here(tmp_path, dict.fromkeys(names, TD0))
    before = visible(out)
    with patch("grader.classroom.outputs.grades_csv", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        grade_here(tmp_path, dict.fromkeys(names, WRONG_STATE))
    assert visible(out) == before
    assert "9 unchanged" in grade_here(tmp_path, {})
    assert set(scores(out).values()) == {"7"} and all(b"7/10" in page.read_bytes() for page in out.glob("feedback/*"))


def test_a_cluster_with_no_workers(tmp_path, monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 1)
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as empty,
        pytest.raises(GraderError, match="has no workers"),
    ):
        grade_here(tmp_path, {"a.py": TD0}, scheduler=empty.scheduler_address)


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.slow
def test_a_run_that_loses_its_scheduler_can_be_resumed(tmp_path):
    source, out, card = many(tmp_path / "in", CLASS), tmp_path / "out", tmp_path / "scheduler.json"
    dask, here = [sys.executable, "-m", "dask"], ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", card]
    with (
        running(*dask, "scheduler", *here, "--port", "0", "--dashboard-address", "127.0.0.1:0") as scheduler,
        running(*dask, "worker", *here, "--nthreads", "1", "--no-nanny"),
    ):
        wait_until(lambda: card.exists() and card.read_text().endswith("}"))
        with running(*GRADE, source, "--out", out, "--scheduler", json.loads(card.read_text())["address"]) as process:
            wait_for_pages(out, 1)
            scheduler.kill()
            said = process.communicate(timeout=60)[1]
    assert process.returncode == 2 and "was lost" in said and "Traceback" not in said
    assert "reused" in grade_into(source, out) and {*scores(out, "status").values()} == {"graded"}


@pytest.mark.parametrize(
    "stored", sorted(each.parent for each in ROOT.glob("tests/stored/*/results")), ids=lambda path: path.name
)
def test_what_an_earlier_release_stored_still_opens(tmp_path, stored):
    folder = shutil.copytree(stored, tmp_path / "copy")
    before, seed = table(folder / "results"), json.loads((folder / "results/.rl-grader/cases.json").read_text())["seed"]
    grade_into(folder / "submissions", folder / "results", "--assignment", folder / "assignment.toml")
    assert table(folder / "results") == before
    for marks in stored.glob("results/marks.csv"):
        assert read_csv(folder / "results/marks.csv") == read_csv(marks)
    assert json.loads((folder / "results/.rl-grader/cases.json").read_text())["seed"] == seed
