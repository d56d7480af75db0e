"""Dyna-Q."""

import numpy as np


class DynaQAgent:
    def agent_init(self, info):
        self.num_states = info["num_states"]
        self.num_actions = info["num_actions"]
        self.gamma = info["discount"]
        self.step_size = info["step_size"]
        self.epsilon = info["epsilon"]
        self.planning_steps = info["planning_steps"]
        self.rand_generator = np.random.RandomState(info.get("random_seed"))
        self.planning_rand_generator = np.random.RandomState(info.get("planning_random_seed"))
        self.q_values = np.zeros((self.num_states, self.num_actions))
        self.actions = list(range(self.num_actions))
        self.model = {}

    def choose_action(self, state):
        if self.rand_generator.rand() < self.epsilon:
            return self.rand_generator.randint(self.num_actions)
        return self.rand_generator.choice(np.flatnonzero(self.q_values[state] == self.q_values[state].max()))

    def update_model(self, past_state, past_action, state, reward):
        if past_state not in self.model:
            self.model[past_state] = {}
        self.model[past_state][past_action] = (state, reward)

    def planning_step(self):
        for _ in range(self.planning_steps):
            state = self.planning_rand_generator.choice(list(self.model))
            action = self.planning_rand_generator.choice(list(self.model[state]))
            next_state, reward = self.model[state][action]
            target = reward
            if next_state != -1:
                target += self.gamma * self.q_values[next_state].max()
            self.q_values[state, action] += self.step_size * (target - self.q_values[state, action])

    def agent_start(self, state):
        self.past_state = state
        self.past_action = self.choose_action(state)
        return self.past_action

    def agent_step(self, reward, state):
        target = reward + self.gamma * self.q_values[state].max()
        error = target - self.q_values[self.past_state, self.past_action]
        self.q_values[self.past_state, self.past_action] += self.step_size * error
        self.update_model(self.past_state, self.past_action, state, reward)
        self.planning_step()
        self.past_state = state
        self.past_action = self.choose_action(state)
        return self.past_action

    def agent_end(self, reward):
        error = reward - self.q_values[self.past_state, self.past_action]
        self.q_values[self.past_state, self.past_action] += self.step_size * error
        self.update_model(self.past_state, self.past_action, -1, reward)
        self.planning_step()
