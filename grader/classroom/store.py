"""The results folder. Files are written whole, only our own are replaced, and finished work survives a kill.

A journal in the folder `.rl-grader` records each result, and the digest of each file before it is written.
A regrade's files wait in that folder until all are ready, so that stopping it leaves the earlier results as they were.
"""

import hashlib
import os
import secrets
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import filelock
import msgspec
from msgspec import Struct

from grader.catalogue import Cases, LabRef, load, private_cases, public_cases
from grader.classroom.choice import Outcome
from grader.classroom.excluded import MARKS, RESULTS
from grader.classroom.files import STATE_FOLDER
from grader.errors import GraderError
from grader.files import PARTIAL_SUFFIX, write_atomically
from grader.report.results import FORMAT_VERSION

JOURNAL, WAITING = "journal.jsonl", "waiting"


class Wrote(Struct, tag="wrote"):
    path: str
    digest: str


class Graded(Struct, tag="graded"):
    key: str  # a digest of the files, the settings and the grader
    report: Outcome


class Behaved(Struct, tag="behaved"):
    work: str  # a digest of the files alone
    behaviours: list[str]


class PrivateCases(Struct):
    seed: int
    drawn: dict[str, Cases] = {}  # by the lab's name and a digest of its public cases
    format_version: int = FORMAT_VERSION


@contextmanager
def opened(folder: Path) -> Iterator["Store"]:
    """The folder, for this run alone. The system lifts the lock however the run ends."""
    state = folder / STATE_FOLDER
    state.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(state / "lock").acquire(timeout=0)
    except filelock.Timeout:
        raise GraderError(f"Another run is writing to {folder}. Wait for it, or choose another --out.") from None
    with lock, (state / JOURNAL).open("a+b") as journal:
        shutil.rmtree(state / WAITING, ignore_errors=True)
        for partial in state.glob(f"*{PARTIAL_SUFFIX}"):
            partial.unlink()
        yield Store(folder, journal)


class Store:
    def __init__(self, folder: Path, journal: IO[bytes]) -> None:
        self.folder, self._state, self._journal = folder, folder / STATE_FOLDER, journal
        self._digests: dict[str, set[str]] = defaultdict(set)
        self._reports: dict[str, Outcome] = {}
        self._current: list[Wrote | Graded | Behaved] = []
        self._waiting: dict[str, None] = {}
        self.recalled = 0
        self.behaviours: dict[str, list[str]] = {}  # by a work's digest: the groups that it was last in
        decoder = msgspec.json.Decoder(Wrote | Graded | Behaved)
        journal.seek(0)
        for line in journal:
            with suppress(msgspec.DecodeError):  # a line that a kill cut short
                if isinstance(record := decoder.decode(line), Graded):
                    self._reports[record.key] = record.report
                elif isinstance(record, Behaved):
                    self.behaviours[record.work] = record.behaviours
                elif not Path(record.path).anchor and ".." not in Path(record.path).parts:
                    self._digests[record.path].add(record.digest)
        journal.write(b"\n")
        self._is_a_regrade = bool(self._digests)
        self._destination = self._state / WAITING if self._is_a_regrade else folder
        self._partial = f"{self._state}/next{PARTIAL_SUFFIX}"

    def private_cases(self, refs: list[LabRef]) -> dict[str, Cases]:
        """Drawn from this folder's own seed and kept, because Hypothesis may draw otherwise in another version."""
        path = self._state / "cases.json"
        try:
            kept = msgspec.json.decode(path.read_bytes(), type=PrivateCases)
        except FileNotFoundError:
            kept = PrivateCases(secrets.randbits(63))
        except msgspec.DecodeError as error:
            raise GraderError(f"{path} is damaged. Delete it to regrade everyone on new cases.") from error
        keys = {ref: f"{load(ref).name} {_digest(msgspec.json.encode(public_cases(ref)))}" for ref in refs}
        if new := {key: private_cases(ref, kept.seed) for ref, key in keys.items() if key not in kept.drawn}:
            kept.drawn |= new
            write_atomically(path, msgspec.json.encode(kept))
        return {load(ref).name: kept.drawn[key] for ref, key in keys.items()}

    def recall(self, key: str) -> Outcome | None:
        if report := self._reports.get(key):
            self._current.append(Graded(key, report))
            self.recalled += bool(report.submission)
        return report

    def remember(self, key: str, report: Outcome) -> None:
        if report.status != "not-graded":  # that was our side's doing, and may be mended by next time
            self._record(Graded(key, report))

    def remember_behaviours(self, work: str, behaviours: list[str]) -> None:
        if behaviours:
            self._record(Behaved(work, behaviours))

    def check_ours(self, names: Iterable[str] = ()) -> None:
        """Refuse if any of these files, or of those that earlier runs wrote, is there and is not as we left it."""
        for name in sorted({*names, *self._digests}):
            with suppress(FileNotFoundError):
                if _digest_of(f"{self.folder}/{name}") not in self._digests.get(name, ()):
                    raise GraderError(
                        f"{self.folder / name} was not written by the grader, or has been edited since. "
                        "Move it away, or choose another --out."
                    )

    def write(self, name: str, content: bytes) -> None:
        is_known = (digest := _digest(content)) in self._digests[name]
        self._note(name, digest)
        with suppress(FileNotFoundError):
            if is_known and name not in RESULTS and (self.folder / name).read_bytes() == content:
                return
        with open(self._partial, "wb") as file:
            file.write(content)
        self._place(name)

    def read(self, name: str) -> bytes:
        """What this run has written."""
        return ((self._state / WAITING if name in self._waiting else self.folder) / name).read_bytes()

    def stream(self, name: str, write: Callable[[IO[bytes]], None]) -> None:
        """As `write`, for a file that may be too large for memory."""
        with open(self._partial, "wb") as file:
            write(file)
        self._note(name, _digest_of(self._partial))
        self._place(name)

    def finish(self, marks: bytes, marks_as_read: bytes | None) -> None:
        """Replace the earlier run's files. Its marks go first and the new ones come last, so none is ever stale.

        marks.csv is other people's too, so it is never removed, and is replaced only if it is as it was read.
        """
        if self._is_a_regrade:
            self.check_ours()  # again, since grading takes a while
        for name in (*(name for name in self._digests if name in RESULTS), MARKS):
            with suppress(FileNotFoundError):
                (self.folder / name).open("r+b").close()  # on Windows, fails while a spreadsheet has it open
        sheet = self.folder / MARKS
        if (sheet.read_bytes() if sheet.exists() else None) != marks_as_read:
            raise GraderError(f"{sheet} was changed during the run, and is left as it is. Run the same command again.")
        if marks != marks_as_read:
            write_atomically(sheet, marks, self._state)
        if self._is_a_regrade:
            written = {record.path for record in self._current if isinstance(record, Wrote)}
            for name in sorted(self._digests, key=lambda name: name not in RESULTS):
                if name in RESULTS or name not in written:
                    (self.folder / name).unlink(missing_ok=True)
            for name in self._waiting:
                (self.folder / name).parent.mkdir(exist_ok=True)
                (self._state / WAITING / name).replace(self.folder / name)
            shutil.rmtree(self._state / WAITING)
        self._journal.close()
        write_atomically(self._state / JOURNAL, msgspec.json.Encoder().encode_lines(self._current))

    def _place(self, name: str) -> None:
        """Paths are strings here, since pathlib would cost as much as the writing."""
        if self._is_a_regrade:
            self._waiting[name] = None
        path = f"{self._destination}/{name}"
        try:
            os.replace(self._partial, path)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(path))
            os.replace(self._partial, path)

    def _note(self, name: str, digest: str) -> None:
        self._record(Wrote(name, digest))
        self._digests[name].add(digest)

    def _record(self, record: Wrote | Graded | Behaved) -> None:
        self._current.append(record)
        self._journal.write(msgspec.json.encode(record) + b"\n")
        self._journal.flush()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _digest_of(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        while block := file.read(2**16):
            digest.update(block)
    return digest.hexdigest()[:32]
