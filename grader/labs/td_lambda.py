"""TD(λ), with eligibility traces (Sutton and Barto, 2018, section 12.2)."""

from grader.authoring import Lab, follow_policy, rule

lab = Lab("td-lambda", "Share each error among the states that led to it: TD(λ)", lesson=13)


@rule
def td_lambda(
    values: list[float],
    visited: list[int],  # the states that this episode has left, `state` last
    state: int,
    reward: float,
    next_state: int,
    done: bool,
    step_size: float,
    discount: float,
    lam: float,
) -> None:
    target = reward if done else reward + discount * values[next_state]
    error = target - values[state]
    traces: dict[int, float] = {}
    for age, earlier in enumerate(reversed(visited)):
        traces[earlier] = traces.get(earlier, 0) + (discount * lam) ** age
    for each, trace in traces.items():
        values[each] += step_size * error * trace


td_lambda.convention(
    "replacing",
    "You set a state's trace to 1 on a visit, and do not add 1. These are replacing traces, which are accepted.",
    edit=("traces.get(earlier, 0) + X", "max(traces.get(earlier, 0), X)"),
    mistake=("traces-replaced", "You set a state's trace to 1 on a visit.", "This assignment adds 1 to it."),
    otherwise=("accumulating", "", "traces-accumulated", "You add 1 to the trace.", "This assignment sets it to 1."),
)
td_lambda.mistake(
    "traces-not-cleared",
    "The traces of one episode are still there in the next.",
    "Nothing in a new episode is owed to the last. Set every trace to 0 when an episode ends or begins.",
    edit=("visited", "ever_visited"),
)
td_lambda.mistake(
    "only-one-state-updated",
    "Only the state just left is updated, as in TD(0).",
    "Every state gets its share of the error: step size × error × its trace.",
    edit=[("visited", "[state]"), ("traces.items()", "[(state, traces[state])]")],
)
td_lambda.mistake(
    "wrong-state-nudged",
    "You mark the trace of the state you landed on.",
    "The error teaches you about the state you left, and those before it. Mark the state left, and only then move on.",
    edit=("visited", "[*visited[1:], next_state]"),
)
td_lambda.mistake(
    "trace-decayed-after-marking",
    "The state just left has faded before it gets its first update.",
    "Fade all the traces, then add 1 for the state left, then update.",
    edit=("(discount * lam) ** age", "(discount * lam) ** (age + 1)"),
)
td_lambda.mistake(
    "trace-never-fades", "The traces do not fade.", "They fade by γλ at each step.", edit=("discount * lam", "1")
)
td_lambda.mistake("no-discount", edit=("discount * values[next_state]", "values[next_state]"))
td_lambda.mistake("old-value-not-subtracted", edit=("target - values[state]", "target"))
td_lambda.omit("folded-forwards", "no-discount", "wrong-state-nudged", "state-not-advanced", "wrong-entry-read")

lab.agent(
    "TDLambdaAgent",
    td_lambda,
    table="values",
    memory=["last_state"],
    policy=follow_policy,
    settings={"lambda": [0.6, 1.0, 0.25, 0.0, 0.9]},
)
