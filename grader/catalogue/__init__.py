"""Find a lab by its name, its file or its folder, and load it with its cases."""

from grader.catalogue.cases import Cases, grader_digest, private_cases, public_cases
from grader.catalogue.find import labs_beside, resolve
from grader.catalogue.load import LabRef, built_in, describe_lab_error, load

__all__ = [
    "Cases", "LabRef", "built_in", "describe_lab_error", "grader_digest", "labs_beside", "load",
    "private_cases", "public_cases", "resolve"
]  # fmt: skip
