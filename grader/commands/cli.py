"""The `grade` command. Each subcommand imports what it needs, since imports are most of a short run's time."""

import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from grader.errors import GraderError

if TYPE_CHECKING:
    from grader.classroom.assignment import Assignment
    from grader.report.results import Report

FILE = click.Path(path_type=Path, readable=False)
lab_option = click.option("--lab", "labs", multiple=True, metavar="LAB", help="A name, folder or file. Repeatable.")
assignment_option = click.option("--assignment", type=FILE, metavar="TOML", help="Labs, points and lateness.")


class Grade(click.Group):
    """`grade FILE` is short for `grade run FILE`, and our own errors end in one line and exit code 2."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in (*self.commands, "-h", "--help", "--version"):
            args = ["run", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="replace")
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except KeyboardInterrupt:
            say("Stopped. For a class, the same command goes on from here.")
        except OSError as error:
            say(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
        except GraderError as error:
            say(str(error))
        sys.exit(2)


def say(message: str, stream: TextIO | None = None) -> None:
    from grader.report.results import printable

    click.echo(printable(message), stream, err=True)


@click.group(cls=Grade, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="rl-grader")
def cli() -> None:
    """Grade reinforcement-learning labs, and say which mistake was made.

    \b
    grade NOTEBOOK                   one notebook or script
    grade make SOLVED --out DIR      a lab of your own
    grade FOLDER_OR_ZIP --out DIR    a class (options: grade run --help)
    """


@cli.command()
@click.argument("path", type=FILE)
@lab_option
@assignment_option
@click.option("--json", "as_json", is_flag=True, help="One file: print the report as JSON.")
@click.option("--html", type=FILE, metavar="OUT", help="One file: also write a feedback page.")
@click.option("--out", type=FILE, metavar="DIR", help="A class: where the results go.")
@click.option(
    "--jobs", type=click.IntRange(1, 512), metavar="N", help="A class: processes to use [default: all cores]."
)
@click.option("--gradebook", type=FILE, metavar="CSV", help="A class: the platform's gradebook, to fill in.")
@click.option("--column", metavar="TITLE", help="A class: the gradebook's column, if that is not plain.")
@click.option("--roster", type=FILE, metavar="CSV", help="A class: GitHub Classroom's roster, to link usernames.")
@click.option(
    "--layout", multiple=True, metavar="PATH", help="A class: where students are, as in '*/{student}'. Repeatable."
)
@click.option("--scheduler", metavar="ADDRESS", help="A class: grade on this Dask cluster.")
@click.option("--unconfined", is_flag=True, help="A class: grade even where students' code cannot be confined.")
def run(
    path: Path, labs: tuple[str, ...], assignment: Path | None, as_json: bool, html: Path | None, **options: Any
) -> None:
    """Grade one student's file or zip, or a class's folder or zip. This is the default command."""
    from grader.classroom.assignment import load_assignment

    if not (options["out"] or as_json) and path.is_dir():
        raise GraderError(f"{path} looks like a class. Say where its results should go, with --out DIR.")
    if options["out"] and (as_json or html):
        raise GraderError("--json and --html are for one file. A class gets results.jsonl and feedback/ in --out.")
    if stray := [] if options["out"] else [name for name, value in options.items() if value]:
        raise GraderError(f"--{stray[0]} is for grading a class, with --out DIR.")
    plan = load_assignment(assignment, labs)
    if options["out"]:
        from grader.classroom.batch import Options, grade_class

        grade_class(path, plan, Options(assignment=assignment, **options), say)
    else:
        sys.exit(_grade_one(path, plan, as_json, html))


def _grade_one(path: Path, assignment: "Assignment", as_json: bool, html: Path | None) -> int:
    from grader.judge.grading import grade_file

    # The worker is still starting, so there is time to import what the report may need.
    from grader.report.terminal import print_report

    report: Report
    if path.suffix.lower() == ".zip":
        from grader.classroom.alone import grade_zip

        report = grade_zip(path, assignment.settings())
    else:
        report = grade_file(path, assignment.settings())
    if html:
        from grader.files import write_atomically
        from grader.report.html import is_ours, page

        if html.exists() and not (html.is_file() and is_ours(html.read_bytes())):
            raise GraderError(f"{html} exists and is not a feedback page. Choose another name.")
        write_atomically(html, page(report).encode())
    if as_json:
        click.echo(report.to_json())
    elif report.status == "graded":
        print_report(report)
    else:
        say(f"{path}: {report.message}")
    return 2 if report.status != "graded" else 0 if report.passed else 1


@cli.command()
@click.argument("lab")
@click.argument("path", type=FILE, required=False)
def new(lab: str, path: Path | None) -> None:
    """Write a lab's starter notebook, as LAB.ipynb unless PATH says otherwise."""
    from grader.catalogue import resolve, starter_of

    name, starter = starter_of(*resolve([lab]))
    path = path / name if path and path.is_dir() else path or Path(name)
    try:
        with path.open("xb") as notebook:
            notebook.write(starter)
    except FileExistsError:
        raise GraderError(
            f"{path} exists, and is left as it is. For a fresh copy: grade new {lab} OTHER.ipynb"
        ) from None
    option = f" --lab {lab}" * Path(lab).is_dir()
    click.echo(f"Wrote {path}. Open it in Jupyter, and check your work there or with: grade {path}{option}")


@cli.command()
@click.argument("solution", type=FILE)
@click.option("--out", type=FILE, required=True, metavar="DIR", help="The lab's folder. DIR/handout is for students.")
@click.option("--exercise", "exercises", multiple=True, metavar="NAME", help="A function or Class.method. Repeatable.")
@click.option("--also", type=FILE, multiple=True, metavar="OTHER", help="Another right solution. Repeatable.")
def make(solution: Path, out: Path, exercises: tuple[str, ...], also: tuple[Path, ...]) -> None:
    """Make a lab from a solved notebook, with no tests to write."""
    from grader.make.run import Request, make

    terminal = sys.stderr  # the notebook's own printing is left out, and ours is not
    is_sound = make(Request(solution, out, exercises, also), lambda message: say(message, terminal))
    sys.exit(not is_sound)


@cli.command()
def labs() -> None:
    """List the labs."""
    from grader.catalogue import built_in, load

    for lab in map(load, built_in()):
        targets = (f"{each.name}: {', '.join(sorted(each.methods))}".removesuffix(": ") for each in lab.targets)
        click.echo(f"{lab.name:21}{lab.title}" + "".join(f"\n{'':21}{each}" for each in targets))


@cli.command()
@click.argument("mistake", required=False)
@lab_option
def explain(mistake: str | None, labs: tuple[str, ...]) -> None:
    """Explain a mistake with a worked example, or list them all."""
    from grader.catalogue import built_in, resolve
    from grader.commands.explain import explanation, listing
    from grader.report.terminal import show_in_terminal

    refs = resolve(labs) or built_in()
    show_in_terminal(explanation(mistake, refs) if mistake else listing(refs))


@cli.command()
@click.argument("lab", required=False)
@click.argument("solution", type=FILE, required=False)
@click.option("--lab", "option", metavar="NAME", hidden=True)
@click.option("--verbose", "-v", is_flag=True, help="Also list the mutants that pass or go unexplained.")
def audit(lab: str | None, solution: Path | None, option: str | None, verbose: bool) -> None:
    """Measure the grader on LAB, by mutating and rewriting a right SOLUTION [default: reference/LAB.py]."""
    from grader.audit.run import audit_lab
    from grader.catalogue import built_in, resolve

    if option:
        lab, solution = option, Path(lab) if lab else None
    audits = (audit_lab(ref, solution) for ref in (resolve([lab]) if lab else built_in()))
    clean = True
    for each in audits:
        click.echo(each.summary(verbose))
        clean &= each.clean
    sys.exit(not clean)


@cli.command()
@lab_option
@assignment_option
@click.option("--out", type=FILE, default="autograder.zip", show_default=True, metavar="ZIP")
def gradescope(labs: tuple[str, ...], assignment: Path | None, out: Path) -> None:
    """Write the autograder zip for Gradescope."""
    from grader.classroom.assignment import load_assignment
    from grader.classroom.gradescope import write_zip

    write_zip(plan := load_assignment(assignment, labs), out)
    click.echo(f"Wrote {out}. Upload it under Configure Autograder.")
    if questions := plan.questions():
        listed = ", ".join(f"{name} ({each.points:g})" for name, each in questions.items())
        say(
            f"The autograder gives up to {sum(plan.exercises().values()):g} points, and only shows written answers. "
            f"Enable manual grading in Gradescope, and add these to its outline: {listed}."
        )
