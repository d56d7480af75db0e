"""In the worker: what takes the place of modules that are absent, or that only draw or debug."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any, NoReturn

from grader.drivers.code import InterfaceError
from grader.drivers.packages import np, torch
from grader.drivers.stored import SGD
from grader.drivers.world import World


class Absent:
    """What a failed import binds. While the program loads, what is made from it is absent too, so that a dictionary
    can hold both γ and an environment. If the graded code really uses it, it raises the import's own error."""

    is_loading = False

    def __init__(self, error: BaseException) -> None:
        self.import_error = error

    def __getattr__(self, name: str) -> "Absent":
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __mro_entries__(self, bases: object) -> tuple[type]:
        return (_absent_base(self.import_error),)

    def _needed(self, *args: object, **kwargs: object) -> NoReturn:
        raise self.import_error.with_traceback(None)

    def _passed_on(self, *args: object, **kwargs: object) -> "Absent":
        return self if Absent.is_loading else self._needed()

    def __eq__(self, other: object) -> bool:
        return self is other if Absent.is_loading else self._needed()

    __iter__ = __len__ = __bool__ = __float__ = __index__ = __array__ = __enter__ = __exit__ = _needed
    __lt__ = __le__ = __gt__ = __ge__ = _needed
    __call__ = __getitem__ = __neg__ = __or__ = __ror__ = __pow__ = __rpow__ = _passed_on
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _passed_on
    __hash__ = object.__hash__


@contextmanager
def loading() -> Iterator[None]:
    Absent.is_loading = True
    try:
        yield
    finally:
        Absent.is_loading = False


class InheritedFromAbsent(AttributeError):
    """An attribute was not found on an object whose base class could not be imported."""


def _absent_base(error: BaseException) -> type:
    class Base:
        def __init__(self, *args: object, **kwargs: object) -> None:
            pass

        def __init_subclass__(cls) -> None:
            for name, value in vars(cls).items():  # so that `super().agent_init(info)` finds an empty method
                if isinstance(value, FunctionType) and not name.startswith("__") and Base in cls.__bases__:
                    setattr(Base, name, _ignore)

        def __getattr__(self, name: str) -> NoReturn:
            message = f"{type(self).__name__!r} object has no attribute {name!r}"
            raise InheritedFromAbsent(message, name=name, obj=self) from error

    return Base


def _ignore(*args: object, **kwargs: object) -> None:
    pass


class Inert:
    """Accepts anything and does nothing: plots, progress bars and the IPython shell."""

    __all__: tuple[str, ...] = ()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *args: object, **kwargs: object) -> "Inert":
        return self

    def __iter__(self) -> Iterator["Inert"]:  # fig, ax = plt.subplots()
        return iter((self, self))

    __getitem__ = __setitem__ = __enter__ = __add__ = __radd__ = __call__

    def __exit__(self, *args: object) -> None:
        pass

    @property
    def tqdm(self) -> "Inert":
        return _Tqdm()

    tqdm_notebook = tqdm

    def trange(self, *bounds: int, **kwargs: object) -> "ProgressBar":
        return ProgressBar(range(*bounds))

    def set_trace(self, *args: object, **kwargs: object) -> NoReturn:
        raise DebuggerCalled


class ProgressBar(Inert):
    n = 0

    def __init__(self, items: Any) -> None:
        self._items = items

    def __iter__(self) -> Iterator[Any]:
        yield from self._items

    def __len__(self) -> int:
        return len(self._items)

    def __bool__(self) -> bool:
        return True


class _Tqdm(Inert):
    """Both the package's name and its class's, so that `tqdm(...)` and `tqdm.tqdm(...)` and `tqdm.write(...)` work."""

    def __call__(self, iterable: object = None, *args: object, **kwargs: object) -> Inert:
        return ProgressBar(iterable)


class NotebookGrader(Inert):
    """Stands in for this package. `check` does nothing, and `ready` is false, so that no experiment runs."""

    __all__ = ("check", "ready")

    def __bool__(self) -> bool:
        return False


class DebuggerCalled(BaseException):
    pass


INERT_PACKAGES = {"matplotlib", "seaborn", "plotly", "IPython", "tqdm", "pdb", "ipdb"}
# The NumPy that the courses were written for had these.
OLD_NUMPY_NAMES: dict[str, object] = {"float": float, "int": int, "bool": bool, "object": object, "float_": float}
OLD_NUMPY_NAMES |= {"Inf": math.inf, "Infinity": math.inf, "infty": math.inf, "PINF": math.inf, "NINF": -math.inf}
OLD_NUMPY_NAMES |= {"NaN": math.nan, "NAN": math.nan}


class Optimisers:
    """Stands in for `torch.optim`, whose first use takes a second."""

    def __getattr__(self, name: str) -> Any:
        return SGD if name[0].isupper() else Inert()


def any_network(*args: object, **kwargs: object) -> Any:
    """Stands in for a network's class, where a lab will put in a network of its own."""
    return torch.nn.Linear(1, 1)


their_globals: dict[str, Any] = {}  # in the worker, given code finds the student's under this name
# What a lab's given code finds already defined.
GIVEN_NAMES = {"np": np, "torch": torch, "InterfaceError": InterfaceError, "their_globals": their_globals}
GIVEN_NAMES |= {"inert": Inert(), "world": World(), "optim": Optimisers(), "AnyNetwork": any_network}
