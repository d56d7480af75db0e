"""The cliff-walking world (Sutton and Barto, 2018, example 6.6)."""

from grader.labs.cliff_world.mistakes import NUMBERING, STARTING, STEPPING
from grader.labs.cliff_world.rule import Numbering, Starting, Stepping
from grader.labs.cliff_world.trial import Grids
from grader.labs.kit.lab import Check, Exercise, Lab

SQUARES, STEPS = Grids("squares", actions=False), Grids("steps", actions=True)
STEP_PARTS = {"moves the walker to the right square": 3, "pays the right reward": 1, "ends the episode at the goal": 1}
LAB = Lab(
    "cliff-world",
    "Build the cliff-walking world",
    "CliffWalkEnvironment",
    [
        Exercise("state", [Check({"numbers the squares along the rows": 3}, SQUARES, Numbering, NUMBERING)]),
        Exercise("env_start", [Check({"puts the walker on the start": 2}, SQUARES, Starting, STARTING)]),
        Exercise("env_step", [Check(STEP_PARTS, STEPS, Stepping, STEPPING)]),
    ],
    lesson=3,
    traits={"grid_h", "grid_w"},
)
