"""What Dyna-Q+ adds: untried actions in the model, ages, and a bonus in planning."""

import math

from grader.labs.drivers.agents import Table
from grader.labs.dyna_q.rule import Planning, PlanningInStep, Remembering
from grader.labs.kit.rule import Entries, Rule
from grader.labs.kit.update import Entry
from grader.report.results import show


class RememberingUntried(Remembering):
    """On a first visit the untried actions are modelled as self-loops that pay 0."""

    def untried_outcome(self) -> tuple[int, float]:
        return self.pair()[0], 0

    def untried(self) -> range:
        return range(self.num_actions)

    def others(self) -> Entries:
        state = self.pair()[0]
        known = any(pair[0] == state for pair in self.model_before)
        return {} if known else {(state, action): self.untried_outcome() for action in self.untried()}


class PlanningWithBonus(Planning):
    kappa: float
    tau: Table

    def age(self) -> float:
        return self.tau[self.left][self.left_action]

    def bonus(self) -> float:
        return self.kappa * math.sqrt(self.age())

    def paid(self) -> float:
        return self.reward + self.bonus()

    def rates(self) -> dict[str, float]:
        return super().rates() | {"κ": self.kappa}

    def values(self) -> dict[str, float]:
        return super().values() | {"√τ": math.sqrt(self.age()), "τ": self.age()}

    def working(self) -> str:
        bonus = (
            f"reward with bonus = {show(self.reward)} + {show(self.kappa)} × √{show(self.age())} = {show(self.paid())}"
        )
        return super().working().replace(":\n", f":\n{bonus}\n", 1)


class PlanningInStepWithBonus(PlanningInStep, PlanningWithBonus):
    tau_before: Table

    def expected(self) -> Entries:
        """`tau` may be aged before planning or after it."""
        return PlanningInStep.expected(self.but(tau=self.any_of([self.tau, self.tau_before])))


class Ageing(Rule):
    """Every pair gets a step older, and the one just taken is fresh."""

    tau_before: Table
    tau: Table
    left: int
    left_action: int
    stale: bool

    def taken(self) -> Entry | None:
        return self.left, self.left_action

    def fresh(self) -> float:
        return 0.0

    def aged(self, age: float) -> float:
        return age + 1

    def expected(self) -> Entries:
        taken = self.taken()
        ages = {(s, a): self.aged(age) for s, row in enumerate(self.tau_before) for a, age in enumerate(row)}
        return {taken: self.fresh(), **ages} | {taken: self.fresh()} if taken else ages

    def observed(self) -> Entries:
        return {(state, action): age for state, row in enumerate(self.tau) for action, age in enumerate(row)}

    def agrees(self) -> bool:
        return self.expected() == self.observed()

    def before(self, key: Entry) -> float:
        return self.tau_before[key[0]][key[1]]

    def applies(self) -> bool:
        return not self.stale

    def label(self, key: Entry) -> str:
        return f"tau[{key[0]}, {key[1]}]"

    def story(self) -> str:
        return f"Left state {self.left} by action {self.left_action}"
