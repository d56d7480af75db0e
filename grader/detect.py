"""Which labs a submission holds, and under which names."""

import ast

from grader.catalogue import LabRef, built_in, load
from grader.labs.kit.lab import Lab
from grader.submission.find import by_near_name, by_traits, cells_defining
from grader.submission.outline import Outline
from grader.submission.read import Cell

BARE = ""  # in place of a class's name: the methods stand on their own


def held_labs(cells: list[Cell], outline: Outline) -> list[LabRef]:
    """By name, if any lab's name is there; else by what the code mentions; else by an answer in a text cell."""
    labs = {ref: load(ref) for ref in built_in()}
    return (
        [ref for ref, lab in labs.items() if _by_name(lab, outline) is not None]
        or [ref for ref, lab in labs.items() if definition_of(lab, outline) is not None]
        or [ref for ref, lab in labs.items() if cells_defining(cells, lab.definition)]
    )


def named_labs(cells: list[Cell]) -> list[LabRef]:
    """As `held_labs`, but without parsing wherever a lab's exact name is there."""
    code = [cell for cell in cells if cell.kind == "code"]
    return [ref for ref in built_in() if cells_defining(code, load(ref).definition)] or held_labs(cells, Outline(cells))


def holds(ref: LabRef, cells: list[Cell]) -> bool:
    """Whether the file has code of its own for the lab. Merely importing it from another file is not that."""
    lab = load(ref)
    if cells_defining((cell for cell in cells if cell.kind == "code"), lab.definition):
        return True
    name = definition_of(lab, outline := Outline(cells))
    is_imported = name in outline.bound and outline.bound[name].imports
    return any(name in each.changes for each in outline.statements) if is_imported else name is not None


def definition_of(lab: Lab, outline: Outline) -> str | None:
    if (name := _by_name(lab, outline)) is not None:
        return name
    return BARE if _is_bare(lab, outline) else by_traits(outline, lab.traits, lab.methods, _taken())


def graded_name(lab: Lab, outline: Outline) -> str:
    found = definition_of(lab, outline)
    return lab.definition if found is None else found


def wanted_names(definition: str, outline: Outline) -> set[str]:
    """Bare methods come with their fellows: the other functions that take `self`."""
    if definition != BARE:
        return {definition}
    functions = [each.node for each in outline.bound.values() if isinstance(each.node, ast.FunctionDef)]
    return {f.name for f in functions if f.name.startswith("agent_") or [a.arg for a in f.args.args[:1]] == ["self"]}


def _by_name(lab: Lab, outline: Outline) -> str | None:
    return (
        lab.definition
        if lab.definition in outline.bound
        else by_near_name(outline, lab.definition, lab.methods, _taken())
    )


def _is_bare(lab: Lab, outline: Outline) -> bool:
    """Functions that `%%add_to` or an assignment puts into a class are not bare."""
    functions = {
        name for name in lab.methods & outline.bound.keys() if isinstance(outline.bound[name].node, ast.FunctionDef)
    }
    return (
        lab.bare_functions
        and bool(functions)
        and not any(each.changes and functions & each.reads for each in outline.statements)
    )


def _taken() -> set[str]:
    return {load(ref).definition for ref in built_in()}
