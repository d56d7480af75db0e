"""Sarsa as a whole training function (Sutton and Barto, 2018, section 6.4)."""

from grader.authoring import Lab
from grader.labs.sarsa import sarsa

lab = Lab("sarsa-loop", "Write a whole training loop: Sarsa", lesson=9)
lab.loop("sarsa", sarsa)
