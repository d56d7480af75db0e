"""The values that a student's lines gave during one wrong call, set beside the rule's working."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, cycle, takewhile
from typing import Any, NamedTuple

from grader.drivers.compare import close
from grader.drivers.plain import numbers_in
from grader.judge.sites import Site
from grader.mistakes.roles import INDICES, role_of
from grader.mistakes.working import Working
from grader.report.results import show
from grader.sandbox.messages import Event, Place, Substitute

NAMED_VALUES = ("discount", "step_size", "reward", "target", "error")  # a variable named so must hold just that
MOST_NUMBERS_SHOWN = 6


def is_near(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-5, abs_tol=1e-7)


class Experiment(NamedTuple):
    substitute: Substitute
    accuses: bool  # if it mends the call. Otherwise that only shows that the fault may be here, as well as later.


class Trace:
    def __init__(
        self, sites: list[Site], events: list[Event], window: int, working: Working, inputs: Any, is_returned: bool
    ) -> None:
        """`window` is the number of the wrong call. What is wrong in it was either returned or stored."""
        self._sites, self._window, self._working, self._inputs = sites, window, working, inputs
        self._all = [each for each in events if each.call <= window]
        self._inside = [each for each in self._all if each.call == window]
        self._is_returned = is_returned
        self._events = self._feeding("result" if is_returned else "store")
        self._by_site: dict[int, list[Event]] = {}
        self._clear: set[int] = set()  # the sites that read only what is right
        self.departing: set[int] = set()
        suspect: set[str] = set()
        for event in self._events:
            site = sites[event.site]
            self._by_site.setdefault(event.site, []).append(event)
            if event.site not in self.departing:
                is_clear = not suspect & site.reads and self.departing.isdisjoint(site.guards)
                (self._clear.add if is_clear else self._clear.discard)(event.site)
            if not self._is_right(event, site):
                self.departing.add(event.site)
                suspect.update(site.writes.split())
            elif suspect & site.reads and (event.numbers is None or site.is_read):
                suspect.update(site.writes.split())
            elif site.kind != "store":
                suspect.difference_update(site.writes.split())

    def _feeding(self, kind: str) -> list[Event]:
        """The events that the wrong output came from, in order."""
        sites = [self._sites[each.site] for each in self._inside]
        last = [site for site in sites if site.kind == kind]
        live = {last[-1].writes} if last and kind == "result" else {site.writes for site in last}
        live = live or {site.writes for site in sites if site.writes.startswith(".")}
        guards: set[int] = set()
        found = []
        for event in reversed(self._all):
            site, is_earlier = self._sites[event.site], event.call != self._window
            written = set(site.writes.split())
            if (written & live or event.site in guards) and not (is_earlier and site.kind != "value"):
                found.append(event)
                live -= written if site.kind in ("value", "argument") else set()
                if not is_earlier:
                    live |= site.reads
                    guards.update(site.guards)
        # With none, perhaps a test has skipped the store.
        return found[::-1] or [each for each in self._inside if self._sites[each.site].kind == "test"]

    def due_by_role(self, site: Site) -> list[float]:
        """What a variable must hold, if its name says so."""
        role, times = role_of(site.variable), sum(each.writes == site.writes for each in self._sites)
        if role not in NAMED_VALUES or times > 1 + site.writes.startswith("."):
            return []
        last_of_name = {each.name: each for each in self._working.values if each.name and role_of(each.name) == role}
        inputs = (value for name, value in self._inputs.items() if role_of(name) == role)
        due = [n for each in last_of_name.values() for n, *more in each.numbers if not more]
        return due + [value for value in inputs if type(value) in (int, float)]

    def _arrays_named_alike(self, site: Site, length: int) -> list[list[float]]:
        """Part of a target's sum is in right working too, so an array that is named as the target must be all of it."""
        role, is_set_once = role_of(site.variable), sum(each.writes == site.writes for each in self._sites) == 1
        named = (each for each in self._working.values if each.name and role_of(each.name) == role == "target")
        return [numbers for each in named for numbers in each.numbers if len(numbers) == length and is_set_once]

    def _index_due(self, site: Site) -> list[float]:
        """The state left or the action taken, if the variable is named for that."""
        role = role_of(site.variable)
        return [self._inputs[role]] if role in INDICES[:2] and type(self._inputs.get(role)) is int else []

    @cached_property
    def _given(self) -> list[float]:
        return numbers_in(self._inputs)

    @cached_property
    def _wholes(self) -> list[list[float]]:
        return [numbers for each in self._working.values for numbers in each.numbers]

    @cached_property
    def _right_fillings(self) -> list[list[float]]:
        """Each value of right working: as it is at one time, and as all that it is in turn."""
        return [*self._wholes, *(numbers_in(each.numbers) for each in self._working.values)]

    def _is_right(self, event: Event, site: Site) -> bool:
        """What is only read may be any input. What is computed must be computed in right working too."""
        working, numbers = self._working, event.numbers
        if numbers is None or site.kind == "test":
            return True
        if site.kind == "loop":
            earlier = takewhile(lambda each: each is not event, self._inside)
            alike = sum(each.numbers == numbers and self._sites[each.site].kind == "loop" for each in earlier)
            is_due = event.call != self._window or alike < working.loops.count(int(numbers[0]))
            return not working.loops or -1 in working.loops or is_due
        if event.call != self._window and (index := self._index_due(site)) and not numbers[1:]:
            return numbers == index
        if numbers[1:] and (namesakes := self._arrays_named_alike(site, len(numbers))):
            return any(close(each, numbers, 1e-5) for each in namesakes)
        if numbers[1:] or not (due := self.due_by_role(site)):
            if site.is_read and not site.is_constant and (event.call == self._window or site.sets_up or numbers[1:]):
                return True  # a number that is kept from an earlier call may have gone stale
            if site.is_read or site.sets_up or event.call != self._window or numbers[1:]:
                due = [0, 1, *numbers_in(self._wholes), *self._given]
            else:
                due = [n for each in working.values if not each.is_read for n, *more in each.numbers if not more]
                is_index = role_of(site.variable) in INDICES or site.kind == "argument" or site.passes_on
                due += self._given if is_index else [0, 1]
        exact = set(due)
        return all(number in exact or any(is_near(number, each) for each in exact) for number in numbers)

    def may_be_blamed(self, index: int) -> bool:
        """Not a line that hands on, or works from, what another line made, unless that is known to be right."""
        site, event = self._sites[index], self._by_site[index][0]
        if site.sets_up or event.call != self._window:
            return bool(self.due_by_role(site)) and not site.passes_on
        earlier = takewhile(lambda each: each is not event, self._all)
        made = {name: each for each in earlier for name in self._sites[each.site].writes.split()}
        if any(self._sites[made[name].site].is_from_a_generator for name in site.reads & made.keys()):
            return False
        if site.passes_on in made:
            source = self._sites[made[site.passes_on].site]
            return bool(self.due_by_role(source)) or source.sets_up
        written = [
            made[name]
            for name in site.reads & made.keys()
            if made[name].call == self._window and not self._sites[made[name].site].sets_up
        ]
        if not all(self._is_filled_rightly(each) for each in written if self._sites[each.site].kind == "store"):
            return False
        computed = (e for e in written if not self._sites[e.site].is_read or self._sites[e.site].kind == "result")
        arrays = (each for each in computed if each.numbers and each.numbers[1:])
        return all(self._is_whole(each.numbers or []) for each in arrays if " " not in self._sites[each.site].writes)

    def _is_filled_rightly(self, store: Event) -> bool:
        """An array that the call makes and then stores into, such as a row of weights, may be wrong as a whole though
        each number stored is one of right working. It is known to be right if it began so, or was filled in so."""
        before = [*takewhile(lambda each: each is not store, self._inside), store]
        own = [each for each in before if self._sites[each.site].writes == self._sites[store.site].writes]
        starts = [index for index, each in enumerate(own) if self._sites[each.site].kind == "value"]
        if not starts:
            return True
        start, *stored = (each.numbers or [] for each in own[starts[-1] :])
        filling = numbers_in(stored)
        as_long = (each for each in self._right_fillings if len(each) == len(filling) >= len(start))
        is_filled = any(close(filling, each, 1e-6) for each in as_long)
        return is_filled or (any(start) and self._is_whole(start))

    def _is_whole(self, numbers: list[float]) -> bool:
        """Whether they are one or two whole values of right working, or a run of the inputs."""
        wholes, given = self._wholes, self._given
        runs = (given[at : at + len(numbers)] for at, each in enumerate(given) if is_near(each, numbers[0]))
        pairs = (one + other for one in wholes if 2 * len(one) == len(numbers) > 2 for other in wholes if other != one)
        return any(close(numbers, each, 1e-6) for each in chain(wholes, runs, pairs))

    def experiments(self) -> Iterator[Experiment]:
        """What passes for right comes first: a condition, an order or an entry may have led the rest astray."""
        seen = [each.numbers for each in self._events]
        for index in sorted((each for each in self._by_site if each in self._clear), key=self.departing.__contains__):
            site, own, departs = self._sites[index], self._by_site[index], index in self.departing
            first = sum(each.site == index for each in self._all if each.call < own[0].call)
            if site.kind in ("test", "loop"):
                yield from [Experiment(Substitute(index, first, None), True)] * (
                    own[0].numbers != [1] or site.kind == "test"
                )
            elif own[0].numbers == self._index_due(site) or role_of(site.variable) == "epsilon":
                continue
            elif own[0].numbers and (departs or (own[0].call == self._window and not self.due_by_role(site))):
                options = [
                    each
                    for each in self._working.values
                    if departs or each.name or (each.is_read and site.is_read)
                    if {*map(len, each.numbers)} == {len(own[0].numbers)}
                    if len(each.numbers) == len(own) or each.numbers.count(each.numbers[0]) == len(each.numbers)
                ]
                options.sort(key=lambda each: (each.numbers[0] in seen, not each.name, each.is_read))
                others = {repr(each.numbers): each for each in options}
                others.pop(repr([each.numbers for each in own]), None)
                for each in others.values():
                    reads_another = site.is_read and each.is_read and not site.is_constant
                    yield Experiment(Substitute(index, first, each.numbers), departs or reads_another)

    def first_difference(self, mending: Substitute) -> str:
        pairs = zip(self._by_site[mending.site], cycle(mending.values or []))
        for gave, due in ((event.numbers or [], due) for event, due in pairs):
            if len(due) <= MOST_NUMBERS_SHOWN and not close(due, gave, 1e-6):
                return f" (it gives {show(gave if gave[1:] else gave[0])}, not {show(due if due[1:] else due[0])})"
        return ""

    def lone_store(self) -> Event | None:
        """The call's only store, if all that comes before it is right."""
        stores = [each for each in self._events if self._sites[each.site].kind == "store" and each.call == self._window]
        is_alone = not self._is_returned and len(stores) == 1 and self.departing <= {stores[0].site}
        is_alone = is_alone and all(
            not self._sites[each.site].writes.startswith(".")
            for each in self._after(stores[0])
            if each.numbers and each.numbers[1:]
        )
        return stores[0] if is_alone and self.may_be_blamed(stores[0].site) else None

    def _after(self, event: Event) -> list[Event]:
        return [*takewhile(lambda each: each is not event, reversed(self._inside))]

    def dropped(self) -> Site | None:
        """In a call that stores nothing, the last line that computed a number which nothing went on to use."""
        read: set[str] = set()
        for event in reversed(self._inside if all(self._sites[e.site].kind != "store" for e in self._inside) else []):
            site = self._sites[event.site]
            is_unused = site.kind == "value" and "/" in site.writes and site.writes not in read and not site.is_read
            is_unused &= role_of(site.variable) not in INDICES and " " not in site.writes
            if site.kind == "dropped" or (is_unused and event.numbers and self._is_right(event, site)):
                return site
            read |= site.reads
        return None

    def suspects(self) -> list[Place]:
        """The lines that the wrong value came from."""
        stores = (each for each in self._events if each.call == self._window and self._sites[each.site].kind == "store")
        last_stores = {each.site: each for each in stores}
        doubted = self.departing | {site for site, last in last_stores.items() if not self._is_filled_rightly(last)}
        shown = (each.site for each in self._events if each.call == self._window or each.site in self.departing)
        sites = [self._sites[each] for each in shown if each in doubted or not self.departing]
        return list(dict.fromkeys(site.place for site in sites if not site.sets_up))
