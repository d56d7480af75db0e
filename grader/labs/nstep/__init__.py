"""The n-step Q-learning target (Mnih et al., 2016, algorithm S2), which its lesson calls `eligibility_trace`."""

import ast
from collections.abc import Callable

from grader.labs.drivers.series import NETWORK_NAME, Network
from grader.labs.kit.lab import Check, Exercise, Lab
from grader.labs.nstep.mistakes import (
    CONVENTIONS,
    MISTAKES,
)
from grader.labs.nstep.rule import Targets
from grader.labs.nstep.trial import Batches
from grader.report.results import Timeline, show
from grader.submission.outline import Outline


def networks(outline: Outline, definition: str) -> dict[str, Callable[[], object]]:
    """The grader's network stands in for `cnn`, and for any other global that plays such a part."""
    reads = outline.reach({definition}, {"cnn"}) - {definition}
    renamed = [name for name in reads if NETWORK_NAME.search(name) and _could_be_network(outline, name)]
    objects = [name for name in renamed if name not in outline.bound or not outline.bound[name].reads_later]
    return dict.fromkeys(["cnn", *(objects if objects or "cnn" in reads else renamed)], Network)


def _could_be_network(outline: Outline, name: str) -> bool:
    if name not in outline.bound:  # left for the grader to supply, unless it is a slip for a `cnn` that exists
        return "cnn" not in outline.bound and name != "nn"
    match outline.bound[name].node:
        case ast.Import() | ast.ImportFrom() | ast.ClassDef() | ast.Assign(value=ast.Constant(int() | float() | str())):
            return False
    return True


def timeline(call: Targets, run: object) -> Timeline:
    index = call.wrong_series()
    series, yours = call.batch[index], call.observed().get(("targets", index, call.batch[index][0].action))
    return Timeline("What the return is made of", call.terms(series), call.n_step_return(series), show(yours))


PARTS = {
    "returns each series' first state as its input": 1,
    "leaves the other actions' values as the network gave them": 1,
    "gives the return of a series that is not done": 4,
    "gives the return of a series that is done": 4,
}
LAB = Lab(
    "nstep",
    "Build n-step Q-learning targets from a replay memory",
    "eligibility_trace",
    [Exercise("eligibility_trace", [Check(PARTS, Batches(), Targets, MISTAKES, CONVENTIONS)])],
    lesson=2,
    traits={"state", "reward", "done"},
    allows_torch=True,
    supply=networks,
    picture=timeline,
)
