"""A lab's cases, which are found once and kept, so that everyone meets the same ones."""

import hashlib
from functools import cache

import msgspec

from grader.catalogue.load import FOLDER, LabRef, load, with_blame
from grader.drivers.code import Case

Cases = dict[str, list[Case]]  # by the shape's name


def public_cases(ref: LabRef) -> Cases:
    return {shape.name: shape.cases() for shape in load(ref).shapes}


def private_cases(ref: LabRef, seed: int, times: int = 1) -> Cases:
    """Further cases that no student has seen."""
    cases = with_blame(ref, lambda: {shape.name: shape.fresh_cases(seed, times) for shape in load(ref).shapes})
    return msgspec.json.decode(msgspec.json.encode(cases), type=Cases)


@cache
def grader_digest() -> bytes:
    """Changes whenever the installed grader's code does."""
    files = sorted(FOLDER.parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).digest()


def as_lines(cases: Cases) -> bytes:
    """JSON with a case a line."""
    encode = msgspec.json.encode
    blocks = (encode(name) + b": [\n" + b",\n".join(map(encode, each)) + b"\n]" for name, each in cases.items())
    return b"{\n" + b",\n".join(blocks) + b"\n}\n"
