"""All that a lab's file needs. These names are stable; the modules behind them are not."""

from grader.authoring.inputs import (
    array,
    as_recorded,
    chances,
    discount,
    distribution,
    end_flag,
    end_flags,
    environment,
    epsilon,
    flag,
    generator,
    index,
    instance,
    items,
    mapping,
    network,
    number,
    one_hot,
    one_of,
    optimizer,
    rate,
    record,
    reward,
    seed,
    size,
    step_size,
    tensor,
    whole,
)
from grader.authoring.lab import Lab, epsilon_greedy, follow_policy
from grader.authoring.solution import rule
from grader.drivers.code import InterfaceError
from grader.drivers.packages import np, torch
from grader.mistakes.builtins import any_of, best_actions
from grader.mistakes.choices import mixed
from grader.report.results import Timeline, show
from grader.sandbox.stand_ins import their_globals

Table = list[list[float]]  # a row of action values for each state
Model = dict[tuple[int, int], tuple[int, float]]  # (state, action) → (next state, reward)

__all__ = [
    "InterfaceError", "Lab", "Model", "Table", "Timeline", "any_of", "array", "as_recorded", "best_actions",
    "chances", "discount", "distribution", "end_flag", "end_flags", "environment", "epsilon", "epsilon_greedy",
    "flag", "follow_policy", "generator", "index", "instance", "items", "mapping", "mixed", "network", "np",
    "number", "one_hot", "one_of", "optimizer", "rate", "record", "reward", "rule", "seed", "show", "size",
    "step_size", "tensor", "their_globals", "torch", "whole",
]  # fmt: skip
