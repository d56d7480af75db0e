"""Every catalogued mistake is named, alone, however it is spelt."""

import random
from collections import namedtuple

import pytest
from helpers import LAB_FAILURES, LABS, STEP_WRITE, TD0, edited, graded, ids, reference, result

from grader.audit.edits import edits
from grader.audit.rewritings import rewritings
from grader.catalogue import LabRef
from grader.commands.explain import catalogued, explanation
from grader.mistakes.crashes import KINDS
from grader.report.terminal import text_of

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
FADE, MARK = "self.traces *= self.discount * self.trace_decay", "self.traces[self.last_state] += 1"
BEST_NEXT = ".max(dim=1, keepdim=True).values"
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
            "wrong-initial-values": ("np.zeros", "np.ones"),
            "start-changes-table": ("self.last_state = state", "self.last_state = state; self.values *= 0"),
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
        "agent_end": {
            "discount-in-terminal": ("error = reward -", f"error = reward + self.discount * {OLD} -"),
            "table-wiped": (END, f"{END}; self.values[:] = 0"),
        },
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
            "results-pile-up": ("(batch)", "(batch, inputs=[], targets=[])", "    inputs = []\n    targets = []\n", ""),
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
                "np.random.choice([*np.flatnonzero(self.q[state] < self.q[state].max())] or self.num_actions)",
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
            "averaged-twice": (EXPECTED, f"({EXPECTED}) / self.num_actions"),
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
    "sarsa": {
        "agent_step": {
            "q-learning-target": ("self.q[state, action]", "self.q[state].max()"),
            "previous-action-target": ("self.q[state, action]", "self.q[state, self.prev_action]"),
            "action-drawn-twice": ("self.q[state, action]", "self.q[state, self.choose_action(state)]"),
        }
    },
    "td-lambda": {
        "agent_step": {
            "no-write-back": ("self.values += ", "values = self.values + "),
            "wrong-state-nudged": ("traces[self.last_state]", "traces[state]"),
            "no-lambda": ("self.discount * self.trace_decay", "self.discount"),
            "trace-not-discounted": ("self.discount * self.trace_decay", "self.trace_decay"),
            "trace-never-fades": ("self.discount * self.trace_decay", "1"),
            "trace-decayed-after-marking": (f"{FADE}\n        {MARK}", f"{MARK}; {FADE}"),
            "only-one-state-updated": (FADE, "self.traces *= 0"),
        },
        "agent_end": {
            "traces-not-cleared": ("self.traces[:] = 0", "pass"),
            "discount-in-terminal": ("error = reward -", f"error = reward + self.discount * {OLD} -"),
        },
    },
    "bandit": {
        "argmax": {
            "ties-not-random": ("np.random.choice(best)", "best[0]"),
            "not-an-action": ("np.random.choice(best)", "best"),
            "maximum-starts-at-zero": ("np.random.choice(best)", "np.random.choice(best) if max(q_values) > 0 else 0"),
        },
        "GreedyAgent.agent_step": {
            "no-write-back": ("self.q_values[arm] += ", "estimate = self.q_values[arm] + "),
            "pull-counted-twice": ("+= 1", "+= 2"),
            "pull-not-counted": (
                "self.arm_count[arm] += 1",
                "pass",
                "/ self.arm_count[arm]",
                "/ (self.arm_count[arm] + 1)",
            ),
            "wrong-count": ("/ self.arm_count[arm]", "/ sum(self.arm_count)"),
            "acts-before-update": (
                *("self.last_action = argmax(self.q_values)", "self.last_action = chosen"),
                *("arm = self.last_action", "arm, chosen = self.last_action, argmax(self.q_values)"),
            ),
            "explores-when-greedy": (
                "= argmax(self.q_values)",
                "= np.random.randint(self.num_actions) if np.random.rand() < self.epsilon else argmax(self.q_values)",
            ),
        },
        "EpsilonGreedyAgent.agent_step": {"never-explores": ("< self.epsilon", "< 0")},
        "EpsilonGreedyAgentConstantStepsize.agent_step": {
            "sample-average-kept": (
                "self.q_values[arm] += self.step_size",
                "self.arm_count[arm] += 1; self.q_values[arm] += 1 / self.arm_count[arm]",
            )
        },
    },
    "dp": {
        "bellman_update": {
            "no-write-back": ("V[s] = ", "value = "),
            "chance-left-out": ("chances * (", "("),
            "chance-on-one-term": ("(rewards + gamma * V)", "rewards + gamma * V"),
            "reward-and-chance-swapped": ("rewards, chances", "chances, rewards"),
            "negative-terms-dropped": ("pi[s] * q", "(pi[s] * q).clip(0)"),
            "policy-ignored": ("np.sum(pi[s] * q)", "q.mean()"),
            "value-cleared-first": ("    q = ", "    V[s] = 0\n    q = "),
            "argument-changed": ("V[s] = np.sum(pi[s] * q)", "pi[s] *= q; V[s] = pi[s].sum()"),
        },
        "q_greedify_policy": {
            "weighted-by-old-policy": ("pi[s] = 0", "q *= pi[s]; pi[s] = 0"),
            "row-set-to-index": ("pi[s, q.argmax()] = 1", "pi[s] = q.argmax()"),
            "row-not-a-policy": ("pi[s] = 0", "pass"),
        },
        "bellman_optimality_update": {"maximum-starts-at-zero": ("q.max()", "max(0, *q)")},
    },
    "q-learning-loop": {
        "q_learning": {
            "no-write-back": ("Q[state, action] += ", "new = Q[state, action] + "),
            "wrong-state-nudged": ("Q[state, action] += ", "Q[next_state, action] += "),
            "time-limit-taken-as-end": ("if terminated", "if terminated or truncated"),
            "terminal-update-dropped": (
                "            target =",
                "            if terminated: break\n            target =",
            ),
            "wrong-number-of-episodes": ("range(num_episodes)", "range(num_episodes // 2)"),
            "never-explores": ("(Q[state], epsilon)", "(Q[state], 0)"),
            "argmax-for-max": ("].max()", "].argmax()"),
            "no-discount": ("gamma * ", ""),
            "rates-swapped": ("gamma * Q", "alpha * Q", "+= alpha", "+= gamma"),
        }
    },
    "sarsa-loop": {
        "sarsa": {
            "q-learning-target": ("Q[next_state, next_action]", "Q[next_state].max()"),
            "action-drawn-twice": ("next_state, next_action\n", "next_state, epsilon_greedy(Q[next_state], epsilon)\n"),
        }
    },
    "expected-sarsa-loop": {
        "expected_sarsa": {
            "policy-of-wrong-state": ("Q[next_state].max()", "Q[next_state, Q[state].argmax()]"),
            "explores-only-others": ("Q[next_state].mean()", "np.sort(Q[next_state])[:-1].mean()"),
        }
    },
    "dqn": {
        "soft_update": {
            "no-write-back": ("target.copy_", "target = "),
            "hard-update": ("tau * local + (1 - tau) * target", "local"),
            "fixed-tau": ("tau * local + (1 - tau) * target", "0.001 * local + 0.999 * target"),
            "weights-swapped": ("tau * local + (1 - tau) * target", "tau * target + (1 - tau) * local"),
        },
        "learn": {
            "no-write-back": ("loss.backward()", "loss.backward"),
            "discount-in-terminal": ("(1 - dones) * ", ""),
            "gamma-added": ("gamma * (1", "gamma + (1"),
            "no-maximum": (BEST_NEXT, ""),
            "action-not-gathered": (".gather(1, actions)", ""),
            "maximum-along-the-batch": (BEST_NEXT, ".max()"),
            "rows-mixed-up": (BEST_NEXT, ".take(self.qnetwork_local(next_states).argmax(1))[:, None]"),
            "shapes-broadcast": (", keepdim=True", ""),
            "online-network-in-target": ("self.qnetwork_target(next", "self.qnetwork_local(next"),
            "target-not-detached": (
                "self.qnetwork_target(next",
                "self.qnetwork_local(next",
                "no_grad():\n            next",
                "enable_grad():\n            next",
            ),
            "gradients-not-cleared": ("self.optimizer.zero_grad()", "pass"),
            "target-never-updated": ("self.soft_update(self.qnetwork_local, self.qnetwork_target, TAU)", "pass"),
            "networks-swapped": ("local, self.qnetwork_target, TAU", "target, self.qnetwork_local, TAU"),
        },
    },
    "a3c": {
        "step": {
            "no-write-back": ("self.optimizer.step()", "pass"),
            "discount-in-terminal": ("(1 - done) * ", ""),
            "bootstraps-from-state-left": ("self.network(next_state)", "self.network(state)"),
            "shapes-broadcast": ("* next_value", "* next_value[:, None]"),
            "target-not-detached": ("next_value).detach()", "next_value)"),
            "advantage-not-detached": ("advantage.detach()", "advantage"),
            "probabilities-for-log-probabilities": ("as_tensor(action))", "as_tensor(action)).exp()"),
            "losses-out-of-proportion": ("detach()).mean()", "detach()).sum()"),
            "no-entropy": (" - entropy_weight * policy.entropy().mean()", ""),
            "entropy-penalised": ("- entropy_weight", "+ entropy_weight"),
        }
    },
}
CASES = [(lab, exercise, made) for lab in MADE for exercise in MADE[lab] for made in MADE[lab][exercise]]
CATALOGUE = [mistake for lab in LABS for _, _, mistake in catalogued(LabRef(lab))]


@pytest.mark.parametrize(("lab", "exercise", "made"), CASES)
@pytest.mark.parametrize("is_respelt", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["written", "respelt"])
def test_it_is_named_in_two_spellings(lab, exercise, made, is_respelt):
    source = edited(reference(lab), *MADE[lab][exercise][made])
    if is_respelt:
        source = random.Random(made).sample(edits(source, {exercise.rpartition(".")[2]}, rewritings), 1)[0].source
    outcome = result(graded(source, lab=lab), exercise)
    assert (outcome.status, ids(outcome)) == ("failed", set(made.split("+"))), source
    assert outcome.score < outcome.max_score and outcome.evidence


def test_the_table_above_covers_the_catalogue():
    conventions = {each.id for each in CONVENTIONS.values()}
    named = {made.split("+")[0] for _, _, made in CASES}
    assert named | conventions == {mistake.id for mistake in CATALOGUE if not mistake.is_slip}


Other = namedtuple("Other", "id edit")
# A lab, and the convention that an assignment requires → the mistake that the other reading then is
CONVENTIONS = {
    ("nstep", "paper"): Other("last-reward-dropped", ("last.reward if", "0.0 if")),
    ("nstep", "lesson"): Other("last-reward-kept", ()),
    ("td-lambda", "accumulating"): Other("traces-replaced", ("] += 1", "] = 1") * 2),
    ("td-lambda", "replacing"): Other("traces-accumulated", ()),
    ("q-learning-loop", "masked"): Other("discount-in-terminal", ("reward if terminated else ", "")),
    ("dqn", "double"): Other("plain-dqn", ()),
    ("dqn", "plain"): Other("double-dqn", (BEST_NEXT, ".gather(1, self.qnetwork_local(next_states).argmax(1, True))")),
    ("dqn", "huber"): Other("squared-loss", ()),
    ("dqn", "squared"): Other("huber-loss", ("((targets - values) ** 2).mean()", "nn.HuberLoss()(values, targets)")),
}


@pytest.mark.parametrize(("lab", "required"), CONVENTIONS)
def test_either_convention_passes_unless_one_is_required(lab, required):
    source = edited(reference(lab), *CONVENTIONS[lab, required].edit)
    assert graded(source, lab=lab).passed
    assert set().union(*map(ids, graded(source, lab=lab, convention=required).exercises)) == {
        CONVENTIONS[lab, required].id
    }


@pytest.mark.parametrize("lab", LABS)
def test_every_mistake_is_explained_and_one_that_is_an_edit_is_worked_through(lab):
    forms = [mistake for _, _, mistake in catalogued(LabRef(lab)) if not mistake.is_slip]
    own = {mistake.id for mistake in forms if mistake.edits and any(mistake.id in each for each in MADE[lab].values())}
    shown = {id: " ".join(text_of(explanation(id, [LabRef(lab)])).split()) for id in own}
    assert all(any(mistake.hint in shown[id] for mistake in forms if mistake.id == id) for id in own)
    worked = {id for id in own if "expected with the mistake" in shown[id]}
    assert worked >= own & LAB_FAILURES and len(worked) >= 0.7 * len(own)


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.id)
def test_a_crash_is_explained_by_a_wrong_and_a_right_line(kind):
    shown = text_of(explanation(kind.id, [LabRef("td0")]))
    assert f"wrong   {kind.lesson[1]}" in shown and f"right   {kind.lesson[2]}" in shown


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
