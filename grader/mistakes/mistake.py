"""A mistake, and a convention: another reading of a rule that is accepted."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from grader.mistakes.edits import Edit, Swap
from grader.report.results import Finding

EditLike = Edit | tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Mistake:
    """It is named when one of its `edits` explains every call or, failing any such theory, when its `sign` shows."""

    id: str
    what: str
    hint: str
    edits: tuple[Edit, ...] = ()
    sign: Callable[[Any], object] | None = None  # takes a `Behaviour`
    constant: tuple[float, float] | None = None  # the range of the edit's `constant`, which `what` may show
    implies: "Mistake | None" = None  # a wider mistake, which is named with it
    is_slip: bool = False  # mechanical, and named only where nothing says more

    def made_by(self, *edits: EditLike, what: str = "", constant: tuple[float, float] | None = None) -> "Mistake":
        """Another form of the same mistake."""
        return replace(self, what=what or self.what, edits=as_edits(edits), constant=constant, sign=None)

    def shown_by(self, sign: Callable[[Any], object], what: str = "") -> "Mistake":
        return replace(self, what=what or self.what, edits=(), constant=None, sign=sign)

    def findings(self, constant: float | None = None) -> list[Finding]:
        written = "a fixed number" if constant is None else f"{constant:.4g}"
        own = Finding(self.id, self.what.replace("{constant}", written), self.hint)
        return [own, *(self.implies.findings() if self.implies else [])]


def mistake(id: str, what: str, hint: str, *edits: EditLike, **more: Any) -> Mistake:
    return Mistake(id, what, hint, as_edits(edits), **more)


def as_edits(edits: tuple[EditLike, ...]) -> tuple[Edit, ...]:
    return tuple(Swap(*edit) if isinstance(edit, tuple) else edit for edit in edits)


@dataclass(frozen=True, eq=False)
class Convention:
    """An assignment may require it by name. Then code that follows the other reading makes that one's `mistake`."""

    name: str
    note: str
    edit: Edit | None = None  # None for the rule as it is written
    mistake: Mistake | None = None
    opposite: "Convention | None" = None  # the rule without this edit, where that has a name
