"""Mechanical slips, which any code can have: an operator, a name, an index, a constant, a statement's place.

They name what no mistake in the library does, in words that quote none of the solution. The audit mutates by them.
"""

import ast
from collections.abc import Iterator

from grader.mistakes.edits import Changes, Source, filled, parsed, replaced
from grader.mistakes.mistake import Mistake

# Other code may give the same numbers as a slip, so each is told as a likeness. Of two that fit, the first is named.
WORDING = {
    "wrong-order": ("the right values came in the wrong order", "If you build a list backwards, turn it round."),
    "chances-not-used": ("every option were as likely as any other", "Pass the chances to the function that draws."),
    "case-not-handled": ("two cases that differ were treated alike", "What is special about this example?"),
    "term-left-out": ("a term that should be added or subtracted were missing", "Check your sum term by term."),
    "factor-left-out": ("a factor or a divisor were missing", "Check each product and quotient against the formula."),
    "step-left-out": ("one step of the computation were missing", "Go through the steps, and tick each off."),
    "wrong-sign": ("one term had the wrong sign", "Check each + and −, and the order in each difference."),
    "wrong-comparison": ("a condition were the wrong way round, or wrong at its boundary", "Try it on this example."),
    "wrong-reduction": ("it took the wrong one of sum, mean, maximum and minimum", "Check which is asked for."),
    "wrong-rounding": ("it rounded the wrong way", "Check whether to round down, up or to the nearest."),
    "wrong-axis": ("an operation ran along the wrong axis, or two indices were swapped", "Write down each shape."),
    "off-by-one": ("an index, a count or a constant were off by one", "Follow the first and the last step by hand."),
    "wrong-operator": ("two values were joined by the wrong operation", "Check each +, × and / against the formula."),
    "wrong-constant": ("one of its numbers were not the one that is asked for", "Check each constant."),
    "wrong-index": ("it read or wrote at the wrong index", "Follow which entry each step should use."),
    "wrong-indentation": ("a line were inside a loop or branch and not outside, or the reverse", "Check its margin."),
    "steps-out-of-order": ("two steps came in the wrong order", "A value is used before, or after, it is changed."),
    "wrong-variable": ("one variable stood where another is due", "Check what each name in your formula holds."),
}
OPERATORS: dict[type, list[tuple[str, type]]] = {
    ast.Add: [("wrong-sign", ast.Sub), ("wrong-operator", ast.Mult)],
    ast.Sub: [("wrong-sign", ast.Add), ("wrong-operator", ast.Mult)],
    ast.Mult: [("wrong-operator", ast.Add), ("wrong-operator", ast.Div)],
    ast.Div: [("wrong-operator", ast.Mult), ("wrong-operator", ast.FloorDiv)],
    ast.Pow: [("wrong-operator", ast.Mult)],
    ast.And: [("wrong-comparison", ast.Or)],
    ast.Or: [("wrong-comparison", ast.And)],
}
COMPARISONS: dict[type, list[type]] = {
    ast.Lt: [ast.LtE, ast.GtE],
    ast.LtE: [ast.Lt, ast.Gt],
    ast.Gt: [ast.GtE, ast.LtE],
    ast.GtE: [ast.Gt, ast.Lt],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
}
LOOKALIKES = [["max", "min", "mean", "sum", "argmax"], ["maximum", "minimum"], ["floor", "ceil", "round"]]
KEYWORDS: dict[str | None, str] = {"axis": "wrong-axis", "dim": "wrong-axis", "p": "chances-not-used"}  # left out
PACKAGES = {"np", "numpy", "torch", "math", "F"}
Slip = tuple[str, ast.AST]  # its id, and what takes the node's place


def slips(source: Source) -> Iterator[tuple[str, Changes]]:
    variables = _variables(source)
    by_name, filled_in = {ast.unparse(each): each for each in variables}, _containers_filled(source)
    for node in source.nodes:
        unusable = (ast.unparse(node), filled_in.get(node)) if node in variables else ()
        others = (("wrong-variable", each) for name, each in by_name.items() if name not in unusable)
        for id, new in (*_in_expression(node), *_in_call(node), *(others if node in variables else ())):
            yield id, {node: new}
    for block in (source.tree, *source.nodes):
        if isinstance(block, ast.FunctionDef | ast.For | ast.While | ast.If | ast.With):
            for id, body in _rearranged(block.body):
                yield id, {block: replaced(block, body=body or [ast.Pass()])}


def _in_expression(node: ast.AST) -> Iterator[Slip]:
    if isinstance(node, ast.BinOp | ast.AugAssign | ast.BoolOp):
        yield from ((id, replaced(node, op=other())) for id, other in OPERATORS.get(type(node.op), []))
    match node:
        case ast.Compare(ops=[comparison]):
            yield from (("wrong-comparison", replaced(node, ops=[o()])) for o in COMPARISONS.get(type(comparison), []))
        case ast.Constant(bool(flag)):
            yield "wrong-constant", ast.Constant(not flag)
        case ast.Constant(int(number)):
            yield from (("off-by-one", ast.Constant(number + step)) for step in (1, -1))
            yield "wrong-constant", ast.Constant(0)
        case ast.Constant(float()):
            yield from (("wrong-constant", ast.Constant(other)) for other in (0.9, 1.0, 0.0))
        case ast.BinOp(left, operator, right):
            is_sum = isinstance(operator, ast.Add | ast.Sub)
            by_one = isinstance(right, ast.Constant) and right.value == 1
            yield "off-by-one" if is_sum and by_one else "term-left-out" if is_sum else "factor-left-out", left
            yield "term-left-out" if is_sum else "factor-left-out", right
            if not isinstance(operator, ast.Add | ast.Mult):
                yield "wrong-sign" if is_sum else "wrong-operator", replaced(node, left=right, right=left)
        case ast.UnaryOp(operator, inner):
            yield "wrong-comparison" if isinstance(operator, ast.Not) else "wrong-sign", inner
        case ast.Subscript(inner, ast.Slice(None, None, ast.UnaryOp())):
            yield "wrong-order", inner
        case ast.Subscript(inner, ast.Slice(), ast.Load()):
            yield "wrong-index", inner
        case ast.Subscript(slice=ast.Tuple([first, second]) as pair):
            yield "wrong-axis", replaced(node, slice=replaced(pair, elts=[second, first]))
        case ast.Subscript(slice=ast.Name() | ast.Attribute() as index):
            for id, other in (
                ("wrong-index", "0"),
                ("wrong-index", "-1"),
                ("off-by-one", "X - 1"),
                ("off-by-one", "X + 1"),
            ):
                yield id, replaced(node, slice=filled(parsed(other), {"X": index}))
        case ast.AugAssign(target, _, value):
            yield "term-left-out", ast.Assign([target], value)
        case ast.IfExp(_, body, orelse):
            yield from (("case-not-handled", body), ("case-not-handled", orelse))
            yield "wrong-comparison", replaced(node, body=orelse, orelse=body)
        case ast.If(test):
            yield from (("case-not-handled", replaced(node, test=ast.Constant(flag))) for flag in (True, False))
            yield "wrong-comparison", replaced(node, test=ast.UnaryOp(ast.Not(), test))


def _in_call(node: ast.AST) -> Iterator[Slip]:
    if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name | ast.Attribute):
        return
    function, field = node.func, "id" if isinstance(node.func, ast.Name) else "attr"
    name = getattr(function, field)
    for other in next((group for group in LOOKALIKES if name in group), []):
        id = "wrong-rounding" if name in LOOKALIKES[-1] else "wrong-reduction"
        yield id, replaced(node, func=replaced(function, **{field: other}))
    is_method = isinstance(function, ast.Attribute) and ast.unparse(function.value) not in PACKAGES
    for operand in [function.value] if isinstance(function, ast.Attribute) and is_method else node.args[:2]:
        yield "wrong-order" if name in ("reversed", "flip") else "step-left-out", operand
    for keyword in (each for each in node.keywords if each.arg in KEYWORDS):
        yield KEYWORDS[keyword.arg], replaced(node, keywords=[each for each in node.keywords if each is not keyword])
    if name == "range" and len(node.args) == 1:
        for other in ("range(1, X)", "range(X - 1)", "range(X + 1)"):
            yield "off-by-one", filled(parsed(other), {"X": node.args[0]})


def _variables(source: Source) -> list[ast.AST]:
    """Where the function reads a variable or an attribute, other than as a table or a function."""
    own = {node.id for node in source.nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    own |= {each.arg for each in source.tree.args.args}
    holders = {
        n.func if isinstance(n, ast.Call) else n.value for n in source.nodes if isinstance(n, ast.Call | ast.Attribute)
    }
    return [
        node
        for node in source.nodes
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load) and node not in holders
        if getattr(node if isinstance(node, ast.Name) else node.value, "id", "") in own
    ]


def _containers_filled(source: Source) -> dict[ast.AST, str]:
    """For each node, the container that it is being put into. A list that held itself would never come to an end."""
    found: dict[ast.AST, str] = {}
    for node in source.nodes:
        match node:
            case ast.Expr(ast.Call(ast.Attribute(container))) | ast.Assign([ast.Subscript(container)]):
                found |= dict.fromkeys(ast.walk(node), ast.unparse(container))
    return found


def _rearranged(body: list[ast.stmt]) -> Iterator[tuple[str, list[ast.stmt]]]:
    for index, statement in enumerate(body):
        before, after = body[:index], body[index + 1 :]
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
            continue
        yield "step-left-out", before + after
        if before and not (isinstance(before[-1], ast.Expr) and isinstance(before[-1].value, ast.Constant)):
            yield "steps-out-of-order", [*before[:-1], statement, before[-1], *after]
            yield "steps-out-of-order", [statement, *before, *after]
        if isinstance(statement, ast.For | ast.While | ast.If):
            outdented = replaced(statement, body=statement.body[:-1] or [ast.Pass()])
            yield "wrong-indentation", [*before, outdented, statement.body[-1], *after]
            if after:
                yield "wrong-indentation", [*before, replaced(statement, body=[*statement.body, after[0]]), *after[1:]]


def _slip(id: str) -> Mistake:
    def edit(source: Source) -> Iterator[Changes]:
        return (changes for each, changes in slips(source) if each == id)

    likeness, hint = WORDING[id]
    return Mistake(id, f"Your code behaves as if {likeness}.", hint, (edit,), is_slip=True)


SLIPS = [_slip(id) for id in WORDING]
