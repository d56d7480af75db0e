"""Run and measure commands: those of this environment, unless one is given by its path."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent


def start(command, folder):
    """With its environment first on the path, where the peers look for their tools and their kernel."""
    variables = os.environ | {"PATH": f"{(BIN / command[0]).parent}{os.pathsep}{os.environ['PATH']}"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*map(str, command)], cwd=folder, env=variables, text=True, **pipes)


def seconds(command, folder, exit_code=0):
    began = time.perf_counter()
    process = start(command, folder)
    output = process.communicate()
    assert process.returncode == exit_code, (command, output)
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
        time.sleep(0.002)
    return peak / 1e6


def class_seconds(folder, name, *options):
    """For each notebook, start-up included. Every fifth student must pass, and no other."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    taken = seconds(["grade", name, "--out", "out", "--jobs", "2", *options], folder)
    reports = [json.loads(line) for line in (folder / "out/results.jsonl").read_text().splitlines()]
    assert sum(report["score"] == report["max_score"] for report in reports) == len(reports) // 5, name
    return taken / len(reports)
