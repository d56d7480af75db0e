"""The `grade` command's entry point."""

import sys

from grader.sandbox import launch


def main() -> None:
    if launch.FORKING and any(argument.endswith((".ipynb", ".py")) for argument in sys.argv[1:2]):
        launch.fork_server()  # it imports numpy on another core while we import the rest
    from grader.cli import cli

    cli(prog_name="grade")


if __name__ == "__main__":
    main()
