"""Work that is saved in a form that we do not read. Read as Python, it would seem to define nothing, and score 0."""

import re

from grader.errors import Unreadable

FORMS = {  # by how the file begins
    r"(?!\s*\{)(?s:.*)\n\w+ = marimo\.App\(": (
        "This is a marimo notebook, a form that the grader does not read. "
        "Hand in what `marimo export ipynb FILE.py -o FILE.ipynb` makes of it."
    ),
    r"\{\\rtf": "This is rich text (RTF), which the grader does not read. Save it as plain text.",
    r"version https://git-lfs": "This is Git LFS's pointer to a file. Hand in the file itself: run `git lfs pull`.",
}
OTHER_LANGUAGE = r'"language": *"((?i:r|julia|matlab|octave|scala|java|javascript|c\+\+\d*))"'


def refuse_other_form(text: str) -> None:
    for sign, message in FORMS.items():
        if re.match(sign, text):
            raise Unreadable(message)


def refuse_other_language(text: str, sources: list[str]) -> None:
    """A notebook's metadata may be wrong, so it is believed only where no cell defines anything in Python."""
    is_python = any(re.search(r"(?m)^[ \t]*(def|class) +\w+ *[:(]", source) for source in sources)
    if not is_python and (language := re.search(OTHER_LANGUAGE, text)):
        raise Unreadable(f"This notebook is written in {language[1]}, and the grader reads only Python.")
