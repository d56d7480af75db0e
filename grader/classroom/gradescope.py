"""Write Gradescope's autograder zip."""

import io
import re
import secrets
import zipfile
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import msgspec

from grader.catalogue import load, private_cases
from grader.classroom.assignment import Assignment
from grader.classroom.autograder import Plan
from grader.errors import GraderError
from grader.files import write_atomically

PACKAGE = Path(__file__).parents[1]
SIGNATURE = b"Written by rl-grader"
CPU_TORCH = "https://download.pytorch.org/whl/cpu"


def write_zip(assignment: Assignment, out: Path) -> None:
    if not assignment.labs:
        raise GraderError("Say which labs to grade, with --lab or --assignment.")
    assignment.check_scores(assignment.exercises())  # Gradescope adds what is marked by hand there
    if out.exists() and not out.read_bytes().endswith(SIGNATURE):
        raise GraderError(f"{out} exists, and was not written by the grader. Choose another name with --out.")
    seed = secrets.randbits(63)
    plan = Plan(assignment, {load(ref).name: private_cases(ref, seed) for ref in assignment.labs})
    files = {path.name: path.read_bytes() for path in (PACKAGE / "classroom" / "scripts").iterdir()}
    files |= {"plan.json": msgspec.json.encode(plan), "requirements.txt": "\n".join(_requirements(assignment)).encode()}
    package = (path for path in sorted(PACKAGE.rglob("*")) if path.is_file() and path.suffix != ".pyc")
    files |= {path.relative_to(PACKAGE.parent).as_posix(): path.read_bytes() for path in package}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.comment = SIGNATURE
        for name, data in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = (0o100644 if "/" in name else 0o100755) << 16
            archive.writestr(member, data if "/" in name else data.replace(b"\r\n", b"\n"), zipfile.ZIP_DEFLATED)
    write_atomically(out, content.getvalue())


def _requirements(assignment: Assignment) -> list[str]:
    """The grader's own, and the labs' packages in the versions that are installed here."""
    needed = [each for each in metadata.requires("rl-grader") or [] if not re.search(r"extra *==", each)]
    imported = {each for ref in assignment.labs for each in load(ref).packages}
    names = metadata.packages_distributions() if imported else {}
    for package in sorted({names.get(each, [each])[0] for each in imported}):  # sklearn is installed as scikit-learn
        pin = ""
        with suppress(metadata.PackageNotFoundError):
            pin = f"=={metadata.version(package).partition('+')[0]}"
        is_torch = package == "torch"  # PyPI's is a CUDA build of several GB
        needed += [f"--extra-index-url {CPU_TORCH}", f"torch{pin and pin + '+cpu'}"] if is_torch else [package + pin]
    return needed
