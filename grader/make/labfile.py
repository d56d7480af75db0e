"""Write lab.py, the one file of a made lab that its instructor edits."""

import keyword
import re
from collections.abc import Iterator, Sequence
from typing import Any

import grader.authoring
from grader.authoring.inputs import DEFAULT_SIZES
from grader.authoring.lab import Follower
from grader.make.notebook import DEFAULT_POINTS, Solved
from grader.make.proposal import Proposal, Words

HEADER = '''"""The lab for {file}. Edit it as you like, then run the same `grade make` again. Your edits are kept.

Narrow an input     rewards=array("N", of=number(0, 1))
Leave cases out     {first}.keep_if = lambda gamma, **others: gamma < 1
Allow a mistake     {first}.allow("no-discount")
Add your own        {first}.mistake("its-id", "What is wrong.", "A hint.", edit=("your code", "wrong code"))
Change the marking  {first}.points = 5     {first}.tolerance = 1e-3
"""
'''
WIDTH = 110


def lab_file(name: str, solved: Solved, proposals: Sequence[Proposal], followers: Sequence[Follower]) -> str:
    blocks = [f"lab = Lab({name!r}, {solved.title!r})"]
    blocks += ["\n".join(_exercise(each, solved.points.get(each.target, DEFAULT_POINTS))) for each in proposals]
    for target, lab, options in followers:
        points = {"points": solved.points.get(target, DEFAULT_POINTS)} if lab.endswith("-loop") else {}
        blocks.append(
            _call("lab.follows", [repr(target), repr(lab), *(f"{k}={v!r}" for k, v in (options | points).items())])
        )
    if solved.questions:
        blocks.append("\n".join(f"lab.question({each.name!r}, {each.points:g})" for each in solved.questions))
    body = "\n\n".join(blocks)
    used = [each for each in grader.authoring.__all__ if re.search(rf"(?<![\w.]){each}\(", body)]
    imports = _call("from grader.authoring import ", used)
    imports = imports if "\n" in imports else imports.replace("(", "").replace(")", "")
    first = _variable(proposals[0].target) if proposals else "exercise"
    return f"{HEADER.format(file=solved.path.name.replace(chr(92), '/'), first=first)}\n{imports}\n\n{body}\n"


def _exercise(proposal: Proposal, points: float) -> Iterator[str]:
    name = _variable(proposal.target)
    yield _call(
        f"{name} = lab.solved", [repr(proposal.target), *(f"{k}={word}" for k, word in proposal.inputs.items())]
    )

    def inputs(words: Words) -> str:
        is_own = words and words is proposal.inputs
        return f"{name}.inputs" if is_own else "{" + ", ".join(f"{key!r}: {word}" for key, word in words.items()) + "}"

    calls: dict[str, Any] = {
        "setup": [(m, words, *[times] * bool(times)) for m, words, times in proposal.setup],
        "then": proposal.then,
    }
    for part, each in calls.items():
        entries = [f"({', '.join([repr(method), inputs(words), *map(repr, times)])})" for method, words, *times in each]
        yield from [_call(f"{name}.{part} = ", entries, "[]")] if entries else []
    for part, words in (("state", proposal.state), ("globals", proposal.globals)):
        yield from [_call(f"{name}.{part} = ", [f"{k!r}: {word}" for k, word in words.items()], "{}")] if words else []
    if sizes := {size: limits for size, limits in proposal.sizes.items() if limits != DEFAULT_SIZES}:
        yield f"{name}.sizes = {sizes!r}"
    if proposal.compared:
        yield f"{name}.compared = {proposal.compared!r}"
    yield f"{name}.points = {points:g}"


def _call(head: str, parts: list[str], brackets: str = "()") -> str:
    line = f"{head}{brackets[0]}{', '.join(parts)}{brackets[1]}"
    return (
        line
        if len(line) <= WIDTH
        else "\n".join([head + brackets[0], *(f"    {each}," for each in parts), brackets[1]])
    )


def _variable(target: str) -> str:
    name = re.sub("_+", "_", target.replace(".", "_")).strip("_")
    return f"{name}_exercise" if name in (*grader.authoring.__all__, "lab") or keyword.iskeyword(name) else name
