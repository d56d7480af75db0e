"""All that an instructor's own lab file needs. These names are stable; the modules behind them are not."""

from grader.labs.drivers.agents import Agent
from grader.labs.kit import st
from grader.labs.kit.agent import step_checks
from grader.labs.kit.control import EPSILON_GREEDY, Q_END, Q_STEP, EpsilonGreedy, choices
from grader.labs.kit.episodes import Endings, Setup, Steps
from grader.labs.kit.lab import Check, Exercise, Lab, Trial
from grader.labs.kit.rule import Mistake, Rule
from grader.labs.kit.update import Update

__all__ = [
    "EPSILON_GREEDY",
    "Q_END",
    "Q_STEP",
    "Agent",
    "Check",
    "Endings",
    "EpsilonGreedy",
    "Exercise",
    "Lab",
    "Mistake",
    "Rule",
    "Setup",
    "Steps",
    "Trial",
    "Update",
    "choices",
    "st",
    "step_checks",
]
