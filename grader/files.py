"""Write a file whole or not at all."""

import os
from pathlib import Path

PARTIAL_SUFFIX = ".rl-grader-partial"


def write_atomically(path: Path, data: bytes, staging: Path | None = None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = (staging or path.parent) / f".{os.getpid()}{PARTIAL_SUFFIX}"
    try:
        partial.write_bytes(data)
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
