"""Which labs a submission holds, and under which names."""

import ast
import re
from collections.abc import Iterator
from functools import cache

from grader.authoring.lab import Lab
from grader.catalogue import LabRef, built_in, load
from grader.shapes.exercise import Target
from grader.submission.answers import find_answers
from grader.submission.find import by_near_name, by_traits, cells_defining, near_method
from grader.submission.outline import Outline
from grader.submission.read import Cell

BARE = ""  # in place of a class's name: the methods stand on their own


def held_labs(cells: list[Cell], outline: Outline) -> list[LabRef]:
    """By name, if any lab's name is there; else by what the code mentions; else by an answer in a text cell."""
    labs = {ref: [each for each in load(ref).targets if each.marks is not None] for ref in built_in()}
    for find in (_by_own_name, _by_near_name, _by_other_signs):
        if found := [ref for ref, targets in labs.items() if any(find(each, outline) is not None for each in targets)]:
            return found
    return [ref for ref, targets in labs.items() if any(_is_written(each, cells) for each in targets)]


def named_labs(cells: list[Cell]) -> list[LabRef]:
    """As `held_labs`, but without parsing wherever a lab's exact name is there."""
    code = [cell for cell in cells if cell.kind == "code"]
    defined = set(re.findall(r"(?:def|class) +(\w+)", "\n".join(cell.source for cell in code)))
    named = [*dict.fromkeys(ref for ref, each, names in _targets() if names & defined and _is_written(each, code))]
    return named or held_labs(cells, Outline(cells))


@cache
def _targets() -> list[tuple[LabRef, Target, set[str]]]:
    return [(ref, each, {each.name, *each.other_names}) for ref in built_in() for each in load(ref).targets]


def holds(ref: LabRef, cells: list[Cell]) -> bool:
    """Whether the file has code of its own for the lab. Merely importing it from another file is not that."""
    code = [cell for cell in cells if cell.kind == "code"]
    targets = [each for each in load(ref).targets if each.marks is not None] or load(ref).targets
    if not targets and (prompts := {each.name: each.prompt for each in load(ref).questions}):
        return any(answer is not None for answer in find_answers(cells, prompts).values())
    if not targets or any(_is_written(each, code) for each in targets):
        return True
    outline = Outline(cells)
    for name in (name for each in targets if (name := _found(each, outline)) is not None):
        is_imported = name in outline.bound and outline.bound[name].imports
        if not is_imported or any(name in each.changes for each in outline.statements):
            return True
    return False


def name_in_file(target: Target, outline: Outline) -> str | None:
    """Once the lab is known, the only function that has its marks will do under any name."""
    if target.name in outline.bound:
        return target.name
    if (found := _found(target, outline)) is not None or target.methods or not target.marks:
        return found
    others = {each.name for ref in built_in() for each in load(ref).targets}
    functions = (name for name, each in outline.bound.items() if isinstance(each.node, ast.FunctionDef))
    marked = [name for name in functions if name not in others and has_marks(target, outline.bound[name].text)]
    return marked[0] if len(marked) == 1 else None


def _found(target: Target, outline: Outline) -> str | None:
    found = (find(target, outline) for find in (_by_own_name, _by_near_name, _by_other_signs))
    return next((name for name in found if name is not None), None)


def aliases(lab: Lab, outline: Outline) -> Iterator[tuple[str, str | None]]:
    """Code that gives the student's definitions the lab's names, each with what the report should say of it."""
    for target in lab.targets:
        found = name_in_file(target, outline)
        if found == BARE:
            functions = [each.node for each in outline.bound.values() if isinstance(each.node, ast.FunctionDef)]
            methods = [
                f.name for f in functions if [a.arg for a in f.args.args[:1]] == ["self"] or f.name in target.methods
            ]
            yield f"{target.name} = type({target.name!r}, (), dict({', '.join(f'{m}={m}' for m in methods)}))", None
        elif found and found != target.name:
            yield (
                f"{target.name} = {found}",
                None if found in target.other_names else f"`{found}` was graded as `{target.name}`.",
            )
        for method in sorted(target.methods) if found else ():
            if near := near_method(outline, found or "", method):
                yield f"{target.name}.{method} = {target.name}.{near}", f"`{near}` was graded as `{method}`."


def other_interface(lab: Lab, outline: Outline) -> str | None:
    """Another course may use the same name for another exercise. Its class asks for other settings than ours give."""
    for target in (each for each in lab.targets if each.settings and each.name in outline.bound):
        text = "\n".join(each.text for each in outline.select({target.name}))
        asked = {name for _, name in re.findall(r"(info\w*\[|info\w*\.get\()[\"'](\w+)[\"'][\])]", text)}
        if len(unknown := sorted(asked - target.settings)) > 1 and len(target.settings - asked - {"seed"}) > 1:
            return (
                f"This `{target.name}` is for another exercise than the lab {lab.name}: it asks for the settings "
                f"{', '.join(unknown)}, where the lab gives {', '.join(sorted(target.settings))}."
            )
    return None


def _is_written(target: Target, cells: list[Cell]) -> bool:
    defining = (cell for name in (target.name, *target.other_names) for cell in cells_defining(cells, name))
    return target.marks is not None and any(has_marks(target, cell.source) for cell in defining)


def has_marks(target: Target, text: str) -> bool:
    return all(re.search(rf"\b(?:{mark})\b", text) for mark in target.marks or ())


def _by_own_name(target: Target, outline: Outline) -> str | None:
    bound = (name for name in (target.name, *target.other_names) if name in outline.bound)
    return next((name for name in bound if has_marks(target, outline.bound[name].text)), None)


def _by_near_name(target: Target, outline: Outline) -> str | None:
    found = by_near_name(outline, target.name, target.methods, _taken())
    return found if found and has_marks(target, outline.bound[found].text) else None


def _by_other_signs(target: Target, outline: Outline) -> str | None:
    """Functions that `%%add_to` or an assignment puts into a class are not bare."""
    bound = target.methods & outline.bound.keys() if target.may_be_bare else set()
    functions = {name for name in bound if isinstance(outline.bound[name].node, ast.FunctionDef)}
    if functions and not any(each.changes and functions & each.reads for each in outline.statements):
        return BARE
    return by_traits(outline, target.traits, target.methods, _taken())


def _taken() -> set[str]:
    return {target.name for ref in built_in() for target in load(ref).targets if not target.marks}
