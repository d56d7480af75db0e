"""Other ways to write the same thing."""

import ast
import copy
from collections.abc import Iterator

from grader.mistakes.edits import Changes, Source, replaced

MIRRORED: dict[type, type] = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE, ast.Eq: ast.Eq}


def rewritings(source: Source) -> Iterator[Changes]:
    return ({node: other} for node in (source.tree, *source.nodes) for other in _other_ways(node))


def _other_ways(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.BinOp(left, ast.Add() | ast.Mult(), right) if ast.List not in (type(left), type(right)):
            yield replaced(node, left=right, right=left)
        case ast.BinOp(left, ast.Sub(), right):
            yield ast.BinOp(ast.UnaryOp(ast.USub(), right), ast.Add(), left)
        case ast.AugAssign(ast.Subscript() as target, operator, value):
            yield ast.Assign([target], ast.BinOp(target, operator, value))
        case ast.Compare(left, [comparison], [right]) if type(comparison) in MIRRORED:
            yield ast.Compare(right, [MIRRORED[type(comparison)]()], [left])
        case ast.If(test, body, orelse):
            yield ast.If(ast.UnaryOp(ast.Not(), test), orelse or [ast.Pass()], body)
        case ast.IfExp(test, body, orelse):
            yield ast.IfExp(ast.UnaryOp(ast.Not(), test), orelse, body)
        case ast.Subscript(table, ast.Tuple([ast.Name() | ast.Attribute() as row, column])):
            yield ast.Subscript(ast.Subscript(table, row), column)
        case ast.For(iter=items):
            yield replaced(node, iter=ast.Call(ast.Name("list"), [items], []))
        case ast.FunctionDef():
            yield from _whole_function(node)
    match node:
        case ast.BinOp(left, ast.Mult(), ast.BinOp(one, ast.Add() | ast.Sub() as operator, other)):
            yield ast.BinOp(ast.BinOp(left, ast.Mult(), one), operator, ast.BinOp(left, ast.Mult(), other))
        case ast.Assign(value=value) | ast.AugAssign(value=value) | ast.Return(value=ast.expr() as value):
            steps: list[ast.stmt] = [
                ast.Assign([ast.Name("_result")], value),
                replaced(node, value=ast.Name("_result")),
            ]
            yield ast.If(ast.Constant(True), steps, [])
            yield replaced(
                node, value=ast.Call(ast.Lambda(ast.arguments([], [], None, [], [], None, []), value), [], [])
            )


def _whole_function(function: ast.FunctionDef) -> Iterator[ast.FunctionDef]:
    yield replaced(function, body=[*ast.parse("print('step', end='\\r')").body, *function.body])
    yield replaced(function, body=[ast.Try(function.body, [], [], [ast.Pass()])])
    renamed = copy.deepcopy(function)
    own = {each.id for each in ast.walk(function) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    own -= {argument.arg for argument in function.args.args}
    for each in ast.walk(renamed):
        if isinstance(each, ast.Name) and each.id in own:
            each.id += "_"
    yield renamed
