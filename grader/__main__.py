"""The `grade` command's entry point."""

import gc
import os
import sys

from grader.sandbox import launch


def main() -> None:
    if any(argument.lower().endswith((".ipynb", ".py")) for argument in sys.argv[1:2]):
        launch.prestart()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our fits are tiny, and its idle threads spin
    gc.set_threshold(50_000)  # importing and judging make many objects, and few cycles
    from grader.commands.cli import cli

    try:
        cli(prog_name="grade")
    finally:
        gc.freeze()  # spares the collection at exit


if __name__ == "__main__":
    main()
