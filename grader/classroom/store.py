"""The results folder. Files are written whole, only our own are replaced, and finished work survives a kill.

A journal in the folder `.rl-grader` records each result, and the digest of each file before it is written.
"""

import hashlib
import secrets
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Self

import msgspec
from msgspec import Struct

from grader.cases import Cases, private_cases, public_cases
from grader.catalogue import LabRef, load
from grader.errors import GraderError
from grader.files import PARTIAL_SUFFIX, write_atomically
from grader.report.results import FORMAT_VERSION, Report

STATE_FOLDER = ".rl-grader"


class Wrote(Struct, tag="wrote"):
    path: str
    digest: str


class Graded(Struct, tag="graded"):
    key: str  # a digest of the files, the settings and the grader
    report: Report


class PrivateCases(Struct):
    seed: int
    drawn: dict[str, Cases] = {}  # by the lab's name and a digest of its public cases
    format_version: int = FORMAT_VERSION


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self._state = folder, folder / STATE_FOLDER
        self._journal_path = self._state / "journal.jsonl"
        self._digests: dict[str, set[str]] = defaultdict(set)
        self._reports: dict[str, Report] = {}
        self._current: list[Wrote | Graded] = []
        decoder = msgspec.json.Decoder(Wrote | Graded)
        for line in self._journal_path.read_bytes().splitlines() if self._journal_path.exists() else []:
            with suppress(msgspec.DecodeError):  # a line that a kill cut short
                if isinstance(record := decoder.decode(line), Wrote):
                    self._digests[record.path].add(record.digest)
                else:
                    self._reports[record.key] = record.report

    def __enter__(self) -> Self:
        self._state.mkdir(parents=True, exist_ok=True)
        for partial in self._state.glob(f"*{PARTIAL_SUFFIX}"):
            partial.unlink()
        self._journal = self._journal_path.open("ab")
        self._journal.write(b"\n")
        return self

    def __exit__(self, *exception: object) -> None:
        self._journal.close()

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

    def recall(self, key: str) -> Report | None:
        if report := self._reports.get(key):
            self._current.append(Graded(key, report))
        return report

    def remember(self, key: str, report: Report) -> None:
        if report.status != "not-graded":  # that was our side's doing, and may be mended by next time
            self._record(Graded(key, report))

    def check_ours(self, name: str) -> bytes | None:
        """The file's content, if it exists. Refuses if it is not as we left it."""
        try:
            content = (self.folder / name).read_bytes()
        except FileNotFoundError:
            return None
        if _digest(content) not in self._digests[name]:
            raise GraderError(
                f"{self.folder / name} was not written by the grader, or has been edited since. "
                "Move it away, or choose another --out."
            )
        return content

    def write(self, name: str, content: bytes) -> None:
        unchanged = self.check_ours(name) == content
        self._record(Wrote(name, _digest(content)))
        if not unchanged:
            write_atomically(self.folder / name, content, staging=self._state)

    def finish(self) -> None:
        """Remove what only an earlier run wrote, since it is out of date, and shorten the journal likewise."""
        written = {record.path for record in self._current if isinstance(record, Wrote)}
        for name in self._digests.keys() - written:
            with suppress(GraderError):
                if (
                    self.folder.resolve() in (self.folder / name).resolve().parents
                    and self.check_ours(name) is not None
                ):
                    (self.folder / name).unlink()
        self._journal.close()
        write_atomically(self._journal_path, msgspec.json.Encoder().encode_lines(self._current))

    def _record(self, record: Wrote | Graded) -> None:
        self._current.append(record)
        self._journal.write(msgspec.json.encode(record) + b"\n")
        self._journal.flush()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
