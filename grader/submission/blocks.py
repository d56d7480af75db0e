"""Leave out of a loop, a branch or a `with` the statements that nothing needs."""

import ast
import copy
from collections.abc import Callable
from functools import lru_cache

from grader.submission.names import Statement
from grader.submission.syntax import Parsed, compile_statement

BLOCKS = (ast.For, ast.While, ast.If, ast.With)


@lru_cache(maxsize=2048)
def _analysed(node: ast.stmt, block: Statement) -> Statement:
    return Statement(block.label, Parsed(node, block.code, ast.unparse(node)))


def inside(block: Statement) -> list[Statement]:
    """The plain statements in a block, at any depth, last first."""
    pending, found = [block.node], []
    while pending:
        if isinstance(node := pending.pop(), BLOCKS):
            pending += [*node.body, *getattr(node, "orelse", [])]
        else:
            found.append(_analysed(node, block))
    return found


def thinned(block: Statement, is_needed: Callable[[Statement], bool]) -> Statement:
    def analysed(node: ast.stmt) -> Statement:
        return _analysed(node, block)

    def thin(node: ast.stmt) -> ast.stmt | None:
        if not isinstance(node, BLOCKS):
            return node if isinstance(node, ast.Break | ast.Continue) or is_needed(analysed(node)) else None
        kept = {
            part: [*filter(None, map(thin, getattr(node, part)))] for part in ("body", "orelse") if hasattr(node, part)
        }
        shell = copy.copy(node)
        vars(shell).update(kept, body=kept["body"] or [ast.copy_location(ast.Pass(), node)])
        return (
            shell
            if is_needed(analysed(shell)) or (isinstance(node, ast.If | ast.With) and any(kept.values()))
            else None
        )

    try:
        node = thin(block.node) or ast.copy_location(ast.Pass(), block.node)
        return Statement(block.label, Parsed(node, compile_statement(node, block.label), ast.unparse(node)))
    except RecursionError:  # nested too deeply to take apart
        return block
