"""Point to the first line whose value departs from right working. Where that cannot be told, accuse none.

A line is blamed on the evidence of an experiment: all that it reads is right, and when it is made to give a value from
the rule's own working, the whole call comes out right. The same must then hold on another call.
"""

import textwrap
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from grader.drivers.code import Case
from grader.drivers.compare import Difference, at
from grader.drivers.function import GRADIENT, RESULT
from grader.judge.diagnose import attempt
from grader.judge.runs import Runs, SetAside
from grader.judge.sites import Site, Watched
from grader.judge.trace import Experiment, Trace, is_near
from grader.report.results import Evidence, Line
from grader.sandbox.messages import Event, Place
from grader.shapes.check import Check
from grader.shapes.shape import Call
from grader.submission.program import Program

MAX_SOURCE_CHARACTERS, CONTEXT = 200, 2
EXPERIMENTS_AT_A_TIME = 1, 1, 2, 2, 3, 3, 4, 6, 10, 16
MOST_LINES_SHOWN, MOST_CALLS_TO_CONFIRM = 4, 3
DEPARTS = "is the first whose value departs from right working"


def line_at(program: Program, place: Place | None, role: str) -> Line | None:
    lines = program.source_lines(place.file) if place else []
    if not place or not 0 < place.line <= len(lines) or not lines[place.line - 1].strip():
        return None
    first = max(place.line - 1 - CONTEXT, 0)
    shown = [line[:MAX_SOURCE_CHARACTERS].rstrip() for line in lines[first : place.line + CONTEXT]]
    shown = textwrap.dedent("\n".join(shown).expandtabs(4)).split("\n")
    before, (own, *after) = shown[: place.line - 1 - first], shown[place.line - 1 - first :]
    while before and not before[0]:
        del before[0]
    while after and not after[-1]:
        del after[-1]
    return Line(place.file, place.line, own.strip(), role, before, after, len(own) - len(own.lstrip()))


class Blame(NamedTuple):
    site: Site | None = None
    role: str = DEPARTS
    is_sure: bool = False  # its variable's name says what it should hold, and it does not
    fed_by: Sequence[Place] = ()
    printed: str = ""
    values: str = ""  # what it gave, and what is due
    departs_at: Place | None = None  # a wrong value whose mending put the call right, even if its line is not blamed


class LineSearch(NamedTuple):
    program: Program
    watched: Watched
    runs: Runs
    aside: SetAside
    check: Check
    rule: Any

    def add_to(self, evidence: Evidence, call: Call, others: Sequence[Call], may_accuse: bool) -> None:
        """The line or lines, and what the code printed. `others` are further wrong calls."""
        blame = self._blame(call)
        if evidence.example:
            evidence.example.printed = blame.printed
        if may_accuse and (sure := blame if blame.is_sure else self._confirmed(blame, others)) and sure.site:
            evidence.line = line_at(self.program, sure.site.place, sure.role + blame.values)
        else:
            lines = (line_at(self.program, place, "fed the wrong value") for place in blame.fed_by[-MOST_LINES_SHOWN:])
            evidence.fed_by = sorted(filter(None, lines), key=lambda line: (line.where, line.line))

    def _confirmed(self, first: Blame, others: Sequence[Call]) -> Blame | None:
        """One call can be mended by coincidence, so two must agree, and none may point elsewhere."""
        found = [first] if first.site else []
        for tried, call in enumerate(others[:MOST_CALLS_TO_CONFIRM] if self.check.has_line else []):
            if (tried > 1 and len(found) != 1) or len(_places(found)) > 1:
                break
            blame = self._blame(call, suspect=found[0].site if found else None)
            found += [blame] if blame.site else []
        is_agreed = len(_places(found) | {first.departs_at} - {None}) == 1
        return found[0] if is_agreed and len(found) > bool(others) else None

    def _blame(self, call: Call, suspect: Site | None = None) -> Blame:
        shape, sites = self.check.shape, self.watched.sites
        if (case := shape.alone(call, {})) is None or "second agent" in case:  # whose lines would be taken for its own
            return Blame()
        observed = self.runs.run(shape, [case], self.aside, watched=self.watched.modules)
        events = [each for each in observed.reply.events if 0 <= each.site < len(sites)]
        again = next((each for each in observed.calls[self.check.kind] if each.move == call.move), None)
        if again is None or not events or observed.reply.is_cut_short:
            return Blame()
        window = shape.window(call) if shape.window(call) >= 0 else events[-1].call
        blame = Blame(printed=observed.reply.printed.get(window, ""))
        if not self.check.has_line:
            return blame
        work = partial(self.check.working, self.rule, again)
        if not (working := observed.calls[self.check.kind].once((self.check, self.rule, again), work)).values:
            return blame
        if self.check.fits(self.rule, again):
            return Blame()
        faults = self.check.faults(self.rule, again)
        is_returned = bool(faults[0].path) and str(faults[0].path[0]).startswith((RESULT, GRADIENT))
        trace = Trace(sites, events, window, working, again.inputs, is_returned)
        blame = blame._replace(fed_by=trace.suspects())
        if self.check.is_idle(again) and (dropped := trace.dropped()):
            return blame._replace(site=dropped, role="computed a value that was never stored", is_sure=True)
        experiments = sorted(trace.experiments(), key=lambda each: sites[each.substitute.site] is not suspect)
        if mending := self._first_to_mend(iter(experiments), case, again):
            site = sites[index := mending.substitute.site]
            blame = blame._replace(departs_at=site.place if mending.accuses else None)
            is_due = self.check.expected(self.rule, again) != self.check.before(again)  # or no store should have run
            if mending.accuses and trace.may_be_blamed(index) and (is_due or site.kind != "store"):
                values = trace.first_difference(mending.substitute)
                return blame._replace(site=site, is_sure=bool(trace.due_by_role(site)), values=values)
            return blame._replace(fed_by=[*dict.fromkeys([site.place, *blame.fed_by[: MOST_LINES_SHOWN - 1]])])
        if (store := trace.lone_store()) and not self._stores_rightly(store, again, faults):
            return blame._replace(site=sites[store.site], role="wrote the wrong value")
        return blame

    def _first_to_mend(self, experiments: Iterator[Experiment], case: Case, wrong: Call) -> Experiment | None:
        """The first few nearly always find it. One that leads to another call than the wrong one shows nothing."""
        check, asked = self.check, _asked(self.check, wrong)
        for size in EXPERIMENTS_AT_A_TIME:
            batch = [*islice(experiments, size)]
            cases = [case | {"experiment": number} for number in range(len(batch))]
            watching = {"watched": self.watched.modules, "substitutes": [each.substitute for each in batch]}
            for call in self.runs.run(check.shape, cases, self.aside, **watching).calls[check.kind]:
                if call.move == wrong.move and _asked(check, call) == asked and attempt(check.fits, self.rule, call):
                    return batch[call.case["experiment"]]
        return None

    def _stores_rightly(self, store: Event, call: Call, faults: list[Difference]) -> bool:
        """Then the table itself is at fault, as one of integers would be, or one whose rows are the same list."""
        if all(each.expected == at(self.check.before(call), each.path) for each in faults):
            return True
        if faults[1:] or not store.numbers or not isinstance(due := faults[0].expected, int | float):
            return not store.numbers
        before, got = at(self.check.before(call), faults[0].path), faults[0].got
        stored = store.numbers[0] + ((before or 0) if self.watched.sites[store.site].adds else 0)
        return (got != before or abs(due) < 1) and is_near(due, stored) and float(got).is_integer()


def _places(blames: list[Blame]) -> set[Place | None]:
    return {each.site.place for each in blames if each.site}


def _asked(check: Check, call: Call) -> list[Any]:
    return [
        check.before(call),
        *(call.inputs.get(name) for name in ("action", "next_action") if name in check.rule.parameters),
    ]
