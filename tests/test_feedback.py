"""Examples, formulas, lines, crashes, blanks and partial credit."""

import re

import pytest
from helpers import (
    STEP_WRITE,
    TD0,
    WRONG_STATE,
    edited,
    graded,
    ids,
    reference,
    result,
    solved_notebook,
    statuses,
    step_begins_with,
)

from grader.mistakes.crashes import KINDS
from grader.report.html import page
from grader.report.results import Evidence, Example, ExerciseResult, Formula, Line, Part, Report
from grader.report.terminal import plain_text
from grader.sandbox.messages import Limits

NSTEP, LOOP = reference("nstep"), reference("q-learning-loop")
NEXT = "self.discount * self.values[state]"


def test_the_example_can_be_done_by_hand():
    example = result(graded(WRONG_STATE), "agent_step").evidence[0].example
    assert example.story == "Left state 1, got reward -1, landed on 2 (step size 0.1, discount 0.5)"
    assert [(row.label, row.before, row.expected, row.yours) for row in example.rows] == [
        ("values[1]", "5", "4.2", "5"),
        ("values[2]", "-4", "-4", "-4.8"),
    ]


def test_credit_goes_by_the_parts_that_hold():
    step = result(graded(WRONG_STATE), "agent_step")
    assert [part.score for part in step.parts] == [0, 1, 1] and step.score == 2


def test_the_same_file_gets_the_same_report_even_if_it_is_unseeded():
    source = edited(
        TD0, 'RandomState(info.get("seed"))', "default_rng()", "reward + ", "reward + self.rand_generator.random() + "
    )
    assert graded(source) == graded(source)


@pytest.mark.parametrize(
    ("source", "formula"),
    [
        (edited(TD0, NEXT, f"self.discount * {NEXT}"), "V(s) ← V(s) + α·(r + γ²·V(s′) − V(s))"),
        (
            edited(TD0, "target - self.values[self.last_state]", "target - self.values[state]"),
            "V(s) ← V(s) + α·(r + γ·V(s′) − V(s′))",
        ),
        (edited(TD0, f"reward + {NEXT}", f"reward * {NEXT}"), "V(s) ← V(s) + α·(γ·r·V(s′) − V(s))"),
        (
            edited(reference("q-learning"), "reward + self", "2 * reward + self"),
            "Q(s,a) ← Q(s,a) + α·(2·r + γ·max Q(s′,·) − Q(s,a))",
        ),
        (
            edited(NSTEP, "step.reward + gamma", "step.reward - gamma"),
            "targets[0][1] = 0.9801·q[2][0] + batch[0][0].reward − 0.99·batch[0][1].reward, "
            "for inputs like the example's",
        ),
    ],
)
def test_an_uncatalogued_formula_is_recovered(source, formula):
    assert graded(source).exercises[0].evidence[0].formulas[0].yours == formula


@pytest.mark.parametrize("slip", [f"np.tanh({NEXT})", f"self.discount * max({NEXT}, -6)"])
def test_no_formula_is_shown_that_does_not_predict_every_call(slip):
    step = result(graded(edited(TD0, NEXT, slip)), "agent_step")
    assert step.status == "failed" and not step.evidence[0].formulas and step.behaviour


@pytest.mark.parametrize(
    ("source", "line"),
    [
        (WRONG_STATE, "self.values[state] += self.step_size * error"),
        (
            edited(TD0, STEP_WRITE, "new = self.values[self.last_state] + self.step_size * error"),
            "new = self.values[self.last_state] + self.step_size * error",
        ),
        (edited(TD0, STEP_WRITE, "self.values[self.last_state] + error"), "self.values[self.last_state] + error"),
        (edited(TD0, STEP_WRITE, "add(self.values, state, error)") + "\ndef add(v, i, x):\n    v[i] += x", "v[i] += x"),
        (edited(NSTEP, "0.99", "0.9"), "gamma = 0.9"),
        (edited(NSTEP, "reversed(series[:-1])", "series[:-1]"), "for step in series[:-1]:"),
        (edited(NSTEP, "reward + gamma *", "reward +"), "total = step.reward + total"),
        (edited(TD0, NEXT, "self.values[state]"), "target = reward + self.values[state]"),
        (edited(TD0, "target - self", "target + self"), "error = target + self.values[self.last_state]"),
        (
            edited(TD0, NEXT, "ahead(self, state)") + "def ahead(a, s):\n    return 0.9 * a.values[s]",
            "return 0.9 * a.values[s]",
        ),
        (
            edited(reference("q-learning"), "discount * self.q[state].max()", "discount * self.q[state].min()"),
            "target = reward + self.discount * self.q[state].min()",
        ),
        (
            edited(reference("q-learning-loop"), "gamma * ", ""),
            "target = reward if terminated else reward + Q[next_state].max()",
        ),
    ],
)
def test_the_line(source, line):
    found = graded("# first", source).exercises[0].evidence[0].line
    assert (found.where, found.source) == ("cell 2", line) and source.split("\n")[found.line - 1].strip() == line


CRASHES = {
    "syntax-error": step_begins_with("x = (1"),
    "debugger-left-in": step_begins_with("import pdb; pdb.set_trace()"),
    "missing-module": "import no_such_module\n" + step_begins_with("no_such_module.argmax([1])"),
    "missing-import": step_begins_with("math.sqrt(2)"),
    "missing-self": edited(TD0, NEXT, "discount * self.values[state]"),
    "global-instead-of-method": step_begins_with("plan(self)") + "def plan(self):\n    self.kappa",
    "near-miss-name": edited(NSTEP, "targets.append", "target.append"),
    "undefined-name": step_begins_with("print(horizon)"),
    "used-before-assignment": step_begins_with("print(error)"),
    "uncalled-method": edited(NSTEP, ".max()", ".max"),
    "arguments-not-in-list": edited(NSTEP, "[first.state, last.state]", "first.state, last.state"),
    "size-written-in": edited(TD0, "len(self.policy[state])", "4"),
    "none-used": edited(TD0, f"reward + {NEXT}", "None"),
    "attribute-never-set": edited(TD0, NEXT, "self.gamma * self.values[state]"),
    "asked-of-wrong-object": edited(NSTEP, "first.action", "values[0].action"),
    "called-not-indexed": edited(TD0, "self.values[state]", "self.values(state)"),
    "wrong-arguments": edited(TD0, "def agent_step(self, reward, state)", "def agent_step(reward, state)"),
    "not-an-index": step_begins_with("self.values[self.discount]"),
    "index-out-of-range": edited(NSTEP, "values[1]", "values[2]"),
    "row-for-number": edited(TD0, "self.values[state]", "self.values"),
    "nothing-to-choose-from": step_begins_with("self.rand_generator.choice([])"),
    "endless-recursion": step_begins_with("self.agent_step(reward, state)"),
    "nothing-returned": edited(NSTEP, "return np", "result = np"),
    "wrong-shape": edited(NSTEP, ", np.array(targets)", ", targets, targets"),
    "table-replaced": edited(TD0, STEP_WRITE, "self.values = error"),
    "global-instead-of-self": edited(TD0, "* self.values[state]", "* agent.values[state]") + "agent = TDAgent()",
    "cannot-draw-from-that": step_begins_with("self.rand_generator.choice([(0, 1), (1, 0)])"),
    "old-gym-interface": edited(LOOP, "state, _ = env.reset()", "state = env.reset()"),
    "not-a-number": step_begins_with("self.rand_generator.choice(2, p=np.exp([999, 999]) / np.exp(999))"),
    "missing-key": step_begins_with("model = {}", "model[state][0] = reward"),
    "shapes-do-not-fit": step_begins_with("self.policy * np.ones(77)"),
    "rows-shared": edited(
        reference("q-learning"),
        "np.zeros((self.num_states, self.num_actions))",
        "[[0.0] * self.num_actions] * self.num_states",
    ),
    "table-shared": edited(TD0, "np.zeros(len(self.policy))", "TABLE") + "TABLE = np.zeros(99)",
    "no-stop-at-the-end": edited(LOOP, "not (terminated or truncated)", "not terminated"),
    "no-reset": edited(LOOP, "state, _ = env.reset()", "state = 0"),
    "setting-changed": step_begins_with("self.step_size *= 0.99"),
    "table-not-found": edited(TD0, "self.values = np.zeros(len(self.policy))", "pass"),
    "wrong-table-size": edited(TD0, "len(self.policy))", "48)"),
}


@pytest.mark.parametrize("kind", [kind.id for kind in KINDS])
def test_a_crash_is_named(kind):
    report = graded(CRASHES[kind])
    assert ids(report.exercises[0]) == {kind} and report.exercises[0].score == 0
    assert "grader/" not in plain_text(report)


def test_an_object_that_a_guarded_experiment_makes_is_not_self():
    source = edited(solved_notebook("td0"), "* self.values[state]", "* agent.values[state]")
    assert ids(graded(source).exercises[0]) == {"global-instead-of-self"}


def test_the_old_reset_is_shown_with_the_pair_that_it_returned():
    (evidence,) = graded(CRASHES["old-gym-interface"]).exercises[0].evidence
    assert "Q[state]" in evidence.line.source and re.search(r"state is \(\d, \{\}\)", evidence.example.working)
    all_old = edited(CRASHES["old-gym-interface"], "terminated, truncated, _", "terminated, _")
    assert ids(graded(edited(all_old, "Q[next_state]", "Q[gamma]")).exercises[0]) == {"not-an-index"}


@pytest.mark.parametrize(
    ("source", "printed"),
    [
        (edited(WRONG_STATE, "error = ", "print('target', target); error = "), "target -3.0"),
        (step_begins_with("print('before')", "1 / 0"), "before"),
        (step_begins_with("print('before')", "while True: pass"), "before"),
        (edited(TD0, "return self.rand_generator", "print('choosing'); return 0 * self.rand_generator"), "choosing"),
        (step_begins_with("print(*'ab' * 99, sep='\\n')", "1 / 0"), "a\nb\n" * 6 + "… (the rest is left out)"),
    ],
)
def test_what_the_code_printed_on_the_failing_example_is_shown(source, printed):
    assert graded(source, limits=Limits(cpu_seconds=0.2)).exercises[0].evidence[0].example.printed == printed


def test_wrong_weights_are_not_blamed_on_the_line_that_sums_them():
    slip = "weights[self.q[state].argmax()] = 1 - self.epsilon"
    lines = "weights = np.full(self.num_actions, self.epsilon / self.num_actions)", slip, "expected = weights @ row"
    summed = "\n        ".join(["row = self.q[state]", *lines]) + "  #"
    step = graded(edited(reference("expected-sarsa"), "expected = ", summed)).exercises[0]
    assert ids(step) == {"bad-probabilities"} and not step.evidence[0].line
    assert slip in [line.source for line in step.evidence[0].fed_by]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (("self.planning_step()", "self.planning_step(); self.planning_step()"), "You plan twice"),
        (("self.planning_step()", "[self.planning_step() for _ in range(self.planning_steps)]"), "times over"),
        (
            (
                *("self.planning_step()", "pass", "target = reward + self"),
                "self.update_model(self.past_state, self.past_action, state, reward); self.planning_step(); "
                "target = reward + self",
            ),
            "before the update from the real step",
        ),
    ],
)
def test_planning_wrongly_after_a_step_has_a_cause(edit, cause):
    (mistake,) = result(graded(edited(reference("dyna-q"), *edit)), "agent_step").mistakes
    assert cause in mistake.what


def test_a_crash_shows_the_students_line_and_input():
    (evidence,) = result(graded("", step_begins_with("1 / 0")), "agent_step").evidence
    assert (evidence.line.where, evidence.line.source) == ("cell 2", "1 / 0")
    assert evidence.line.before[-1].strip() == "def agent_step(self, reward, state):"
    assert re.match(r"Set off by agent_step\(\S+, \d+\) with \d+ states", evidence.example.story)


@pytest.mark.parametrize("body", ["pass", "raise NotImplementedError", "self.values[self.last_state] = None", "..."])
def test_a_blank_is_not_attempted_and_earns_nothing(body):
    start, end = TD0.index("        target ="), TD0.index("        self.last_state = state", TD0.index(STEP_WRITE))
    report = graded(f"{TD0[:start]}        {body}\n{TD0[end:]}")
    assert statuses(report) == ["missing", "passed"] and report.score == 5 and not report.exercises[0].mistakes


@pytest.mark.parametrize("body", ["# to do", "assert False, 'to do'", "self.values[self.last_state] = ..."])
def test_a_blank_that_crashes_is_still_a_blank(body):
    assert statuses(graded(TD0[: TD0.index("error = reward -")] + body)) == ["passed", "missing"]


def test_a_placeholder_that_was_left_in_is_pointed_to():
    end = graded(TD0 + "        raise NotImplementedError").exercises[1]
    assert end.status == "missing" and "remove" in end.message and end.evidence[0].line.line == TD0.count("\n") + 1


def test_an_update_after_the_return_is_an_attempt():
    assert ids(graded(edited(TD0, "error = reward -", "return; error = reward -")).exercises[1]) == {"no-write-back"}


def test_no_line_is_blamed_for_wrong_inputs_and_no_rows_earn_nothing():
    assert graded(edited(NSTEP, "append(first.state)", "append(last.state)")).exercises[0].evidence[0].line is None
    assert graded(edited(NSTEP, "append(first.state)", "append(last.state)")).score == 1
    assert graded(edited(NSTEP, "in batch", "in batch[:0]")).score == 0


def test_students_text_stays_text():
    report = graded(step_begins_with("raise ValueError('<script>[red]' + chr(27) + '[2J')  # <img src=x>"))
    assert "<script>[red]�[2J" in plain_text(report) and "\x1b" not in plain_text(report)
    assert "&lt;script&gt;" in page(report) and "<script" not in page(report) and "<img" not in page(report)


def test_pictures_show_what_the_students_code_did():
    frozen = graded(TD0.replace(STEP_WRITE, "error * self.step_size"))
    grids = frozen.exercises[0].picture
    assert set(grids.yours.values()) == {0} and grids.true[35] == -1 and grids.true[23] == pytest.approx(-1.9)
    forwards = graded(edited(NSTEP, "reversed(series[:-1])", "series[:-1]"))
    assert [weight for _, _, weight in forwards.exercises[0].picture.terms] == pytest.approx([1, 0.99, 0.9801])
    assert page(frozen).count('<table class="grid">') == 2 and "A red frame marks" in page(frozen)
    assert re.findall(r"width: (\d+)px; height", page(forwards)) == ["50", "50", "3", "4", "3"]  # 100, −99, 6.9, …
    assert 'class="picture"' not in page(graded(TD0))


@pytest.mark.parametrize(
    "edit",
    [
        ("] = total", "] += total"),
        ("first.action", "last.action"),
        ("target[first.action] = total", "pass"),
        ("(batch)", "(batch, inputs=[], targets=[])", "    inputs = []\n    targets = []\n", ""),
    ],
)
def test_a_return_that_is_right_is_not_pictured(edit):
    (exercise,) = graded(edited(NSTEP, *edit)).exercises
    assert exercise.status == "failed" and exercise.picture is None


def test_a_page_shows_all_that_the_terminal_does():
    line = Line("cell 2", 7, "<own>", "is wrong", ["<above>"], ["<below>"])
    example = Example("A call", inputs=["<input>"], printed="<printed>")
    evidence = Evidence(example, [Formula("<formula>", "", [])], line, [Line("cell 2", 3, "<fed>", "")])
    parts = [Part("<title>", 0, 1, "<reason>"), Part("It holds", 1, 1, "unsaid")]
    report = Report(
        "a", "graded", exercises=[ExerciseResult("", "f", "failed", 1, 2, parts=parts, evidence=[evidence])]
    )
    for word in ("own", "above", "below", "input", "printed", "formula", "fed", "title", "reason"):
        assert f"<{word}>" in plain_text(report) and f"&lt;{word}&gt;" in page(report)
    assert "should compute" not in page(report) and "unsaid" not in page(report)


def test_no_line_is_blamed_where_two_lines_disagree():
    returns_the_state = edited(reference("sarsa"), "action\n        return action", "action\n        return state")
    step = graded(returns_the_state).exercises[0]
    assert step.status == "failed" and not any(each.line for each in step.evidence)


def test_a_wrong_array_of_targets_is_not_blamed_on_the_line_that_uses_it():
    pytest.importorskip("torch")
    (evidence,) = graded(edited(reference("a3c"), "(reward + discount", "(discount")).exercises[0].evidence
    assert not evidence.line or evidence.line.source.startswith("target =")


def test_a_crash_on_one_case_does_not_hide_a_mistake_on_the_others():
    drops_the_last = edited(LOOP, "+= alpha * (", "+= (not (terminated or truncated)) * alpha * (")
    crashes = edited(drops_the_last, "    Q = np.zeros(", "    1 / (env.action_space.n - 2)\n    Q = np.zeros(")
    (loop,) = graded(crashes).exercises
    assert loop.status == "error" and "terminal-update-dropped" in ids(loop)


def test_a_loop_that_stays_in_its_first_state_is_not_also_told_that_it_acts_at_random():
    assert ids(graded(edited(LOOP, "state = next_state", "pass")).exercises[0]) == {"state-not-advanced"}
