"""The packages that students compute with: importing them late or early, and seeding them."""

import importlib
import random
import re
import sys
from collections.abc import Iterable, Set
from typing import Any


class Package:
    """Imported on first use, since most gradings need no such package in the grader's own process."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        value = vars(self)[attribute] = getattr(importlib.import_module(self._name), attribute)
        return value


np: Any = Package("numpy")
torch: Any = Package("torch")


NO_GPU = re.compile("CUDA enabled|NVIDIA driver")  # what torch says where there is none


def seed_all(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if "torch" in sys.modules:
        torch.default_generator.manual_seed(seed)


def worth_preloading(imported: Iterable[str], code: str, supplied: Set[str]) -> tuple[str, ...]:
    """The modules that should be imported once for a whole class. Making an optimiser imports a second's worth."""
    modules = sorted({*imported} - {"numpy"})
    makes_optimiser = "torch.optim" in code or ("optim" not in supplied and re.search(r"\boptim\b", code))
    return (*modules, *(["torch._dynamo"] if "torch" in modules and makes_optimiser else []))
