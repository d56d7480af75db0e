"""Which people in the gradebook each submission is for. A doubt leaves a mark out, and never gives it to another."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from grader.classroom.gradebook import GITHUB, Gradebook
from grader.classroom.names import plain, same_person, trimmed
from grader.classroom.students import Person, Student
from grader.classroom.tree import grouped
from grader.errors import GraderError
from grader.submission.platforms import BLACKBOARD, BRIGHTSPACE, CANVAS, MOODLE

NO_SUBMISSION = "no submission"


class Match(NamedTuple):
    people: list[Person]
    is_group: bool = False
    is_by_id: bool = False
    why_none: str = "matches no one in the gradebook"


class Enrolled(NamedTuple):
    students: list[Student]  # those who handed something in, with each group's members apart
    absent: list[Student]  # the others in the gradebook, who have no uploads
    unmatched: dict[str, str]  # a student's key → why they have no one's mark, or no one has theirs


class Enrolment:
    def __init__(self, gradebook: Gradebook | None = None, roster: Gradebook | None = None) -> None:
        if roster and roster.platform != GITHUB:
            raise GraderError("--roster takes GitHub Classroom's roster. Give a gradebook with --gradebook.")
        self._book = gradebook and _Index(gradebook)
        self._roster = self._book if gradebook and gradebook.platform == GITHUB else roster and _Index(roster)
        self.people = gradebook.people if gradebook else []
        linked = self._roster.people if self._roster else []
        self.usernames = {plain(name) for person in linked for name in (*person.logins, person.group) if name}

    def knows(self, name: str) -> bool:
        """Whether a file or a folder is named for a person. A group's name may as well be a whole section's."""
        return any(index and index.called(name) for index in (self._book, self._roster))

    def canvas_names(self) -> dict[str, str]:
        """By id."""
        return {person.id: person.name for person in self.people if self._book and self._book.platform == CANVAS}

    def enrol(self, students: list[Student]) -> Enrolled:
        if self._roster and self._roster is not self._book:
            students = [linked for student in students for linked in _linked(student, self._roster)]
        if not (book := self._book):
            return Enrolled(students, [], {})
        is_by_groups = book.names_groups(students)
        matches = [book.match(student, is_by_groups, has_roster=bool(self._roster)) for student in students]
        claims = grouped(((person, match) for match in matches for person in match.people), lambda claim: claim[0])
        enrolled = Enrolled([], [], {})
        for student, match in zip(students, matches, strict=True):
            people = [person for person in match.people if _strongest([each for _, each in claims[person]]) is match]
            enrolled.students.extend(_members(student, people, match.is_group) if people else [student])
            if not people:
                enrolled.unmatched[student.key] = (
                    "is one of several for the same person" if match.people else match.why_none
                )
        found = {student.person for student in enrolled.students}
        for person in (person for person in self.people if person not in found):
            enrolled.absent.append(
                absent := Student(f"line {person.line}", person.name or person.id, person.id, person=person)
            )
            enrolled.unmatched[absent.key] = "several submissions" if person in claims else NO_SUBMISSION
        return enrolled


def _strongest(matches: list[Match]) -> Match | None:
    """A platform's own id counts before a name that someone typed."""
    best = [match for match in matches if match.is_by_id] or matches
    return None if best[1:] else best[0]


def _members(student: Student, people: list[Person], is_group: bool) -> Iterator[Student]:
    for person in people:
        if is_group:
            key = f"{student.key} {person.id}"
            yield replace(student, key=key, name=person.name, id=person.id, person=person, group=student.name)
        else:
            yield replace(student, person=person)


def _linked(student: Student, roster: "_Index") -> Iterator[Student]:
    """With the identifier that the roster gives for their username, by which another gradebook may know them."""
    match = roster.match(student)
    if not match.people:
        yield student
    for each in _members(student, match.people, match.is_group):
        assert each.person
        yield replace(each, id=each.person.id, logins=[each.person.id], person=None)


class _Index:
    def __init__(self, gradebook: Gradebook) -> None:
        self.platform, self.people = gradebook.platform, gradebook.people
        self._by_id = grouped(self.people, lambda person: person.id.casefold())
        self._by_group = grouped(
            (each for each in self.people if plain(each.group)), lambda person: plain(person.group)
        )
        self._by_login: dict[str, set[Person]] = defaultdict(set)
        self._by_name: dict[str, set[Person]] = defaultdict(set)
        for person in self.people:
            logins = person.logins if self.platform in (GITHUB, MOODLE) else (person.id, *person.logins)
            for login in logins:
                self._by_login[login.casefold()].add(person)
            for name in (*person.names, *logins, *(login.partition("@")[0] for login in logins)):
                self._by_name[plain(name)].add(person)
            if self.platform == GITHUB:
                self._by_name[plain(person.id)].add(person)
        self._by_name.pop("", None)

    def called(self, name: str) -> set[Person]:
        """The people whom a file or a folder of this name may be for."""
        by_name = (self._by_name.get(plain(each)) for each in (name, *trimmed(name)))
        return self._by_login.get(name.casefold()) or next(filter(None, by_name), set())

    def members(self, group: str) -> list[Person]:
        members = self._by_group.get(plain(group), [])
        is_plain_enough = len({person.group for person in members}) == 1  # not so for Team 1.1 and Team 11
        return [person for person in members if is_plain_enough or person.group.casefold() == group.casefold()]

    def names_groups(self, students: list[Student]) -> bool:
        """Canvas gives a group's name with one member's id. Whether most of a download's names are not people's."""
        pairs = [(each, person) for each in students if each.platform == CANVAS for person in self._with_id(each)]
        return len(pairs) > 1 and 2 * sum(
            bool(self._agrees(each, person) or self.called(each.name)) for each, person in pairs
        ) < len(pairs)

    def match(self, student: Student, is_by_groups: bool = False, has_roster: bool = False) -> Match:
        if student.platform == self.platform in (CANVAS, MOODLE, BLACKBOARD):
            return self._match_by_id(student, is_by_groups)
        if agreeing := [person for person in self._with_id(student) if self._agrees(student, person)]:
            return _only(agreeing)._replace(is_by_id=True)
        if not student.group and (members := self.members(student.name)):
            return Match(members, is_group=True)
        if student.platform == self.platform == GITHUB:
            return _only(self._by_login.get(student.name.casefold(), ()))
        if has_roster:  # a username on GitHub may be someone else's on campus
            return _only(person for login in student.logins for person in self.called(login))
        return _only(self._with_username(student) or self.called(student.name))

    def _match_by_id(self, student: Student, is_by_groups: bool) -> Match:
        """A group's id is its own in Moodle, where it may equal some person's, and one member's in Canvas."""
        with_id, members = self._with_id(student), self.members(student.name)
        if agreeing := [person for person in with_id if self._agrees(student, person)]:
            return _only(agreeing)._replace(is_by_id=True)
        if members and (self.platform != CANVAS or {*with_id} <= {*members}):
            return Match(members, is_group=True, is_by_id=True)
        is_a_group = is_by_groups or re.search(r"(?i)team|group|pair|\d$", student.name)
        if self.platform == CANVAS and is_a_group and len(with_id) == 1 and not (members or self.called(student.name)):
            return Match(with_id, is_group=True, is_by_id=True)
        return (
            Match([], why_none=f"matches no one: it has {with_id[0].name}'s id, but another name")
            if with_id
            else Match([])
        )

    def _with_id(self, student: Student) -> list[Person]:
        return self._by_id.get(student.id.casefold(), []) if student.platform == self.platform else []

    def _with_username(self, student: Student) -> list[Person]:
        """Blackboard's id is a username, and Brightspace may put one before the name."""
        if student.platform == BLACKBOARD:
            return [each for each in self._by_login.get(student.id.casefold(), ()) if self._agrees(student, each)]
        username, _, name = student.name.partition(" ")
        people = self._by_login.get(username.casefold(), ()) if student.platform == BRIGHTSPACE else ()
        is_no_first_name = " " in name and not username.istitle()
        return [each for each in people if (same_person(name, each.name) if each.name else is_no_first_name)]

    def _agrees(self, student: Student, person: Person) -> bool:
        if student.platform == BLACKBOARD and (student.name == student.id or not person.name):
            return True
        names = [person.name]
        if student.platform == MOODLE:  # with the group's name in front, or "Participant" for blind marking
            names += [person.group + person.name, person.logins[0], person.logins[0].removesuffix(person.id)]
        return any(same_person(student.name, name) for name in names)


def _only(people: Iterable[Person]) -> Match:
    found = list(people)
    return Match([], why_none="matches several people in the gradebook") if found[1:] else Match(found)
