"""The cliff-walking world."""

MOVES = [(-1, 0), (0, -1), (1, 0), (0, 1)]  # up, left, down, right


class CliffWalkEnvironment:
    def env_init(self, info):
        self.grid_h = info.get("grid_height", 4)
        self.grid_w = info.get("grid_width", 12)
        self.start_loc = (self.grid_h - 1, 0)
        self.goal_loc = (self.grid_h - 1, self.grid_w - 1)
        self.cliff = [(self.grid_h - 1, column) for column in range(1, self.grid_w - 1)]

    def state(self, loc):
        row, column = loc
        return row * self.grid_w + column

    def env_start(self):
        self.agent_loc = self.start_loc
        return self.state(self.agent_loc)

    def env_step(self, action):
        row = self.agent_loc[0] + MOVES[action][0]
        column = self.agent_loc[1] + MOVES[action][1]
        if 0 <= row < self.grid_h and 0 <= column < self.grid_w:
            self.agent_loc = (row, column)
        reward = -1
        if self.agent_loc in self.cliff:
            reward = -100
            self.agent_loc = self.start_loc
        return reward, self.state(self.agent_loc), self.agent_loc == self.goal_loc
