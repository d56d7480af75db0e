"""The students whom a platform has named, at whatever depth their files lie."""

import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from grader.classroom.files import File
from grader.classroom.names import ARCHIVES, DOCUMENTS, is_aside, is_ordinary, personal_words, plain, same_person
from grader.classroom.students import Student, Upload
from grader.classroom.tree import Contents, Entry, are_copies, grouped
from grader.errors import Unreadable
from grader.submission.platforms import BLACKBOARD, CANVAS, Label, labels, original_name
from grader.submission.read import is_notebook


class Named(NamedTuple):
    label: Label
    entry: Entry
    folder: Entry


class Downloads:
    def __init__(self, contents: Contents, canvas_names: Mapping[str, str]) -> None:
        """`canvas_names` are those of a Canvas gradebook, by id."""
        self._contents, self._enrolled = contents, canvas_names

    def students(self, root: Entry) -> list[Student]:
        found = list(self._named(root))
        by_platform = grouped(found, lambda each: each.label.platform)
        canvas, blackboard = by_platform.pop(CANVAS, []), by_platform.pop(BLACKBOARD, [])
        named = [*self._truly_canvas(self._reread(canvas)), *_by_receipts(blackboard)]
        named += [each for others in by_platform.values() for each in others]
        owners = grouped(named, _owner)
        sharing = Counter(id for _, id, _ in owners)
        return [_student(theirs, sharing[id] > 1) for (_, id, _), theirs in owners.items()]

    def _named(self, folder: Entry) -> Iterator[Named]:
        found = {entry: labels(entry.name)[:1] for entry in folder.children if not entry.is_excluded}
        count = sum(map(len, found.values()))
        for entry, label in found.items():
            may_wrap = entry.is_folder and (not label or label[0].platform == CANVAS)
            inside = list(self._named(entry)) if may_wrap else []
            if not label or (may_wrap and self._only_wraps(Named(label[0], entry, folder), inside, count)):
                yield from inside
            else:
                yield Named(label[0], entry, folder)

    def _only_wraps(self, named: Named, inside: list[Named], named_alike: int) -> bool:
        """Whether a folder with a name like cs_101_2027_td is a class, and not an upload that has been unzipped."""
        if self._is_enrolled(named.label):
            return False
        owners = {_owner(each) for each in inside if self._contents.has_work(each.entry)}
        is_a_lone_folder = named_alike == 1 and not named.entry.name.lower().endswith(".zip")
        return is_a_lone_folder or len(owners) >= max(2, named_alike)

    def _reread(self, named: list[Named]) -> Iterator[Named]:
        """Take team_1_501_7_td.py as team_1's where the gradebook says so, or the first reading makes less sense."""
        owners = grouped(named, lambda each: each.label.owner)
        numbered = Counter(name for _, name, _ in owners)
        for (_, name, id), theirs in owners.items():
            seconds = [each._replace(label=label) for each in theirs for label in labels(each.entry.name)[1:]]
            is_one_user = len(seconds) == len(theirs) and len({each.label.id for each in seconds}) == 1
            if not is_one_user or self._is_enrolled(theirs[0].label):
                yield from theirs
                continue
            is_a_groups_number = len(id) < 3 and (numbered[name] > 1 or re.search("team|group|pair", name))
            is_enrolled = seconds[0].label.id in self._enrolled and id not in self._enrolled
            yield from seconds if is_enrolled or is_a_groups_number or not _is_sound(theirs) else theirs

    def _truly_canvas(self, found: Iterator[Named]) -> list[Named]:
        """Leave out names that only look like Canvas's, such as hw_1_2_ann.py or run_10_20_plot.png."""
        everyone = grouped(found, _owner).values()
        owners = [theirs for theirs in everyone if self._is_enrolled(theirs[0].label) or _is_sound(theirs)]
        witnesses = (each for theirs in owners for each in theirs if not is_ordinary(each.label.name))
        folders = grouped(witnesses, lambda each: each.folder)
        downloads = {folder for folder, named in folders.items() if self._is_a_download(folder, named)}
        is_a_class = _are_several([each for folder in downloads for each in folders[folder]])

        def is_believed(theirs: list[Named]) -> bool:
            if self._is_enrolled(theirs[0].label) or any(each.label.late for each in theirs):
                return True
            is_in_a_download = any(each.folder in downloads for each in theirs)
            if is_ordinary(theirs[0].label.name):
                return is_a_class and is_in_a_download and self._is_one_persons(theirs)
            if is_in_a_download:
                return is_a_class or self._is_one_persons(theirs)
            return is_a_class and any(
                each.entry.code or each.entry.name.lower().endswith(DOCUMENTS + ARCHIVES) for each in theirs
            )

        return [each for theirs in owners if is_believed(theirs) for each in theirs]

    def _is_a_download(self, folder: Entry, named: list[Named]) -> bool:
        """Rather than one student's folder, in which they chanced to name a file so."""
        entries = {each.entry for each in named}
        others = (entry for entry in folder.children if entry not in entries and not entry.is_folder)
        is_unmixed = not any(entry.code and not is_aside(entry.name) for entry in others)
        has_work = (is_notebook(each.entry.name) or self._contents.has_work(each.entry) for each in named)
        return (is_unmixed or _are_several(named)) and any(has_work)

    def _is_one_persons(self, named: list[Named]) -> bool:
        """With no classmate to show the pattern: cs_1_501_ann.py and cs_1_502_bo.py are not two uploads by user 1."""
        is_scattered = len({each.folder for each in named}) > 1
        if is_scattered or any(self._contents.different_people(each.entry) for each in named):
            return False
        work = (each for each in named if self._contents.has_work(each.entry))
        return len({(*personal_words(original_name(each.label.file)),) for each in work} - {()}) < 2

    def _is_enrolled(self, label: Label) -> bool:
        return label.id in self._enrolled and same_person(label.name, self._enrolled[label.id])


def _owner(named: Named) -> tuple[str, str, str]:
    return named.label.platform, named.label.id, plain(named.label.name)


def _are_several(named: list[Named]) -> bool:
    return len({each.label.name for each in named}) > 1 and len({each.label.id for each in named}) > 1


def _is_sound(named: list[Named]) -> bool:
    """Canvas gives each file a number of its own. It may have been downloaded twice, or unzipped where it lay."""
    numbered = (each for each in named if each.label.upload and not each.entry.is_folder)
    files = grouped(numbered, lambda each: each.label.upload)
    return all(
        len({original_name(each.label.file) for each in same}) == 1 and are_copies(each.entry.files[0] for each in same)
        for same in files.values()
        if same[1:]
    )


def _by_receipts(named: list[Named]) -> Iterator[Named]:
    """Blackboard's receipt for an attempt gives the student's name and username, and their own names for the files."""
    receipts = {(each.label.id, each.label.upload): _text(each.entry) for each in named if not each.label.file}
    people = {id: found for (id, _), text in receipts.items() if (found := re.match(r".*?: *(.*) \((.+)\)\s*\n", text))}
    titles = {id.removesuffix(found[2]) for id, found in people.items() if id.endswith(f"_{found[2]}")}
    for together in grouped(named, lambda each: each.folder).values():
        columns = zip(*(each.label.id.split("_")[:-1] for each in together), strict=False)
        shared = "".join(f"{words[0]}_" for words in takewhile(lambda words: len(set(words)) == 1, columns))
        for each in together:
            id = each.label.id
            title = max((title for title in titles if id.startswith(title)), key=len, default=shared)
            name, username = people[id].groups() if id in people else ("", id.removeprefix(title))
            receipt = receipts.get((id, each.label.upload), "")
            before, listed, _ = receipt.rpartition(f": {each.entry.name}\n")
            own = re.split(r": |[/\\]", before.rpartition("\n")[0])[-1].strip() if listed else ""
            yield each._replace(label=each.label._replace(name=name, id=username, file=own or each.label.file))


def _text(entry: Entry) -> str:
    with suppress(Unreadable):
        return entry.files[0].read().decode("utf-8-sig", errors="replace").replace("\r\n", "\n") + "\n"
    return ""


def _student(named: list[Named], shares_id: bool) -> Student:
    label = named[0].label
    name = unicodedata.normalize("NFC", label.name or label.id)
    uploads = [
        Upload(_own_path(each, file), file, each.label.upload, each.label.time, each.label.late, each.entry.name)
        for each in named
        for file in each.entry.files
    ]
    key = f"{label.platform} {label.id} {name}" if shares_id else label.id
    return Student(key, name, label.id, label.platform, uploads)


def _own_path(named: Named, file: File) -> str:
    """Uploads that have an order lie together, as on the student's machine. Others stay where they are."""
    label, entry = named.label, named.entry
    if not entry.is_folder:
        return ("" if label.upload else named.folder.path) + (label.file or entry.name)
    return posixpath.join(label.file, file.path.removeprefix(entry.path)) if label.upload else file.path
