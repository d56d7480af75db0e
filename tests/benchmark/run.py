"""Time rl-grader beside nbgrader and Otter: python tests/benchmark/run.py [td0] [made] [dqn]"""

import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from commands import class_seconds, peak_megabytes, seconds
from notebooks import DQN, MADE, TD0, real_sized, unlike_any_other, write
from peers import Nbgrader, Otter

CLASS, ROUNDS = 500, 3
ASSIGNMENTS = {"td0": TD0, "made": MADE, "dqn": DQN}


def rows(ours, theirs):
    """All take turns in each round. A ratio is to the faster peer of the same round."""
    rounds = [{name: timer(round) for name, timer in (ours | theirs).items()} for round in range(ROUNDS)]
    peers = " | ".join(f"{statistics.median(each[name] for each in rounds) * 1000:.0f} ms" for name in theirs)
    for name in ours:
        ratios = sorted(min(each[peer] for peer in theirs) / each[name] for each in rounds)
        median = statistics.median(each[name] for each in rounds)
        print(f"| {name} | {median * 1000:.1f} ms | {peers} | {ratios[0]:.1f} to {ratios[-1]:.1f} |", flush=True)


def compare(name, folder):
    assignment, options = ASSIGNMENTS[name], []
    peers = {peer.__name__: peer(assignment, folder / peer.__name__, ROUNDS) for peer in (Nbgrader, Otter)}
    forms = {"": assignment.small}
    if name == "td0":
        forms |= {", real-sized": real_sized, ", no two alike": unlike_any_other}
    if name == "made":
        forms, options = {"": lambda n: peers["Nbgrader"].notebook(assignment.answer(n))}, ["--lab", "lab"]
        making = seconds(["grade", "make", peers["Nbgrader"].source, "--out", "lab"], folder)
        grading = seconds(peers["Otter"].one(0), peers["Otter"].folder)
        print(f"| `grade make` | {making:.1f} s | | | {making / grading:.1f} of Otter's gradings |")
    for form, notebook in forms.items():
        for number in range(CLASS):
            write(folder / f"class{form}/s{number}.ipynb", notebook(number))

    def one(form, number):
        command = ["grade", f"class{form}/s{number}.ipynb", *options]
        return lambda round: statistics.median(seconds(command, folder, int(number % 5 > 0)) for _ in range(3))

    def peer_one(peer, round):
        return seconds(peer.one(round), peer.folder)

    def batch(form, round):
        return class_seconds(folder, f"class{form}", *options)

    singles = {f"{name}: one notebook, right": one("", 0), f"{name}: one notebook, wrong": one("", 2)}
    if name == "td0":
        singles |= {"td0: one, formula recovered": one("", 9), "td0: one, real-sized": one(", real-sized", 2)}
    rows(singles, {each: partial(peer_one, peer) for each, peer in peers.items()})
    batches = {f"{name}: a class of {CLASS}{form}": partial(batch, form) for form in forms}
    rows(batches, {each: peer.class_seconds for each, peer in peers.items()})
    memory = [peak_megabytes(["grade", "class/s9.ipynb", *options], folder)]
    memory += [peak_megabytes(peer.one(0), peer.folder) for peer in peers.values()]
    print(f"| {name}: memory, one notebook | {' | '.join(f'{each:.0f} MB' for each in memory)} | |")


if __name__ == "__main__":
    print("| Work | rl-grader | nbgrader | Otter | Times as fast |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or ASSIGNMENTS:
        with tempfile.TemporaryDirectory() as scratch:
            compare(name, Path(scratch))
