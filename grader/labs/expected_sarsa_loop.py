"""Expected Sarsa as a whole training function (Sutton and Barto, 2018, section 6.6)."""

from grader.authoring import Lab
from grader.labs.expected_sarsa import expected_sarsa

lab = Lab("expected-sarsa-loop", "Write a whole training loop: Expected Sarsa", lesson=10)
lab.loop("expected_sarsa", expected_sarsa)
