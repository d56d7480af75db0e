"""The temporal-difference update (Sutton and Barto, 2018, chapter 6). Algorithms differ only in `ahead`."""

from typing import Any

from grader.labs.drivers.agents import Table
from grader.labs.kit.rule import Case, Entries, Rule, Sample
from grader.report.results import show

Entry = tuple[int, int]  # a state and an action; the action is 0 in a table of state values


class Update(Rule):
    name: str  # the table's
    table: Table  # before the call
    changes: dict[Entry, float]
    step_size: float
    discount: float
    left: int
    left_action: int
    reward: float
    state: int  # landed on; None at the end of an episode, where `ahead` is never asked for
    action: Any  # what the call returned
    start: Entry  # where the episode began
    first = True  # whether this is the episode's first update
    remembered: list[Any] | None  # what the agent had stored as its last state and action, if we can see that
    stale = False  # whether that is not where it really was

    def ahead(self) -> float:
        """What the state landed on is worth."""
        raise NotImplementedError

    def entry(self) -> Entry:
        return self.left, self.left_action

    def alpha(self) -> float:
        return self.step_size

    def gamma(self) -> float:
        return self.discount

    def paid(self) -> float:
        return self.reward

    def after_end(self) -> float:
        return 0.0

    def future(self) -> float:
        return self.gamma() * self.ahead()

    def target(self) -> float:
        return self.paid() + (self.after_end() if self.state is None else self.future())

    def old(self) -> float:
        return self.before(self.entry())

    def error(self) -> float:
        return self.target() - self.old()

    def nudge(self) -> float:
        return self.alpha() * self.error()

    def new(self) -> float:
        return self.before(self.entry()) + self.nudge()

    def writes(self) -> Entries:
        return {self.entry(): self.new()}

    def expected(self) -> Entries:
        return self.writes()

    def observed(self) -> Entries:
        return self.changes

    def before(self, key: Entry) -> float:
        return self.table[key[0]][key[1]]

    def applies(self) -> bool:
        return not self.stale

    def alone(self, table: Table, reward: float, **info: float) -> Case:
        """A case with just this update in it, but from another table, reward or `agent_init` info."""
        last = ["agent_end", reward] if self.state is None else ["agent_step", reward, self.state]
        return self.case | {
            "info": self.case["info"] | info,
            "table": table,
            "moves": [["agent_start", self.left], last],
        }

    @property
    def by_action(self) -> bool:
        return len(self.table[0]) > 1

    def label(self, key: Entry) -> str:
        return f"{self.name}[{key[0]}, {key[1]}]" if self.by_action else f"{self.name}[{key[0]}]"

    def story(self) -> str:
        by = f" by action {self.left_action}" if self.by_action else ""
        then = "the episode ended" if self.state is None else f"landed on {self.state}"
        since = "" if self.first else f"Later in an episode that began in state {self.start[0]}. "
        return f"{since}Left state {self.left}{by}, got reward {show(self.reward)}, {then} ({self.rates_in_words()})"

    def rates_in_words(self) -> str:
        return f"step size {show(self.step_size)}, discount {show(self.discount)}"

    def ahead_in_words(self) -> str:
        row = self.table[self.state]
        return f"{self.name}[{self.state}] = {show(row if self.by_action else row[0])}"

    def working(self) -> str:
        old, target = show(self.old()), show(self.target())
        update = (
            f"new value = {old} + {show(self.step_size)} × ({target} − {bracketed(self.old())}) = {show(self.new())}"
        )
        if self.state is None:
            return f"target = {target}, as nothing follows the end\n{update}"
        future = f"{show(self.discount)} × {bracketed(self.ahead())}"
        return f"{self.ahead_in_words()}\ntarget = {show(self.paid())} + {future} = {target}\n{update}"

    def steps_towards(self) -> list[float]:
        return [self.new(), self.nudge(), self.error(), *([self.target()] if self.state is not None else [])]

    def rates(self) -> dict[str, float]:
        return {"α": self.step_size, "γ": self.discount}

    def values_ahead(self) -> dict[str, float]:
        """What a student's target might be made from, by its name in a formula."""
        row = self.table[self.state]
        if not self.by_action:
            return {"V(s′)": row[0], "s′": self.state}
        found = {"max Q(s′,·)": max(row), "mean Q(s′,·)": sum(row) / len(row), "sum Q(s′,·)": sum(row)}
        found |= {"max Q(s,·)": max(self.table[self.left]), "Q(s′,a)": row[self.left_action], "s′": self.state}
        found |= {"min Q(s′,·)": min(row), "argmax Q(s′,·)": row.index(max(row))}
        return found | ({"Q(s′,a′)": row[self.action], "a′": self.action} if self.action in range(len(row)) else {})

    def values(self) -> dict[str, float]:
        own = {"Q(s,a)" if self.by_action else "V(s)": self.table[self.left][self.left_action], "s": self.left}
        own |= {"a": self.left_action} if self.by_action else {"V(0)": self.table[0][0], "V(−1)": self.table[-1][0]}
        return {"r": self.reward} | ({} if self.state is None else self.values_ahead()) | own

    def samples(self) -> list[Sample]:
        entry = self.left, self.left_action
        if self.changes.keys() - {entry}:
            return []
        subject, when = "Q(s,a)" if self.by_action else "V(s)", "at the end" if self.state is None else ""
        return [
            Sample(subject, when, self.rates(), self.values(), self.changes.get(entry, self.before(entry)), self.new())
        ]


def bracketed(number: float) -> str:
    return f"({show(number)})" if number < 0 else show(number)
