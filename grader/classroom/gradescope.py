"""Write Gradescope's autograder zip and, inside its container, `results.json`."""

import io
import re
import secrets
import sys
import zipfile
from contextlib import suppress
from datetime import datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from grader.cases import Cases, cases_file_name, private_cases, public_cases
from grader.catalogue import load
from grader.classroom.assignment import Assignment
from grader.classroom.files import list_files
from grader.classroom.roster import Student
from grader.classroom.work import Work
from grader.errors import GraderError
from grader.files import write_atomically
from grader.report.results import FORMAT_VERSION, Report
from grader.report.terminal import plain_text
from grader.sandbox.launch import confinement_gaps
from grader.sandbox.messages import NO_LANDLOCK

PACKAGE = Path(__file__).parents[1]
SIGNATURE = b"Written by rl-grader"


class Plan(Struct):
    assignment: Assignment
    private_cases: dict[str, Cases]
    format_version: int = FORMAT_VERSION


class User(Struct):
    name: str | None = None
    email: str | None = None


class Metadata(Struct):
    created_at: datetime | None = None
    users: list[User] = []


def write_zip(assignment: Assignment, out: Path) -> None:
    if not assignment.labs:
        raise GraderError("Say which labs to grade, with --lab or --assignment.")
    if out.exists() and not out.read_bytes().endswith(SIGNATURE):
        raise GraderError(f"{out} exists, and was not written by the grader. Choose another name with --out.")
    seed = secrets.randbits(63)
    plan = Plan(assignment, {load(ref).name: private_cases(ref, seed) for ref in assignment.labs})
    files = {path.name: path.read_bytes() for path in (PACKAGE / "classroom" / "scripts").iterdir()}
    files |= {"plan.json": msgspec.json.encode(plan), "requirements.txt": "\n".join(_requirements(assignment)).encode()}
    package = (path for path in sorted(PACKAGE.rglob("*")) if path.is_file() and path.suffix != ".pyc")
    files |= {path.relative_to(PACKAGE.parent).as_posix(): path.read_bytes() for path in package}
    for ref in assignment.labs:  # an instructor's lab takes its cases along
        files[f"grader/labs/cases/{cases_file_name(ref)}"] = msgspec.json.encode(public_cases(ref))
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.comment = SIGNATURE
        for name, data in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = (0o100644 if "/" in name else 0o100755) << 16
            archive.writestr(member, data if "/" in name else data.replace(b"\r\n", b"\n"), zipfile.ZIP_DEFLATED)
    write_atomically(out, content.getvalue())


def _requirements(assignment: Assignment) -> list[str]:
    needed = [each for each in metadata.requires("rl-grader") or [] if not re.search(r"extra *==", each)]
    if not any(load(ref).allows_torch for ref in assignment.labs):
        return needed
    with suppress(metadata.PackageNotFoundError):
        return [*needed, f"torch=={metadata.version('torch').partition('+')[0]}"]
    return [*needed, "torch"]


def results(root: Path) -> dict[str, Any]:
    plan = msgspec.json.decode((root / "source" / "plan.json").read_bytes(), type=Plan)
    assignment, about = plan.assignment, Metadata()
    with suppress(FileNotFoundError):
        about = msgspec.json.decode((root / "submission_metadata.json").read_bytes(), type=Metadata)
    report = _grade(root / "submission", plan).limited_to(assignment.policy.feedback)
    names = [name for user in about.users for name in (user.email, user.name) if name]
    mark = assignment.mark(report.score, names, about.created_at, flagged_late=False)
    remarks = [f"Not graded. {report.message}"] if report.message else report.notes
    tests = [
        {
            "name": f"{result.lab}: {result.name}",
            "score": result.score,
            "max_score": result.max_score,
            "status": "passed" if result.status == "passed" else "failed",
            "output": plain_text(result),
            "output_format": "text",
        }
        for result in report.exercises
    ]
    output = "\n".join([*remarks, *mark.remarks(report.score)])
    return {"score": mark.final or 0, "output": output, "output_format": "text", "tests": tests}


def _grade(folder: Path, plan: Plan) -> Report:
    if NO_LANDLOCK in confinement_gaps():
        return Report("", "not-graded", "This container cannot keep the checks from your code. Tell your instructor.")
    files = {file.path: file for file in list_files(folder)}
    if not files:
        return Report("", "unreadable", "No file was handed in.")
    return Work.of(Student("", "", files=files)).grade(
        plan.assignment.settings()._replace(private_cases=plan.private_cases)
    )


if __name__ == "__main__":
    write_atomically(Path(sys.argv[1], "results", "results.json"), msgspec.json.encode(results(Path(sys.argv[1]))))
