"""Sarsa (Sutton and Barto, 2018, section 6.4)."""

from grader.authoring import Lab, Table, rule

lab = Lab("sarsa", "Learn on-policy with Sarsa", lesson=5)


@rule
def sarsa(
    q: Table,
    state: int,
    action: int,
    reward: float,
    next_state: int,
    next_action: int,
    done: bool,
    step_size: float,
    discount: float,
) -> None:
    target = reward if done else reward + discount * q[next_state][next_action]
    error = target - q[state][action]
    q[state][action] += step_size * error


lab.agent("SarsaAgent", sarsa)
