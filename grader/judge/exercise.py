"""Judge one exercise: hold each check's calls to its rule, award the parts that hold, and explain the rest."""

import hashlib
from collections.abc import Iterable
from functools import partial

from grader.judge.bench import Bench, Observed
from grader.judge.diagnose import diagnose, signs, variant
from grader.judge.formula import recover
from grader.judge.lines import faulty_line
from grader.judge.stoppage import account, size_written_in, status_of
from grader.labs.kit.lab import Check, Exercise, Lab
from grader.labs.kit.rule import Facts, Mistake, Rule
from grader.report.results import Evidence, ExerciseResult, Finding, Part, show
from grader.sandbox import messages
from grader.sandbox.messages import Failure
from grader.sandbox.worker import Stopped
from grader.submission.methods import all_defs, reads_its_input
from grader.submission.program import Program

NOT_ATTEMPTED = "Not attempted yet."
PLACEHOLDERS = ("NotImplementedError", "AssertionError", messages.BREACH)  # how a blank may fail


class Judge:
    def __init__(self, lab: Lab, exercise: Exercise, bench: Bench, program: Program, convention: str | None) -> None:
        self._exercise, self._bench, self._program, self._convention = exercise, bench, program, convention
        self._lost: dict[str, str] = {}  # a part's title → why
        self.result = ExerciseResult(lab.name, exercise.name, "failed", 0, exercise.points)
        self.wrong_call: Rule | None = None
        self.failure: Failure | None = None

    def judge(self) -> ExerciseResult:
        result = self.result
        try:
            for check in self._exercise.checks:
                if check.builds_on_earlier and self._lost:
                    self._lose(check, "Checked once the parts above hold.")
                elif not check.parts.keys() <= self._lost.keys() and not self._run(check):
                    return result
        except Stopped as stop:
            self._stopped(stop.failure)
            return result
        result.parts = [
            Part(title, 0 if title in self._lost else points, points, self._lost.get(title, "Holds on every case."))
            for title, points in self._exercise.parts.items()
        ]
        result.score = sum(part.score for part in result.parts)
        result.status = "failed" if self._lost else "passed"
        return result

    def _run(self, check: Check) -> bool:
        """Judge a check. False if that settles the whole exercise, because the code crashed or is a blank."""
        observed = self._bench.observe(check)
        calls = [facts for facts in observed.calls if check.rule(facts).applies()]
        if observed.crashes:
            self._crashed(check, observed, calls)
            return False
        if not calls and not check.may_be_empty:
            self._lose(check, "No call could be judged. Is each action returned, and each state remembered?")
            return True
        accepted, refused = self._readings(check)
        wrong_under = {rule: [facts for facts in calls if not rule(facts).agrees()] for rule in accepted}
        rule = min(accepted, key=lambda each: len(wrong_under[each]))
        if not wrong_under[rule]:
            self.result.notes += filter(None, [accepted[rule]])
            return True
        wrong = wrong_under[rule]
        if not self._lost and all(rule(facts).idle() for facts in calls) and self._is_blank():
            return False
        rules = sorted(accepted, key=lambda each: each is not rule)
        self._explain(check, rules, [*check.mistakes, *refused], wrong, calls)
        return True

    def _readings(self, check: Check) -> tuple[dict[type[Rule], str], list[Mistake]]:
        """The accepted forms of the rule, each with its note, and the conventions that count as mistakes here."""
        required = [each for each in check.conventions if each.name == self._convention] or check.conventions
        accepted = {variant(check.rule, each.mistake, mistaken=False): each.note for each in required}
        return accepted or {check.rule: ""}, [each.mistake for each in check.conventions if each not in required]

    def _explain(
        self, check: Check, rules: list[type[Rule]], mistakes: list[Mistake], wrong: list[Facts], calls: list[Facts]
    ) -> None:
        ordered = list({id(facts): facts for facts in (*wrong, *calls)}.values())
        diagnosis = diagnose(rules, mistakes, ordered, partial(self._bench.explore, check.trial))
        rule = diagnosis.rule or rules[0]
        views = [view for view in map(rule, wrong if rule is rules[0] else calls) if not view.agrees()]
        call, titles = views[0], list(check.parts)
        costs = (view.costs(key) for view in views for key in view.faults(view.nearest()))
        for index in set().union(*costs) if titles[1:] else [0]:
            self._lost[titles[index]] = "Does not hold: see the example."
        self._name(diagnosis.findings)
        self.result.notes += filter(None, [diagnosis.note])
        if not diagnosis.findings and 4 * len(wrong) < len(calls):
            self.result.notes.append(
                f"Only {len(wrong)} of {len(calls)} calls go wrong. What is special about this one?"
            )
        evidence = Evidence(call.example())
        if not diagnosis.complete and (graded := [sample for facts in calls for sample in rule(facts).samples()]):
            probes = self._bench.explore(check.trial, *check.trial.probes(self._bench.cases[check.trial.name]))
            views = [view for view in map(rule, probes) if view.applies()]
            evidence.formulas = recover([sample for view in views for sample in view.samples()], graded)
        if check.has_line:
            evidence.line = faulty_line(call, self._bench.trace(check.trial, call.case), self._program)
        self.result.evidence.append(evidence)
        self.wrong_call = self.wrong_call or call
        if not diagnosis.findings and not self.result.behaviour:
            self.result.behaviour = _digest(map(rule, wrong))

    def _is_blank(self) -> bool:
        """Code that does nothing of use, and does not even look at its input, has not been attempted."""
        written = all_defs(self._program.statements(), self._exercise.name)
        if not written or reads_its_input(written[-1][1]):
            return False
        self.result.status, self.result.message = "missing", NOT_ATTEMPTED
        return True

    def _crashed(self, check: Check, observed: Observed, calls: list[Facts]) -> None:
        case, failure = observed.crashes[0]
        is_placeholder = failure.kind in PLACEHOLDERS or "ellipsis" in failure.message
        if is_placeholder and not observed.completed and self._is_blank():
            return
        self._stopped(failure, check.trial.describe(case), size_written_in(check.trial, observed, self._program))
        is_also_wrong = len(calls) > 2 and not all(check.rule(facts).agrees() for facts in calls)
        if is_also_wrong and self.result.status != "missing":
            self._name(signs(check.rule, check.mistakes, calls, partial(self._bench.explore, check.trial)))

    def _stopped(self, failure: Failure, setting: str = "", size: str = "") -> None:
        self.failure, self.result.status = failure, status_of(failure)
        self.result.message, findings, evidence = account(failure, self._program, setting, size)
        self._name(findings)
        self.result.evidence += evidence

    def _lose(self, check: Check, reason: str) -> None:
        self._lost = dict.fromkeys(check.parts, reason) | self._lost

    def _name(self, findings: list[Finding]) -> None:
        named = {finding.id for finding in self.result.mistakes}
        self.result.mistakes += [finding for finding in findings if finding.id not in named]


def _digest(calls: Iterable[Rule]) -> str:
    """The same for code that gives the same numbers, rounding apart."""
    values = (value for call in calls for value in call.observed().values())
    numbers = show([f"{value:.4g}" if isinstance(value, float) else value for value in values])
    return hashlib.sha256(numbers.encode()).hexdigest()[:12]
