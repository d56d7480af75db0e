"""The mistakes that can be made in computing and following a gradient with torch."""

import ast
from collections.abc import Iterator

from grader.mistakes.edits import Changes, Source, Swap, filled, parsed, replaced
from grader.mistakes.mistake import mistake


def _keeps_gradients(source: Source) -> Iterator[Changes]:
    blocks = [node for node in source.nodes if isinstance(node, ast.With) and "no_grad" in ast.unparse(node.items[0])]
    yield from ({block: ast.If(ast.Constant(True), block.body, [])} for block in blocks)


def _column_against_row(source: Source) -> Iterator[Changes]:
    """One side of a loss or a difference gains or loses its last axis, so that the two broadcast to B × B."""
    for node in source.nodes:
        match node:
            case ast.Call(ast.Attribute(inner, "squeeze" | "unsqueeze")):
                yield {node: inner}
            case ast.Call(ast.Attribute(attr=name), [one, other, *_]) if name.endswith("_loss"):
                yield from _reshaped(one, other)
            case ast.BinOp(ast.Name() as one, ast.Sub() | ast.Mult(), other):
                yield from _reshaped(one, other)
            case ast.Call(keywords=keywords) if any(each.arg == "keepdim" for each in keywords):
                yield {node: replaced(node, keywords=[each for each in keywords if each.arg != "keepdim"])}


def _reshaped(*sides: ast.expr) -> Iterator[Changes]:
    for side in sides:
        yield {side: filled(parsed("X.reshape(-1, 1) if X.dim() == 1 else X.reshape(-1)"), {"X": side})}


NOT_DETACHED = mistake(
    "target-not-detached",
    "The gradient flows through a value that should be held fixed, such as the target.",
    "Call `.detach()` on it, or compute it under `torch.no_grad()`.",
    Swap("X.detach()", "X", singly=True),
    _keeps_gradients,
)
NO_STEP = mistake(
    "no-write-back",
    "The weights are the same after your update as before it.",
    "Call `loss.backward()`, brackets and all, and then `optimizer.step()`.",
    ("X.step()", "None"),
)
GRADIENTS = [
    NO_STEP,
    NOT_DETACHED,
    mistake(
        "gradients-not-cleared",
        "Each update also follows the gradients that earlier updates left behind.",
        "`backward` adds to what is there. Call `optimizer.zero_grad()` once in each update.",
        ("X.zero_grad()", "None"),
    ),
    mistake(
        "shapes-broadcast",
        "A column of shape (B, 1) meets a row of shape (B,), and they silently broadcast to B × B.",
        "Print the shapes of the two sides of each difference and product. They should be the same.",
        _column_against_row,
    ),
    mistake(
        "online-network-in-target",
        "Your target comes from the network that is being trained.",
        "Value the next state with the target network.",
        ("target_network(X)", "network(X)"),
    ),
    mistake(
        "networks-swapped",
        "The two networks have changed places.",
        "The online network is trained. The target network only values the next state, and follows slowly.",
        ("target_network", "network", "network", "target_network"),
    ),
    mistake(
        "maximum-along-the-batch",
        "You take the maximum over the samples of the batch.",
        "Each sample needs the best of its own actions: take it along the actions' axis.",
        ("X.max(1, keepdim=True).values", "X.max()"),
        ("X.max(1, keepdim=True).values", "X.max(0).values.reshape(-1, 1)"),
        ("X.max(1).values", "X.max()"),
        ("X.max(1)[0]", "X.max()"),
    ),
    mistake(
        "probabilities-for-log-probabilities",
        "You use the probabilities where their logarithms are due.",
        "The policy gradient is that of log π. Use `log_softmax`.",
        Swap("X.log_softmax(Y)", "X.softmax(Y)", singly=True),
        Swap("X.log_softmax(Y, dim=Z)", "X.softmax(Y, dim=Z)", singly=True),
        ("X.log_prob(Y)", "X.log_prob(Y).exp()"),
        ("torch.log(X)", "X"),
    ),
]
