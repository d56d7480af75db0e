"""Q-learning as a whole training function (Sutton and Barto, 2018, section 6.5)."""

from grader.authoring import Lab
from grader.labs.q_learning import q_learning

lab = Lab("q-learning-loop", "Write a whole training loop: Q-learning", lesson=8)
lab.loop("q_learning", q_learning, other_names=["train"])
