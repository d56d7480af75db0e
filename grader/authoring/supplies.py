"""Globals that the lab provides in place of the student's own, such as a small network in place of a large one."""

import ast
import re
from collections.abc import Sequence, Set
from typing import NamedTuple

from grader.submission.outline import Outline

NETWORK_METHODS = "forward|eval|train|to|cpu|parameters|predict"


class Supply(NamedTuple):
    given: str  # its name in the lab's own code
    names: Sequence[str]
    like: str = ""  # a pattern for other names that it may go by


def supplied_to(outline: Outline, wanted: Set[str], supplies: Sequence[Supply]) -> dict[str, str]:
    supplied = {name: supply.given for supply in supplies for name in supply.names}
    for supply in (each for each in supplies if each.like):
        reads = outline.reach(wanted, {*supplied}) - wanted
        alike = [name for name in reads if re.search(supply.like, name) and _could_be(outline, name, supply)]
        objects = [name for name in alike if name not in outline.bound or not outline.bound[name].reads_later]
        is_class = supply.given[0].isupper()
        supplied |= dict.fromkeys(
            objects if not is_class and (objects or reads & {*supply.names}) else alike, supply.given
        )
    return supplied


def _could_be(outline: Outline, name: str, supply: Supply) -> bool:
    """It is used as a network is, and not as a table of settings. A class stands in only for a class."""
    as_data = re.compile(rf"(?<![\w.]){name}(\[|\.(?!({NETWORK_METHODS})\b))")
    is_class, statement = supply.given[0].isupper(), outline.bound.get(name)
    if is_class:
        return bool(re.fullmatch(r"[A-Z].*[a-z].*", name) or (statement and isinstance(statement.node, ast.ClassDef)))
    if statement is None:  # left for the grader to supply, unless it is a slip for one that exists
        return not outline.bound.keys() & {*supply.names} and name != "nn"
    match statement.node:
        case ast.Import() | ast.ImportFrom() | ast.ClassDef() | ast.Assign(value=ast.Constant(int() | float() | str())):
            return False
    return not any(
        as_data.search(each.text) for each in outline.statements if name in each.reads_later and "fit(" not in each.text
    )
