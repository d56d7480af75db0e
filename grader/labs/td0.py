"""TD(0): evaluating a fixed policy (Sutton and Barto, 2018, section 6.1)."""

from grader.authoring import Lab, follow_policy, rule
from grader.authoring.pictures import cliff_values

lab = Lab("td0", "Evaluate a fixed policy with TD(0)", lesson=3, picture=cliff_values)


@rule
def td0(
    values: list[float], state: int, reward: float, next_state: int, done: bool, step_size: float, discount: float
) -> None:
    target = reward if done else reward + discount * values[next_state]
    error = target - values[state]
    values[state] += step_size * error


lab.agent("TDAgent", td0, table="values", memory=["last_state"], policy=follow_policy, traits={"policy", "values"})
