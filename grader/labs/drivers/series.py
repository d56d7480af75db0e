"""Hand a batch of n-step series and a network to the student's function."""

import inspect
import re
import sys
from typing import TYPE_CHECKING, Any, NamedTuple, Self

if TYPE_CHECKING:
    from grader.sandbox.subject import Subject

GAMMA = 0.99
NETWORK_NAME = re.compile(r"(?i)nn$|net|model|brain|dqn|^q(_?(fn|func\w*|values?))?$")


class Step(NamedTuple):
    state: Any
    action: int
    reward: float
    done: bool


def features(state: int) -> list[float]:
    """A state as the student's code sees it. The first number tells the network which it is."""
    return [state + 0.25, 0.5, -1.5 - state]


class Network:
    """Looks its Q-values up in the case's table. Fresh float32 arrays for arrays, and tensors for tensors."""

    table: Any = None

    def forward(self, states: Any) -> Any:
        import numpy as np

        torch = sys.modules.get("torch")
        if torch and isinstance(states, torch.Tensor):
            return torch.from_numpy(self.forward(states.detach().numpy()))
        states = np.asarray(states, float)
        if states.shape[-1:] != (3,):
            raise ValueError(f"the network takes states of 3 numbers each, and was given the shape {states.shape}")
        return self.table[states[..., 0].astype(int)].copy()

    __call__ = forward

    def eval(self, *args: object, **kwargs: object) -> Self:
        return self

    train = to = cpu = eval

    def parameters(self) -> Any:
        return iter([sys.modules["torch"].zeros(1)])


def run_batch(subject: "Subject", case: dict[str, Any]) -> list[list[list[float]]]:
    import numpy as np

    for network in subject.supplied.values():
        network.table = np.array(case["q"], np.float32)
    batch = [
        tuple(Step(np.array(features(state), np.float32), *rest) for state, *rest in series) for series in case["batch"]
    ]
    function = subject.definition()
    arguments = _arguments(function, batch, subject.supplied["cnn"])
    result = subject.call(function, *arguments.args, **arguments.kwargs)
    if result is None:
        subject.breach("nothing-returned", "The function returned nothing.")
    if not isinstance(result, tuple | list) or len(result) != 2:
        subject.breach("wrong-shape", "The function did not return a pair, `inputs, targets`.")
    return [_rows(subject, name, value) for name, value in zip(("inputs", "targets"), result, strict=True)]


def _arguments(function: Any, batch: object, network: Network) -> inspect.BoundArguments:
    """Match parameters by name: the network may come on either side of the batch, and γ or n may be asked for."""
    signature = inspect.signature(function)
    if inspect.isfunction(function) and not function.__code__.co_argcount:  # a decorator's wrapper(*args)
        wrapped = filter(inspect.isfunction, inspect.getclosurevars(function).nonlocals.values())
        signature = inspect.signature(next(wrapped, function))
    given: dict[str, object] = {}
    others = []
    for name, parameter in signature.parameters.items():
        unset = parameter.default is parameter.empty or parameter.default is None
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if NETWORK_NAME.search(name):
            given[name] = network
        elif re.search(r"(?i)gamma|γ|discount|^g$", name):
            given |= {name: GAMMA} if unset else {}
        elif name == "device":
            given[name] = "cpu"
        elif parameter.default is parameter.empty:
            others.append(name)
    others.sort(key=lambda name: not re.search(r"(?i)batch|series|memory", name))
    for name in others[1:]:
        given[name] = 10 if re.fullmatch(r"n(_?steps?)?", name) else network
    bound = signature.bind_partial()
    bound.arguments.update(given, **dict.fromkeys(others[:1] or list(signature.parameters)[:1], batch))
    return bound


def _rows(subject: "Subject", name: str, value: Any) -> list[list[float]]:
    import numpy as np

    def plain(each: Any) -> Any:
        if isinstance(each, list | tuple):
            return [plain(item) for item in each]
        return each.tolist() if hasattr(each, "tolist") else each

    try:
        array = np.array(plain(value), float)
    except (TypeError, ValueError):
        subject.breach("wrong-shape", f"The `{name}` returned are not a table of numbers.")
    if array.size and array.ndim != 2:
        subject.breach("wrong-shape", f"The `{name}` returned have the shape {array.shape}, not a row for each series.")
    rows: list[list[float]] = array.tolist() if array.size else []
    return rows
