"""Hold each of an exercise's checks to its rule. A wrong exercise is set aside, so that it costs no other."""

from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from grader.judge.runs import Observed, Runs, SetAside
from grader.shapes.check import Check, Reading, Theory
from grader.shapes.exercise import Exercise
from grader.shapes.shape import PARTIAL, Call, CallList


class Fault(NamedTuple):
    check: Check
    rules: list[Any]  # the accepted readings, the nearest first
    refused: list[Theory]  # the readings that the assignment rules out
    wrong: list[Call]
    calls: CallList


@dataclass
class Verdict:
    exercise: Exercise
    aside: SetAside
    faults: list[Fault] = field(default_factory=list)
    lost: dict[str, str] = field(default_factory=dict)  # a part's title → why
    followed: dict[Check, Reading] = field(default_factory=dict)  # for each check that holds
    crashed: tuple[Check, Observed] | None = None
    is_partial: bool = False  # some calls could not be judged

    @property
    def is_wrong(self) -> bool:
        return bool(self.lost or self.crashed)

    def lose(self, titles: Any, reason: str) -> None:
        self.lost = dict.fromkeys(titles, reason) | self.lost


def judge_all(exercises: list[Exercise], runs: Runs, convention: str | None) -> list[Verdict]:
    """Of two exercises that are only wrong together, the later is charged."""
    verdicts: dict[str, Verdict] = {}

    def with_others_aside(exercise: Exercise) -> SetAside:
        return frozenset(name for name in exercise.needs if name in verdicts and verdicts[name].is_wrong)

    for exercise in exercises:  # where two need each other, both are first seen in the same run
        one_way = {each.target for each in exercises if exercise.target not in each.needs}
        verdicts[exercise.target] = _judge(exercise, runs, with_others_aside(exercise) & one_way, convention)
    for exercise in exercises:
        verdict, aside = verdicts[exercise.target], with_others_aside(exercise)
        if (verdict.is_wrong or verdict.is_partial) and aside != verdict.aside:
            verdicts[exercise.target] = _judge(exercise, runs, aside, convention)
    return list(verdicts.values())


def _judge(exercise: Exercise, runs: Runs, aside: SetAside, convention: str | None) -> Verdict:
    verdict = Verdict(exercise, aside)
    for check in exercise.checks:
        if check.builds_on_earlier and verdict.lost:
            verdict.lose(check.parts, "It is checked once the parts above hold.")
            continue
        if check.parts.keys() <= verdict.lost.keys():
            continue
        observed = runs.public(check.shape, aside)
        calls, (readings, refused) = observed.calls[check.kind], check.readings(convention)
        verdict.is_partial |= bool(observed.calls[PARTIAL])
        for round in count():
            if observed.crashes:
                verdict.crashed = check, observed
                return verdict
            is_in_doubt = calls.once(
                (check, readings[0].rule, round), partial(check.is_in_doubt, readings[0].rule, calls, round)
            )
            if not is_in_doubt or not (more := check.shape.more_cases(round)):
                break
            observed = runs.once(check.shape, round, more, aside)
            calls = calls.followed_by(observed.calls[check.kind])
        if calls or check.may_be_empty:
            _hold(verdict, check, readings, refused, calls)
        else:
            verdict.lose(check.parts, "No call could be judged, because of what goes wrong before it.")
    return verdict


def _hold(verdict: Verdict, check: Check, readings: list[Reading], refused: list[Theory], calls: CallList) -> None:
    wrong_under = {}
    for reading in readings:
        wrong_under[reading.rule] = calls.once((check, reading.rule), partial(check.wrong, reading.rule, calls))
        if not wrong_under[reading.rule]:
            verdict.followed[check] = reading
            return
    rules = sorted(wrong_under, key=lambda rule: len(wrong_under[rule]))
    verdict.faults.append(Fault(check, rules, refused, wrong_under[rules[0]], calls))
    verdict.lose(check.costs(rules[0], wrong_under[rules[0]]), "See the example.")


def judge_hidden(public: Verdict, runs: Runs) -> Verdict:
    """What the hidden cases take from the parts that the public ones have left."""
    verdict = Verdict(public.exercise, public.aside)
    rules = {fault.check: Reading(fault.rules[0], []) for fault in public.faults} | public.followed
    for check, reading in rules.items() if not public.crashed else ():
        if check.parts.keys() - public.lost.keys() - verdict.lost.keys():
            observed = runs.hidden(check.shape, public.aside)
            if observed.crashes:
                verdict.crashed = check, observed
                break
            _hold(verdict, check, [reading], [], observed.calls[check.kind])
    verdict.lost = {title: "It fails on a hidden case." for title in verdict.lost if title not in public.lost}
    return verdict
