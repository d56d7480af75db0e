"""Can a lab's cases show each of its catalogued mistakes, and tell it from the others?"""

import random
from collections.abc import Iterator
from contextlib import suppress

from grader.judge.diagnose import NOT_COMPUTABLE, explanations, variant
from grader.labs.kit.lab import Check
from grader.labs.kit.rule import Facts, Mistake, Rule

CONSTANT = 0.37


def flaws(check: Check, calls: list[Facts]) -> Iterator[str]:
    """Each mistake is played by its own wrong rule, on `calls`."""
    played = type("Played", (check.rule,), {"observed": lambda rule: rule.played})
    for mistake in (mistake for mistake in check.mistakes if mistake.pieces):
        acted = [_followed_up(played, facts) for facts in _acted_out(check, mistake, calls)]
        wrong = [facts for facts in acted if not played(facts).agrees()]
        if not wrong:
            yield f"the cases are too weak to show {mistake.id} ({mistake.what})"
            continue
        theories = explanations([played], check.mistakes, wrong + acted)
        if others := {each.id for theory in theories for each in theory.mistakes} - {mistake.id}:
            yield f"{mistake.id} ({mistake.what}) cannot be told from {', '.join(sorted(others))}"


def _followed_up(played: type[Rule], facts: Facts) -> Facts:
    """Where the judge would look closer, the mistake is taken to go on as it began."""
    while case := played(facts).follow_up():
        facts = facts | case | {"case": case}
    return facts


def _acted_out(check: Check, mistake: Mistake, calls: list[Facts]) -> Iterator[Facts]:
    chance = random.Random(0)
    for facts in calls:
        with suppress(*NOT_COMPUTABLE):  # where a student's code would crash
            outcomes = list(variant(check.rule, mistake)(facts | {"constant": CONSTANT}).outcomes())
            yield facts | {"played": chance.choice(outcomes)}
