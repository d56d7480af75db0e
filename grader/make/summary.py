"""The page that tells the instructor what was inferred, what will be caught, and what could not be."""

import ast
from collections.abc import Iterator, Mapping, Sequence

from rich.console import Group

from grader.authoring.lab import Follower, Lab
from grader.make.exercises import Made, mutants_in
from grader.mistakes.roles import Roles
from grader.report.terminal import example_lines, text_of

MOST_UNCAUGHT = 8
ROLE_WORDS = {
    "lam": "λ",
    "done": "end flag",
    "state": "state left",
    "next_state": "state reached",
    "epsilon": "exploration rate",
}


def summary(lab: Lab, source: str, made: Sequence[Made], roles: Mapping[str, Roles], remarks: Sequence[str]) -> str:
    lines = [
        f"# {lab.title or lab.name}",
        "",
        "This page is for the instructor. To correct anything, edit `lab.py` and run the same `grade make` again.",
        "",
    ]
    lines += [*(f"- {each}" for each in remarks), ""] if remarks else []
    for each in made:
        lines += _exercise(each, _declaration(source, each.exercise.target), roles[each.exercise.target])
    for follower in lab.followers:
        lines += [
            f"## `{follower.target}`",
            "",
            in_words(follower),
            "",
            f"`grade explain --lab {follower.lab}` lists the mistakes that are named.",
            "",
        ]
    if lab.questions:
        lines += ["## Marked by hand", "", *(f"- {each.name}: {each.points:g} point(s)" for each in lab.questions), ""]
    return "\n".join(lines)


def in_words(follower: Follower) -> str:
    options, text = follower.options, f"It follows the rule of the built-in lab {follower.lab}."
    if "roles" not in options:
        return text
    roles = ", ".join(f"`{name}` is the {role.replace('_', ' ')}" for name, role in options["roles"].items())
    ending = (
        "Students must not bootstrap at an episode's end."
        if options.get("needs_mask")
        else "Students may bootstrap at an episode's end, as it does."
    )
    acting = "They must explore with just that ε." if options.get("is_strict") else "How they lower ε is not checked."
    return f"{text} {roles}. {ending} {acting}"


def _declaration(source: str, target: str) -> str:
    """The statements of lab.py that are about one exercise."""
    statements = ast.parse(source).body
    declares = [
        each for each in statements if isinstance(each, ast.Assign) and f"solved({target!r}" in ast.unparse(each)
    ]
    name = ast.unparse(declares[0].targets[0]) if declares else None
    own = (each for each in statements if each in declares or ast.unparse(each).startswith(f"{name}."))
    return "\n".join(ast.get_source_segment(source, each) or "" for each in own)


def _exercise(made: Made, declaration: str, roles: Roles) -> Iterator[str]:
    yield from (f"## `{made.exercise.target}`", "", "```python", declaration, "```", "")
    taken = (
        f"{ROLE_WORDS.get(role, role.replace('_', ' '))}: {', '.join(f'`{n}`' for n in names)}"
        for role, names in roles.items()
        if role != "entry"
    )
    yield f"- Roles: {'; '.join(taken) or 'none were recognised'}."
    yield f"- {tally(made)}"
    yield from (f"- {each}" for each in made.remarks)
    yield from (f"- **Too weak.** {each}" for each in made.weaknesses)
    missed = {each.mistakes[0].id for each in mutants_in(made.recordings)[1] if not each.mistakes[0].is_slip}
    named = {
        record.id: record
        for each in made.recordings
        for record in reversed(each.others)
        if record.id and not record.is_slip
    }
    if missed := missed - named.keys():
        yield f"- These edits change no result, so they pass: {', '.join(sorted(missed)[:MOST_UNCAUGHT])}."
    yield ""
    for id, record in reversed(named.items()):
        yield from (f"**{id}**: {record.what}", "")
        yield from (
            ("```", text_of(Group(*example_lines(record.example, "with the mistake"))).rstrip(), "```", "")
            if record.example
            else ()
        )


def tally(made: Made) -> str:
    cases, hidden = (sum(len(getattr(each, part)) for each in made.recordings) for part in ("cases", "hidden"))
    told, untold = mutants_in(made.recordings)
    named = {record.id for each in made.recordings for record in each.others if record.id and not record.is_slip}
    return (
        f"{cases} cases and {hidden} hidden ones catch {told} mutants and name {len(named)} mistakes. "
        f"{len(untold)} mutants behave as the solution does."
    )
