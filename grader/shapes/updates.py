"""Checks of what a call does to a table."""

from dataclasses import dataclass
from typing import Any

from grader.drivers.compare import Path, at
from grader.drivers.plain import Plain
from grader.report.results import show
from grader.shapes.check import Check, Sample
from grader.shapes.shape import Call

RATES = {"step_size": "α", "discount": "γ", "epsilon": "ε", "lam": "λ", "kappa": "κ"}
RATES_IN_WORDS = RATES | {"step_size": "step size", "discount": "discount"}


@dataclass(eq=False)
class Updates(Check):
    """The rule changes one of its inputs, `writes`, in place."""

    writes: str = ""
    shown_as: str = ""  # the student's name for it

    def predict(self, rule: Any, call: Call) -> Plain:
        table = copied(call.inputs[self.writes])
        rule({**call.inputs, self.writes: table})
        return table

    def observed(self, call: Call) -> Plain:
        return call.outputs[self.writes]

    def before(self, call: Call) -> Plain:
        return call.inputs[self.writes]

    def label(self, path: Path) -> str:
        keys = path[0] if path and isinstance(path[0], tuple) else path
        joint = "][" if self.writes == "model" else ", "
        return f"{self.shown_as or self.writes}[{joint.join(map(str, keys))}]"

    def story(self, call: Call) -> str:
        step = call.inputs
        if "story" in step:
            return str(step["story"])
        by = f" by action {step['action']}" if self._by_action(call) else ""
        then = "the episode ended" if step["done"] else f"landed on {step['next_state']}"
        then += ", where the time limit cut the episode off" if step["is_last"] and not step["done"] else ""
        since = "" if step["is_first"] else f"Later in an episode that began in state {step['first_state']}. "
        since = f"After {step['age']} steps. " if step.get("age", 0) > 20 else since
        since += "A second agent, with other settings, was made after this one. " * ("second agent" in call.case)
        return f"{since}Left state {step['state']}{by}, got reward {show(step['reward'])}, {then}{self.rates(call)}"

    def rates(self, call: Call) -> str:
        used = [name for name in RATES if name in self.rule.parameters and name != call.inputs.get("not given")]
        words = ", ".join(f"{RATES_IN_WORDS[name]} {show(call.inputs[name])}" for name in used)
        return f" ({words})" if used else ""

    def _by_action(self, call: Call) -> bool:
        return self.writes != "values" and "action" in call.inputs

    def samples(self, rule: Any, call: Call, example: Call) -> list[Sample]:
        step, table = call.inputs, call.inputs[self.writes]
        if not self.has_line or "state" not in step or step.get("planning_steps", 1) > 1:
            return []
        entry: Path = (step["state"], step["action"]) if self._by_action(call) else (step["state"],)
        others = [row for state, row in enumerate(self.observed(call)) if state != entry[0] and row != table[state]]
        if others or ("lam" in step and not step["is_first"]):
            return []
        subject = "Q(s,a)" if entry[1:] else "V(s)"
        rates = {letter: step[name] for name, letter in RATES.items() if name in rule.parameters}
        values = {"r": step["reward"]} | ({} if step["done"] else _ahead(step, table)) | {subject: at(table, entry)}
        values |= {"s": entry[0]} | ({"a": entry[1]} if entry[1:] else {"V(0)": table[0], "V(−1)": table[-1]})
        if "tau" in rule.parameters:
            values |= {"√τ": abs(at(step["tau"], entry)) ** 0.5, "τ": at(step["tau"], entry)}
        yours, expected = at(self.observed(call), entry), at(self.expected(rule, call), entry)
        return [Sample(subject, "at the end" * step["done"], rates, values, yours, expected)]


def _ahead(step: dict[str, Any], table: list[Any]) -> dict[str, float]:
    """What a student's target might be made from, by its name in a formula."""
    row, action = table[step["next_state"]], step.get("next_action", -1)
    if not isinstance(row, list):
        return {"V(s′)": row, "s′": step["next_state"]}
    found = {"max Q(s′,·)": max(row), "mean Q(s′,·)": sum(row) / len(row), "sum Q(s′,·)": sum(row)}
    found |= {"max Q(s,·)": max(table[step["state"]]), "Q(s′,a)": row[step["action"]], "s′": step["next_state"]}
    found |= {"min Q(s′,·)": min(row), "argmax Q(s′,·)": row.index(max(row))}
    return found | ({"Q(s′,a′)": row[action], "a′": action} if action in range(len(row)) else {})


def copied(table: Any) -> Any:
    return [*map(list.copy, table)] if type(table) is list and type(table[0]) is list else table.copy()


def nothing() -> None:
    """The rule for a call that must leave a table alone."""
