"""Tell a template that has not been filled in from an answer that is wrong."""

import ast
import re

from grader.submission.syntax import indent

OPENS = re.compile(r"(?i)^\s*(#+|\")[\s*#]*(start code here|begin solution|your code here|todo|implement this)")
CLOSES = re.compile(r"(?i)^\s*#+ *(end code here|end solution|-{3,})")
PLACEHOLDER = re.compile(r"\s*(#.*|pass|\.\.\.|([\w.\[\], ]+=|return) *(None|\.\.\.) *(#.*)?)?")
BARE_RETURN = re.compile(r"return [\w., ]+")


def reads_its_input(function: ast.FunctionDef) -> bool:
    """Whether the code so much as mentions its first parameter after `self`, or `self` if it has no other."""
    parameters = [parameter.arg for parameter in function.args.args]
    first = next((name for name in parameters if name != "self"), "self")
    return not parameters or any(isinstance(node, ast.Name) and node.id == first for node in ast.walk(function))


def empty_blocks(function: ast.FunctionDef, lines: list[str], does_nothing: bool) -> list[int]:
    """The lines at which a place marked for the student's code begins, and holds none.

    Some students write below the marks and not between them. So an empty place counts only where another has been
    filled, or where nothing follows it in its block but, at most, a `return` that computes nothing."""
    stubs = (node for node in ast.walk(function) if isinstance(node, ast.Assign | ast.AugAssign | ast.Return))
    if unfilled := [node.lineno for node in stubs if getattr(node.value, "value", None) is ...]:
        return unfilled
    empty, last, is_any_filled, end = [], [], False, function.end_lineno or 0
    while end < len(lines) and re.fullmatch(r"\s+#.*|\s*", lines[end]):
        end += 1
    for start in (index for index in range(function.lineno, end) if OPENS.match(lines[index])):
        code = next((i for i in range(start + 1, end) if not PLACEHOLDER.fullmatch(lines[i].rstrip())), end)
        if any(CLOSES.match(lines[index]) for index in range(start + 1, code)):
            empty.append(start + 1)
        elif not does_nothing:
            is_any_filled |= any(CLOSES.match(lines[index]) for index in range(code, end))
            continue
        if code == end or indent(lines[code]) < indent(lines[start]) or BARE_RETURN.fullmatch(lines[code].strip()):
            last.append(start + 1)
    return empty if is_any_filled else last
