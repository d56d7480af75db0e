"""A Python value → its stored form, from which `drivers.stored` builds it again."""

import inspect
import math
import random
import sys
from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Any

from grader.drivers.plain import is_network, is_tensor
from grader.drivers.stored import KIND, SGD, Stored
from grader.errors import LabError
from grader.sandbox.stand_ins import Absent

MAX_DEPTH, MAX_ENTRIES = 12, 200_000


class Unsupported(LabError):
    """A value cannot be kept as data."""


def store_all(values: Mapping[str, Any], known: Mapping[str, Any] = {}) -> dict[str, Stored]:
    """An optimiser among them refers by name to its networks, which are among them or `known`."""
    networks = {name: value for name, value in {**known, **values}.items() if is_network(value)}
    return {name: _optimizer(each, networks) if is_optimizer(each) else store(each) for name, each in values.items()}


def store(value: Any, depth: int = 0) -> Stored:
    def each(values: Any) -> list[Stored]:
        return [store(item, depth + 1) for item in values]

    package = type(value).__module__.partition(".")[0]
    if depth > MAX_DEPTH:
        raise Unsupported("an object that refers to itself, or is nested very deeply")
    if value is None or type(value) in (bool, int, str):
        return value
    if isinstance(value, Absent):
        raise Unsupported(f"made with a module that is not here ({value.import_error})")
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else {KIND: "float", "text": str(value)}
    if inspect.isclass(value) or inspect.isroutine(value):
        return {KIND: "name", "name": _name(value)}
    if is_tensor(value):
        return _array(value.detach().cpu().numpy()) | {KIND: "tensor", "grad": value.requires_grad}
    if package == "numpy" and hasattr(value, "dtype"):
        return _array(value) if type(value).__name__ == "ndarray" else store(value.item())
    if isinstance(value, list | range):
        return each(value)
    if isinstance(value, tuple):
        names = {"class": type(value).__name__, "fields": [*value._fields]} if hasattr(value, "_fields") else {}
        return {KIND: "tuple", **names, "items": each(value)}
    if isinstance(value, deque):
        return {KIND: "deque", "items": each(value), "maxlen": value.maxlen}
    if isinstance(value, set | frozenset):
        return {KIND: "set", "items": each(sorted(value, key=repr))}
    if isinstance(value, defaultdict) and value.default_factory:
        return {
            KIND: "dict",
            "keys": each(value),
            "values": each(value.values()),
            "default": store(value.default_factory()),
        }
    if isinstance(value, dict):
        if all(type(key) is str and key != KIND for key in value):
            return dict(zip(value, each(value.values()), strict=True))
        return {KIND: "dict", "keys": each(value), "values": each(value.values())}
    return _object(value, package, depth)


def _object(value: Any, package: str, depth: int) -> Stored:
    if kind := generator_kind(value):
        return {KIND: "random", "class": kind}
    if is_environment(value):
        sizes = [getattr(getattr(value, space, None), "n", None) for space in ("observation_space", "action_space")]
        if None in sizes:
            raise Unsupported("an environment whose states or actions are not numbered")
        table = getattr(getattr(value, "unwrapped", value), "P", None)
        return {KIND: "world", "states": int(sizes[0]), "actions": int(sizes[1]), "P": store(table, depth + 1)}  # type: ignore[arg-type]
    if is_network(value):
        return _network(value, depth) | {"seed": 0}
    if package == "torch" and hasattr(value, "log_prob"):
        names = ["logits"] if hasattr(value, "logits") else [*value.arg_constraints]
        parameters = {name: store(getattr(value, name)) for name in names}
        return {KIND: "distribution", "name": f"torch.distributions:{type(value).__name__}", "parameters": parameters}
    if package == "torch" and type(value).__name__ == "device":
        return "cpu"
    if (
        package in sys.stdlib_module_names - {"__main__", "types", "argparse"}
        or _is_installed(type(value))
        or not hasattr(value, "__dict__")
    ):
        raise Unsupported(f"a {type(value).__module__}.{type(value).__qualname__}")
    attributes = vars(value)
    networks = {name: each for name, each in attributes.items() if is_network(each)}
    stored = {
        name: _optimizer(each, networks) if is_optimizer(each) else store(each, depth + 1)
        for name, each in attributes.items()
    }
    return {KIND: "object", "name": _name(type(value)), "attributes": stored}


def generator_kind(value: Any) -> str | None:
    kind, package = type(value).__name__, type(value).__module__.partition(".")[0]
    if isinstance(value, random.Random) or value is random:
        return "Random"
    if package == "numpy" and kind in ("Generator", "RandomState"):
        return "default_rng" if kind == "Generator" else kind
    if inspect.ismodule(value) and value.__name__ == "numpy.random":
        return "RandomState"
    return "torch" if (package, kind) == ("torch", "Generator") else None


def is_environment(value: Any) -> bool:
    is_gym = any(kind.__module__.partition(".")[0] in ("gym", "gymnasium") for kind in type(value).__mro__)
    return is_gym and hasattr(value, "step") and hasattr(value, "reset")


def is_optimizer(value: Any) -> bool:
    return isinstance(value, SGD) or (
        type(value).__module__.startswith("torch.optim") and hasattr(value, "param_groups")
    )


def _optimizer(optimizer: Any, networks: dict[str, Any]) -> Stored:
    owned = {id(weights) for group in optimizer.param_groups for weights in group["params"]}
    trained = [name for name, network in networks.items() if owned & set(map(id, network.parameters()))]
    if not trained:
        raise Unsupported("an optimiser without the network that it trains")
    return {KIND: "optimizer", "of": trained, "lr": 0.1}


def _network(network: Any, depth: int) -> Stored:
    def form(weights: Any) -> Stored:
        dtype = str(weights.dtype).removeprefix("torch.")
        return {"shape": [*weights.shape], "dtype": dtype, "grad": weights.requires_grad}

    attributes = {
        name: each for name, each in vars(network).items() if not name.startswith("_") and not generator_kind(each)
    }
    return {
        KIND: "network",
        "name": _name(type(network)),
        "attributes": store(attributes, depth + 1),
        "weights": {name: None if each is None else form(each) for name, each in network._parameters.items()},
        "buffers": store(dict(network._buffers), depth + 1),
        "layers": {name: _network(layer, depth + 1) for name, layer in network._modules.items()},
    }


def _array(array: Any) -> Stored:
    def finite(items: Any) -> Any:
        return [*map(finite, items)] if isinstance(items, list) else items if math.isfinite(items) else str(items)

    if array.dtype.kind not in "fiub" or array.size > MAX_ENTRIES:
        raise Unsupported(f"an array of {array.size:,} entries of the type {array.dtype}")
    is_single = array.dtype.name == "float32"  # its shortest decimals read better, and build the same numbers
    items = (array.astype(str).astype(float) if is_single else array).tolist()
    return {KIND: "array", "dtype": array.dtype.name, "shape": [*array.shape], "items": finite(items)}


def _name(named: Any) -> str:
    module, name = named.__module__ or "", getattr(named, "__qualname__", named.__name__)
    if "<" in name or inspect.ismethod(named):
        raise Unsupported(f"the function {name}, which is not defined by a `def` at the top level")
    if module.startswith("torch.nn.modules"):
        return f"torch.nn:{name}"
    is_own = module in ("__main__", "given") or getattr(sys.modules.get(module), "__file__", "") == f"{module}.py"
    return name if is_own else f"{module}:{named.__name__}"


def _is_installed(kind: type) -> bool:
    return "-packages" in (getattr(sys.modules.get(kind.__module__), "__file__", None) or "")
