"""TD(0) policy evaluation."""

import numpy as np


class TDAgent:
    def agent_init(self, info):
        self.policy = info["policy"]
        self.discount = info["discount"]
        self.step_size = info["step_size"]
        self.rand_generator = np.random.RandomState(info.get("seed"))
        self.values = np.zeros(len(self.policy))

    def choose_action(self, state):
        return self.rand_generator.choice(len(self.policy[state]), p=self.policy[state])

    def agent_start(self, state):
        self.last_state = state
        return self.choose_action(state)

    def agent_step(self, reward, state):
        target = reward + self.discount * self.values[state]
        error = target - self.values[self.last_state]
        self.values[self.last_state] += self.step_size * error
        self.last_state = state
        return self.choose_action(state)

    def agent_end(self, reward):
        error = reward - self.values[self.last_state]
        self.values[self.last_state] += self.step_size * error
