"""The students in files and folders that people have named: which folder is one student's, and which holds several."""

import re
from collections.abc import Callable, Iterator, Set
from typing import NamedTuple

from grader.classroom.files import File
from grader.classroom.names import DOCUMENTS, LATE, SECTION, is_aside, personal_words, stem, without_collections
from grader.classroom.students import Student, Upload
from grader.classroom.tree import Contents, Entry, are_copies, grouped
from grader.errors import GraderError
from grader.submission.own import folders_above
from grader.submission.read import is_notebook

INSTRUCTORS = "it is named like the instructor's own"


class Member(NamedTuple):
    entry: Entry
    section: str  # namesakes in two sections are two people


class Folders:
    def __init__(self, contents: Contents, knows: Callable[[str], bool], downloads: Set[str]) -> None:
        """`downloads` are the folders in which a platform's students lie. If there are any, these files are only
        strays beside the class, and a doubt about them stops nothing."""
        self._contents, self._knows, self._downloads, self._is_the_class = contents, knows, downloads, not downloads
        self.passed_over: dict[str, str] = {}  # a path → why

    def students(self, root: Entry) -> list[Student]:
        if self._is_the_class and self._is_one_persons(root):
            return [student_of([root])]
        members = self._members(root, "", may_wrap=self._is_the_class)
        return [student for alike in grouped(members, _whose).values() for student in self._merged(alike)]

    def _members(self, folder: Entry, section: str, may_wrap: bool) -> Iterator[Member]:
        entries = self._someones(folder, may_wrap)
        is_alone = may_wrap and sum(entry.is_folder for entry in entries) == 1
        is_alone = is_alone and not any(self._contents.has_work(entry) for entry in entries if not entry.is_folder)
        for entry in entries:
            is_open = entry.is_folder and not self._is_enrolled(entry)
            if entry.path in self._downloads:
                yield from self._members(entry, section, may_wrap=False)
            elif is_open and (not self._is_one_persons(entry) if is_alone else self._holds_students(entry)):
                is_a_section = SECTION.search(entry.name) or personal_words(without_collections(entry.name))
                yield from self._members(entry, entry.path if is_a_section and not is_alone else section, is_alone)
            elif is_open and (people := self._contents.different_people(entry)):
                self._doubt(
                    [entry],
                    f"Is {entry.path} one student's, or several students'? {people[0].path} and {people[1].path} hold "
                    f"the same lab. Add --layout '{folder.path}{{student}}' if each folder there is a student, or "
                    f"--layout '{folder.path}{{section}}/{{student}}' if each holds several.",
                )
            elif self._is_the_class or (self._names_someone(entry) and self._contents.has_work(entry)):
                yield Member(entry, section)
            else:
                self.passed_over[entry.path] = "it is beside the platform's download, and is no student's lab"

    def _someones(self, folder: Entry, may_wrap: bool) -> list[Entry]:
        """What is in the folder, less what the instructor keeps there."""
        reasons = {entry: self._why_no_ones(entry) for entry in folder.children}
        entries = [entry for entry, why in reasons.items() if not why]
        if may_wrap and not entries:  # a class may be kept in a folder called solutions
            entries = [entry for entry, why in reasons.items() if why == INSTRUCTORS]
            entries = [entry for entry in entries if entry.is_folder] or entries
        self.passed_over |= {entry.path: why for entry, why in reasons.items() if why and entry not in entries}
        return entries

    def _why_no_ones(self, entry: Entry) -> str:
        if entry.is_excluded:
            return entry.files[0].excluded
        if entry.path in self._downloads:
            return ""
        if self._names_someone(entry) or (entry.children and without_collections(entry.name) != entry.name):
            return ""
        if not any(is_notebook(file.name) or self._contents.labs(file) for file in entry.code):
            return "it is named for no student, and holds no lab"
        return INSTRUCTORS if is_aside(entry.name) else ""

    def _is_enrolled(self, entry: Entry) -> bool:
        return self._knows(stem(entry.name))

    def _names_someone(self, entry: Entry) -> bool:
        return bool(personal_words(entry.name)) or self._is_enrolled(entry)

    def _is_one_persons(self, folder: Entry) -> bool:
        """Plainly so: it has work, none of which is named for anyone else or is there twice."""
        named = (file for file in folder.files if not file.excluded and folder.whose(file))
        if any(_is_a_document(file.name) or self._contents.labs(file) for file in named):
            return False
        return self._contents.has_work(folder) and not any(self._contents.rivals(folder.code))

    def _holds_students(self, folder: Entry) -> bool:
        """For a folder among others, which is otherwise one student's."""
        children, rest = folder.children, without_collections(folder.name)
        enrolled = [child for child in children if self._is_enrolled(child) and self._contents.has_work(child)]
        if enrolled[1:] or (enrolled and not children[1:]):
            return True
        if personal_words(rest):
            return rest != folder.name and bool(self._contents.different_people(folder))
        if rest != folder.name:
            return bool(children) and not self._is_one_persons(folder)
        is_a_lone_person = len(children) == 1 and personal_words(children[0].name)
        return bool(is_a_lone_person or self._contents.different_people(folder))

    def _merged(self, alike: list[Member]) -> Iterator[Student]:
        """One student may have several entries: ann_td0.py and ann_nstep.py, ann.ipynb and ann.pdf, or late/ann.py."""
        entries = [member.entry for member in alike]
        if not entries[1:] or not any(self._contents.rivals(self._one_a_lab(entries))):
            yield student_of(entries)
            return
        for namesakes in grouped(entries, lambda entry: _bare(entry.name)).values():
            places = {folders_above(entry.path)[0]: entry for entry in namesakes if self._contents.has_work(entry)}
            apart = [entry for place, entry in places.items() if not LATE.search(place)]
            if all(map(are_copies, self._contents.rivals(self._one_a_lab(apart)))):
                yield student_of(namesakes)
                continue
            above = folders_above(folders_above(apart[0].path)[0] or folders_above(apart[1].path)[0])[0]
            self._doubt(
                namesakes,
                f"Are {apart[0].path} and {apart[1].path} one student's, or two students'? Remove or rename one, or "
                f"add --layout '{above}*/{{student}}' for one or --layout '{above}{{section}}/{{student}}' for two.",
            )

    def _one_a_lab(self, entries: list[Entry]) -> list[File]:
        """Of each entry, one file for each lab, so that only different entries are rivals."""
        firsts = ({lab: file for file in entry.code for lab in self._contents.labs(file)} for entry in entries)
        return [file for first in firsts for file in dict.fromkeys(first.values())]

    def _doubt(self, entries: list[Entry], question: str) -> None:
        if self._is_the_class:
            raise GraderError(question)
        why = "it is beside the platform's download, and may be several students' work"
        self.passed_over |= {entry.path: why for entry in entries}


def student_of(entries: list[Entry]) -> Student:
    first, stems = entries[0], {_bare(entry.name) for entry in entries}
    name = stem(first.name) if not entries[1:] else _bare(first.name)
    if len(stems) > 1:
        everywhere = set.intersection(*({*re.split(r"[\s_-]+", each)} for each in stems))
        name = " ".join(word for word in re.split(r"[\s_-]+", name) if word in everywhere)
        name = name if personal_words(name) else " ".join(personal_words(first.name))
    uploads = [Upload(file.path, file) for entry in entries for file in entry.files]
    return Student(first.path, name, uploads=uploads)


def _whose(member: Member) -> tuple[str, ...]:
    """A browser's (1) is kept, since a second file of one name is as likely another student's."""
    name = member.entry.name
    words = [*map(str.casefold, personal_words(name))]
    return (member.section, *words, *re.findall(r"\(\d+\)", name)) if words else (member.entry.path,)


def _is_a_document(name: str) -> bool:
    """What someone would hand in by itself, even if it holds no lab."""
    return is_notebook(name) or name.lower().endswith(DOCUMENTS)


def _bare(name: str) -> str:
    return stem(name.rpartition(".")[0] if name.lower().endswith(DOCUMENTS) else name)
