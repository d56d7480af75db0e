"""The n-step Q-learning target (Mnih et al., 2016, algorithm S2), which its lesson calls `eligibility_trace`."""

import inspect
import re
from collections import namedtuple
from typing import Any

from grader.authoring import InterfaceError, Lab, Table, Timeline, index, items, np, one_of, record, reward, show, torch

lab = Lab("nstep", "Build n-step Q-learning targets from a replay memory", 14, ["torch"], optional_packages=["torch"])
lab.expect("eligibility_trace", traits={"state", "reward", "done"})
Step = namedtuple("Step", "state action reward done")
Series = list[Step]
STATES, ACTIONS = 12, 2  # the starter's own sizes, which an answer may rely on
GOES_ON, ENDS = (
    record("Step", state=index(STATES), action=index(ACTIONS), reward=reward(), done=done) for done in (False, True)
)
SERIES = one_of(items("n+1", GOES_ON), items("n+1", GOES_ON, last=ENDS), items((1, 2), GOES_ON, last=ENDS))


@lab.exercise(q=items(STATES, items(ACTIONS)), batch=items("series", SERIES))
def eligibility_trace(q: Table, batch: list[Series]) -> dict[str, Any]:
    gamma, inputs, targets = 0.99, [], []
    for series in batch:
        first, last = series[0], series[-1]
        total = last.reward if last.done else max(q[last.state])
        for step in reversed(series[:-1]):
            total = step.reward + gamma * total
        row = list(q[first.state])
        row[first.action] = total
        inputs.append(first.state)
        targets.append(row)
    return {"inputs": inputs, "targets": targets}


# How the student's function is called. A state is all zeros but for one entry.

NETWORK_NAME = r"(?i)nn$|net|model|brain|dqn|^q(_?(fn|func\w*|values?))?$"


class Network:
    """Looks its Q-values up in the case's table. Fresh arrays for arrays, and tensors for tensors."""

    table: Any = None

    def forward(self, states: Any) -> Any:
        if hasattr(states, "detach"):
            return torch.from_numpy(self.forward(states.detach().numpy()))
        if np.shape(states)[-1:] != (STATES,):
            raise ValueError(
                f"the network takes states of {STATES} numbers, and was given the shape {np.shape(states)}"
            )
        return (np.asarray(states, float) > 0) @ self.table

    def eval(self, *args: object, **kwargs: object) -> Any:
        return self

    def parameters(self) -> Any:
        return iter([torch.zeros(1)])

    __call__, train, to, cpu = forward, eval, eval, eval


cnn = Network()


def call(function: Any, q: Table, batch: list[Series]) -> dict[str, Any]:
    cnn.table, states = np.float32(q), np.eye(STATES, dtype=np.float32) * 0.75
    steps = [tuple(step._replace(state=states[step.state].copy()) for step in series) for series in batch]
    result = function(*(bound := arguments(function, steps)).args, **bound.kwargs)
    if not isinstance(result, tuple | list) or len(result) != 2:
        id = "nothing-returned" if result is None else "wrong-shape"
        raise InterfaceError(id, "The function does not return a pair, `inputs, targets`.")
    inputs, targets = rows("inputs", result[0], STATES), rows("targets", result[1], ACTIONS)
    return {
        "inputs": [row.argmax() if np.count_nonzero(row) == 1 else "no state" for row in inputs],
        "targets": targets,
    }


def arguments(function: Any, batch: object) -> inspect.BoundArguments:
    """Match parameters by name: the network may come on either side of the batch, and γ or n may be asked for."""
    if inspect.isfunction(function) and not function.__code__.co_argcount:  # a decorator's wrapper(*args)
        function = next(filter(inspect.isfunction, inspect.getclosurevars(function).nonlocals.values()), function)
    bound, others = (signature := inspect.signature(function)).bind_partial(), []
    for name, each in signature.parameters.items():
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            continue
        if re.search(NETWORK_NAME, name) or name == "device":
            bound.arguments[name] = "cpu" if name == "device" else cnn
        elif re.search(r"(?i)gamma|γ|discount|^g$", name):
            bound.arguments.update({name: 0.99} if each.default in (each.empty, None) else {})
        elif each.default is each.empty:
            others.append(name)
    others.sort(key=lambda name: not re.search(r"(?i)batch|series|memory", name))
    bound.arguments.update({name: 10 if re.fullmatch(r"n(_?steps?)?", name) else cnn for name in others[1:]})
    bound.arguments.update(dict.fromkeys(others[:1] or list(signature.parameters)[:1], batch))
    return bound


def rows(name: str, value: Any, width: int) -> Any:
    def listed(each: Any) -> Any:
        return [*map(listed, each)] if isinstance(each, list | tuple) else getattr(each, "tolist", lambda: each)()

    try:
        table = np.array(listed(value), float)
    except (TypeError, ValueError):
        raise InterfaceError("wrong-shape", f"The `{name}` returned are not a table of numbers.") from None
    if table.size and table.shape[1:] != (width,):
        raise InterfaceError(
            "wrong-shape", f"The `{name}` have the shape {table.shape}, not a row of {width} for each series."
        )
    return table


def story(q: Table, batch: list[Series]) -> str:
    def in_words(series: Series) -> str:
        states, actions, rewards, ends = map(list, zip(*series, strict=True))
        values = f"Q({states[0]}) = {show(q[states[0]])}, Q({states[-1]}) = {show(q[states[-1]])}"
        return (
            f"states {states}, actions {actions}, rewards {show(rewards)}, {'not ' * (not ends[-1])}done, with {values}"
        )

    if len(batch) == 1:
        return f"One series: {in_words(batch[0])}"
    return ". ".join(
        f"Series {n}: {in_words(each)}" for n, each in enumerate(batch[:2])
    ) + f". And {len(batch) - 2} more" * (len(batch) > 2)


def timeline(check: Any, rule: Any, wrong: Any, run: Any) -> Timeline | None:
    """Only where the return itself is wrong, and not where it is right but misplaced, added on or never stored."""
    q, batch = map(check.built(wrong).get, ("q", "batch"))
    for (_, key, number, action, *_), due, yours in (each for each in check.faults(rule, wrong) if each.path[3:]):
        is_an_entry = key == "'targets'" and isinstance(due, float) and isinstance(yours, int | float)
        if is_an_entry and action == (series := batch[number])[0].action and len(series) < 6:
            row, own = wrong.outputs["result"][key][number], [q[step.state][action] for step in series]
            if np.isclose(due, [*row, yours - own[0]]).any() or np.isclose(yours, [own[0], own[-1]]).any():
                return None
            terms = [(f"reward {k}", step.reward, 0.99**k) for k, step in enumerate(series[:-1])]
            rest, weight = due - sum(value * weight for _, value, weight in terms), 0.99 ** len(terms)
            last = "last reward" if series[-1].done else "max Q"
            return Timeline(
                "What the return is made of", [*terms, (last, round(rest / weight, 6), weight)], due, show(yours)
            )
    return None


def charge(entry: tuple[Any, ...], q: Table, batch: list[Series]) -> list[str]:
    """A return is worth nothing when it is paired with the wrong state."""
    if not entry[1:]:
        return [*trace.parts]
    first, is_done = batch[entry[1]][0], batch[entry[1]][-1].done
    its_return = DONE if is_done else NOT_DONE
    return [INPUT, its_return] if entry[0] == "inputs" else [its_return if entry[2:] == (first.action,) else OTHERS]


trace, lab.picture = eligibility_trace, timeline
lab.supply("cnn", "cnn", like=NETWORK_NAME)
INPUT, OTHERS = "Each series' input is its first state", "The other actions keep the network's values"
NOT_DONE, DONE = "The return of a series that is not done is right", "The return of a series that is done is right"
trace.parts, trace.charge = {INPUT: 1, OTHERS: 1, NOT_DONE: 4, DONE: 4}, charge
trace.via, trace.story, trace.sizes, trace.tolerance = call, story, {"series": (1, 5), "n": (1, 14)}, 4e-6
Q: Table = [[2.0, 5.0], [-4.0, 8.0], [7.0, 3.0], [-6.0, -3.0]] + [[9, 1]] * 8
trace.examples = [
    {"q": Q, "batch": [[Step(1, 1, first + 0.0, False), Step(0, 0, second + 0.0, False), Step(last, 0, 10.0, done)]]}
    for first, second, last, done in ((1, 2, 2, False), (1, 2, 2, True), (100, -100, 2, False), (1, 2, 3, False))
]
LESSON = [[Step(k, k % 2, k * 7 % 5 - 1, done and k == 10) for k in range(11)] for done in (False, True)]
trace.also_cases = [{"q": Q, "batch": [*LESSON, *(each[k % 10 :][:2] for k in range(64) for each in LESSON)]}]

trace.convention(
    "lesson",
    "A finished series starts from 0, as in the lesson. That is accepted, but it loses the last reward, often the "
    "only one that says how the episode ended: rewards 1, 2, 10 give 2.98 where the paper gives 12.781.",
    edit=("last.reward", "0"),
    mistake=(
        "last-reward-dropped",
        "You start a finished series from 0, which loses its last reward.",
        "This assignment follows the paper: start from `series[-1].reward`.",
    ),
    otherwise=(
        *("paper", "A finished series starts from its last reward, as in the paper.", "last-reward-kept"),
        *(
            "You start a finished series from its last reward.",
            "This assignment follows the lesson, which starts it from 0.",
        ),
    ),
)


def bootstraps_past_the_end(behaviour: Any) -> bool:
    """Raise only the last state's values. If the return of a finished series moves with them, it bootstraps."""
    ended = next(each for each in behaviour.calls if each.inputs["q"] == Q and each.inputs["batch"][0][-1]["items"][3])
    low, high = (behaviour.seen(behaviour.again(ended, {"q": [*Q[:2], [7 + by, 3 + by], *Q[3:]]})) for by in (0, 100))
    return np.isclose(low["targets"][0], high["targets"][0], atol=0.01).tolist() == [True, False]  # type: ignore[no-any-return]


def trains_the_last_state(behaviour: Any) -> bool:
    lasts = ([series[-1].state for series in behaviour.check.built(each)["batch"]] for each in behaviour.calls)
    return [*lasts] == [behaviour.seen(each)["inputs"] for each in behaviour.calls]


BEST, FOLD, STEPS, STORE = (
    "max(q[last.state])",
    "step.reward + gamma * total",
    "series[:-1]",
    "row[first.action] = total",
)
trace.mistake(
    "no-write-back",
    "The targets are the network's own values. The return never reaches the row.",
    "Store it: `target[series[0].action] = the return`, and append that same row.",
    edit=(STORE, "pass"),
    sign=lambda b: all(
        any(np.allclose(row, each.inputs["q"][n]) for n in range(STATES))
        for each in b.calls
        for row in b.seen(each)["targets"] or [9e9]
    ),
)
trace.mistake(
    "wrong-state-nudged",
    "You train the last state of the series.",
    "The rewards followed the first action in the first state. Use `series[0].state`, and that state's row of values.",
    edit=[("first.state", "last.state"), ("inputs.append(X)", "inputs.append(last.state)")],
    sign=trains_the_last_state,
)
trace.mistake(
    "wrong-state-nudged",
    "Your target row holds the values of the last state, not the first.",
    edit=("q[first.state]", "q[last.state]"),
)
trace.mistake(
    "discount-in-terminal",
    "You add the network's value of the last state even when the series is done, though nothing follows the end.",
    "Start from max Q of the last state only when `series[-1].done` is false.",
    edit=("last.done", "False"),
    sign=bootstraps_past_the_end,
)
trace.mistake(
    "done-from-first-step",
    "You read `done` from the first step, where it is false unless that is the only step.",
    "Only the last step can be done: `series[-1].done`. Note that -0 is 0.",
    edit=("last.done", "first.done"),
    implies="discount-in-terminal",
)
trace.mistake(
    "no-bootstrap",
    "A series that is not done gets nothing for what follows it.",
    "Start its return from max Q of the last state.",
    edit=[("last.done", "True"), (BEST, "0")],
)
trace.mistake(
    "bootstraps-from-first-state",
    "You bootstrap from the first state's values.",
    "What follows the series is valued by its last state.",
    edit=(BEST, "max(q[first.state])"),
)
trace.mistake(
    "maximum-over-both-states",
    "You take the maximum over the values of the first and the last state together.",
    "Take it over the last state's row alone.",
    edit=(BEST, "max(q[first.state] + q[last.state])"),
)
trace.mistake(
    "bootstrap-not-the-maximum",
    "You bootstrap from the value of the action taken in the last step.",
    edit=(BEST, "q[last.state][last.action]"),
)
for how, power in {
    "not at all": "1 - n",
    "once, however far ahead it lies": "2 - n",
    "once too often": "1",
    "ten times, whatever the length of the series": "11 - n",
}.items():
    trace.mistake(
        "bootstrap-discounted-wrongly",
        f"The value that the return starts from is discounted {how}.",
        "It lies n steps ahead, so its weight is γⁿ. Folding backwards from it gives that by itself.",
        edit=[
            (start, f"({start}) * gamma ** ({power.replace('n', 'len(series)')})")
            for start in (BEST, "X if last.done else Y")
        ],
    )
FOLDED = "Fold over all steps but the last: `series[:-1]`."
trace.mistake(
    "last-step-counted-twice",
    "You fold in the last step's reward as well, though the value that you start from already stands for that step.",
    FOLDED,
    edit=(STEPS, "series"),
)
for what, steps in {
    "The first step's reward is missing": "1:-1",
    "The last reward but one is missing": ":-2",
    "All but the first reward are missing": ":-1][:1",
    "The first reward is missing, and the last step's is taken in": "1:",
}.items():
    trace.mistake("step-left-out", f"{what}.", FOLDED, edit=(STEPS, f"series[{steps}]"))
trace.mistake(
    "wrong-discount",
    "Your discount is {constant}.",
    "This lab uses γ = 0.99.",
    edit=("gamma", "constant"),
    constant=(0.001, 0.9999),
)
trace.mistake("reward-discounted", edit=(FOLD, "gamma * (step.reward + total)"))
trace.mistake(
    "return-added-to-itself",
    "Each step adds to the return where it should replace it.",
    "Use `=`, not `+=`: the right side already holds the return so far.",
    edit=(FOLD, f"total + {FOLD}"),
)
trace.mistake(
    "return-added-to-row",
    "You add the return to the network's value.",
    "The return is the target itself, so it replaces that entry. Training does the nudging.",
    edit=(STORE, STORE.replace("=", "+=")),
)
for where, action in {
    "the last step's action": "last.action",
    "action 0, always": "0",
    "the last action, always": "-1",
    "the action with the highest value": "argmax(row)",
}.items():
    trace.mistake(
        "wrong-action-nudged",
        f"The return goes to {where}.",
        "It is the first action that led to these rewards: `series[0].action`.",
        edit=("first.action", action),
    )
OWN_VALUES = "Start from the network's own values for the first state, so that only the action taken has an error."
trace.mistake(
    "other-actions-changed",
    "The actions that were not taken get the target 0.",
    OWN_VALUES,
    edit=("list(X)", "[0] * ACTIONS"),
)
trace.mistake(
    "other-actions-changed", "Every action gets the return as its target.", edit=("list(X)", "[total] * ACTIONS")
)
for what, edit in {
    "Only the first series of the batch comes back": ("batch", "batch[:1]"),
    "Only the last series of the batch comes back": ("batch", "batch[-1:]"),
    "Only the last series' input comes back": ("inputs.append(X)", "inputs = [X]"),
    "Only the last series' target comes back": ("targets.append(X)", "targets = [X]"),
    "A row comes back for each step, not for each series": ("batch", "[each for each in batch for _ in each[1:]]"),
    "A series of one step never gets its return": (
        STORE,
        "row[first.action] = total if series[1:] else row[first.action]",
    ),
}.items():
    trace.mistake(
        "wrong-indentation",
        f"{what}.",
        "Store and append once for each series, and return after the loop over the batch.",
        edit=edit,
    )
trace.omit(
    "fixed-discount", "no-write-back", "no-bootstrap", "reward-discounted", "whole-numbers-only", "wrong-indentation"
)
