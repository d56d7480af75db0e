"""What a name that a person typed says: whose the file is, or only what it is."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

from grader.catalogue import built_in
from grader.submission.read import SUFFIXES

ARCHIVES = (".zip", ".rar", ".7z", ".tar", ".gz", ".tgz")
DOCUMENTS = (".pdf", ".html", ".htm", ".doc", ".docx", ".odt")

# What an instructor keeps beside a class.
ASIDE = """solution solutions soln sol answer answers reference starter starters template templates skeleton handout
    instructor teacher example examples sample samples old backup backups archive stray marking staff"""
ORDINARY = """hw homework lab labs assignment assignments ex exercise exercises ps pset problem set week project part
    task lesson question rl td course coursework agent agents algorithms code src lib notebook notebooks work main
    my the of and copy final draft drafts v ver version rev attempt try first second last latest new newer fixed fix
    broken wrong edited updated revised corrected complete completed done original orig bak tmp temp scratch untitled
    checkpoint clean wip export exported colab test tests testing demo debug run train experiment experiments exp
    plot plots figures images helper helpers utils tools data results output docs notes readme index rubric roster
    classroom gradebook grades grader metadata config nbgrader requirements misc extra other model late submitted
    download downloads file files upload submission report writeup py ipynb zip txt md csv json yml toml db pdf html"""

# What folders of several students are called.
SECTION, LATE, COLLECTION = (
    re.compile(rf"(?i)(?<![^\W_])(?:{words})(?![^\W\d_])")
    for words in (
        r"(?:section|sec|class|cohort|tutorial|recitation)[\W_]*(?:\d+[a-z]?|[a-z])?",
        r"lates?|extensions?|resubmissions?|resubmitted|emailed",
        r"submissions|submitted|students|downloads?|all|on.?time",
    )
)


def stem(name: str) -> str:
    suffix = next((each for each in (*SUFFIXES, ".zip") if name.lower().endswith(each)), "")
    return unicodedata.normalize("NFC", name[: len(name) - len(suffix)])


def personal_words(name: str) -> list[str]:
    """The words of a name or a path that may say who: "Lee" of "Lee_td0_final (2).ipynb"."""
    ordinary = _ordinary()
    return [word for word, letters in _words(name) if letters not in ordinary]


def trimmed(name: str) -> Iterator[str]:
    """The name with ever more of the ordinary words at its ends left off, as someone may be called Lee Late."""
    words = _words(name)[:20]
    personal = [index for index, (_, letters) in enumerate(words) if letters not in _ordinary()]
    spans = (
        [(start, end) for start in range(personal[0] + 1) for end in range(personal[-1], len(words))]
        if personal
        else []
    )
    for start, end in sorted(spans, key=lambda span: span[0] - span[1]):
        yield "".join(word for word, _ in words[start : end + 1])


def is_aside(name: str) -> bool:
    return not personal_words(name) and any(letters in ASIDE.split() for _, letters in _words(name))


def is_ordinary(word: str) -> bool:
    return word.casefold() in _ordinary()


def without_collections(folder: str) -> str:
    """A folder's name less any word that says that it holds several students."""
    return SECTION.sub("", LATE.sub("", COLLECTION.sub("", folder)))


def plain(name: str) -> str:
    """Without case, accents, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name)).casefold()


def same_person(one: str, other: str) -> bool:
    """Whether two names that come with the same id agree, whichever way round, and but for a middle name."""
    fewer, more = sorted(({*map(plain, each.split())} - {""} for each in (one, other)), key=len)
    if sorted(plain(one)) == sorted(plain(other)) or (len(fewer) > 1 and fewer < more):
        return True
    # Excel saves a letter that its encoding lacks as a question mark, and some zips lose such letters.
    first, second = (
        sorted(re.sub(r"[^a-z\d]", "", unicodedata.normalize("NFC", each).lower())) for each in (one, other)
    )
    return first == second and (bool(first) or "?" in one + other)


def _words(name: str) -> list[tuple[str, str]]:
    """Each word with the small numbers that follow it, as in s12 or hw_3, and its letters alone."""
    name = re.sub(r"\(\d+\)|(?<!\d)20\d\d[-_.]?[01]\d[-_.]?[0-3]\d(?:[-_ T.:]?\d\d){0,3}", " ", stem(name))
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    words = re.finditer(r"([^\W\d_]+)(?:[ _.-]*\d\d?(?!\d))*|\d+|[^\x00-\x7f\w\s]", name)
    return [(word[0], (word[1] or word[0]).casefold()) for word in words]


@cache
def _ordinary() -> set[str]:
    labs = [re.sub(r"\d", "", ref.name) for ref in built_in()]
    return {*ASIDE.split(), *ORDINARY.split(), *map(plain, labs), *(word for lab in labs for word in lab.split("-"))}
