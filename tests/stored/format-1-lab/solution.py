import numpy as np
def discounted_returns(rewards, gamma):
    """An array whose entry t is the discounted sum of the rewards from step t on."""
    ### BEGIN SOLUTION
    returns, following = np.zeros(len(rewards)), 0.0
    for t in reversed(range(len(rewards))):
        following = rewards[t] + gamma * following
        returns[t] = following
    return returns
def td_update(values, state, reward, next_state, done, alpha, gamma):
    """Move the value of `state` towards its target, in place. Nothing follows a step that is `done`."""
    ### BEGIN SOLUTION
    target = reward if done else reward + gamma * values[next_state]
    values[state] += alpha * (target - values[state])
