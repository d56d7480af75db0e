"""One student's files, read into memory so that any machine can grade them."""

import hashlib
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from grader.catalogue import LabRef
from grader.classroom.excluded import STARTERS
from grader.classroom.names import ARCHIVES, DOCUMENTS
from grader.classroom.students import Upload
from grader.errors import Unreadable
from grader.judge.detect import holds, named_labs
from grader.submission.own import MAX_DATA_BYTES, OwnFile, OwnFiles, folders_above
from grader.submission.platforms import original_name
from grader.submission.read import MAX_FILE_BYTES, Cell, has_code_suffix, is_notebook, read_cells

MAX_BYTES_A_STUDENT = 2 * MAX_FILE_BYTES
PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".mp4")


class Item(NamedTuple):
    own_path: str
    path: str  # inside the class's folder or zip
    order: int
    content: bytes
    problem: str = ""  # why there is no content
    is_data: bool = False

    def read(self) -> bytes:
        if self.problem:
            raise Unreadable(self.problem)
        return self.content

    def cells(self) -> list[Cell]:
        return read_cells(
            self.own_path if has_code_suffix(self.own_path) else original_name(self.own_path), self.read()
        )


class Work(NamedTuple):
    items: list[Item]

    @classmethod
    def of(cls, uploads: Sequence[Upload]) -> "Work":
        uploads = [upload for upload in uploads if not upload.file.excluded]
        too_much = f"The student's files pass the limit of {MAX_BYTES_A_STUDENT // 10**6} MB."
        items = list(_read(_candidates(uploads), MAX_BYTES_A_STUDENT, too_much))
        taken = {item.path for item in items}
        others = (each for each in uploads if each.file.name and each.file.path not in taken)
        data = [each for each in others if not each.file.name.lower().endswith((*DOCUMENTS, *PICTURES))]
        data.sort(key=lambda upload: upload.file.size)
        return cls(items + [item._replace(is_data=True) for item in _read(data, MAX_DATA_BYTES, "It is too large.")])

    @property
    def size(self) -> int:
        return sum(len(item.content) for item in self.items)

    def digest(self) -> str:
        digest = hashlib.sha256()
        for item in self.items:
            digest.update(repr((item._replace(content=b""), len(item.content))).encode())
            digest.update(item.content)
        return digest.hexdigest()

    def labs(self) -> set[LabRef]:
        """Those that it holds. A clone has a starter for every lab, so these count only if nothing else holds one."""
        held: dict[bool, set[LabRef]] = {False: set(), True: set()}
        for item in self.items:
            with suppress(Unreadable):
                held[STARTERS in item.path] |= set() if item.is_data else labs_in(item.cells())
        return held[False] or held[True]

    def own_files(self, graded: Item, used: dict[str, None]) -> OwnFiles:
        """The rest of the files, as the graded one may use them. Those that it does are added to `used`."""

        def own_file(item: Item) -> OwnFile:
            return OwnFile(lambda: len(item.content), lambda: used.setdefault(item.path) or item.read())

        folders: dict[str, dict[str, OwnFile | None]] = {}
        names = [
            (item.order, path == item.own_path, path, item)
            for item in self.items
            if item is not graded and not {"", ".", ".."} & {*item.own_path.split("/")}
            for path in (original_name(item.own_path), item.own_path)
        ]
        for *_, path, item in sorted(names, key=lambda each: each[:2]):  # the latest upload of a name counts
            folders.setdefault(folders_above(path)[0], {})[posixpath.basename(path)] = own_file(item)
        home = "".join(folders_above(graded.own_path)[:1])
        near = [home, *folders_above(home)]
        every = {folder for each in folders for folder in (each, *folders_above(each))} - {*near}
        further = sorted(every, key=lambda each: (-sum(map(each.startswith, near)), each.count("/"), each))
        elsewhere = near[1:] + further
        return OwnFiles(lambda folder: folders.get(folder, {}), home, elsewhere)


def may_be_code(name: str) -> bool:
    return has_code_suffix(name) or (bool(name) and "." not in name) or has_code_suffix(original_name(name))


def labs_in(cells: list[Cell], also: Sequence[LabRef] = ()) -> set[LabRef]:
    """The built-in labs that the cells hold, and those of `also`."""
    held = set(named_labs(cells))
    return held | {ref for ref in also if ref not in held and holds(ref, cells)}


def _candidates(uploads: list[Upload]) -> list[Upload]:
    """What may be the work: code, unopened archives and, without a notebook, one other file such as a PDF."""
    code = [each for each in uploads if may_be_code(each.file.name) or each.file.name.lower().endswith(ARCHIVES)]
    if any(is_notebook(each.file.name) for each in code):
        return code
    documents = [each for each in uploads if each.file.name.lower().endswith(DOCUMENTS)]
    return code + documents[:1] or sorted(uploads, key=lambda each: each.file.name in ("", "timestamp.txt"))[:1]


def _read(uploads: list[Upload], room: int, too_much: str) -> Iterator[Item]:
    for own_path, file, order, *_ in uploads:
        try:
            if room < file.size <= MAX_FILE_BYTES:
                raise Unreadable(too_much)
            yield Item(own_path, file.path, order, file.read())
            room -= file.size
        except Unreadable as error:
            yield Item(own_path, file.path, order, b"", str(error))
