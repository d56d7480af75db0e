"""What a student wrote for the questions that are marked by hand."""

import re
import unicodedata
from bisect import bisect
from collections.abc import Iterator, Mapping
from itertools import accumulate, islice
from typing import NamedTuple

from grader.submission.read import Cell

MAX_CHARACTERS = 20_000  # of an answer
MAX_SEARCHED = 100_000  # characters of a cell
MAX_MATCHES = 100  # of a prompt
ALIKE = 0.8  # the share of a prompt's words that a retyped copy must keep
WORD = re.compile(r"[^\W_]+")
PICTURE = re.compile(r"data:image/[\w+]+;base64,[\w+/=]+")
HEADING = re.compile(r"(?i)\s*(?:#{1,6} |<h\d)(?!\W*(?:my |our |your )?(?:answer|solution|response))")
PLACEHOLDER = re.compile(
    r"(?im)^(?:[#*_<>(\[ ]*(?:(?:type|write|put|enter) )?your (?:answer|code|response) (?:goes )?here"
    r"(?:, replacing this text)?[.*_>)\] ]*|raise NotImplementedError(?:\(\))?|\.\.\.)$\n?"
)
# What exports make of text cells: a string in Colab's, and comments in nbconvert's and Jupytext's.
EXPORTED_TEXT = re.compile(r'(?m)^r?"""((?s:.*?))"""$|((?:^#.*\n?)+)')
EXPORTED_MARKER = re.compile(r"(?m)^# ?(?:In\[.*\]:|%%.*)$|^# ?")


class Span(NamedTuple):
    start: int
    end: int


def find_answers(cells: list[Cell], prompts: Mapping[str, str]) -> dict[str, str | None]:
    """By question: the cell that has its name or, if that is gone or blank, whatever follows its prompt.

    An answer is None where neither is there.
    """
    tagged = {name: [cell.source for cell in cells if cell.grade_id == name] for name in prompts}
    answers = {name: _tidied("\n\n".join(dict.fromkeys(each))) if each else None for name, each in tagged.items()}
    if all(answers.values()):
        return answers
    document = _Document(cells, prompts)
    return {name: answer or document.answer(name) for name, answer in answers.items()}


def without_pictures(text: str) -> str:
    """Colab keeps a pasted picture in the cell's text."""
    return PICTURE.sub("data:image/…", text)


class _Document:
    """The cells as one text, since students split and merge them."""

    def __init__(self, cells: list[Cell], prompts: Mapping[str, str]) -> None:
        cells = [each for cell in cells for each in _as_in_the_notebook(cell)]
        texts = [f"\n{_searched(cell.source)}\n" for cell in cells]
        self._starts = starts = [0, *accumulate(map(len, texts))]
        self._text = "".join(texts)
        self._cells = dict(zip(map(Span, starts, starts[1:]), cells, strict=True))
        self._tagged = {cell.grade_id: span for span, cell in reversed(self._cells.items()) if cell.grade_id}
        self._prompts: dict[str, Span] = {}
        for find in (self._quoted, self._retyped):
            for name in sorted(prompts, key=lambda name: -len(prompts[name])):  # a short one may be part of a long one
                if name not in self._prompts and (span := find(name, _searched(prompts[name]))):
                    self._prompts[name] = span

    def answer(self, name: str) -> str | None:
        if name not in self._prompts and name not in self._tagged:
            return None
        start = self._prompts[name].end if name in self._prompts else self._tagged[name].start
        ends = [self._lead_in(span, start) for other, span in self._prompts.items() if other != name]
        ends += [span.start for other, span in self._tagged.items() if other != name]
        headings = (span for span, cell in self._cells.items() if cell.kind != "code" and HEADING.match(cell.source))
        ends += [span.start for span in headings if span != self._tagged.get(name)]
        return _tidied(self._text[start : min((end for end in ends if end >= start), default=None)])

    def _quoted(self, name: str, prompt: str) -> Span | None:
        """Word for word, whatever the markup. Without a prompt, the question's name must begin a cell."""
        if not (words := WORD.findall(prompt or name)):
            return None
        tail = re.escape(WORD.split(prompt)[-1].rstrip())
        pattern = r"(?i)(?<![^\W_])" + r"[\W_]*".join(words) + rf"(?![^\W_])(?:{tail})?[.:?)*_]*"
        matches = (Span(*match.span()) for match in islice(re.finditer(pattern, self._text), MAX_MATCHES))
        leads = {span: self._words_before(span) for span in filter(self._is_free, matches)}
        return min((span for span in leads if prompt or not leads[span]), key=leads.__getitem__, default=None)

    def _retyped(self, name: str, prompt: str) -> Span | None:
        """The text cell with most of the prompt's words. If it has gained some, they may be the answer."""
        wanted = _words(prompt)
        cells = {span: _words(self._text[slice(*span)]) for span, cell in self._cells.items() if cell.kind != "code"}
        alike = [span for span, words in cells.items() if len(words & wanted) >= max(4, ALIKE * len(wanted))]
        best = min(filter(self._is_free, alike), key=lambda span: len(cells[span] ^ wanted), default=None)
        return Span(best.start, best.start + 1) if best and len(cells[best] - wanted) > 2 else best

    def _is_free(self, span: Span) -> bool:
        return all(span.end <= other.start or span.start >= other.end for other in self._prompts.values())

    def _cell_start(self, span: Span) -> int:
        return self._starts[bisect(self._starts, span.start) - 1]

    def _words_before(self, span: Span) -> int:
        return len(WORD.findall(self._text, self._cell_start(span), span.start))

    def _lead_in(self, prompt: Span, start: int) -> int:
        """Where a prompt ends the answer that begins at `start`: at its cell, or at its line if they share a cell."""
        cell = self._cell_start(prompt)
        return cell if cell >= start else self._text.rfind("\n", 0, prompt.start) + 1


def _as_in_the_notebook(cell: Cell) -> Iterator[Cell]:
    """A script as the cells that it was exported from, as nearly as can be told."""
    if cell.label.startswith("cell "):
        yield cell
        return
    for index, part in enumerate(EXPORTED_TEXT.split(cell.source)):
        if index % 3 == 0:
            yield cell._replace(source=part)
        elif part:
            text = EXPORTED_MARKER.sub("", part) if index % 3 == 2 else part
            yield from (Cell(cell.label, each, "markdown") for each in re.split(r"\n(?=#+ )", text))


def _searched(text: str) -> str:
    return unicodedata.normalize("NFC", without_pictures(text)[:MAX_SEARCHED])


def _words(text: str) -> set[str]:
    return set(WORD.findall(text.casefold()))


def _tidied(text: str) -> str:
    text = re.sub(r"\n{3,}", "\n\n", PLACEHOLDER.sub("", _searched(text))).strip()
    return text[:MAX_CHARACTERS] + "\n[The rest is not shown.]" * (len(text) > MAX_CHARACTERS)
