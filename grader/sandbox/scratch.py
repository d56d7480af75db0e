"""A worker's scratch folder, in which a student's code may build any tree, of any depth and with any modes."""

import os
import stat
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

MAX_SCRATCH_FILES = 200


class Data(NamedTuple):
    """A student's data files, as their code is to find them."""

    files: Mapping[str, bytes] = {}  # by their path in the scratch folder
    folder: str = ""  # where the code starts
    left_out: Sequence[str] = ()  # named by the code, but past the limits

    def unpack(self) -> None:
        """In the worker, once it is confined."""
        for name, content in self.files.items():
            with suppress(OSError):  # a name that this system does not take
                Path(name).parent.mkdir(parents=True, exist_ok=True)
                Path(name).write_bytes(content)
        if self.files and self.folder:
            with suppress(OSError):
                os.makedirs(self.folder, exist_ok=True)
                os.chdir(self.folder)

    def notes(self) -> list[str]:
        return [f"{path} is past the limits on data files, so your code could not open it." for path in self.left_out]


def is_full(scratch: str, max_bytes: int) -> bool:
    pending, count, size = [scratch], 0, 0
    while pending:
        try:
            with os.scandir(pending.pop()) as entries:
                for entry in entries:
                    count += 1
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
                    else:
                        size += entry.stat(follow_symlinks=False).st_size
                    if count > MAX_SCRATCH_FILES or size > max_bytes:
                        return True
        except (FileNotFoundError, NotADirectoryError):  # the code has just moved it
            continue
        except OSError:  # a folder that cannot be looked into could hide any amount
            return True
    return False


def empty_working_folder() -> None:
    """Folders are hoisted to the top rather than entered, since `shutil.rmtree` fails on a deep or a closed one."""
    while names := os.listdir():
        for name in names:
            if _remove_unless_folder(name):
                continue
            for inner in (os.path.join(name, each) for each in os.listdir(name)):
                if not _remove_unless_folder(inner):
                    os.rename(inner, os.urandom(16).hex())
            os.rmdir(name)


def _remove_unless_folder(path: str) -> bool:
    """Whether it was removed. A folder is opened up instead."""
    if stat.S_ISDIR(os.lstat(path).st_mode):
        os.chmod(path, stat.S_IRWXU)
        return False
    os.unlink(path)
    return True
