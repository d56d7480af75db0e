"""Hold a worker to its limits from outside, where the student's code cannot interfere."""

import signal
import sys
import threading
from contextlib import suppress

from grader.sandbox.launch import Process
from grader.sandbox.messages import TOO_BIG, TOO_SLOW, Failure, Limits
from grader.sandbox.scratch import MAX_SCRATCH_FILES, is_full

FIRST_TICK_SECONDS, TICK_SECONDS = 0.2, 0.05


def out_of_memory(limits: Limits) -> str:
    return f"It used more than the limit of {limits.memory_mb} MB of memory."


def out_of_scratch(limits: Limits) -> str:
    return f"It wrote more than the limit of {limits.scratch_mb} MB or {MAX_SCRATCH_FILES} files."


class Watchdog:
    """Counts time on the CPU and time asleep, but not time spent waiting for a CPU: a busy machine changes no grade."""

    def __init__(self, process: Process, limits: Limits) -> None:
        self._process, self._limits = process, limits
        self.verdict: Failure | None = None
        self._task: list[float] | None = None  # its patience; a new list for each task, None between tasks
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def begin(self, patience: float = 1) -> None:
        self._task = [patience]

    def rest(self) -> None:
        self._task = None

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def _watch(self) -> None:
        if self._stopped.wait(FIRST_TICK_SECONDS):
            return
        import psutil  # most submissions are done before the first tick

        with suppress(psutil.Error, OSError):
            worker = psutil.Process(self._process.pid)
            limits, memory_at_first = self._limits, worker.memory_info().rss
            task, cpu_at_start, asleep = None, 0.0, 0.0
            while not self.verdict and not self._stopped.wait(TICK_SECONDS):
                cpu = sum(worker.cpu_times()[:2])
                if task is not self._task:
                    task, cpu_at_start, asleep = self._task, cpu, 0.0
                # Only Linux tells reliably whether a process is waiting for a CPU.
                if sys.platform != "linux" or worker.status() != psutil.STATUS_RUNNING:
                    asleep += TICK_SECONDS
                if task and cpu - cpu_at_start > (allowed := task[0] * limits.cpu_seconds):
                    self.verdict = Failure(TOO_SLOW, f"It ran past the limit of {allowed:g} s of CPU time.")
                elif task and asleep - (cpu - cpu_at_start) > (allowed := task[0] * limits.wait_seconds):
                    self.verdict = Failure(TOO_SLOW, f"It waited past the limit of {allowed:g} s.")
                elif worker.memory_info().rss - memory_at_first > limits.memory_mb * 2**20:
                    self.verdict = Failure(TOO_BIG, out_of_memory(limits))
                elif is_full(self._process.scratch, limits.scratch_mb * 2**20):
                    self.verdict = Failure(TOO_BIG, out_of_scratch(limits))
            if self.verdict:
                if self.verdict.kind == TOO_SLOW and sys.platform != "win32":
                    worker.send_signal(signal.SIGINT)  # it answers with the line that it is on
                    self._stopped.wait(10 * TICK_SECONDS)
                worker.kill()
