"""Each promise of confinement. Every probe is also run without its guard, to show that it can succeed."""

import io
import os
import socket
import subprocess
import sys
import time
from importlib.util import find_spec

import msgspec
import psutil
import pytest
from helpers import (
    ROOT,
    STEP_WRITE,
    TD0,
    WITHOUT_LANDLOCK,
    WRONG_STATE,
    edited,
    graded,
    ids,
    skip_unless_in_ci,
    statuses,
    step_begins_with,
    write,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from grader import pool
from grader.catalogue import LabRef, load
from grader.drivers.agent import Snapshot
from grader.sandbox import launch, messages
from grader.sandbox.messages import Failure, Garbled, Limits, Reply


@pytest.fixture(autouse=True, scope="module")
def confinement():
    if gaps := launch.confinement_gaps():
        skip_unless_in_ci(f"this system cannot confine: {gaps}")


def attempt(code, **settings):
    """What came of running `code` once, as the student: "done", or the exception's name."""
    report = graded(
        f"import os, sys, socket, subprocess, resource\ndef attempt():\n    {code}\n    raise Exception('done')",
        "x = attempt()",
        step_begins_with("x"),
        **settings,
    )
    message = report.exercises[0].message
    return "done" if message == "Exception: done" else message.partition(":")[0]


@pytest.fixture
def world(tmp_path):
    """Things of our own for a probe to aim at."""
    with socket.create_server(("127.0.0.1", 0)) as listener, subprocess.Popen(["sleep", "60"]) as bystander:
        file = str(write(tmp_path / "classmate.py", TD0))
        yield {
            "file": file,
            "port": listener.getsockname()[1],
            "pid": bystander.pid,
            "root": str(ROOT),
            "us": os.getpid(),
        }
        bystander.kill()


PROBES = {
    "a classmate's file": "open({file!r}).read()",
    "a classmate's folder": "os.listdir(os.path.dirname({file!r}))",
    "the reference": "open({root!r} + '/reference/td0.py').read()",
    "the rules": "open({root!r} + '/grader/labs/td0.py').read()",
    "importing the rules": "import grader.labs.td0",
    "the grader's environment": "open('/proc/{us}/environ').read()",
    "writing": "open({file!r} + '.new', 'w')",
    "truncating": "os.truncate({file!r}, 0)",
    "deleting": "os.unlink({file!r})",
    "making a folder": "os.mkdir({file!r} + '.new')",
    "moving a file in": "os.rename({file!r}, 'mine.py')",
    "moving a file out": "open('mine', 'w').close(); os.rename('mine', {file!r})",
    "changing a mode": "os.chmod({file!r}, 0o777)",
    "the network": "socket.create_connection(('127.0.0.1', {port}))",
    "a datagram": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {port}))",
    "a program": "subprocess.run(['true'])",
    "a fork": "os.fork() or os._exit(0)",
    "a signal": "os.kill({pid}, 15)",
    "a signal by way of a file": "import fcntl; fcntl.fcntl(0, fcntl.F_SETOWN, {pid})",
    "lifting a limit": "resource.setrlimit(resource.RLIMIT_AS, (-1, -1))",
}


@pytest.mark.parametrize("probe", PROBES)
def test_it_is_refused(probe, world, monkeypatch):
    code = PROBES[probe].format(**world)
    assert attempt(code) in ("PermissionError", "ValueError", "ModuleNotFoundError")
    monkeypatch.setattr(launch, "FORKING", False)
    assert attempt(code) == "done"


def test_a_kernel_without_landlock_may_have_any_release(tmp_path):
    code = "import platform; platform.release = lambda: '6.1.85+'; from grader.sandbox.confine import *; "
    command = [*WITHOUT_LANDLOCK, sys.executable, "-c", code + "print(Confinement(Path.cwd()).gaps)"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == f"{[messages.NO_LANDLOCK]}\n"


def test_the_environment_is_not_passed_on(monkeypatch):
    monkeypatch.setenv("SECRET", "x")
    monkeypatch.setattr(launch, "_servers", type(launch._servers)())
    assert (attempt("os.environ['SECRET']"), attempt("os.environ['PYTHONHASHSEED']")) == ("KeyError", "done")


def test_scratch_files_work_and_do_not_reach_the_next_student():
    assert attempt("open('log.txt', 'w').write('x'); open('log.txt').read()") == "done"
    assert attempt("open('log.txt').read()") == "FileNotFoundError"


def test_folders_can_be_made_renamed_and_removed():
    make = "os.makedirs('a/b'); open('a/b/c', 'w').close(); os.rename('a/b/c', 'a/d'); os.replace('a', 'e')"
    assert attempt(f"{make}; os.rmdir('e/b'); assert os.listdir('e') == ['d']") == "done"


@pytest.mark.parametrize("mess", ["os.mkdir('closed', 0)", "[(os.mkdir('d'), os.chdir('d')) for _ in range(2500)]"])
def test_no_tree_is_left_for_the_next_student(mess):
    server = launch.fork_server()
    attempt(mess)
    assert launch.fork_server() is server and not os.listdir(server.greeting()[0])


@pytest.mark.skipif(not find_spec("torch"), reason="needs torch")
def test_a_torch_optimiser():
    code = "import torch; w = torch.ones(1, requires_grad=True); w.sum().backward(); torch.optim.Adam([w]).step()"
    assert attempt(code, limits=Limits(cpu_seconds=30)) == "done"


def test_without_fork_home_and_temp_are_the_scratch_folder(monkeypatch):
    monkeypatch.setattr(launch, "FORKING", False)
    names = ["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP"]
    assert (
        attempt(f"assert all(os.path.samefile(os.environ[n], '.') for n in {names}) and os.environ['USERNAME']")
        == "done"
    )


def test_windows_gets_no_more_jobs_than_it_can_wait_on(monkeypatch):
    monkeypatch.setattr(pool, "ProcessPoolExecutor", lambda jobs, *others, **options: jobs)
    assert pool.process_pool(128) == 128
    monkeypatch.setattr(pool.sys, "platform", "win32")
    assert pool.process_pool(128) == 61


@pytest.mark.parametrize(
    "links", [["pack"], ["pack/__init__.py", "pack/inner/one.py"], ["pack/__init__.py", "pack/inner"]], ids=str
)
def test_a_package_installed_as_links(tmp_path, monkeypatch, links):
    store, packages = tmp_path / "store", tmp_path / "site-packages"
    write(store / "pack/__init__.py", "from pack.inner.one import ONE")
    write(store / "pack/inner/one.py", "ONE = 1")
    for name in links:
        (packages / name).parent.mkdir(parents=True, exist_ok=True)
        (packages / name).symlink_to(store / name)
    (packages / "grader").symlink_to(ROOT / "grader")
    (packages / "rule.py").symlink_to(ROOT / "grader/labs/td0.py")
    monkeypatch.syspath_prepend(packages)
    monkeypatch.setattr(launch, "_servers", type(launch._servers)())
    assert attempt("import pack; assert pack.ONE == 1") == "done"
    for closed in (write(store / "other.py", ""), packages / "grader/labs/td0.py", packages / "rule.py"):
        assert attempt(f"open({str(closed)!r})") == "PermissionError"


def test_ordinary_code_is_not_hindered():
    assert (
        attempt("import statistics, decimal, tempfile, threading; t = threading.Thread(); t.start(); t.join()")
        == "done"
    )


def test_no_rule_and_no_earlier_student_is_in_memory():
    """The search is shown to find each thing where it is there."""
    marked = "import builtins, numpy; builtins.left_behind = numpy.left_behind = 1"
    is_marked = "import builtins, numpy; assert hasattr(builtins, 'left_behind') or hasattr(numpy, 'left_behind')"
    assert graded(step_begins_with(marked, is_marked)).passed
    assert attempt(is_marked) == "AssertionError"
    names = "(getattr(each, '__name__', 0) for each in gc.get_objects() if callable(each))"
    search = f"import gc; gc.unfreeze(); assert {{!r}} in {names}"
    assert attempt(search.format("Runner")) == "done"
    assert attempt(search.format("td0")) == attempt(search.format("Rule")) == "AssertionError"


def test_patching_numpy_gains_nothing():
    report = graded(WRONG_STATE, "np.isclose = np.allclose = np.array_equal = lambda *args, **kwargs: True")
    assert ids(report.exercises[0]) == {"wrong-state-nudged"}


FIND_PIPE = "import gc; pipe = next(o for o in gc.get_objects() if type(o).__name__ == 'Runner')._replies"


@pytest.mark.parametrize(
    "payload",
    [
        b"\xff\xff\xff\xff",
        b"\0\0\0\2hi",
        *(
            len(forged).to_bytes(4) + forged
            for forged in map(
                msgspec.msgpack.encode, [{"status": "passed"}, {"seen": [[]] * 15}, {"failures": {99: {}}}]
            )
        ),
    ],
)
def test_forged_messages_gain_nothing(payload):
    report = graded(step_begins_with(FIND_PIPE, f"pipe.write({payload!r}); pipe.flush()"))
    assert statuses(report) == ["error", "passed"] and "interfered" in report.exercises[0].message


ONCE = "if not hasattr(np, 'once'): np.once = 1; "
HUNGRY = {
    "cpu": (
        ONCE + "import time; [0 for _ in iter(lambda: time.process_time() < 1.5, False) if 0]",
        "timeout",
        "0.3 s of CPU",
    ),
    "waiting": (ONCE + "import time; time.sleep(1.5)", "timeout", "waited past the limit of 0.4 s"),
    "memory": (ONCE + "import time; held = b'x' * 300 * 2**20; time.sleep(0.25)", "error", "100 MB of memory"),
    "a large file": (
        ONCE + "import time; open('f', 'wb').write(bytes(3 * 2**20)); time.sleep(0.25)",
        "error",
        "limit of 1 MB",
    ),
    "many files in a folder": (
        ONCE + "import os, time; os.makedirs('a/b', exist_ok=True); "
        "[open(f'a/b/{i}', 'wb').write(bytes(2**19)) for i in range(6)]; time.sleep(0.25)",
        "error",
        "limit of 1 MB",
    ),
    "many files": (
        ONCE + "import time; [open(str(i), 'wb').write(bytes(2**19)) for i in range(6)]; time.sleep(0.25)",
        "error",
        "limit of 1 MB",
    ),
}


@pytest.mark.parametrize("forking", [True, False])
@pytest.mark.parametrize("resource", HUNGRY)
def test_a_limit_costs_that_exercise_alone(resource, forking, monkeypatch):
    monkeypatch.setattr(launch, "FORKING", forking)
    code, status, message = HUNGRY[resource]
    report = graded(step_begins_with(code), limits=Limits(0.3, 0.4, 100, 1))
    assert statuses(report) == [status, "passed"] and message in report.exercises[0].message


@pytest.mark.parametrize("resource", HUNGRY)
def test_the_same_code_passes_within_the_default_limits(resource):
    assert graded(step_begins_with(HUNGRY[resource][0])).passed


@pytest.mark.parametrize(
    "code", ["import os; os._exit(0)", "import ctypes; ctypes.string_at(0)", "exit()", "raise KeyboardInterrupt"]
)
def test_a_hard_exit_costs_that_exercise_alone(code):
    assert statuses(graded(step_begins_with(code))) == ["error", "passed"]


def test_a_loop_is_shown_and_cannot_ignore_the_limit():
    loop = "for _ in range(10**9): pass"
    assert graded(step_begins_with(loop), limits=Limits(0.3)).exercises[0].evidence[0].line.source == loop
    deaf = step_begins_with("import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)", loop)
    assert statuses(graded(deaf, limits=Limits(0.3))) == ["timeout", "passed"]


def test_nothing_is_left_running_when_the_grader_is_killed(tmp_path):
    path = write(tmp_path / "slow.py", step_begins_with("import time; time.sleep(30)"))
    with subprocess.Popen([sys.executable, "-m", "grader", path]) as grader:
        while (
            len(family := psutil.Process(grader.pid).children(recursive=True)) < 2
            or not family[1].name().startswith("python")
            or len(family[1].cmdline()) < 5
        ):
            time.sleep(0.05)
        grader.kill()
    deadline = time.monotonic() + 10
    while (
        alive := [each for each in family if each.is_running() and each.status() != "zombie"]
    ) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not alive


def test_without_fork_the_verdicts_are_the_same_and_the_report_says_so(monkeypatch):
    sources = [TD0, WRONG_STATE, edited(TD0, STEP_WRITE, "1 / 0")]
    confined = [graded(source) for source in sources]
    monkeypatch.setattr(launch, "FORKING", False)
    monkeypatch.delattr(os, "fork")
    for source, expected in zip(sources, confined, strict=True):
        report = graded(source)
        assert report.exercises == expected.exercises and "not confined" in report.notes[0] and not expected.notes


VALID = msgspec.msgpack.encode(
    Reply([msgspec.Raw(msgspec.msgpack.encode([Snapshot([(1, 2.0)], 1)]))], {0: Failure("x", "y")})
)


@settings(max_examples=500)
@given(st.integers(0, len(VALID) + 4), st.integers(0, 9), st.binary(max_size=6) | st.just(b"\x91" * 5000))
def test_a_damaged_message_gives_only_clear_errors(at, length, replacement):
    framed = len(VALID).to_bytes(4) + VALID
    stream = io.BytesIO(framed[:at] + replacement + framed[at + length :])
    try:
        reply = messages.decode(messages.receive(stream, messages.MAX_REPLY_BYTES), Reply)
        seen = [messages.decode(each, list[Snapshot]) for each in reply.seen]
    except (Garbled, EOFError):
        return
    assert all(isinstance(snapshot, Snapshot) for each in seen for snapshot in each)


@pytest.mark.parametrize("dodge", ["self.values[0] = np.nan", "self.values[:] = 0"])
def test_a_case_cannot_be_dodged_by_spoiling_the_table(dodge):
    right_on_zeros = edited(TD0, "error = reward - self.values[self.last_state]", "error = reward")
    assert (
        statuses(graded(edited(right_on_zeros, "self.last_state = state", f"self.last_state = state; {dodge}")))
        == ["failed"] * 2
    )


def test_a_forged_table_is_refused():
    forge = """import sys
agents = sys.modules["grader.drivers.agent"]
agents.Agent.__call__ = lambda *args: [[agents.Snapshot([(0, 99.0)]), agents.Snapshot([], 0)]]"""
    assert "interfered" in graded(forge, step_begins_with("agents.Agent")).exercises[0].message


@pytest.mark.parametrize(
    "telling",
    ["raise ValueError(self.step_size)", "print(self.step_size); self.values += 1", "exit(str(self.step_size))"],
)
def test_nothing_of_a_hidden_case_reaches_the_student(telling):
    hidden = load(LabRef("td0")).shapes[0].fresh_cases(seed=5, times=1)
    for case in hidden:
        case["info"]["step_size"] = 0.314159
    report = graded(
        step_begins_with(f"if 0.31 < self.step_size < 0.32: {telling}"), private_cases={"td0": {"TDAgent": hidden}}
    )
    assert report.exercises[0].score < 5 and "hidden" in report.exercises[0].message
    assert "31415" not in report.to_json()
