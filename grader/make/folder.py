"""The folder of a made lab. Nothing in it that the instructor has written or edited is ever replaced."""

from collections.abc import Mapping
from pathlib import Path

from grader.catalogue.recorded import LAB_DATA, LAB_FILE, decoded, digest
from grader.errors import GraderError
from grader.files import write_atomically

HANDOUT = "handout"


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        if path.exists() and not path.is_dir():
            raise GraderError(f"{path} is a file. --out names the folder for the lab.")
        data = path / LAB_DATA
        self._written = decoded(data.read_text(encoding="utf-8-sig"), str(path)).written if data.exists() else {}
        if data.exists() and not self._written:
            raise GraderError(f"{path} is a handout. --out names the instructor's folder, which has the handout in it.")

    def is_edited(self, name: str) -> bool:
        file = self.path / name
        return file.exists() and digest(file.read_bytes()) != self._written.get(name)

    def edited_lab_file(self) -> str | None:
        try:
            return (self.path / LAB_FILE).read_text(encoding="utf-8-sig") if self.is_edited(LAB_FILE) else None
        except UnicodeError as error:
            raise GraderError(f"{self.path / LAB_FILE} is not UTF-8 text. Save it as UTF-8.") from error

    def kept(self, files: Mapping[str, bytes]) -> list[str]:
        """The edited files. Refuses if one of them would now be generated differently."""
        edited = [
            name
            for name, content in files.items()
            if self.is_edited(name) and digest((self.path / name).read_bytes()) != digest(content)
        ]
        for name in (name for name in edited if name != LAB_FILE and digest(files[name]) != self._written.get(name)):
            raise GraderError(
                f"{self.path / name} is not as `grade make` left it, and would now be replaced. Nothing has been "
                "written. Move it away, after carrying any edits over to your solved notebook."
            )
        return edited

    def write(self, files: Mapping[str, bytes], data: bytes) -> None:
        """The lab's data comes last, and until then the folder counts as out of date or as no lab."""
        kept = self.kept(files)
        for name, content in files.items():
            if name not in kept:
                write_atomically(self.path / name, content)
        for name in (
            name for name in self._written.keys() - files.keys() if ".." not in name and not self.is_edited(name)
        ):
            (self.path / name).unlink(missing_ok=True)
        write_atomically(self.path / LAB_DATA, data)
