"""Call a function or a method, and note its result, what it changes, and the gradients that flow from it."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from grader.drivers.code import Case, Code, Undefined
from grader.drivers.packages import np, torch
from grader.drivers.plain import Plain, by_name, is_network, is_tensor, plain, summary
from grader.drivers.stand_in import standing_in
from grader.drivers.stored import Builder, kind_of

RESULT, RAISES = "result", "raises"
GRADIENT, CHANGE = "gradient of ", "change in "
Outputs = dict[str, Plain]


class Function(Struct, frozen=True):
    """A case has `arguments`, and may have `globals`. A method's case also has `setup`, the calls that lead up to it;
    `state`, the attributes as the solution then had them; and `then`, calls that show what it did."""

    target: str  # a function, or Class.method
    watched: tuple[str, ...] = ()  # the arguments, globals and `self.` attributes to read afterwards
    keywords: tuple[str, ...] = ()  # the arguments that can only be passed by name
    adapter: str = ""  # a function of the lab's that makes the call, given the target and the arguments
    gives_result: bool = True
    calls: int = 1  # twice shows what one call leaves behind for the next, such as gradients
    ignored: tuple[str, ...] = ()  # outputs that another check looks at

    def __call__(self, code: Code, case: Case) -> list[tuple[Outputs, int]]:
        """Each outcome, with how often it came in the case's `draws`."""
        with standing_in(code, case.get("stand_ins", {})):
            builder = Builder(code, case.get("seed", 0))
            instance = self.set_up(code, case, builder)
            if "draws" not in case:
                return [(self.observe(code, case, builder, instance), 1)]
            encode, decode = msgspec.msgpack.encode, msgspec.msgpack.decode
            counts = Counter(encode(self.observe(code, case, builder, instance)) for _ in range(case["draws"]))
            return [(decode(outputs), count) for outputs, count in counts.items()]

    def set_up(self, code: Code, case: Case, builder: Builder) -> Any:
        owner = self.target.rpartition(".")[0]
        if not owner or self.adapter:
            return None
        kind = code.lookup(owner)
        instance = kind.__new__(kind)
        for name, arguments in case.get("setup", []):
            try:
                _call(_method(instance, name), builder.all(arguments))
            except Exception:
                if f"{owner}.{name}" not in code.set_aside:
                    raise
        return instance

    def observe(self, code: Code, case: Case, builder: Builder, instance: Any) -> Outputs:
        if "state" in case:
            _restore(instance, case, builder, everything=bool(code.set_aside))
        if "globals" in case:
            code.names.update(builder.all(case["globals"]))
        arguments = builder.all(case["arguments"])
        function = self._function(code, instance)
        reads = [(name, _reader(name, code, arguments, instance)) for name in self.watched]
        networks = {name: read() for name, read in reads if is_network(read())}
        was = {name: {key: w.detach().clone() for key, w in by_name(net).items()} for name, net in networks.items()}
        code.begin()
        try:
            for _ in range(self.calls):
                result = function(arguments)
        except Exception as error:
            if not case.get("raises") or isinstance(error, NotImplementedError | SyntaxError | Undefined):
                raise
            return {RAISES: next(kind.__name__ for kind in type(error).__mro__ if kind.__module__ == "builtins")}
        outputs = {RESULT: plain(result)} if self.gives_result else {}
        for name, read in reads:
            if name in networks and is_network(network := read()):
                outputs[CHANGE + name] = {k: summary(w - was[name].get(k, 0)) for k, w in by_name(network).items()}
            elif name not in self.ignored:
                outputs[name] = plain(read())
        if self.gives_result and (losses := [each for each in _tensors(result) if each.requires_grad]):
            outputs |= _gradients(losses, arguments | networks)
        for name, inputs in case.get("then", []):
            if f"{self.target.rpartition('.')[0]}.{name}" not in code.set_aside:
                outputs[f"then {name}()"] = plain(_call(_method(instance, name), builder.all(inputs)))
        return {name: each for name, each in outputs.items() if name not in self.ignored} if self.ignored else outputs

    def _function(self, code: Code, instance: Any) -> Callable[[dict[str, Any]], Any]:
        owner, _, name = self.target.rpartition(".")
        if self.adapter:
            target = code.lookup(owner or name)
            if owner:
                _method(target, name)
            return lambda arguments: code.given[self.adapter](target, **arguments)
        function = _method(instance, name) if owner else code.lookup(name)
        return lambda arguments: _call(function, arguments, self.keywords)


def _method(instance: Any, name: str) -> Any:
    if isinstance(attribute := getattr(type(instance), name, None), property):
        return lambda: attribute.__get__(instance)
    if (method := getattr(instance, name, None)) is None:
        raise Undefined(name)
    return method


def _call(function: Any, arguments: dict[str, Any], keywords: tuple[str, ...] = ()) -> Any:
    """By name where the names are the solution's, and otherwise in the solution's order."""
    body = getattr(function, "__code__", None)
    if body and arguments.keys() <= {*body.co_varnames[body.co_posonlyargcount : body.co_argcount], *keywords}:
        return function(**arguments)
    positional = (value for name, value in arguments.items() if name not in keywords)
    return function(*positional, **{name: arguments[name] for name in keywords if name in arguments})


def _reader(name: str, code: Code, arguments: dict[str, Any], instance: Any) -> Callable[[], Any]:
    if name.startswith("self."):
        return lambda: getattr(instance, name.removeprefix("self."), None)
    return lambda: arguments[name] if name in arguments else code.names.get(name)


def _restore(instance: Any, case: Case, builder: Builder, everything: bool) -> None:
    """Give the object the solution's state. What only the solution knows of is given only to make good a fault."""
    state = case["state"] | (case.get("private", {}) if everything else {})
    for name, value in builder.all(state).items():
        if kind_of(state[name]) != "random" or not hasattr(instance, name):
            with suppress(AttributeError):  # a property, which follows from the rest
                own: Any = getattr(instance, name, None)
                if not everything and _is_same_shape(own, value):
                    own[...] = value  # so that an array of integers, or one under two names, still shows
                else:
                    setattr(instance, name, _in_form_of(own, value))


def _is_same_shape(own: Any, value: Any) -> bool:
    return type(own) is type(value) is np.ndarray and own.shape == value.shape and own.flags.writeable


def _in_form_of(own: Any, value: Any) -> Any:
    """The value, in the kind of container that the student's code keeps it in."""
    if isinstance(value, np.ndarray) and isinstance(own, list):
        return value.tolist()
    if isinstance(own, np.ndarray) and isinstance(value, list | np.ndarray) and own.dtype != object:
        with suppress(ValueError):
            return np.array(value, own.dtype if own.dtype.kind == "f" else None).reshape(own.shape)
    if isinstance(own, list | deque) and isinstance(value, list | deque):
        own.clear()
        own.extend(value)
        return own
    if isinstance(own, dict) and isinstance(value, dict):
        own.clear()
        own.update(value)
        return own
    if type(own).__module__ == "__main__" and not is_network(own):
        with suppress(TypeError):
            vars(own).update(vars(value))
            return own
    return value


def _tensors(value: Any) -> Iterator[Any]:
    if is_tensor(value):
        yield value
    elif isinstance(value, list | tuple | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _tensors(each)


def _gradients(losses: list[Any], inputs: dict[str, Any]) -> Outputs:
    """Of one number that every entry of the result has a share in, each with its own weight."""
    entries = torch.cat([each.reshape(-1) for each in losses])
    total = (entries * (1 + torch.arange(len(entries)) % 5 / 4)).sum()
    leaves = {
        name: by_name(value) if is_network(value) else {str(i): each for i, each in enumerate(_tensors(value))}
        for name, value in inputs.items()
    }
    asked = [(name, key, leaf) for name, each in leaves.items() for key, leaf in each.items() if leaf.requires_grad]
    found = torch.autograd.grad(total, [leaf for _, _, leaf in asked], allow_unused=True) if asked else []
    outputs: Outputs = {}
    for (name, key, _), gradient in zip(asked, found, strict=True):
        if gradient is not None:
            outputs.setdefault(GRADIENT + name, {})[key] = summary(gradient)
    return outputs
