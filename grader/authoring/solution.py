"""A rule as its author holds it: the function, and what the lab says about it."""

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Any

from grader.errors import LabError, suggestion
from grader.mistakes.edits import Changes, Edit, Source, Swap, replaced
from grader.mistakes.library import WORDING
from grader.mistakes.mistake import Convention, Mistake
from grader.mistakes.rule import Rule

# Old code and new, in pairs; a list of such, where a mistake has several forms; or a whole wrong function.
Edits = tuple[str, ...] | list[tuple[str, ...]] | Callable[..., Any]


@dataclass(eq=False, slots=True)
class Solution:
    function: Callable[..., Any]
    mistakes: list[Mistake] = field(default_factory=list)
    conventions: list[Convention] = field(default_factory=list)
    allowed: set[str] = field(default_factory=set)
    omitted: set[str] = field(default_factory=set)
    reworded: dict[str, tuple[str, str]] = field(default_factory=dict)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)

    def mistake(
        self,
        id: str,
        what: str = "",
        hint: str = "",
        *,
        edit: Edits | None = None,
        sign: Callable[[Any], object] | None = None,
        constant: tuple[float, float] | None = None,
        implies: str | None = None,
    ) -> None:
        """Add a mistake of the lab's own. Wording that is left out is that of the last one with this id, or the
        library's. With neither an edit nor a sign, it gives the library's mistake other words."""
        known = {**WORDING, **{each.id: each for each in self.mistakes}}
        if id not in known and not (what and hint and (edit or sign)):
            raise LabError(
                f"the new mistake {id!r} needs `what`, `hint`, and an `edit` or a `sign`.{suggestion(id, known)}"
            )
        what, hint = what or known[id].what, hint or self.reworded.get(id, ("", ""))[1] or known[id].hint
        if edit or sign:
            wider = self._worded(WORDING[implies]) if implies else None
            self.mistakes.append(Mistake(id, what, hint, as_edits(edit) if edit else (), sign, constant, wider))
        else:
            self.reworded[id] = what, hint

    def convention(
        self, name: str, note: str, *, edit: tuple[str, ...], mistake: Sequence[str] = (), otherwise: Sequence[str] = ()
    ) -> None:
        """Accept another reading of the rule, with a note. `otherwise` names the rule as written: its name and note.
        Each may go on with the id, words and hint of the mistake that it is where the other is required."""
        opposite = Convention(otherwise[0], otherwise[1], None, _mistake(otherwise[2:])) if otherwise else None
        self.conventions.append(Convention(name, note, Swap(*edit), _mistake(mistake), opposite))

    def allow(self, *ids: str) -> None:
        """Let code that makes one of these mistakes pass."""
        self.allowed.update(self._known(ids))

    def omit(self, *ids: str) -> None:
        """Never name these of the library's mistakes."""
        self.omitted.update(self._known(ids))

    def _known(self, ids: Sequence[str]) -> Sequence[str]:
        for id in {*ids} - WORDING.keys() - {each.id for each in self.mistakes}:
            raise LabError(f"there is no mistake {id!r}.{suggestion(id, WORDING)}")
        return ids

    def _worded(self, mistake: Mistake) -> Mistake:
        if mistake.id not in self.reworded:
            return mistake
        what, hint = self.reworded[mistake.id]
        return replace(mistake, what=what if mistake.what == WORDING[mistake.id].what else mistake.what, hint=hint)

    def catalogue(self, library: Sequence[Mistake]) -> dict[str, Any]:
        """The arguments of a check that holds code to this rule."""
        kept = [self._worded(each) for each in library if each.id not in self.omitted]
        return {
            "own_mistakes": self.mistakes,
            "library": kept,
            "conventions": self.conventions,
            "allowed": self.allowed,
        }

    def rule(self, roles: Mapping[str, str | None] = {}, at_hand: Set[str] = frozenset()) -> Rule:
        rule = Rule.of(self.function, roles, at_hand)
        if missing := [name for name in rule.parameters if at_hand and name not in {*at_hand, *roles}]:
            known = sorted({*at_hand, *roles})
            raise LabError(f"`{rule.tree.name}` takes {missing[0]!r}, but a rule here is given {', '.join(known)}")
        return rule


def rule(function: Callable[..., Any]) -> Solution:
    """Marks a plain function as a rule, to which mistakes and conventions can be added."""
    return Solution(function)


def as_edits(edit: Edits) -> tuple[Edit, ...]:
    if isinstance(edit, list):
        return tuple(Swap(*each) for each in edit)
    if isinstance(edit, tuple):
        return (Swap(*edit),)
    if not callable(edit):
        raise LabError(
            f"an edit is a pair of old and new code, such as ('gamma * lam', 'gamma'), or a function, not {edit!r}"
        )

    def whole_function(source: Source) -> Iterator[Changes]:
        body: list[ast.stmt] = Rule.of(edit).tree.body
        yield {source.tree: replaced(source.tree, body=body)}

    return (whole_function,)


def _mistake(words: Sequence[str]) -> Mistake | None:
    return Mistake(*words[:3]) if words[1:] else WORDING[words[0]] if words else None  # type: ignore[arg-type]
