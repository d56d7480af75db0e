"""n-step Q-learning targets. The lab provides the network, `cnn`."""

import numpy as np


def eligibility_trace(batch):
    gamma = 0.99
    inputs = []
    targets = []
    for series in batch:
        first, last = series[0], series[-1]
        values = cnn(np.array([first.state, last.state], dtype=np.float32))
        total = last.reward if last.done else values[1].max()
        for step in reversed(series[:-1]):
            total = step.reward + gamma * total
        target = values[0]
        target[first.action] = total
        inputs.append(first.state)
        targets.append(target)
    return np.array(inputs, dtype=np.float32), np.array(targets)
