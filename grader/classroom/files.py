"""The files in a folder or a zip, less the litter. A member that is unsafe to read is listed with the reason."""

import io
import os
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator, Set
from functools import cache, lru_cache, partial
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple, NoReturn

from grader.errors import GraderError, Unreadable
from grader.submission.platforms import labels
from grader.submission.read import MAX_FILE_BYTES, check_size, read_bytes

MAX_FILES = 200_000
MAX_FILES_IN_A_STUDENTS_ZIP = 5_000
MAX_ZIP_DEPTH = 3
MAX_PATH_CHARACTERS = 1_000
STATE_FOLDER = ".rl-grader"  # marks a results folder
LITTER = re.compile(
    r"__MACOSX|__pycache__|Thumbs\.db|desktop\.ini|submission_secret\.txt|venv|site-packages|node_modules|\.(?!\.$).+",
    re.IGNORECASE,
)
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, RuntimeError, ValueError)


class File(NamedTuple):
    path: str  # inside the folder or zip, with forward slashes
    read: Callable[[], bytes]  # raises Unreadable
    size: int = 0
    escapes: bool = False
    on_disk: Path | None = None
    excluded: str = ""  # why it is no student's work, wherever it lies

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


def list_files(source: Path, ours: Set[Path] = frozenset()) -> list[File]:
    """`ours` are the instructor's own files and folders, which may well lie among the submissions."""
    if source.is_dir():
        files = list(_in_folder(source.resolve(), {path.resolve() for path in ours}))
    else:
        try:
            archive = _open_zip(source)
        except zipfile.BadZipFile as error:
            raise GraderError(f"{source} is neither a folder nor a whole zip. Download it again.") from error
        files = list(_in_zip(lambda: archive, ""))
    is_alone = sum(bool(file.name) for file in files) == 1  # perhaps the download, zipped once more
    files = list(islice((each for file in files for each in _unzipped(file, 1, is_alone)), MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise GraderError(f"{source} holds more than the limit of {MAX_FILES:,} files.")
    return _without_full_folders(files)


def _without_full_folders(files: list[File]) -> list[File]:
    """Sorted. A folder is listed too, with a final slash, but only if nothing in it is."""
    files = sorted(files, key=lambda file: file.path)
    following = [*(file.path for file in files[1:]), ""]
    return [file for file, after in zip(files, following, strict=False) if file.name or not after.startswith(file.path)]


def _refuse(reason: str) -> NoReturn:
    raise Unreadable(reason)


LINK = partial(_refuse, "This is a link, and links are not followed. Hand in the file itself.")
OUTSIDE = partial(_refuse, "Its path leads out of the zip, so it was not read.")
TOO_LONG = partial(_refuse, f"Its path is longer than the limit of {MAX_PATH_CHARACTERS:,} characters.")
EMPTY = partial(_refuse, "The folder is empty.")


def _in_folder(root: Path, ours: Set[Path]) -> Iterator[File]:
    pending = [(root, "")]
    while pending:
        folder, prefix = pending.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            yield File(prefix + "?", partial(_refuse, f"Cannot open the folder: {error.strerror}."))
            continue
        if prefix:
            yield File(prefix, EMPTY)
        for entry in entries:
            path, inside = Path(entry.path), prefix + os.fsencode(entry.name).decode(errors="backslashreplace")
            if entry.name == STATE_FOLDER:
                yield File(inside + "/", EMPTY)
            if path in ours or LITTER.fullmatch(entry.name):
                continue
            if entry.is_symlink():
                yield File(inside, LINK)
            elif entry.is_dir():
                pending.append((path, inside + "/"))
            else:
                yield File(inside, partial(read_bytes, path), entry.stat().st_size, on_disk=path)


def _open_zip(file: Path | io.BytesIO) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file, metadata_encoding="utf-8")  # as macOS writes names, without saying so
    except UnicodeDecodeError:
        return zipfile.ZipFile(file)


def _in_zip(archive: Callable[[], zipfile.ZipFile], prefix: str) -> Iterator[File]:
    for member in archive().infolist():
        name = member.filename.replace("\\", "/")
        parts = [part for part in name.split("/") if part != "."] or [""]
        if re.match(r"/|[A-Za-z]:", name) or ".." in parts:
            yield File(prefix + name, OUTSIDE, escapes=not prefix)
        elif len(name) > MAX_PATH_CHARACTERS:
            yield File(f"{prefix}{name[:100]}…{name[-100:]}", TOO_LONG)
        elif not parts[-1] or any(map(LITTER.fullmatch, parts)):
            folders = [*takewhile(lambda part: part and not LITTER.fullmatch(part), parts)]
            folders += [part for part in parts[len(folders) :][:1] if part == STATE_FOLDER]
            if folders:
                yield File(f"{prefix}{'/'.join(folders)}/", EMPTY)
        elif stat.S_ISLNK(member.external_attr >> 16):
            yield File(prefix + "/".join(parts), LINK)
        else:
            yield File(prefix + "/".join(parts), partial(_read_member, archive, member), member.file_size)


def _read_member(archive: Callable[[], zipfile.ZipFile], member: zipfile.ZipInfo) -> bytes:
    check_size(member.file_size)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.flag_bits & 1:
        raise Unreadable("It is encrypted, or packed by a method whose expansion cannot be bounded. Zip it plainly.")
    try:
        with archive().open(member) as stream:
            return stream.read(member.file_size + 1)
    except ZIP_ERRORS as error:
        raise Unreadable("It is damaged inside the zip.") from error


def _open_inner_zip(file: File) -> zipfile.ZipFile:
    return _open_zip(file.on_disk if file.on_disk and file.on_disk.is_file() else io.BytesIO(file.read()))


_recent_zip = lru_cache(maxsize=MAX_ZIP_DEPTH)(_open_inner_zip)


def _unzipped(file: File, depth: int, is_a_download: bool = False) -> list[File]:
    """A zip counts as a folder. A download stays open; a student's zip is held to tighter limits, and opened anew."""
    if not file.path.lower().endswith(".zip") or depth > MAX_ZIP_DEPTH:
        return [file]
    try:
        is_a_download = is_a_download or (depth == 1 and _is_a_download(file))
        archive = cache(partial(_open_inner_zip, file)) if is_a_download else partial(_recent_zip, file)
        most = MAX_FILES if is_a_download else MAX_FILES_IN_A_STUDENTS_ZIP
        files = list(islice(_in_zip(archive, file.path + "/"), most + 1))
    except Unreadable:
        return [file]
    except ZIP_ERRORS:
        return [file._replace(read=partial(_refuse, "The zip is damaged or cut off."))]
    if is_a_download or sum(each.size for each in files if each.path.lower().endswith(".zip")) <= MAX_FILE_BYTES:
        files = list(islice((each for inner in files for each in _unzipped(inner, depth + 1)), most + 1))
    if not 0 < len(files) <= most:
        return [file._replace(read=partial(_refuse, f"The zip must hold 1 to {most:,} files."))]
    return files


def _is_a_download(file: File) -> bool:
    """Whether a platform has named what is in the zip, and not the zip."""
    first = islice(_recent_zip(file).namelist(), 10)
    is_named = [any(map(labels, path.split("/"))) for path in (file.path, *first)]
    return not is_named[0] and any(is_named)
