"""Every catalogued mistake is named, alone, however it is spelt."""

import random

import pytest
from helpers import LAB_FAILURES, LABS, STEP_WRITE, TD0, edited, graded, ids, reference, result

from grader.audit.edits import edits
from grader.audit.rewritings import rewritings
from grader.catalogue import LabRef
from grader.explain import catalogued, explanation
from grader.judge.crashes import KINDS

NEXT, OLD = "self.discount * self.values[state]", "self.values[self.last_state]"
END = f"error = reward - {OLD}\n        {STEP_WRITE}"
ACT = f"{STEP_WRITE}\n        self.last_state = state\n        return self.choose_action(state)"
Q_WRITE = "self.q[self.prev_state, self.prev_action] += self.step_size * error"
BEST = "self.rand_generator.choice(np.flatnonzero(self.q[state] == self.q[state].max()))"
EXPLORE = "self.rand_generator.randint(self.num_actions)"
EXPECTED = "self.epsilon * self.q[state].mean() + (1 - self.epsilon) * self.q[state].max()"
FOLD, STORE = "step.reward + gamma * total", "self.model[past_state][past_action] = (state, reward)"
TELL = "self.update_model(self.past_state, self.past_action, state, reward)"
REPLAY = "self.q_values[state, action] += self.step_size * (target - self.q_values[state, action])"
RESULT = "return reward, self.state(self.agent_loc),"


def returning(action):
    return ACT, ACT.replace("self.choose_action(state)", action)


# lab → exercise → mistake → an edit of the reference that makes it
MADE = {
    "td0": {
        "agent_step": {
            "no-write-back": (STEP_WRITE, f"new = {OLD} + self.step_size * error"),
            "wrong-state-nudged": (STEP_WRITE, "self.values[state] += self.step_size * error"),
            "misplaced-bracket": ("self.step_size * error", f"self.step_size * target - {OLD}"),
            "sign-flipped": ("+= self.step_size", "-= self.step_size"),
            "old-value-not-subtracted": (f"target - {OLD}", "target"),
            "old-value-added": (f"target - {OLD}", f"target + {OLD}"),
            "overwrites-with-increment": ("+= self.step_size", "= self.step_size"),
            "no-step-size": ("self.step_size * error", "error"),
            "fixed-step-size": ("self.step_size * error", "0.1 * error"),
            "weights-swapped": (STEP_WRITE, f"{OLD} = self.step_size * {OLD} + (1 - self.step_size) * target"),
            "reward-ignored": (f"reward + {NEXT}", NEXT),
            "reward-negated": (f"reward + {NEXT}", f"{NEXT} - reward"),
            "fixed-reward": (f"reward + {NEXT}", f"-1 + {NEXT}"),
            "whole-numbers-only": ("len(self.policy))", "len(self.policy), dtype=int)"),
            "zero-taken-as-false": (STEP_WRITE, f"if self.last_state: {STEP_WRITE}"),
            "wrong-entry-read": (NEXT, "self.discount * self.values[state - 1]"),
            "no-discount": (NEXT, "self.values[state]"),
            "fixed-discount": (NEXT, "0.99 * self.values[state]"),
            "gamma-added": (NEXT, "self.discount + self.values[state]"),
            "no-bootstrap": (f"reward + {NEXT}", "reward"),
            "reward-discounted": (f"reward + {NEXT}", "self.discount * (reward + self.values[state])"),
            "rates-swapped": (
                "self.step_size * error",
                "self.discount * error",
                NEXT,
                "self.step_size * self.values[state]",
            ),
            "bootstraps-from-state-left": (NEXT, f"self.discount * {OLD}"),
            "state-not-advanced": (ACT, ACT.replace("self.last_state = state", "last_state = state")),
            "wrong-state-remembered": (ACT, ACT.replace("self.last_state = state", "self.last_state = state // 2")),
            "self-loop-mishandled": (STEP_WRITE, f"if state != self.last_state: {STEP_WRITE}"),
            "nothing-returned": returning("None"),
            "not-an-action": returning("self.policy[state]"),
            "state-returned": returning("state"),
            "action-never-changes": returning("2"),
            "action-for-wrong-state": (ACT, f"action = self.choose_action(self.last_state); {returning('action')[1]}"),
            "likeliest-action": returning("np.argmax(self.policy[state])"),
            "generator-reseeded": ("self.rand_generator.choice", "np.random.RandomState(0).choice"),
            "policy-ignored": (", p=self.policy[state]", ""),
            "same-state-policy": ("p=self.policy[state]", "p=self.policy[0]"),
        },
        "agent_end": {"discount-in-terminal": ("error = reward -", f"error = reward + self.discount * {OLD} -")},
    },
    "nstep": {
        "eligibility_trace": {
            "no-write-back": ("target[first.action] = total", "chosen = total"),
            "wrong-state-nudged": ("values[0]", "values[1]", "append(first.state)", "append(last.state)"),
            "discount-in-terminal": ("last.reward if last.done else ", ""),
            "done-from-first-step+discount-in-terminal": ("last.done", "first.done"),
            "done-reversed+discount-in-terminal": ("last.done", "not last.done"),
            "no-bootstrap": (" if last.done else values[1].max()", ""),
            "bootstraps-from-first-state": ("values[1].max", "values[0].max"),
            "maximum-over-both-states": ("values[1].max", "values.max"),
            "argmax-for-max": (".max()", ".argmax()"),
            "maximum-starts-at-zero": ("values[1].max()", "max(0, *values[1])"),
            "bootstrap-not-the-maximum": (".max()", ".mean()"),
            "bootstrap-discounted-wrongly": ("values[1].max()", "gamma * values[1].max()"),
            "folded-forwards": ("reversed(series[:-1])", "series[:-1]"),
            "last-step-counted-twice": ("series[:-1]", "series"),
            "step-left-out": ("series[:-1]", "series[1:-1]"),
            "no-discount": (FOLD, "step.reward + total"),
            "wrong-discount": ("0.99", "0.95"),
            "gamma-added": (FOLD, "step.reward + gamma + total"),
            "reward-discounted": (FOLD, "gamma * (step.reward + total)"),
            "discount-on-wrong-term": (FOLD, "gamma * step.reward + total"),
            "return-added-to-itself": (f"= {FOLD}", f"+= {FOLD}"),
            "return-added-to-row": ("action] = total", "action] += total"),
            "wrong-action-nudged": ("first.action", "last.action"),
            "other-actions-changed": ("= values[0]", "= np.zeros_like(values[0])"),
            "wrong-indentation": ("    return", "        return"),
            "wrong-shape": ("np.array(targets)", "np.array(targets)[:, :1]"),
        }
    },
    "cliff-world": {
        "state": {
            "fixed-width": ("row * self.grid_w", "row * 12"),
            "height-for-width": ("row * self.grid_w", "row * self.grid_h"),
            "row-and-column-swapped": ("row, column = loc", "column, row = loc"),
            "place-returned": ("row * self.grid_w + column", "row, column"),
            "nothing-returned": ("return row *", "state = row *"),
        },
        "env_start": {
            "not-reset": (
                "self.agent_loc = self.start_loc",
                "self.agent_loc = getattr(self, 'agent_loc', self.start_loc)",
            ),
            "wrong-start": ("self.agent_loc = self.start_loc", "self.agent_loc = 0, 0"),
        },
        "env_step": {
            "no-write-back": (
                "        row = self.agent_loc[0]",
                "        self = copy.copy(self)\n        row = self.agent_loc[0]",
                "MOVES =",
                "import copy\nMOVES =",
            ),
            "wrong-direction": ("(0, -1), (1, 0), (0, 1)", "(0, 1), (1, 0), (0, -1)"),
            "wrong-walls": ("column < self.grid_w", "column <= self.grid_w"),
            "wrong-reward": ("-100", "-101"),
            "cliff-ends-episode": ("== self.goal_loc", "== self.goal_loc or reward == -100"),
            "wrong-ending": ("self.agent_loc == self.goal_loc", "False"),
            "cliff-does-not-reset": ("-100\n            self.agent_loc = self.start_loc", "-100"),
            "cliff-ignored": ("self.agent_loc in", "list(self.agent_loc) in"),
            "old-state-returned": (
                "        row = self.a",
                "        old = self.agent_loc\n        row = self.a",
                RESULT,
                "return reward, self.state(old),",
            ),
            "wrong-state-returned": (RESULT, "return reward, self.state(self.agent_loc) + 1,"),
            "results-in-wrong-order": (RESULT, "return self.state(self.agent_loc), reward,"),
        },
    },
    "q-learning": {
        "agent_step": {
            "wrong-state-nudged": ("        error = target", "        self.prev_state = state\n        error = target"),
            "sarsa-target": (
                "target = reward + self.discount * self.q[state].max()",
                "action = self.choose_action(state); target = reward + self.discount * self.q[state, action]",
                f"{Q_WRITE}\n        self.prev_state = state\n        self.prev_action = self.choose_action(state)",
                f"{Q_WRITE}; self.prev_state, self.prev_action = state, action",
            ),
            "wrong-action-nudged": (Q_WRITE, Q_WRITE.replace("self.prev_action", "self.prev_action - 1")),
            "action-not-remembered": (
                "return self.prev_action\n\n    def agent_end",
                "return self.choose_action(state)\n\n    def agent_end",
            ),
            "bootstrap-not-the-maximum": ("discount * self.q[state].max()", "discount * self.q.max()"),
            "argmax-for-max": ("discount * self.q[state].max()", "discount * self.q[state].argmax()"),
            "maximum-starts-at-zero": ("discount * self.q[state].max()", "discount * max(0, *self.q[state])"),
            "four-actions-written-in": ("discount * self.q[state].max()", "discount * self.q[state, :4].max()"),
            "ties-not-random": (BEST, "np.argmax(self.q[state])"),
            "epsilon-reversed": ("< self.epsilon", "> self.epsilon"),
            "never-explores": ("< self.epsilon", "< 0"),
            "never-greedy": ("< self.epsilon", "< 1"),
            "fixed-epsilon": ("< self.epsilon", "< 0.1"),
            "explores-only-others": (
                EXPLORE,
                "self.rand_generator.choice([*np.flatnonzero(self.q[state] < self.q[state].max())] or [0])",
            ),
            "last-action-never-explored": ("randint(self.num_actions)", "randint(self.num_actions - 1)"),
            "worst-action": ("== self.q[state].max()", "== self.q[state].min()"),
        },
        "agent_end": {
            "discount-in-terminal": ("error = reward -", "error = reward + self.discount * self.q[-1].max() -")
        },
    },
    "expected-sarsa": {
        "agent_step": {
            "bad-probabilities": (".mean()", ".sum()"),
            "greedy-weight-missing": (EXPECTED, "self.epsilon * self.q[state].mean()"),
            "greedy-mass-on-sampled-action": (
                f"expected = {EXPECTED}",
                "action = self.choose_action(state); expected = " + EXPECTED.replace("].max()", ", action]"),
                f"{Q_WRITE}\n        self.prev_state = state\n        self.prev_action = self.choose_action(state)",
                f"{Q_WRITE}; self.prev_state, self.prev_action = state, action",
            ),
            "tie-resampled-in-loop": (
                "epsilon) * self.q[state].max()",
                f"epsilon) * sum(v for a, v in enumerate(self.q[state]) if a == {BEST})",
            ),
            "policy-of-wrong-state": (
                "epsilon) * self.q[state].max()",
                "epsilon) * self.q[state, self.q[self.prev_state] == self.q[self.prev_state].max()].mean()",
            ),
            "q-learning-target": (EXPECTED, "self.q[state].max()"),
            "plain-average": (EXPECTED, "self.q[state].mean()"),
        }
    },
    "dyna-q": {
        "update_model": {
            "no-write-back": (STORE, "outcome = (state, past_state, past_action, reward)"),
            "model-outcome-swapped": ("= (state, reward)", "= (reward, state)"),
            "model-wrong-pair": ("[past_state][past_action]", "[past_state][past_action + 9]"),
            "model-wrong-next-state": ("= (state, reward)", "= (past_state, reward)"),
            "model-wrong-reward": ("= (state, reward)", "= (state, -reward)"),
            "model-forgets-actions": (STORE, "self.model[past_state] = {past_action: (state, reward)}"),
            "model-keeps-old-outcome": (STORE, "self.model[past_state].setdefault(past_action, (state, reward))"),
        },
        "planning_step": {
            "no-write-back": (REPLAY, REPLAY.replace("+=", "+")),
            "wrong-state-nudged": (REPLAY, REPLAY.replace("[state, action] +=", "[next_state, action] +=")),
            "discount-in-terminal": ("next_state != -1", "next_state is not None"),
            "no-discount": ("self.gamma * self.q_values[next_state]", "self.q_values[next_state]"),
            "zero-taken-as-end": ("next_state != -1", "next_state > 0"),
            "ending-not-replayed": (REPLAY, f"    {REPLAY}"),
            "wrong-number-of-replays": ("range(self.planning_steps)", "range(1, self.planning_steps)"),
            "some-pairs-never-replayed": (
                "self.planning_rand_generator.choice(list(self.model))",
                "list(self.model)[0]",
            ),
        },
        "agent_step": {
            "model-not-updated": (TELL, "pass"),
            "no-planning": ("self.planning_step()", "self.planning_step"),
            "plans-too-early": (
                f"{TELL}\n        self.planning_step()",
                f"self.model and self.planning_step(); {TELL}",
            ),
        },
        "agent_end": {"end-not-marked": ("-1, reward)", "self.past_state, reward)")},
    },
    "dyna-q-plus": {
        "update_model": {
            "untried-actions-not-modelled": ("dict.fromkeys(self.actions, (past_state, 0))", "{}"),
            "untried-actions-misdescribed": ("(past_state, 0))", "(past_state, -7))"),
            "tried-action-overwritten": (STORE, f"else: {STORE}"),
        },
        "planning_step": {
            "no-bonus": (" + self.kappa * np.sqrt(self.tau[state, action])", ""),
            "wrong-bonus": ("np.sqrt(self.tau[state, action])", "self.tau[state, action]"),
            "planning-changes-the-model": (
                "            if next_state !=",
                "            self.model[state][action] = next_state, target\n            if next_state !=",
            ),
        },
        "agent_step": {
            "bonus-on-real-reward": (
                "reward + self.gamma",
                "reward + self.kappa * self.tau[self.past_state, self.past_action] ** 0.5 + self.gamma",
            ),
            "tau-not-aged": ("self.tau += 1", "pass"),
            "tau-not-reset": ("self.tau[self.past_state, self.past_action] = 0", "pass"),
            "tau-wrong-pair": (
                "self.tau[self.past_state, self.past_action] = 0",
                "self.tau[state, self.past_action] = 0",
            ),
        },
    },
}
CASES = [(lab, exercise, made) for lab in MADE for exercise in MADE[lab] for made in MADE[lab][exercise]]
ALL_IDS = {mistake.id for lab in LABS for _, _, mistake in catalogued(LabRef(lab))}


@pytest.mark.parametrize(("lab", "exercise", "made"), CASES)
def test_it_is_named_in_four_spellings(lab, exercise, made):
    source = edited(reference(lab), *MADE[lab][exercise][made])
    respelt = random.Random(made).sample(edits(source, {exercise}, rewritings), 3)
    for spelling in (source, *(each.source for each in respelt)):
        outcome = result(graded(spelling, lab=lab), exercise)
        assert (outcome.status, ids(outcome)) == ("failed", set(made.split("+"))), spelling
        assert outcome.score < outcome.max_score and outcome.evidence


def test_the_table_above_covers_the_catalogue():
    conventions = {"last-reward-kept", "last-reward-dropped"}  # in test_labs
    assert {made.split("+")[0] for _, _, made in CASES} == ALL_IDS - conventions


def test_every_mistake_can_be_explained():
    for id in ALL_IDS | {kind.id for kind in KINDS}:
        assert len(explanation(id, [LabRef(lab) for lab in LABS]).renderables) >= 4


SLIP = NEXT, "self.discount**3 * np.tanh(self.values[state])"  # in no catalogue, and no polynomial


@pytest.mark.parametrize(
    ("exercise", "failure", "edit"),
    [
        ("agent_step", "no-write-back", (STEP_WRITE, f"{OLD} == {OLD} + self.step_size * error")),
        ("agent_step", "no-write-back", (STEP_WRITE, "copy = self.values.copy(); copy[self.last_state] += error")),
        ("agent_step", "wrong-state-nudged", (STEP_WRITE, "self.values += self.step_size * error")),
        ("agent_step", "wrong-state-nudged", ("target = reward", "self.last_state = state; target = reward")),
        ("agent_step", "wrong-state-nudged", (STEP_WRITE, "self.values[state] = target", *SLIP)),
        ("agent_end", "wrong-state-nudged", (END, END.replace(f"{OLD} +=", "self.values[-1] +="))),
        ("agent_end", "discount-in-terminal", (END, "self.agent_step(reward, self.last_state)")),
        ("agent_end", "discount-in-terminal", ("error = reward -", "error = reward + 0.99 * self.values[-1] -")),
        ("agent_end", "discount-in-terminal", (END, f"{OLD} = np.tanh(reward + self.discount * self.values.max())")),
        ("agent_step", None, SLIP),
        ("agent_end", None, (END, END.replace("step_size", "discount"))),
        ("agent_end", None, ("error = reward -", "error = reward + self.discount -")),
        ("agent_end", None, ("error = reward -", "error = self.discount * reward -")),
        ("agent_end", None, ("error = reward -", "error = np.random.rand() + reward -")),
    ],
)
def test_the_three_failures_are_named_beside_any_slip_and_never_otherwise(exercise, failure, edit):
    outcome = result(graded(edited(TD0, *edit)), exercise)
    assert outcome.status == "failed" and ids(outcome) & set(LAB_FAILURES) == {failure} - {None}


def test_two_mistakes_at_once_are_both_named():
    step = MADE["td0"]["agent_step"]
    outcome = result(graded(edited(TD0, *step["fixed-discount"], *step["sign-flipped"])), "agent_step")
    assert ids(outcome) == {"fixed-discount", "sign-flipped"}
    assert "Your discount is 0.99" in " ".join(mistake.what for mistake in outcome.mistakes)


@pytest.mark.parametrize(
    "condition",
    [
        "state == 47",
        "state == 36",
        "self.discount == 0",
        "state > 48",
        "reward == -100",
        "reward == 0",
        "self.discount == 1",
        "abs(error) < 0.01",
        "abs(reward) > 999",
    ],
)
def test_code_that_errs_only_in_a_corner_fails(condition):
    assert not graded(edited(TD0, STEP_WRITE, f"if not ({condition}): {STEP_WRITE}")).passed


def test_every_ending_and_a_large_batch_are_tried():
    at_the_goal = "error = reward + (self.last_state == 35) * self.discount * self.values[-1] -"
    assert ids(graded(edited(TD0, "error = reward -", at_the_goal)).exercises[1]) == {"discount-in-terminal"}
    assert not graded(edited(reference("nstep"), "in batch", "in batch[:128]")).passed
