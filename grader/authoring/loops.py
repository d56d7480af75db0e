"""The exercise of a lab whose students write a whole training function."""

from collections.abc import Mapping
from typing import Any

from grader.authoring.agents import WRONG_START
from grader.authoring.solution import Solution
from grader.drivers.loop import Loop
from grader.mistakes.choices import GREEDY, epsilon_greedy
from grader.mistakes.edits import Swap
from grader.mistakes.mistake import Convention, mistake
from grader.mistakes.rule import Rule
from grader.mistakes.signs import TRANSITION_SIGNS
from grader.mistakes.slips import SLIPS
from grader.mistakes.updates import DISCOUNT_IN_TERMINAL, UPDATES
from grader.shapes.agent import ACTION, ACTIONS_AT_HAND, AT_HAND, MADE
from grader.shapes.choices import Chooses
from grader.shapes.exercise import Exercise
from grader.shapes.loop import EPISODES, STEP, Explores, LoopUpdates, RunsItsEpisodes, Trainings
from grader.shapes.updates import Updates, nothing

# The names that courses give to what a loop is told, whether as a parameter or as a global.
NAMES = {
    "env": "env environment",
    "episodes": "num_episodes n_episodes episodes n_training_episodes total_episodes max_episodes",
    "step_size": "alpha learning_rate lr step_size ALPHA LEARNING_RATE",
    "discount": "gamma discount_factor discount GAMMA",
    "epsilon": "epsilon eps min_epsilon max_epsilon EPSILON",
    "decay_rate": "decay_rate",
    "max_steps": "max_steps",
    "table": "Qtable q_table",
    "states": "state_space n_states num_states nS state_size",
    "actions": "action_space n_actions num_actions nA action_size",
}
ROLES = {name: role for role, names in NAMES.items() for name in names.split()}
UNMASKED = Convention(
    "unmasked",
    "You bootstrap at the end of an episode too. That is exact while the states that end one keep their zeros, as "
    "they do in the usual grid worlds. It fails where an episode can end in a state that others pass through, as in "
    "Blackjack.",
    Swap("done", "False"),
    DISCOUNT_IN_TERMINAL,
    Convention("masked", ""),
)
TIME_LIMIT = mistake(
    "time-limit-taken-as-end",
    "When the time limit cuts an episode off, you learn as if nothing followed.",
    "The world would have gone on. Leave the loop at `terminated or truncated`, but drop the next value only at "
    "`terminated`.",
    ("done", "is_last"),
)
DROPS_THE_LAST = next(each for each in TRANSITION_SIGNS if each.id == "terminal-update-dropped").made_by(
    ("entry += X", "entry += 0 if done else X"), ("entry += X", "entry += 0 if is_last else X")
)
EPISODE_COUNT = mistake(
    "wrong-number-of-episodes",
    "You do not run as many whole episodes as you are asked for.",
    "Reset once for each episode, step until it is over, and return only after the last.",
    sign=bool,
)


def loop_exercise(
    name: str,
    learn: Solution,
    roles: Mapping[str, str] = ROLES,
    constants: Mapping[str, Any] = {},
    points: float = 10,
    is_strict: bool = False,
    needs_mask: bool = False,
    stand_ins: Mapping[str, Any] = {},
) -> Exercise:
    writes = learn.rule().parameters[0]
    rule = learn.rule({writes: "values"}, AT_HAND | ACTIONS_AT_HAND | {"epsilon", "is_last"})
    shape = Trainings(
        Loop(name, tuple(roles.items()), tuple(constants.items()), dict(stand_ins)), rule, writes, is_strict
    )
    catalogue = learn.catalogue([TIME_LIMIT, DROPS_THE_LAST, *UPDATES, *TRANSITION_SIGNS, *SLIPS])
    catalogue["conventions"] = [*learn.conventions, *([] if needs_mask else [UNMASKED])]
    learns = {"It learns from each step by the rule": 0.6 * points}
    table: dict[str, Any] = {"writes": writes, "shown_as": "Q"}
    acting = Rule.of(epsilon_greedy)
    choices = [each for each in GREEDY if each.id != "ties-not-random"]
    checks = [
        RunsItsEpisodes(
            {"It runs each episode to its end": 0.2 * points},
            shape,
            EPISODES,
            Rule.of(nothing),
            library=[EPISODE_COUNT],
            has_line=False,
        ),
        LoopUpdates(learns, shape, STEP, rule, **catalogue, **table),
        Updates(learns, shape, MADE, Rule.of(nothing), library=[WRONG_START], has_line=False, **table),
        (Chooses if is_strict else Explores)(
            {"It acts greedily, and explores": 0.2 * points}, shape, ACTION, acting, library=choices
        ),
    ]
    return Exercise(name, name, checks, {*stand_ins})
