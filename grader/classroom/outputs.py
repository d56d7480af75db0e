"""All that a run writes into the results folder."""

from typing import IO

from grader.catalogue import load
from grader.classroom import summary
from grader.classroom.assignment import Assignment
from grader.classroom.choice import Outcome
from grader.classroom.excluded import FEEDBACK_ZIP, MARKS
from grader.classroom.gradebook import Gradebook
from grader.classroom.handback import Handback
from grader.classroom.marks import check_behaviours, item_marks
from grader.classroom.marksheet import Marksheet
from grader.classroom.overview import Assigned, class_page
from grader.classroom.pages import feedback_page, marked
from grader.classroom.question_page import question_page, question_page_of
from grader.classroom.review import review_page
from grader.classroom.rows import NOT_FULLY_MARKED, Row, page_of, review_of
from grader.classroom.standing import standing
from grader.classroom.store import Store
from grader.classroom.students import Class, Person, Student
from grader.classroom.tables import files_csv, grades_csv, results_jsonl
from grader.classroom.work import Work
from grader.report.results import printable
from grader.submission.platforms import CANVAS

FOR_A_GROUP = "This is the group's mark. Your own is in the gradebook."


class Outputs:
    def __init__(self, everyone: Class, assignment: Assignment, gradebook: Gradebook | None, store: Store) -> None:
        """Refuses now, rather than after grading, if marks.csv is wrong or someone's file is in the way."""
        self._everyone, self._assignment, self._gradebook, self._store = everyone, assignment, gradebook, store
        self._maxima, self._questions = assignment.points(), assignment.questions()
        self._max_score = round(sum(self._maxima.values()), 4)
        self._sheet = Marksheet(store.folder / MARKS, everyone.students, self._maxima)
        self._handback = Handback(everyone.students, gradebook)
        self._rows: dict[str, Row] = {}  # by a student's key
        self._group_rows: dict[str, Row] = {}  # by a tag
        self._tables = ["grades.csv", "files.csv", "results.jsonl"] + ["upload.csv", "unmatched.txt"] * bool(gradebook)
        self._tables += [FEEDBACK_ZIP] * bool(self._handback.platform)
        pages = [*map(page_of, everyone.students)]
        others = ["index.html", *self._tables, *map(question_page_of, self._questions)]
        store.check_ours([*others, *pages, *map(review_of, pages)])

    def add(self, student: Student, work: Work, digest: str, outcome: Outcome) -> None:
        policy, store = self._assignment.policy, self._store
        entries, earlier = self._sheet.entries.get(student.tag, {}), store.behaviours.get(digest, ())
        marks = item_marks(outcome, self._maxima, policy.behaviours, entries, earlier)
        store.remember_behaviours(digest, [mark.behaviour for mark in marks if mark.behaviour])
        row = self._rows[student.key] = Row.of(student, outcome, marks, policy)
        whole = marked(row, student.detail, "full")
        theirs = whole if policy.feedback == "full" else marked(row, student.detail, policy.feedback)
        store.write(row.feedback, feedback_page(row, theirs))
        store.write(row.review, review_page(student, row, work, whole, store.write))
        if student.group and self._handback.platform == CANVAS:  # it shows one file to all the members
            shared = self._group_rows[student.tag] = Row.of(student.as_group(), outcome, marks, policy)
            shared.remarks.insert(0, FOR_A_GROUP)

    def finish(self) -> list[str]:
        """Write what is about the whole class, and give what the instructor is to be told."""
        students, store, gradebook = self._everyone.students, self._store, self._gradebook
        rows = [self._rows[student.key] for student in students]
        check_behaviours(self._assignment.policy.behaviours, (mark for row in rows for mark in row.marks))
        sheet = self._sheet.filled({student.tag: self._rows[student.key].marks for student in students})
        if self._handback.platform:
            store.stream(FEEDBACK_ZIP, self._feedback_zip)
        self._write_pages()
        store.write("files.csv", files_csv(students, rows, self._everyone.passed_over))
        store.write("results.jsonl", results_jsonl(rows))
        store.write("grades.csv", grades_csv(rows, [*self._maxima]))
        said = [
            *summary.grading(students, rows, store.recalled, self._everyone.passed_over),
            *summary.lateness_warnings(students, self._assignment),
            *summary.handing_back(self._handback, students, store.folder),
            *(self._fill(gradebook) if gradebook else ()),
            *summary.next_steps(rows, store.folder),
        ]
        store.finish(sheet, self._sheet.content)
        return said

    def _feedback_zip(self, file: IO[bytes]) -> None:
        rows = (self._group_rows.get(each.tag, self._rows[each.key]) for each in self._everyone.students)
        if self._handback.platform == CANVAS:
            self._handback.for_canvas(file, rows, self._assignment.policy.feedback)
        else:
            self._handback.for_moodle(file, (self._store.read(row.feedback) for row in rows))

    def _write_pages(self) -> None:
        students, absent, unmatched, passed_over = self._everyone
        known = {
            "unmatched": unmatched,
            "not-returned": self._handback.left_out,
            "excused": {each.key: "excused" for each in students + absent if self._is_excused(each)},
            "uploaded": {each.key: "" for each in students if not self._why_left_out(each)},
        }
        in_order = sorted(students + absent, key=Student.alphabetically)
        everyone = [standing(student, self._rows.get(student.key), known, self._questions) for student in in_order]
        for name, question in self._questions.items():
            self._store.write(question_page_of(name), question_page(name, question, everyone))
        labs, behaviours = [load(ref).name for ref in self._assignment.labs], self._assignment.policy.behaviours
        assigned = Assigned(labs, self._max_score, self._questions, behaviours, passed_over, self._tables)
        self._store.write("index.html", class_page(everyone, assigned))

    def _is_excused(self, student: Student) -> bool:
        return bool(self._gradebook and student.person and self._gradebook.is_excused(student.person))

    def _why_left_out(self, student: Student) -> str:
        """Of upload.csv."""
        if not student.person or not (row := self._rows.get(student.key)):
            return self._everyone.unmatched.get(student.key, "there is no gradebook")
        return "excused" if self._is_excused(student) else row.why_no_mark if row.final_score is None else ""

    def _fill(self, gradebook: Gradebook) -> list[str]:
        """Write the file to upload, with a list of the submissions and the people that have no mark in it."""
        scores: dict[Person, float] = {}
        problems, left = [], []
        for student in self._everyone.students + self._everyone.absent:
            why, row = self._why_left_out(student), self._rows.get(student.key)
            if not student.person:
                problems.append(f"{(row and row.submission) or student.name}: {why}")
            elif why or not row or row.final_score is None:
                left.append((student.person, why))
            else:
                scores[student.person] = row.final_score
        left.sort(key=lambda each: (each[1] == NOT_FULLY_MARKED, each[0]))  # last, as at first that is everyone
        problems += [f"{person.name} ({person.id}): {why}, so left as it was" for person, why in left]
        self._store.write("unmatched.txt", "".join(f"{printable(line)}\n" for line in problems).encode())
        self._store.write("upload.csv", gradebook.filled(scores, self._max_score))
        when = "once you have looked over those" if problems else "as it is"
        return [
            *summary.listed("Left out of the gradebook", problems, "unmatched.txt"),
            gradebook.describe(self._max_score),
            f"Upload {self._store.folder / 'upload.csv'} {when}.",
        ]
