"""Time rl-grader beside nbgrader and Otter: python tests/benchmark/run.py [FOLDER FOR THE ENVIRONMENTS]"""

import json
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil
from notebooks import answer, real_sized, small, write
from peers import PEER_CLASS, Nbgrader, Otter, environment, run, start

PROJECT = Path(__file__).parents[2]
CLASS, ROUNDS = 500, 5


def seconds(command, folder, exit_code=0):
    began = time.perf_counter()
    process = start(command, folder)
    process.communicate()
    assert process.returncode == exit_code, command
    return time.perf_counter() - began


def peak_megabytes(command, folder):
    """The largest sum of all its processes' resident memory."""
    process, peak = start(command, folder), 0
    while process.poll() is None:
        try:
            parent = psutil.Process(process.pid)
            peak = max(peak, sum(each.memory_info().rss for each in (parent, *parent.children(recursive=True))))
        except psutil.Error:
            continue
    return peak / 1e6


def peer_batch(peer, round):
    """Seconds a notebook on two processes, without their start-up."""
    numbers = range(round * PEER_CLASS, (round + 1) * PEER_CLASS)
    processes = [start(peer.batch(numbers[half::2]), peer.folder) for half in (0, 1)]
    results = [process.communicate()[0].split()[-2:] for process in processes]
    assert sum(int(right) for _, right in results) == PEER_CLASS // 5, results
    return max(float(taken) for taken, _ in results) / PEER_CLASS


def our_batch(grade, folder, name, right=CLASS // 5):
    """Seconds a notebook, start-up included."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    taken = seconds([grade, name, "--out", "out", "--jobs", "2"], folder)
    reports = [json.loads(line) for line in (folder / "out/results.jsonl").read_text().splitlines()]
    assert sum(report["score"] == report["max_score"] for report in reports) == right
    return taken / len(reports)


def main(environments, folder):
    peers = [peer(environments, folder / peer.name, 3 * PEER_CLASS) for peer in (Nbgrader, Otter)]
    ours = environment(environments / "rl-grader", [PROJECT, "notebook"])  # with Jupyter beside it
    run([ours / "pip", "install", "--quiet", "--no-deps", "--force-reinstall", PROJECT], folder)
    grade = ours / "grade"
    for number in range(CLASS):
        write(folder / f"small/s{number}.ipynb", small(number))
        write(folder / f"real/s{number}.ipynb", real_sized(number))
    first = seconds([grade, "small/s1.ipynb"], folder, exit_code=1)

    def one(size, number):
        return lambda round: seconds([grade, f"{size}/s{number}.ipynb"], folder, int(not answer(number)[1]))

    single = {"right": one("small", 0), "wrong, named": one("small", 2), "wrong, formula recovered": one("small", 9)}
    single |= {"real-sized, wrong": one("real", 2)}
    single |= {peer.name: lambda round, peer=peer: seconds(peer.one(round), peer.folder) for peer in peers}
    batch = {"small notebooks": lambda round: our_batch(grade, folder, "small")}
    batch |= {"real-sized notebooks": lambda round: our_batch(grade, folder, "real")}
    batch |= {peer.name: lambda round, peer=peer: peer_batch(peer, round) for peer in peers}
    for title, timers, rounds in (("One notebook", single, ROUNDS), (f"A class of {CLASS}, a notebook", batch, 3)):
        times = [{name: timer(round) for name, timer in timers.items()} for round in range(rounds)]
        medians = {name: statistics.median(each[name] for each in times) for name in timers}
        medians = {"first run after installing": first, **medians} if timers is single else medians
        print(f"\n| {title} | Median | The faster peer takes |\n|---|---|---|")
        for name, median in medians.items():
            print(f"| {name} | {median * 1000:.1f} ms | {min(medians[peer.name] for peer in peers) / median:.1f} × |")
    print("\n| Memory, one notebook | All processes |\n|---|---|")
    print(f"| rl-grader | {peak_megabytes([grade, 'small/s9.ipynb'], folder):.0f} MB |")
    for peer in peers:
        print(f"| {peer.name} | {peak_megabytes(peer.one(0), peer.folder):.0f} MB |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch).absolute() / "environments", Path(scratch))
