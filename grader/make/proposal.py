"""From the examples of one exercise, the lines of lab.py that describe it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import grader.authoring
from grader.authoring.functions import Draws, FunctionSolution, may_change
from grader.drivers.code import Case
from grader.drivers.compare import differences
from grader.drivers.function import CHANGE, RESULT
from grader.drivers.plain import Plain
from grader.drivers.stored import Stored, kind_of
from grader.judge.diagnose import attempt
from grader.make.chances import random_outputs
from grader.make.inference import Change, Inference
from grader.make.numbers import is_signed
from grader.make.recording import Example
from grader.make.slots import Seen, Slot
from grader.make.solving import Solver
from grader.mistakes.roles import role_of
from grader.shapes.function import as_plain, fractions, inputs_of, with_leaves

MOST_EXAMPLES, MOST_RUNS, MOST_REPEATS = 12, 5, 9
TRIED, ENOUGH = 40, 4  # cases drawn to try the words out, and how many of them the solution must take
HUGE = 5000
ONCE_ONLY = re.compile("init|start|end|reset|close")
Words = dict[str, str]


@dataclass
class Proposal:
    target: str
    inputs: Words
    setup: list[tuple[str, Words, tuple[int, int] | None]]
    then: list[tuple[str, Words]]
    state: Words
    globals: Words
    sizes: dict[str, tuple[int, int]]
    recorded: dict[str, Stored]
    examples: list[Case]
    compared: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def draws(self) -> Draws:
        def evaluated(words: Words) -> dict[str, Any]:
            return {name: eval(word, vars(grader.authoring)) for name, word in words.items()}

        solution = FunctionSolution(print, target=self.target, inputs=evaluated(self.inputs), sizes=self.sizes)
        solution.setup = [(name, evaluated(words), times or 1) for name, words, times in self.setup]
        solution.then = [(name, evaluated(words)) for name, words in self.then]
        solution.state, solution.globals = evaluated(self.state), evaluated(self.globals)
        return Draws(solution, lambda case: case, self.recorded)


class SolutionFails(Exception):
    """It does not run on any of its own examples."""


class Proposer:
    def __init__(self, solver: Solver, examples: list[Example]) -> None:
        self._solver, self._reading = solver, solver.reading
        self._name = solver.driver.target.rpartition(".")[2]
        self._template = self._best(examples)
        self._runs, self._then = self._needed_history(), list[str]()
        self._set = self._attributes_to_set(examples)
        self._then = self._showing_what_is_private()
        usable = [each for each in examples if not each.raised and each is not self._template and self._is_like(each)]
        chosen = [self._template, *usable[:: len(usable) // MOST_EXAMPLES + 1]]
        self._cases = [self._case(each) for each in chosen]
        self._own = [self._own_case(each) for each in examples if each.is_direct and self._is_like(each)]
        if self._reading.guards_against_overflow:
            self._own.insert(1, _with_huge_values(self._cases[0]))

    def _best(self, examples: list[Example]) -> Example:
        """Of the smallest that run again, the one with the fullest history."""

        def merit(example: Example) -> tuple[bool, int, int]:
            runs = [method for method, _ in groupby(example.earlier)]
            size = len(repr([example.arguments, example.state]))
            return len(runs) > MOST_RUNS, (size // 2000).bit_length() // 2, -len({*runs})

        for example in sorted((each for each in examples if not each.raised), key=merit):
            self._runs, self._then, self._set = self._history(example), [], example.set_directly
            if self._solver.completed(self._case(example)):
                return example
            example.earlier, example.set_directly = [], {*example.state}  # then the object is built from its attributes
            self._runs, self._set = [], example.set_directly
            if example.state and self._solver.completed(self._case(example)):
                return example
        raise SolutionFails

    def _history(self, example: Example) -> list[tuple[str, int]]:
        runs = [(method, len([*calls])) for method, calls in groupby(example.earlier)][:MOST_RUNS]
        return [run for run in runs if example.life and run[0] in example.life.first_calls]

    def _needed_history(self) -> list[tuple[str, int]]:
        """Without the calls that change nothing, which a student may have left blank."""
        whole = self._solver.attributes_after_setup(self._case(self._template)) if self._runs else {}
        for run in reversed(needed := self._runs):
            self._runs = [each for each in needed if each is not run]
            is_same = attempt(self._solver.attributes_after_setup, self._case(self._template)) == whole
            needed = self._runs if is_same and run[0] not in ("__init__", self._name) else needed
        return needed

    def _attributes_to_set(self, examples: list[Example]) -> set[str]:
        """Those that the notebook's own cells set. And a lone table of values, which nothing else has to agree with."""
        state = self._template.state
        direct = {name for each in examples for name in each.set_directly if name in state}
        direct = {name for name in direct if kind_of(state[name]) not in ("object", "random", "optimizer", "name")}
        filled = [name for name, each in state.items() if may_change(each, False) and kind_of(each) != "network"]
        is_lone = len(filled) == 1 and role_of(filled[0]) == "values" and self._reading.is_public(filled[0])
        is_table = is_lone and (kind_of(state[filled[0]]) == "array" or isinstance(state[filled[0]], list))
        return (
            direct | {*filled}
            if is_table and not ONCE_ONLY.fullmatch(self._name.strip("_").rpartition("_")[2].replace("end", ""))
            else direct
        )

    def _showing_what_is_private(self) -> list[str]:
        """If the call changes what students may keep as they like, the methods whose results show it."""
        life = self._template.life
        changed = self._reading.attributes_changed
        if not life or all(map(self._reading.is_public, changed)):
            return []
        methods = {name: getattr(type(life.instance), name, None) for name in life.first_calls}
        others = [name for name in methods if not ONCE_ONLY.search(name)]
        private = (self._template.state.get(name, 0) for name in changed if not self._reading.is_public(name))
        only_counts = all(type(each) is int for each in private) and any(map(self._reading.is_public, changed))
        return [name for name in others if self._returns_something(name, may_be_random=not only_counts)]

    def _returns_something(self, method: str, may_be_random: bool) -> bool:
        self._then = [method]
        case = self._solver.completed(self._case(self._template))
        if not case or self._solver.outputs(case)[name := f"then {method}()"] is None:
            return False
        return may_be_random or name not in random_outputs(self._solver, [case])

    def _is_like(self, example: Example) -> bool:
        needed = {method for method, _ in self._runs} | {*self._then}
        return not needed or bool(example.life and needed <= example.life.first_calls.keys())

    def _case(self, example: Example) -> Case:
        first = example.life.first_calls if example.life else {}
        case = {"arguments": example.arguments, "globals": example.globals, "seed": 0, "small": False, "sizes": {}}
        case["setup"] = [
            [method, first[method]] for method, count in self._runs for _ in range(min(count, 3 * MOST_REPEATS))
        ]
        case["state"] = {name: example.state[name] for name in sorted(self._set) if name in example.state}
        case["then"] = [[method, first[method]] for method in self._then]
        return {
            part: value for part, value in case.items() if value or part not in ("globals", "setup", "state", "then")
        }

    def _own_case(self, example: Example) -> Case:
        """The call as the notebook made it."""
        passed = {name: each for name, each in example.arguments.items() if name in example.passed}
        return (
            self._case(example) | {"arguments": passed, "example": True} | ({"raises": True} if example.raised else {})
        )

    def proposal(self) -> Proposal:
        inference = Inference(self._reading, self._still_runs, template=0)
        for _ in range(2):  # what one input turns out to be bears on the others
            self._described(inference)
        inference.sizes.settle(template=0)
        proposal = self._described(inference)
        self._make_workable(proposal, inference)
        proposal.compared = self._compared(proposal)
        return proposal

    def _slots(self, *path: Any, prefix: str = "") -> dict[str, Slot]:
        def held(case: Case) -> dict[str, Stored]:
            holder: Any = case
            for key in path:
                holder = holder[key] if isinstance(holder, list) else holder.get(key, {})
            return dict(holder)

        names = dict.fromkeys(name for case in self._cases for name in held(case))
        seen = {
            name: [Seen(n, (*path, name), held(case)[name]) for n, case in enumerate(self._cases) if name in held(case)]
            for name in names
        }
        return {name: Slot(prefix + name, name, each) for name, each in seen.items() if each[0].example == 0}

    def _described(self, inference: Inference) -> Proposal:
        def words(*path: Any, prefix: str = "") -> Words:
            return {name: inference.describe(slot) for name, slot in self._slots(*path, prefix=prefix).items()}

        changed = {each.partition(".")[0] for each in self._reading.changed}
        shared = {
            name: inference.describe(slot)
            if name in changed or kind_of(slot.values[0]) in ("random", "optimizer")
            else inference.as_recorded(slot)
            for name, slot in self._slots("globals").items()
        }
        inputs, setup, index = words("arguments"), list[tuple[str, Words, tuple[int, int] | None]](), 0
        for method, count in self._runs:
            is_own = method == self._name
            times = (int(not is_own or count > 3), self._most_repeats(count)) if count > 1 or is_own else None
            index += min(count, 3 * MOST_REPEATS)
            setup.append((method, inputs if is_own else words("setup", index - 1, 1, prefix=f"{method}."), times))
        if self._runs and self._runs[-1][0] != self._name and not ONCE_ONLY.search(self._name) and "self" in changed:
            setup.append((self._name, inputs, (0, self._most_repeats(0))))
        then = [
            (method, inputs if method == self._name else words("then", n, 1, prefix=f"{method}."))
            for n, method in enumerate(self._then)
        ]
        state, limits = words("state", prefix="self."), inference.sizes.limits()
        return Proposal(
            self._solver.driver.target, inputs, setup, then, state, shared, limits, inference.recorded, self._own
        )

    def _most_repeats(self, in_example: int) -> int:
        """Enough for a buffer to fill up and go round, where the object keeps count."""
        return MOST_REPEATS if self._reading.keeps_count else min(in_example + 3, MOST_REPEATS)

    def _still_runs(self, slot: Slot, example: int, change: Change) -> bool:
        leaves = {each.path: _changed(each.value, change) for each in slot.seen if each.example == example}
        return bool(self._solver.completed(with_leaves(self._cases[example], leaves)))

    def _taken(self, proposal: Proposal, most: int = TRIED) -> list[Case]:
        draws = proposal.draws()
        return [*filter(None, (self._solver.completed(draws.by_chance(seed)) for seed in range(most)))]

    def _make_workable(self, proposal: Proposal, inference: Inference) -> None:
        """Keep as in the example whatever the solution will not have varied: sizes first, then whole inputs."""
        own = {
            each.name: each.values.get(0, max(each.values.values()))
            for each in inference.sizes.sizes
            if not each.formula
        }
        free = dict(proposal.sizes)
        if len(taken := self._taken(proposal)) < ENOUGH:
            proposal.sizes = {name: (size, size) for name, size in own.items()}
            for name in self._inputs_to_fix(proposal):
                proposal.inputs[name] = inference.as_recorded(self._slots("arguments")[name])
                proposal.remarks.append(f"`{name}` could not be varied, so it is always the example's.")
            for name in sorted(own, key=lambda name: -own[name]):
                fixed, proposal.sizes[name] = proposal.sizes[name], free[name]
                proposal.sizes[name] = free[name] if len(self._taken(proposal, TRIED // 2)) >= ENOUGH else fixed
            taken = self._taken(proposal)
        for name in proposal.sizes:
            if (
                len(taken) >= 2 * ENOUGH
                and len(values := {case["sizes"].get(name) for case in taken}) == 1
                and None not in values
            ):
                proposal.sizes[name] = (*values, *values)

    def _inputs_to_fix(self, proposal: Proposal) -> Iterator[str]:
        """As few as will do."""
        words, slots = dict(proposal.inputs), self._slots("arguments")
        if len(self._taken(proposal, TRIED // 2)) >= ENOUGH:
            return
        proposal.recorded |= {name: slot.values[0] for name, slot in slots.items()}
        proposal.inputs.update({name: f"as_recorded({name!r})" for name in words})
        for name, word in words.items():
            fixed, proposal.inputs[name] = proposal.inputs[name], word
            if len(self._taken(proposal, TRIED // 2)) < ENOUGH:
                proposal.inputs[name] = fixed
                yield name

    def _compared(self, proposal: Proposal) -> list[str]:
        """What the solution changes, and its networks. Other inputs only where students are told to leave them be."""
        cases, reading = (
            self._taken(proposal, TRIED // 2)[:12] or [self._solver.completed(self._cases[0]) or {}],
            self._reading,
        )
        inputs = inputs_of(cases[0])
        attributes = [
            *(f"self.{name}" for name in sorted(reading.attributes_changed)),
            *(name for name in inputs if name.startswith("self.")),
        ]
        attributes = [
            name
            for name in dict.fromkeys(attributes)
            if reading.is_public(name[5:]) and kind_of(inputs.get(name)) not in ("random", "optimizer")
        ]
        others = [
            name
            for name, each in inputs.items()
            if may_change(each, False) or kind_of(each) == "object" or name in proposal.globals
        ]
        candidates = [*dict.fromkeys([*others, *attributes])]
        solver, changed, returned = self._solver.using(watched=tuple(candidates)), set[str](), set(candidates)
        for case in cases:
            outputs, before = solver.outputs(case), inputs_of(case)
            changed |= {name for name in candidates if CHANGE + name in outputs or _differs(before, outputs, name)}
            result = outputs.get(RESULT)
            returned &= {
                name
                for name in candidates
                if name in outputs and outputs[name] in (result, *(result if isinstance(result, list) else ()))
            }
        if reading.forbids_changes:
            changed |= {name for name in others if name in proposal.inputs and kind_of(inputs[name]) != "object"}
        is_copy_enough = {
            name
            for name in returned
            if name in proposal.inputs and not reading.asks_in_place and not reading.forbids_changes
        }
        return [name for name in candidates if name in changed - is_copy_enough]


def _differs(inputs: dict[str, Stored], outputs: dict[str, Plain], name: str) -> bool:
    """A generator, a seed or a function is only described in words, and cannot be compared."""
    gaps = differences(as_plain(inputs.get(name)), outputs.get(name), 1e-6)
    is_new = name not in inputs and outputs.get(name) is None
    return is_new or any(
        not str(each).startswith(("a ", "plain "))
        for each in (e.got if e.expected is None else e.expected for e in gaps)
    )


def _with_huge_values(case: Case) -> Case:
    signed = ((path, value) for path, value in fractions(case).items() if is_signed(path[1]) and path[2:])
    return with_leaves(case, {path: value + HUGE for path, value in signed})  # type: ignore[no-any-return]


def _changed(stored: Stored, change: Change) -> Stored:
    if kind_of(stored):
        return stored | {"items": _changed(stored["items"], change)} | _widened(stored, change)
    return [_changed(each, change) for each in stored] if isinstance(stored, list) else change(stored)


def _widened(array: Stored, change: Change) -> dict[str, str]:
    is_fraction = isinstance(change(1), float) and not array["dtype"].startswith("float")
    return {"dtype": "float32" if kind_of(array) == "tensor" else "float64"} if is_fraction else {}
