"""The errors that users see. Each message is one line that names the cause and the way out."""

import difflib
from collections.abc import Iterable


class GraderError(Exception):
    """The work could not be done as asked."""


class Unreadable(GraderError):
    """The submitted file is not something that can be graded."""


class LabError(GraderError):
    """A lab's author has got something wrong. The message goes on from "The lab does not load: "."""


def suggestion(word: str, known: Iterable[str]) -> str:
    return "".join(f" Did you mean {near!r}?" for near in difflib.get_close_matches(word, list(known), 1))
