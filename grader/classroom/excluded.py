"""Files that come from this project and not from a student: a clone's worked answers, and an earlier run's results."""

import re
from contextlib import suppress
from functools import cache
from importlib import resources

from grader.catalogue import built_in
from grader.classroom.files import STATE_FOLDER, File
from grader.errors import Unreadable
from grader.submission.own import folders_above

MARKS, FEEDBACK_ZIP = "marks.csv", "feedback.zip"
RESULTS = ("results.jsonl", "grades.csv", "files.csv", "index.html", FEEDBACK_ZIP, "upload.csv", "unmatched.txt")
IN_RESULTS = rf"(feedback|review|questions)/(.*\.html)?|attachments/.*|{FEEDBACK_ZIP}/.*|{STATE_FOLDER}/"
STARTERS = "student_template/"
IN_A_CLONE = ("docs/examples/", "reference/", "tests/", "grader/", "build/")


def with_exclusions(files: list[File]) -> list[File]:
    """A student may work inside a clone or beside results of their own, so no whole folder is excluded."""
    references = "|".join(ref.name.replace("-", "_") for ref in built_in())
    sign = re.compile(rf"(.*/|)(?:reference/(?:{references})\.py|docs/examples/right\.ipynb|grader/sandbox/\w+\.py)")
    clones = {found[1] for file in files if (found := sign.fullmatch(file.path))}
    clones |= {file.path.removesuffix(file.name) for file in files if _is_our_pyproject(file)}
    results = {file.path.removesuffix(f"{STATE_FOLDER}/") for file in files if file.path.endswith(f"{STATE_FOLDER}/")}
    if not clones and not results:
        return files

    def why(file: File) -> str:
        for folder in folders_above(file.path):
            inside = file.path[len(folder) :]
            if folder in clones and (inside.startswith(IN_A_CLONE) or _is_a_blank_starter(inside, file)):
                return "it is part of rl-grader itself"
            if folder in results and (inside in (*RESULTS, MARKS) or re.fullmatch(IN_RESULTS, inside)):
                return "it holds the results of an earlier run"
        return ""

    return [file._replace(excluded=why(file)) for file in files]


def _is_our_pyproject(file: File) -> bool:
    return file.name == "pyproject.toml" and b'\nname = "rl-grader"' in _content(file)


def _is_a_blank_starter(inside: str, file: File) -> bool:
    return inside.startswith(STARTERS) and (not file.name.endswith(".ipynb") or _content(file) in _starters())


@cache
def _starters() -> set[bytes]:
    with suppress(ModuleNotFoundError):  # they need not travel to Gradescope, where a blank one only scores nothing
        return {each.read_bytes() for each in resources.files("grader.templates").iterdir() if each.is_file()}
    return set()


def _content(file: File) -> bytes:
    with suppress(Unreadable):
        return file.read().replace(b"\r\n", b"\n")
    return b""
