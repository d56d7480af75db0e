"""The `grade` command's entry point."""

import gc
import os
import sys

from grader.sandbox import launch


def main() -> None:
    if any(argument.lower().endswith((".ipynb", ".py")) for argument in sys.argv[1:2]):
        launch.prestart()
    for threads in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):  # our sums are tiny, and a fork of their pools can hang
        os.environ.setdefault(threads, "1")
    gc.set_threshold(50_000)  # importing and judging make many objects, and few cycles
    from grader.commands.cli import cli

    try:
        cli(prog_name="grade")
    finally:
        gc.freeze()  # spares the collection at exit


if __name__ == "__main__":
    main()
