"""Build a case's inputs from their stored form.

The stored form is JSON. Numbers, text, lists and dicts with text for keys stand for themselves. Anything else is a
dict whose key "$" says what it is. Made labs hold this form, so a kind may be added here but never changed.
"""

import copy
import pkgutil
import random
from collections import defaultdict, deque, namedtuple
from collections.abc import Iterable
from functools import cache
from typing import Any

from grader.drivers.code import Code
from grader.drivers.packages import np, torch
from grader.drivers.world import World

Stored = Any
KIND = "$"


class SGD:
    """Plain gradient descent. It takes an optimiser's place, so that the change in the weights shows the gradient."""

    def __init__(self, params: Iterable[Any] = (), lr: float = 0.5, *args: object, **kwargs: object) -> None:
        groups = [each if isinstance(each, dict) else {"params": [each]} for each in params]
        self.param_groups: list[dict[str, Any]] = [{"params": [w for g in groups for w in g["params"]], "lr": lr}]

    def zero_grad(self, set_to_none: bool = True) -> None:
        for weights in self.param_groups[0]["params"]:
            weights.grad = None

    def step(self) -> None:
        for weights in self.param_groups[0]["params"]:
            if weights.grad is not None:
                weights.data -= self.param_groups[0]["lr"] * weights.grad


class Builder:
    """Builds one case's inputs. Random generators are kept, so that building again goes on with the same stream."""

    def __init__(self, code: Code, seed: int) -> None:
        self._code, self._seed = code, seed
        self._generators: dict[str, Any] = {}
        self._networks: dict[str, Any] = {}

    def all(self, inputs: dict[str, Stored]) -> dict[str, Any]:
        """Optimisers come last, because they refer to the networks by name."""
        built = {name: self.build(each) for name, each in inputs.items() if kind_of(each) != "optimizer"}
        self._networks |= {name: built[name] for name, each in inputs.items() if kind_of(each) == "network"}
        return {name: built[name] if name in built else self.build(each) for name, each in inputs.items()}

    def build(self, stored: Stored) -> Any:
        if type(stored) is list:
            return [self.build(each) if isinstance(each, list | dict) else each for each in stored]
        if type(stored) is not dict:
            return stored
        if KIND not in stored:
            return {key: self.build(value) for key, value in stored.items()}
        return getattr(self, f"_{stored[KIND]}")(stored)

    def _float(self, stored: Stored) -> float:
        return float(stored["text"])

    def _tuple(self, stored: Stored) -> tuple[Any, ...]:
        items = self.build(stored["items"])
        return _named_tuple(stored["class"], *stored["fields"])(*items) if "fields" in stored else tuple(items)

    def _set(self, stored: Stored) -> set[Any]:
        return set(self.build(stored["items"]))

    def _deque(self, stored: Stored) -> deque[Any]:
        return deque(self.build(stored["items"]), stored["maxlen"])

    def _dict(self, stored: Stored) -> dict[Any, Any]:
        entries = zip(self.build(stored["keys"]), self.build(stored["values"]), strict=True)
        if "default" not in stored:
            return dict(entries)
        default = self.build(stored["default"])
        return defaultdict(lambda: copy.deepcopy(default), entries)

    def _array(self, stored: Stored) -> Any:
        return np.array(stored["items"], stored["dtype"]).reshape(stored["shape"])

    def _tensor(self, stored: Stored) -> Any:
        return torch.from_numpy(self._array(stored)).requires_grad_(stored["grad"])

    def _seed_number(self, stored: Stored) -> int:
        self._seed += 1
        return self._seed

    def _random(self, stored: Stored) -> Any:
        kind = stored["class"]
        if kind not in self._generators:
            self._generators[kind] = (
                torch.Generator().manual_seed(self._seed)
                if kind == "torch"
                else (random.Random if kind == "Random" else getattr(np.random, kind))(self._seed)
            )
        return self._generators[kind]

    def _name(self, stored: Stored) -> Any:
        """A class or function: a package's, as "module:name", else the lab's own, else the student's."""
        name = stored["name"]
        if ":" in name:
            return pkgutil.resolve_name(name)
        return self._code.given[name] if name in self._code.given else self._code.lookup(name)

    def _object(self, stored: Stored) -> Any:
        kind = self._name(stored)
        instance = kind.__new__(kind)
        vars(instance).update(self.all(stored["attributes"]))
        return instance

    def _world(self, stored: Stored) -> World:
        return World(stored["states"], stored["actions"], self.build(stored["P"]))

    def _distribution(self, stored: Stored) -> Any:
        return self._name(stored)(**self.build(stored["parameters"]))

    def _optimizer(self, stored: Stored) -> SGD:
        return SGD([weights for name in stored["of"] for weights in self._networks[name].parameters()], stored["lr"])

    def _network(self, stored: Stored, chance: Any = None) -> Any:
        """Its layers as they were, with weights from its seed."""
        chance, kind = chance or np.random.RandomState(stored["seed"]), self._name(stored)
        network = kind.__new__(kind)
        torch.nn.Module.__init__(network)
        vars(network).update(self.build(stored["attributes"]))
        for name, form in stored["weights"].items():
            network.register_parameter(name, form and _weights(chance, **form))
        for name, buffer in stored["buffers"].items():
            network.register_buffer(name, self.build(buffer))
        for name, layer in stored["layers"].items():
            network.add_module(name, self._network(layer, chance))
        return network


def _weights(chance: Any, shape: list[int], dtype: str, grad: bool) -> Any:
    numbers = chance.standard_normal(shape) / (np.prod(shape[1:]) ** 0.5 if shape[1:] else 2)
    return torch.nn.Parameter(torch.from_numpy(np.asarray(numbers, dtype)), grad)


@cache
def _named_tuple(name: str, *fields: str) -> Any:
    return namedtuple(name, fields)


def kind_of(stored: Stored) -> str | None:
    return stored.get(KIND) if type(stored) is dict else None
