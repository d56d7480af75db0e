"""The checks that every tabular agent's `agent_step` gets, given their rules."""

from collections.abc import Sequence

from grader.labs.kit.actions import Acting, Choices, possible_action
from grader.labs.kit.episodes import Steps
from grader.labs.kit.lab import Check
from grader.labs.kit.rule import Entries, Mistake, Rerun
from grader.labs.kit.update import Update
from grader.labs.kit.update_mistakes import NOT_ADVANCED
from grader.report.results import Example, Row, show

UPDATES = "nudges the right entry by the right amount, and no other"
REMEMBERS = "remembers where it is for the next call"
ACTS = "returns an action with the right chances"


def _still_at_start(calls: list[Update], rerun: Rerun) -> bool:
    return all(call.remembered and call.remembered[0] == call.start[0] for call in calls) and any(
        call.left != call.start[0] for call in calls
    )


MEMORY = [
    Mistake(NOT_ADVANCED.id, NOT_ADVANCED.what, NOT_ADVANCED.hint, evidence=_still_at_start),
    Mistake(
        "wrong-state-remembered",
        "What you store as the last state is not the state you landed on, so the next update goes astray.",
        "After the update, store the `state` that was passed in.",
        evidence=lambda calls, rerun: any(call.remembered[0] not in (call.left, call.start[0]) for call in calls),
    ),
    Mistake(
        "action-not-remembered",
        "The action you store is not the one you return, so the next update credits an action that was not taken.",
        "Choose the action once, then store it and return it.",
        evidence=lambda calls, rerun: any(call.remembered[1:] not in ([], [call.left_action]) for call in calls),
    ),
]


def _after_forgetting(update: type[Update]) -> type[Update]:
    class AfterForgetting(update):  # type: ignore[valid-type, misc]
        """The same update, on the calls where the agent is seen to have lost its place."""

        def applies(self) -> bool:
            return bool(self.stale) and update(self.__dict__ | {"stale": False}).applies()

        def samples(self) -> list[object]:
            return []

        def example(self, observed: Entries | None = None) -> Example:
            really = self.left, self.left_action
            rows = [
                Row(f"remembered {what}", "", show(due), show(stored))
                for what, due, stored in zip(("state", "action"), really, self.remembered or self.start, strict=False)
            ]
            return Example(f"Began in state {self.start[0]}, and a later step landed on {self.left}", rows)

    return AfterForgetting


def step_checks(
    steps: Steps,
    update: type[Update],
    mistakes: Sequence[Mistake],
    choices: Choices,
    acting: type[Acting],
    action_mistakes: Sequence[Mistake],
) -> list[Check]:
    return [
        Check({UPDATES: 3}, steps, update, mistakes),
        Check({REMEMBERS: 1}, steps, _after_forgetting(update), MEMORY, may_be_empty=True, has_line=False),
        Check({ACTS: 1}, choices, acting, action_mistakes, has_line=False),
        Check({ACTS: 1}, steps, possible_action(acting), has_line=False),
    ]
