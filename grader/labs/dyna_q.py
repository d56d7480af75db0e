"""Dyna-Q: Q-learning that also replays a learnt model (Sutton and Barto, 2018, section 8.2)."""

from grader.authoring import Lab, Model, Table, any_of, rule
from grader.labs.q_learning import q_learning

lab = Lab("dyna-q", "Plan with a learnt model: Dyna-Q", lesson=11)


@rule
def remember(model: Model, state: int, action: int, next_state: int, reward: float) -> None:
    model[state, action] = next_state, reward


@rule
def plan(q: Table, model: Model, planning_steps: int, step_size: float, discount: float) -> None:
    for _ in range(planning_steps):
        state, action = any_of(model)
        next_state, reward = model[state, action]
        done = next_state == -1
        target = reward if done else reward + discount * max(q[next_state])
        error = target - q[state][action]
        q[state][action] += step_size * error


lab.planner("DynaQAgent", q_learning, remember=remember, plan=plan)
