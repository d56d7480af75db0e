"""A download as a tree, and the labs that are held in each part of it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from grader.catalogue import LabRef
from grader.classroom.files import File
from grader.classroom.names import personal_words, plain
from grader.classroom.work import labs_in, may_be_code
from grader.errors import Unreadable
from grader.submission.read import read_cells

Item = TypeVar("Item")
Key = TypeVar("Key")
MAX_COPIES = 7  # more files than this that hold one lab are not taken for one student's without asking
MAX_DEPTH = 40  # below that, the rest of a path counts as one name


@dataclass(eq=False)
class Entry:
    """A file or a folder."""

    name: str
    path: str  # a folder's ends in a slash
    files: list[File] = field(default_factory=list)  # all that it holds, at any depth
    children: list["Entry"] = field(default_factory=list)

    @property
    def is_folder(self) -> bool:
        return not self.path or self.path.endswith("/")

    @property
    def is_excluded(self) -> bool:
        return all(file.excluded for file in self.files)

    @property
    def folders(self) -> list["Entry"]:
        return [child for child in self.children if child.is_folder]

    @property
    def code(self) -> list[File]:
        return [file for file in self.files if may_be_code(file.name) and not file.excluded]

    def whose(self, file: File) -> frozenset[str]:
        """What the path of a file in this folder says of whose it is, beyond what the folder's name does."""
        inside = file.path.removeprefix(self.path)
        return frozenset(map(plain, personal_words(inside))) - {*map(plain, personal_words(self.name))}


def tree(files: Iterable[File], name: str) -> Entry:
    root = Entry(name, "")
    entries: dict[str, Entry] = {}
    for file in files:
        parent, parts = root, file.path.split("/", MAX_DEPTH)
        root.files.append(file)
        for depth, part in enumerate(parts[: None if parts[-1] else -1], 1):
            path = parent.path + part + "/" * (depth < len(parts))
            if path not in entries:
                parent.children.append(entries.setdefault(path, Entry(part, path)))
            parent = entries[path]
            parent.files.append(file)
    return root


class Contents:
    """Reads a file only when its name leaves a doubt, and then only once."""

    def __init__(self, labs: Sequence[LabRef]) -> None:
        self.wanted = labs
        self._held: dict[str, set[LabRef]] = {}

    def labs(self, file: File) -> set[LabRef]:
        if file.path not in self._held and may_be_code(file.name):
            self._held[file.path] = set()
            with suppress(Unreadable):
                self._held[file.path] = labs_in(read_cells(file.name, file.read()), self.wanted)
        return self._held.get(file.path, set())

    def has_work(self, entry: Entry) -> bool:
        return any(map(self.labs, entry.code))

    def rivals(self, files: Iterable[File]) -> Iterator[list[File]]:
        """For each lab that several of the files hold, those files."""
        holders: dict[LabRef, list[File]] = {}
        for file in files:
            for lab in self.labs(file):
                holders.setdefault(lab, []).append(file)
        return (each for each in holders.values() if each[1:])

    def different_people(self, folder: Entry) -> list[File]:
        """Files in it that hold the same lab, and are named like different people's work rather than like copies."""
        code = folder.code
        if not code[1:]:
            return []
        words = {file.path: folder.whose(file) for file in code}
        if len(set(words.values())) < 2 and len(code) <= MAX_COPIES:
            return []
        for rivals in self.rivals(code):
            shared = frozenset.intersection(*(words[file.path] for file in rivals))
            people = {words[file.path] - shared: file for file in rivals}
            original = people.pop(frozenset(), None)
            if len(people) >= (3 if original else 2):
                return list(people.values())
            if len({file.name for file in rivals}) > MAX_COPIES:
                return rivals
        return []


def are_copies(files: Iterable[File]) -> bool:
    with suppress(Unreadable):
        return len({hash(file.read()) for file in files}) < 2
    return True


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
