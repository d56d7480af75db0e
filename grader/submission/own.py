"""The other files that a submission may use: its author's modules, and the small data files that its code names."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from grader.errors import Unreadable
from grader.sandbox.scratch import Data
from grader.submission.platforms import labels, original_name

MAX_DATA_BYTES = 8_000_000
MAX_DATA_FILES = 100
PACKAGE_DEPTH = 2  # how far above a file or a package its next `__init__.py` is looked for


class OwnFile(NamedTuple):
    size: Callable[[], int]
    read: Callable[[], bytes]  # raises Unreadable


Listing = Mapping[str, OwnFile | None]  # what is in one folder. A subfolder is None.


class OwnFiles(NamedTuple):
    """Folders are named from the top of what is the student's, and end in a slash. The top itself is ""."""

    listing: Callable[[str], Listing] = lambda folder: {}
    folder: str = ""  # where the graded file is
    elsewhere: Sequence[str] = ()  # the other folders to look in, nearest first

    def find(self, path: str) -> OwnFile | None:
        folder, slash, name = posixpath.normpath(path).rpartition("/")
        return self.listing(folder + slash).get(name)

    def with_files(self, files: Mapping[str, bytes]) -> "OwnFiles":
        """With a lab's files beside the graded one, in place of any of the same name."""

        @cache
        def listing(folder: str) -> Listing:
            paths = (self.folder + path for path in files)
            inside = (path[len(folder) :].partition("/") for path in paths if path.startswith(folder))
            offered = {
                name: None if slash else OwnFile(partial(len, data), partial(bytes, data))
                for name, slash, _ in inside
                for data in [files.get((folder + name).removeprefix(self.folder), b"")]
            }
            return {**self.listing(folder), **offered}

        return self._replace(listing=listing) if files else self

    def data(self, strings: Iterable[str], is_code: Callable[[str], bool]) -> Data:
        """The files that code with these strings may open, wherever it may look for them."""
        pieces = {piece for text in strings for piece in re.split(r"[/\\*]|\{\w*\}|%[sd]", text)} - {"", ".", ".."}
        files: dict[str, bytes] = {}
        left_out, room = [], MAX_DATA_BYTES
        for path, file in self._named(pieces):
            if is_code(path):
                continue
            # The code may have been run from another folder than its own, or may look beside one of its modules.
            parts = path.split("/")
            shortened = ("/".join(parts[start:]) for start in range(len(parts)) if pieces >= {*parts[start:-1]})
            places = {path, *(self.folder + each for each in shortened)} - files.keys()
            try:
                if len(files) + len(places) > MAX_DATA_FILES or (size := file.size() * len(places)) > room:
                    raise Unreadable
                files |= dict.fromkeys(places, file.read())
                room -= size
            except (Unreadable, OSError):
                left_out += [path] * (parts[-1] in pieces)
        return Data(files, self.folder, left_out)

    def _named(self, pieces: set[str]) -> list[tuple[str, OwnFile]]:
        """First the files that are named in full, then those whose ending or whose folder is."""
        endings = tuple(piece for piece in pieces if "." in piece)
        folders, found = dict.fromkeys([self.folder, *self.elsewhere]), []
        pending = list(folders)
        for folder in pending:
            is_named = folder != self.folder and posixpath.basename(folder[:-1]) in pieces
            for name, file in self.listing(folder).items():
                if file and (is_named or name in pieces or name.endswith(endings)):
                    found.append((folder + name, file))
                elif not file and name in pieces and (inner := f"{folder}{name}/") not in folders:
                    folders[inner] = None
                    pending.append(inner)
        return sorted(found, key=lambda each: posixpath.basename(each[0]) not in pieces)


def folders_above(path: str) -> list[str]:
    """The folders that a file or a folder is in, nearest first."""
    return [path[: slash.end()] for slash in re.finditer("/(?!$)", path)][::-1] + [""] * bool(path)


def on_disk(path: Path, read: Callable[[Path], bytes]) -> OwnFiles:
    """A file graded alone owns its folder and the package that it is in, but for what a platform says is another's."""
    home = Path(os.path.abspath(path)).parent
    top = _top_package(home)
    root = top.parent if top else home
    folder = "".join(f"{part}/" for part in home.relative_to(root).parts)

    @cache
    def listing(inside: str) -> Listing:
        if top and not inside:
            return {top.name: None}
        if inside and listing(above := folders_above(inside)[0]).get(inside[len(above) : -1], True) is not None:
            return {}
        return {
            name: None if os.path.isdir(entry) else OwnFile(partial(os.path.getsize, entry), partial(read, Path(entry)))
            for name, entry in _entries(root / inside, path.name if inside == folder else "")
        }

    return OwnFiles(listing, folder, folders_above(folder))


def _top_package(folder: Path) -> Path | None:
    top, unmarked = None, 0
    for each in (folder, *folder.parents)[:-1]:
        if os.path.isfile(each / "__init__.py"):
            top, unmarked = each, 0
        elif (unmarked := unmarked + 1) == PACKAGE_DEPTH:
            break
    return top


def _entries(folder: Path, graded: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """What is the student's in a folder, under each name that their code may know it by. The last of a name counts."""
    try:
        entries = {entry: labels(entry.name) for entry in os.scandir(folder) if _may_be_used(entry)}
    except OSError:
        return
    owners = {label.owner for label in labels(graded)}
    theirs = {entry: [label for label in found if label.owner in owners] for entry, found in entries.items()}
    is_a_download = owners and any(
        found and not theirs[entry] and _is_upload(entry) for entry, found in entries.items()
    )
    names = [
        (upload, name == given, name, entry)
        for entry, found in entries.items()
        if entry.name != graded and (theirs[entry] or (not is_a_download and not (found and _is_upload(entry))))
        for upload, given in [(0, entry.name), *((label.upload, label.file) for label in theirs[entry])]
        for name in (given, original_name(given))
    ]
    yield from ((name, entry) for *_, name, entry in sorted(names, key=lambda each: each[:3]))


def _may_be_used(entry: os.DirEntry[str]) -> bool:
    return not entry.name.startswith(".") and (not entry.is_symlink() or entry.name.endswith(".py"))


def _is_upload(entry: os.DirEntry[str]) -> bool:
    """Data is often named like Canvas's files, as in returns_10_20_a.npy. Code seldom is."""
    return entry.is_dir() or entry.name.lower().endswith((".py", ".ipynb", ".zip"))
