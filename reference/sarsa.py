"""Sarsa, for the example of an instructor's own lab."""

import numpy as np


class SarsaAgent:
    def agent_init(self, info):
        self.num_states = info["num_states"]
        self.num_actions = info["num_actions"]
        self.epsilon = info["epsilon"]
        self.step_size = info["step_size"]
        self.discount = info["discount"]
        self.rand_generator = np.random.RandomState(info.get("seed"))
        self.q = np.zeros((self.num_states, self.num_actions))

    def choose_action(self, state):
        if self.rand_generator.rand() < self.epsilon:
            return self.rand_generator.randint(self.num_actions)
        return self.rand_generator.choice(np.flatnonzero(self.q[state] == self.q[state].max()))

    def agent_start(self, state):
        self.prev_state = state
        self.prev_action = self.choose_action(state)
        return self.prev_action

    def agent_step(self, reward, state):
        action = self.choose_action(state)
        target = reward + self.discount * self.q[state, action]
        error = target - self.q[self.prev_state, self.prev_action]
        self.q[self.prev_state, self.prev_action] += self.step_size * error
        self.prev_state, self.prev_action = state, action
        return action

    def agent_end(self, reward):
        error = reward - self.q[self.prev_state, self.prev_action]
        self.q[self.prev_state, self.prev_action] += self.step_size * error
