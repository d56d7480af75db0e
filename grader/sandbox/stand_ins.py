"""In the worker: what takes the place of modules that are absent, or that only draw or debug."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any, NoReturn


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
    yield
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

    __all__ = ()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *args: object, **kwargs: object) -> "Inert":
        return self

    def __iter__(self) -> Iterator["Inert"]:  # fig, ax = plt.subplots()
        return iter((self, self))

    __getitem__ = __setitem__ = __enter__ = __call__

    def __exit__(self, *args: object) -> None:
        pass

    def tqdm(self, iterable: object = None, *args: object, **kwargs: object) -> object:
        return self if iterable is None else iterable

    def trange(self, *bounds: int, **kwargs: object) -> range:
        return range(*bounds)

    def set_trace(self, *args: object, **kwargs: object) -> NoReturn:
        raise DebuggerCalled


class DebuggerCalled(BaseException):
    pass


INERT_PACKAGES = {"matplotlib", "seaborn", "plotly", "IPython", "tqdm", "pdb", "ipdb"}
