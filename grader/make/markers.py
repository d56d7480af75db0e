"""The comments that mark solutions and hidden tests in a cell, as nbgrader, Otter and others write them."""

import re
from typing import NamedTuple

from grader.submission.syntax import indent

BEGIN = re.compile(r"(?i)^\s*(#+|<!--|===)\s*(begin solution|start code here|start solution)")
END = re.compile(r"(?i)^\s*(#+|<!--|===)\s*(end solution|end code here)")
ONE_LINE = re.compile(r"(?i)\S.*# *solution( no prompt)?\s*$")
SECRET = re.compile(r"(?is)^[^\n]*begin (hidden tests?|mark scheme)\b.*?(end \1[^\n]*\n?|\Z)", re.MULTILINE)
OTTER_ONLY = re.compile(
    r"(?is)^[^\n]*# *begin test config.*?# *end test config[^\n]*\n?|^[^\n]*# *(seed|(begin|end) prompt) *$\n?",
    re.MULTILINE,
)
PLACEHOLDER = re.compile(r"\s*(#.*|pass|\.\.\.|raise NotImplementedError.*|[\w.\[\], ]+= *(None|\.\.\.) *(#.*)?)?\s*")
TO_DO = ["# YOUR CODE HERE", "raise NotImplementedError"]


class Block(NamedTuple):
    """Lines from `start` up to `end`, counted from 0, with their markers."""

    start: int
    end: int
    is_one_line: bool = False

    def is_empty(self, lines: list[str]) -> bool:
        return all(PLACEHOLDER.fullmatch(line) for line in lines[self.start : self.end])


def blocks_in(lines: list[str]) -> list[Block]:
    """A block that is never ended runs to the end of what it is indented in."""
    blocks: list[Block] = []
    for start, line in enumerate(lines):
        if blocks and start < blocks[-1].end:
            continue
        if BEGIN.match(line):
            later = range(start + 1, len(lines))
            marker = next((i for i in later if BEGIN.match(lines[i]) or END.match(lines[i])), None)
            outside = (i for i in later if re.match(r"\s*[^\s#]", lines[i]) and indent(lines[i]) < indent(line))
            is_ended = marker is not None and END.match(lines[marker])
            blocks.append(Block(start, marker + 1 if marker and is_ended else next(outside, len(lines))))
        elif ONE_LINE.search(line) and not line.lstrip().startswith("#"):
            blocks.append(Block(start, start + 1, is_one_line=True))
    return blocks


def in_place_of(block: Block, lines: list[str], to_do: list[str]) -> list[str]:
    first = lines[block.start]
    code = next((line for line in lines[block.start : block.end] if re.match(r"\s*[^\s#]", line)), first)
    margin = code[: indent(code)]
    if "no prompt" in first.lower():
        return []
    if block.is_one_line and (kept := re.match(r"\s*([\w.\[\], ]+?\s*[-+*/]?=(?!=)|return\b)", first)):
        return [f"{margin}{kept[1]} ...  {TO_DO[0]}"]
    return [margin + line for line in to_do]


def without_secrets(text: str) -> str:
    return OTTER_ONLY.sub("", SECRET.sub("", text))
