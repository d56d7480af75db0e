"""Mechanical slips: operators, names, indices, constants, dropped and moved statements, and indentation."""

import ast
from collections.abc import Iterator

from grader.audit.edits import replaced

OPERATORS: dict[type, list[type]] = {
    ast.Add: [ast.Sub, ast.Mult],
    ast.Sub: [ast.Add, ast.Mult],
    ast.Mult: [ast.Add, ast.Div],
    ast.Div: [ast.Mult],
    ast.Lt: [ast.LtE, ast.GtE],
    ast.LtE: [ast.Lt, ast.Gt],
    ast.Gt: [ast.GtE, ast.LtE],
    ast.GtE: [ast.Gt, ast.Lt],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
}
REDUCTIONS = ["max", "min", "mean", "sum", "argmax"]


def mutations(node: ast.AST, function: ast.FunctionDef) -> Iterator[ast.AST]:
    yield from (other() for other in OPERATORS.get(type(node), []))
    yield from _other_variables(node, function)
    match node:
        case ast.Constant(int() | float() as number):
            others = (number + 1, number - 1, 0) if isinstance(number, int) else (0.9, 1.0, 0.0)
            yield from (ast.Constant(other) for other in others)
        case ast.BinOp(left, _, right):
            yield from (left, right, replaced(node, left=right, right=left))
        case ast.UnaryOp(operand=inner) | ast.Call(ast.Name(), [inner]):
            yield inner
        case ast.Attribute(attr=name) if name in REDUCTIONS:
            yield from (replaced(node, attr=other) for other in REDUCTIONS)
        case ast.Subscript(slice=ast.Tuple([first, second])):
            yield replaced(node, slice=ast.Tuple([second, first]))
        case ast.Subscript(slice=ast.Name() | ast.Attribute() as index):
            indices = (ast.Constant(0), ast.Constant(-1), ast.BinOp(index, ast.Sub(), ast.Constant(1)))
            yield from (replaced(node, slice=other) for other in indices)
        case ast.AugAssign(target, _, value):
            yield ast.Assign([target], value)
        case ast.IfExp(_, body, orelse):
            yield from (body, orelse, replaced(node, body=orelse, orelse=body))
    if isinstance(node, ast.FunctionDef | ast.For | ast.While | ast.If):
        yield from (replaced(node, body=body or [ast.Pass()]) for body in _rearranged(node.body))


def _is_variable(node: ast.AST, local_names: set[str]) -> bool:
    if isinstance(node, ast.Attribute):
        return isinstance(node.value, ast.Name) and node.value.id in {"self", *local_names}
    return isinstance(node, ast.Name) and node.id in local_names


def _other_variables(node: ast.AST, function: ast.FunctionDef) -> list[ast.AST]:
    """Any other variable or attribute that the function uses, other than as a table or a function."""
    if not isinstance(node, ast.Name | ast.Attribute):
        return []
    nodes = list(ast.walk(function))
    local_names = {each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    local_names |= {argument.arg for argument in function.args.args} - {"self"}
    holders = [
        each.func if isinstance(each, ast.Call) else each.value
        for each in nodes
        if isinstance(each, ast.Call | ast.Subscript)
    ]
    holders += [
        each.value
        for each in nodes
        if isinstance(each, ast.Attribute) and each.attr in ("append", "choice", "rand", "randint")
    ]
    variables = [each for each in nodes if _is_variable(each, local_names) and each not in holders]
    return list({ast.unparse(each): each for each in variables}.values()) if node in variables else []


def _rearranged(body: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
    for index, statement in enumerate(body):
        before, after = body[:index], body[index + 1 :]
        yield before + after
        if before:
            yield [*before[:-1], statement, before[-1], *after]
            yield [statement, *before, *after]
        if isinstance(statement, ast.For | ast.While | ast.If):
            outdented = replaced(statement, body=statement.body[:-1] or [ast.Pass()])
            yield [*before, outdented, statement.body[-1], *after]
            if after:
                yield [*before, replaced(statement, body=[*statement.body, after[0]]), *after[1:]]
