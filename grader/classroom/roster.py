"""Whose files are whose. Every file is some student's, or is passed over for a reason that the instructor is told."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from grader.catalogue import LabRef
from grader.classroom.downloads import Downloads
from grader.classroom.enrolment import Enrolment
from grader.classroom.files import File
from grader.classroom.folders import Folders, student_of
from grader.classroom.gradebook import GITHUB
from grader.classroom.names import plain, stem
from grader.classroom.students import Student, Upload
from grader.classroom.tree import Contents, Entry, grouped, tree
from grader.errors import GraderError
from grader.submission.own import folders_above
from grader.submission.platforms import labels

NBGRADERS_OWN = {"source", "release", "autograded", "feedback"}


class Roster(NamedTuple):
    students: list[Student]
    passed_over: dict[str, str]  # the path of a file or a folder that is no student's → why


def roster_of(
    files: list[File], name: str, labs: Sequence[LabRef], enrolment: Enrolment, layouts: Sequence[str] = ()
) -> Roster:
    """`name` is that of the folder or zip that holds the files."""
    outside = [Student(file.path, file.name, uploads=[Upload(file.name, file)]) for file in files if file.escapes]
    files = [file for file in files if not file.escapes]
    students, passed_over = _by_layout(files, layouts) if layouts else _Reader(name, labs, enrolment).read(files)
    return Roster(students + outside, dict(sorted(passed_over.items())))


class _Reader:
    def __init__(self, name: str, labs: Sequence[LabRef], enrolment: Enrolment) -> None:
        self._name, self._enrolment, self._contents = name, enrolment, Contents(labs)
        self._passed_over: dict[str, str] = {}

    def read(self, files: list[File]) -> Roster:
        root = tree(files, self._name)
        students = list(self._in_courses(root))
        root = self._without(root, students)
        students += Downloads(self._contents, self._enrolment.canvas_names()).students(root)
        downloads = {
            folder for each in students for upload in each.uploads for folder in folders_above(upload.file.path)
        }
        folders = Folders(self._contents, self._enrolment.knows, downloads)
        others = folders.students(self._without(root, students))
        students += list(self._latecomers(others, students)) if students else others
        return Roster(students, self._passed_over | folders.passed_over)

    def _latecomers(self, strays: list[Student], students: list[Student]) -> Iterator[Student]:
        """Work that was put beside the download, such as some that came by email."""
        named = {plain(student.name) for student in students}
        for stray in strays:
            first, _, last = stray.name.rpartition(" ")
            if named & {plain(first + last), plain(last + first)}:
                why = f"{stray.name} has a submission in the platform's download"
            elif self._enrolment.people and not self._enrolment.knows(stray.name):
                why = "it is beside the platform's download, and is named for no one in the gradebook"
            else:
                yield stray
                continue
            self._passed_over |= {upload.file.path: why for upload in stray.uploads}

    def _without(self, root: Entry, students: list[Student]) -> Entry:
        gone = {upload.file.path for student in students for upload in student.uploads} | self._passed_over.keys()
        left = [file for file in root.files if file.path not in gone and gone.isdisjoint(folders_above(file.path))]
        return tree(left, root.name) if gone else root

    def _in_courses(self, folder: Entry) -> Iterator[Student]:
        """nbgrader and GitHub Classroom show themselves in the shape of a whole folder."""
        if _is_nbgraders(folder):
            yield from self._nbgrader(folder)
        elif (prefix := self._repositories_prefix(folder)) and not self._are_sections(folder.folders):
            for each in (each for each in folder.folders if each.name.casefold().startswith(prefix)):
                yield replace(student_of([each]), name=stem(each.name)[len(prefix) :], platform=GITHUB)
        else:
            is_a_course = any(each.name == "submitted" and _is_nbgraders(each) for each in folder.folders)
            is_a_download = sum(bool(labels(each.name)) for each in folder.children) > 1
            for each in folder.folders:
                if is_a_course and each.name in NBGRADERS_OWN:
                    self._passed_over[each.path] = "it is nbgrader's own"
                elif not (each.is_excluded or (is_a_download and labels(each.name))):
                    yield from self._in_courses(each)

    def _are_sections(self, folders: list[Entry]) -> bool:
        return 2 * sum(bool(self._contents.different_people(folder)) for folder in folders) >= len(folders)

    def _nbgrader(self, submitted: Entry) -> Iterator[Student]:
        inside = (each for student in submitted.folders for each in student.folders)
        assignments = grouped(inside, lambda each: each.name)
        chosen = self._assignments(assignments, submitted)
        for student in submitted.folders:
            if theirs := [each for each in student.folders if each.name in chosen]:
                yield replace(student_of(theirs), key=student.path, name=stem(student.name))
        for name in assignments.keys() - chosen:
            self._passed_over |= {each.path: "it is another assignment" for each in assignments[name]}

    def _assignments(self, assignments: dict[str, list[Entry]], submitted: Entry) -> set[str]:
        """The one that holds any lab; or, if the labs were named, for each the one that holds it."""
        if len(assignments) == 1:
            return set(assignments)
        held = {
            name: {lab for entry in entries for file in entry.code for lab in self._contents.labs(file)}
            for name, entries in assignments.items()
        }
        holders = [[name for name in held if lab in held[name]] for lab in self._contents.wanted]
        holders = holders or [[name for name in held if held[name]]]
        if any(names[1:] for names in holders) or not any(holders):
            names = sorted(max(holders, key=len) or assignments)
            raise GraderError(
                f"Which of nbgrader's assignments is meant: {', '.join(names)}? "
                f"Say so with --layout '{submitted.path}{{student}}/{names[0]}'."
            )
        return {name for names in holders for name in names}

    def _repositories_prefix(self, folder: Entry) -> str:
        """GitHub Classroom clones into ASSIGNMENT-submissions/ASSIGNMENT-USERNAME. Elsewhere its roster must tell."""
        names, usernames = [stem(each.name).casefold() for each in folder.folders], self._enrolment.usernames
        cloned = re.fullmatch("(.+-)submissions", stem(folder.name).casefold())
        if cloned and any(name.startswith(cloned[1]) for name in names):
            return cloned[1]
        splits = ((name[: hyphen.end()], name[hyphen.end() :]) for name in names for hyphen in re.finditer("-", name))
        prefixes = Counter(prefix for prefix, username in splits if plain(username) in usernames)
        return next((prefix for prefix, count in prefixes.most_common(1) if 2 * count >= len(names)), "")


def _is_nbgraders(folder: Entry) -> bool:
    """Whether it holds student/assignment/notebook: an assignment is a folder that students have in common."""
    is_named = stem(folder.name) == "submitted"
    inside = (each for student in folder.folders for each in student.folders)
    shared = Counter(
        each.name for each in inside if is_named or any(file.name == "timestamp.txt" for file in each.children)
    )
    has_loose_code = any(child.code for student in folder.folders for child in student.children if not child.is_folder)
    return max(shared.values(), default=0) >= (2 if folder.folders[1:] or not is_named else 1) and not has_loose_code


def _by_layout(files: list[File], layouts: Sequence[str]) -> Roster:
    """As the instructor says: the first pattern that fits the start of a path gives its student."""
    patterns = [_pattern(layout) for layout in layouts]
    students: dict[str, Student] = {}
    passed_over = {}
    for file in files:
        found = next((found for pattern in patterns if (found := pattern.match(file.path))), None)
        if found and not (file.excluded and found[0].rstrip("/") == file.path):
            name = stem(found["student"])
            key = f"{found.groupdict().get('section', '')}/{name}"
            students.setdefault(key, Student(key, name)).uploads.append(Upload(file.path, file))
        else:
            passed_over[file.path] = "it does not fit --layout"
    return Roster(list(students.values()), passed_over)


def _pattern(layout: str) -> re.Pattern[str]:
    marks = {"{student}": "(?P<student>[^/]+)", "{section}": "(?P<section>[^/]+)", "*": "[^/]*"}
    pieces = re.split(r"(\{\w*\}|\*)", layout.replace("\\", "/").removeprefix("./").strip("/"))
    if pieces.count("{student}") != 1 or pieces.count("{section}") > 1 or not marks.keys() >= {*pieces[1::2]}:
        raise GraderError(
            f"--layout takes a path with {{student}} once, and perhaps {{section}} and *, not {layout!r}."
        )
    return re.compile("".join(marks.get(piece) or re.escape(piece) for piece in pieces) + "(?:/|$)")
