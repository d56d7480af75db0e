"""The exercises of an agent's lab, given its rules."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from grader.authoring.solution import Solution
from grader.drivers.agent import END, START, STEP, Agent
from grader.drivers.bandit import Bandit
from grader.drivers.planner import PLAN, UPDATE_MODEL, Planner
from grader.mistakes import planning
from grader.mistakes.choices import CHOICES, GREEDY
from grader.mistakes.mistake import mistake
from grader.mistakes.rule import Rule
from grader.mistakes.signs import MEMORY_SIGNS, TRANSITION_SIGNS, nothing_changed
from grader.mistakes.slips import SLIPS
from grader.mistakes.updates import DISCOUNT_IN_TERMINAL, NO_WRITE_BACK, UNFLAGGED_ENDS, UPDATES
from grader.report.results import Finding
from grader.sandbox.messages import Failure
from grader.shapes.agent import ACTION, ACTIONS_AT_HAND, AT_HAND, FIRST_ACTION, FORGETFUL, MADE, Lives
from grader.shapes.bandit import Estimates, Pulls, StoresItsChoice
from grader.shapes.check import Check
from grader.shapes.choices import Chooses
from grader.shapes.exercise import Exercise
from grader.shapes.planner import (
    COUNTED,
    PLANNED,
    TOLD,
    PlannedLives,
    PlanningLives,
    Plans,
    Rehearsals,
    ReplaysEnough,
    ThenPlans,
)
from grader.shapes.updates import Updates, nothing

NUDGES = "It nudges the right entry by the right amount, and no other"
REMEMBERS = "It remembers where it is for the next call"
ACTS = "It returns an action with the right chances"
WRONG_START = mistake(
    "wrong-initial-values",
    "A new agent does not start from nothing.",
    "Start every value at 0, and make each table anew for each agent, so that none inherits what another has learnt.",
    sign=bool,
)
START_CHANGES = mistake(
    "start-changes-table",
    "Starting an episode changes what the agent has learnt.",
    "Make the tables once, in `agent_init`. A new episode keeps them.",
    sign=bool,
)
NO_FLAG = [each for each in UPDATES if each.id != "done-reversed"]  # an agent is told of the end by another call
ROWS = frozenset({"row", "row_left", "new_row_left", "state", "next_state", "epsilon", "policy"})


class AgentChecks:
    def __init__(self, shape: Lives, learn: Solution, policy: Solution) -> None:
        self.shape, self._learn, self._policy = shape, learn, policy
        at_hand = AT_HAND | {"lam" if name == "lambda" else name for name in shape.settings}
        at_hand |= ACTIONS_AT_HAND | {"epsilon"} if shape.by_action else set()
        at_hand |= {"tau"} if getattr(shape.driver, "keeps_ages", False) else set()
        self.at_hand = at_hand | ({"visited", "ever_visited"} if shape.driver.keeps_traces else set())
        self.rule = learn.rule({shape.writes: "values"}, self.at_hand)
        self._acting = policy.rule(at_hand=ROWS - ({"policy"} if shape.by_action else {"epsilon"}))

    def updates(self, kind: str, points: float, title: str = NUDGES) -> Check:
        library = [*NO_FLAG, *(UNFLAGGED_ENDS if kind == END else []), *TRANSITION_SIGNS]
        library += SLIPS if self.shape.driver.keeps_traces else []  # elsewhere the recovered formula says more
        return Updates({title: points}, self.shape, kind, self.rule, **self._learn.catalogue(library), **self.table)

    @property
    def table(self) -> dict[str, Any]:
        return {"writes": self.shape.writes, "shown_as": self.shape.driver.table}

    def remembers(self) -> Check:
        options: dict[str, Any] = {
            "library": MEMORY_SIGNS,
            "conventions": self._learn.conventions,
            "may_be_empty": True,
            "has_line": False,
        }
        return Updates({REMEMBERS: 1}, self.shape, FORGETFUL, self.rule, **options, **self.table)

    def acts(self, kind: str) -> Check:
        library = [each for each in CHOICES if kind == ACTION or each.id != "action-for-wrong-state"]
        return Chooses(
            {ACTS: 1}, self.shape, kind, self._acting, **self._policy.catalogue(library), may_be_empty=kind != ACTION
        )

    def leaves_alone(self, parts: Mapping[str, float], kind: str, *tables: str) -> list[Check]:
        library, rule = [WRONG_START if kind == MADE else START_CHANGES], Rule.of(nothing)
        return [
            Updates(
                parts,
                self.shape,
                kind,
                rule,
                library=library,
                has_line=False,
                **(self.table if name == self.shape.writes else {"writes": name}),
            )
            for name in (self.shape.writes, *tables)
        ]


def agent_exercises(shape: Lives, learn: Solution, policy: Solution) -> list[Exercise]:
    """The faults of `agent_init` and `agent_start` are charged to `agent_step`."""
    checks, owner = AgentChecks(shape, learn, policy), shape.driver.target
    step = [
        checks.updates(STEP, 3),
        *(check for kind in (MADE, START) for check in checks.leaves_alone({NUDGES: 3}, kind)),
        checks.remembers(),
        checks.acts(ACTION),
        checks.acts(FIRST_ACTION),
    ]
    return [
        Exercise(STEP, f"{owner}.{STEP}", step, {f"{owner}.{END}"}),
        Exercise(END, f"{owner}.{END}", [checks.updates(END, 5)], {f"{owner}.{STEP}"}, _looks_past_the_end),
    ]


def _looks_past_the_end(failure: Failure, line: str, function: str) -> list[Finding]:
    """A step's line, copied into the end, reads the value of a next state that is not there."""
    reads = rf"[\[(] *{re.escape(failure.name)}\b"
    is_read = re.search(reads, line.partition("=")[2]) and not re.search(reads, line.partition("=")[0])
    is_discounted = re.search(r"(discount\w*|gamma) *\*|\* *(self\.)?(discount|gamma)", function)
    return (
        DISCOUNT_IN_TERMINAL.findings()
        if failure.kind == "NameError" and "state" in failure.name and is_read and is_discounted
        else []
    )


def planner_exercises(
    shape: PlanningLives, learn: Solution, policy: Solution, remember: Solution, plan: Solution, age: Solution | None
) -> list[Exercise]:
    checks, owner = AgentChecks(shape, learn, policy), shape.driver.target
    others = ["model", "tau"] if age else ["model"]
    told = remember.rule({"model": None}, frozenset({"state", "action", "next_state", "reward", "num_actions"}))
    at_hand = frozenset({"model", "old_model", "planning_steps", "step_size", "discount", *shape.settings, *others})
    plans = plan.rule(
        {shape.writes: "values", **{name: name for name in ("state", "action", "next_state", "reward", "done")}},
        at_hand,
    )
    stores, replays = Rehearsals(shape, plans=False), Rehearsals(shape, plans=True)
    planned = PlannedLives(shape)
    replaying = {"It replays the model as Q-learning would": 4}

    def bookkeeping(kind: str) -> list[Check]:
        library = planning.TELLING_THE_END if kind == END else planning.TELLING
        found = [
            Updates(
                {"It tells the model what happened": 1},
                shape,
                TOLD + kind,
                told,
                library=library,
                has_line=False,
                writes="model",
            )
        ]
        if age:
            ageing = age.rule({"tau": None}, frozenset({"state", "action"}))
            found += [
                Updates(
                    {"It ages `tau`, and zeroes the pair taken": 1},
                    shape,
                    kind,
                    ageing,
                    **age.catalogue([]),
                    has_line=False,
                    writes="tau",
                )
            ]
        options: dict[str, Any] = {
            "library": planning.THEN_PLANNING,
            "builds_on_earlier": True,
            "has_line": False,
            "learn": checks.rule,
        }
        then_plans = {"It then plans, by one call of `planning_step`": 1}
        return [*found, ThenPlans(then_plans, planned, PLANNED + kind, plans, **options, **checks.table)]

    unchanged: dict[str, Any] = {"library": [planning.PLANNING_CHANGES_MORE], "has_line": False}
    library = [
        *(each for each in NO_FLAG if each.id not in ("sarsa-target", "state-not-advanced")),
        *UNFLAGGED_ENDS[2:],
        *planning.PLANNING,
    ]
    made: dict[str, list[Check]] = {
        UPDATE_MODEL: [
            Updates(
                {"It stores the latest outcome": 2},
                stores,
                UPDATE_MODEL,
                told,
                **remember.catalogue(planning.REMEMBERING),
                has_line=False,
                writes="model",
            )
        ],
        PLAN: [
            *(Updates(replaying, replays, PLAN, Rule.of(nothing), **unchanged, writes=name) for name in others),
            Plans(replaying, replays, PLAN, plans, **plan.catalogue(library), **checks.table),
            ReplaysEnough(
                {"It replays every pair, as often as it should": 1},
                replays,
                COUNTED,
                Rule.of(nothing),
                library=planning.LONG_PLANNING,
                builds_on_earlier=True,
                has_line=False,
            ),
        ],
        START: [checks.acts(FIRST_ACTION), *checks.leaves_alone({ACTS: 1}, START, *others)],
        STEP: [
            checks.updates(STEP, 3),
            *checks.leaves_alone({NUDGES: 3}, MADE, *others),
            checks.remembers(),
            *bookkeeping(STEP),
            checks.acts(ACTION),
        ],
        END: [checks.updates(END, 3), *bookkeeping(END)],
    }
    made[START][0].may_be_empty = False
    needs = {UPDATE_MODEL: [], PLAN: [UPDATE_MODEL]}
    return [
        Exercise(
            name,
            f"{owner}.{name}",
            each,
            {f"{owner}.{other}" for other in needs.get(name, made) if other != name},
            _looks_past_the_end if name == END else None,
        )
        for name, each in made.items()
    ]


def bandit_exercise(name: str, learn: Solution, policy: Solution, helpers: Mapping[str, str]) -> Exercise:
    shape = Pulls(Bandit(name, "q_values", ("last_action",)), "q_values")
    shape.stand_ins = dict(helpers)
    at_hand = frozenset({"action", "next_action", "reward", "step_size", "arm_count"})
    rule, acting = (
        learn.rule({"q_values": "values", "arm_count": None}, at_hand),
        policy.rule(at_hand=frozenset({"row", "old_row", "epsilon"})),
    )
    library = learn.catalogue([*UPDATES, NO_WRITE_BACK.shown_by(nothing_changed), *SLIPS])
    early = mistake(
        "acts-before-update",
        "You choose the next arm from the estimates as they were before this reward.",
        "Update first, and then choose.",
        ("row", "old_row"),
    )
    learns = {"It updates the estimate of the arm just pulled": 2}
    checks = [
        Estimates(learns, shape, STEP, rule, **library, writes="q_values"),
        StoresItsChoice(
            {REMEMBERS: 1}, shape, FORGETFUL, Rule.of(nothing), library=[MEMORY_SIGNS[2].shown_by(bool)], has_line=False
        ),
        Chooses({ACTS: 1}, shape, ACTION, acting, **policy.catalogue([*CHOICES[:2], early, *GREEDY])),
    ]
    return Exercise(f"{name}.{STEP}", f"{name}.{STEP}", checks, {*helpers})


def lives_for(name: str, learn: Solution, table: str, memory: Sequence[str], settings: Mapping[str, Any]) -> Lives:
    writes, *others = learn.rule().parameters
    return Lives(Agent(name, table, tuple(memory), keeps_traces="visited" in others), writes, settings)


def planning_lives_for(name: str, learn: Solution, keeps_ages: bool, settings: Mapping[str, Any]) -> PlanningLives:
    driver = Planner(name, "q_values", ("past_state", "past_action"), keeps_ages=keeps_ages)
    return PlanningLives(driver, learn.rule().parameters[0], settings)
