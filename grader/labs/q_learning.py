"""Q-learning (Sutton and Barto, 2018, section 6.5)."""

from grader.authoring import Lab, Table, rule

lab = Lab("q-learning", "Learn the best path with Q-learning", lesson=6)


@rule
def q_learning(
    q: Table, state: int, action: int, reward: float, next_state: int, done: bool, step_size: float, discount: float
) -> None:
    target = reward if done else reward + discount * max(q[next_state])
    error = target - q[state][action]
    q[state][action] += step_size * error


lab.agent("QLearningAgent", q_learning)
