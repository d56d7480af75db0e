"""A process pool whose workers start quickly and do not outlive their parent."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ProcessPoolExecutor

MAX_JOBS_ON_WINDOWS = 61  # it can wait on no more processes than that


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def process_pool(jobs: int) -> ProcessPoolExecutor:
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    jobs = min(jobs, MAX_JOBS_ON_WINDOWS) if sys.platform == "win32" else jobs
    return ProcessPoolExecutor(jobs, context, initializer=_follow_parent)


def _follow_parent() -> None:
    def leave_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    gc.freeze()  # or collections would touch, and so copy, every inherited page
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a worker without a traceback
    threading.Thread(target=leave_with_parent, daemon=True).start()
