"""Assignments, and for each a class in which every notebook is distinct and four in five are wrong."""

import base64
import json
import random
import re
from pathlib import Path
from typing import NamedTuple

from grader.catalogue import LabRef, load
from grader.submission.outline import Outline
from grader.submission.read import Cell

PROJECT = Path(__file__).parents[2]


class Assignment(NamedTuple):
    solution: str
    slips: list  # pairs of right and wrong code
    tests: dict = {}  # the peers' asserts, by name  # noqa: RUF012

    def answer(self, number):
        """Student `number`'s code. Every fifth is right."""
        slip = self.slips[(number - number // 5 - 1) % len(self.slips)]
        assert slip[0] in self.solution, slip
        code = self.solution if number % 5 == 0 else self.solution.replace(*slip)
        return re.sub(r"(?<![.\w])(error|target)\b", rf"\1_{number}", code) + f"# {number}\n"

    def small(self, number):
        return notebook([cell("# An assignment", "markdown"), cell(self.answer(number))])


def reference(lab):
    """The graded code of a built-in lab's solved notebook."""
    solved = (PROJECT / "reference" / f"{lab.replace('-', '_')}.py").read_text(encoding="utf-8")
    selected = Outline([Cell(lab, solved)]).select({each.name for each in load(LabRef(lab)).targets}, {"cnn"})
    return re.sub(r'(?m)^ *(#.*|"""(?s:.*?)""")\n', "", "\n".join(each.text for each in selected)) + "\n"


STEP_WRITE = "        self.values[self.last_state] += self.step_size * error\n        self.last_state"
TD_AGENT = """agent = TDAgent()
agent.agent_init({"policy": np.ones((2, 1)), "discount": 0.99, "step_size": 0.1, "seed": 0})
agent.values[:] = [2, 1]
agent.agent_start(0)
"""
TD0 = Assignment(
    reference("td0"),
    [
        (STEP_WRITE, STEP_WRITE.replace("self.values[self.last_state] +=", "value = self.values[self.last_state] +")),
        (STEP_WRITE, STEP_WRITE.replace("[self.last_state] +=", "[state] +=")),
        ("error = reward -", "error = reward + self.discount * self.values[self.last_state] -"),
        ("self.discount * self.values[state]", "self.values[state]"),
        ("self.discount * self.values[state]", "0.9 * self.values[state]"),
        ("target - self.values[self.last_state]", "self.values[self.last_state] - target"),
        ("self.discount * self.values[state]", "self.gamma * self.values[state]"),  # a crash
        ("self.discount * self.values[state]", "self.discount**2 * self.values[state]"),  # no name, so a formula
    ],
    {
        "agent_step": TD_AGENT + "agent.agent_step(-1, 1)\nassert np.allclose(agent.values, [1.799, 1])",
        "agent_end": TD_AGENT + "agent.agent_end(-1)\nassert np.allclose(agent.values, [1.7, 1])",
    },
)
SOLVED = json.loads((PROJECT / "docs/examples/solved.ipynb").read_text(encoding="utf-8"))
TD_UPDATE = (
    "values = np.array([2.0, 1.0])\ntd_update(values, 0, -1.0, 1, {}, 0.1, 0.99)\nassert np.allclose(values, {})\n"
)
MADE = Assignment(
    "\n".join("".join(each["source"]) for each in SOLVED["cells"] if each["source"][0].startswith(("import", "def")))
    + "\n",
    [
        ("values[state] += alpha", "value = values[state] + alpha"),
        ("values[state] += alpha", "values[next_state] += alpha"),
        ("reward if done else ", ""),
        ("gamma * values[next_state]", "values[next_state]"),
        ("gamma * following", "0.9 * following"),
        ("rewards[t] + gamma * following", "gamma * (rewards[t] + following)"),
        ("gamma * following", "discount * following"),
        ("gamma * values[next_state]", "gamma**2 * values[next_state]"),
    ],
    {
        "returns": "assert np.allclose(discounted_returns([1.0, 0.0, 2.0], 0.5), [1.5, 1, 2])",
        "update": TD_UPDATE.format(False, [1.799, 1]) + TD_UPDATE.format(True, [1.7, 1]),
    },
)
DQN_AGENT = """agent = Agent(3, 2, 0)
local, target = agent.qnetwork_local, agent.qnetwork_target
torch.nn.init.constant_(local.layers[-1].bias, 1), torch.nn.init.constant_(target.layers[-1].bias, 3)
"""
DQN = Assignment(
    reference("dqn"),
    [
        ("gamma * (1 - dones) * next_values", "gamma * next_values"),
        ("gamma * (1 - dones) * next_values", "(1 - dones) * next_values"),
        ("tau * local + (1 - tau) * target", "(1 - tau) * local + tau * target"),
        ("self.qnetwork_target(next_states)", "self.qnetwork_local(next_states)"),
    ],
    {
        "soft_update": DQN_AGENT + "agent.soft_update(local, target, 0.25)\nassert target.layers[-1].bias[0] == 2.5",
        "learn": DQN_AGENT
        + "agent.optimizer = optim.SGD(local.parameters(), 0.1)\nstates, ones = torch.ones(2, 3), torch.ones(2, 1)\n"
        + "error = 1 + 0.25 * target(states)[0].max().item() - local(states)[0, 1].item()\n"
        + "agent.learn((states, ones.long(), ones, states, torch.tensor([[0.0], [1.0]])), 0.5)\n"
        + "assert abs(local.layers[-1].bias[1].item() - 1 - 0.2 * error) < 1e-4",
    },
)
small = TD0.small


def cell(source, kind="code", **metadata):
    made = {"cell_type": kind, "metadata": metadata, "source": source}
    return made | ({"execution_count": None, "outputs": []} if kind == "code" else {})


def notebook(cells):
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 4}


def unlike_any_other(number):
    """With a seed of its own, so that it takes other actions than every classmate."""
    return notebook([cell(TD0.answer(number).replace('info.get("seed")', f'info["seed"] + {number}'))])


def real_sized(number):
    """45 cells and 0.5 MB, with magics, absent modules, `%%add_to`, experiments and plots. Five cells are the
    student's own; the others are the template's, as in a real class."""
    chance = random.Random(number)
    header, *methods = TD0.answer(number).split("\n    def ")
    cells = [cell("%matplotlib inline\n!pip install tqdm\nimport jdc\nfrom rl_glue import RLGlue")]
    cells += [cell(f"{header}\n    pass")]
    cells += [cell(f"%%add_to TDAgent\n# {number}\ndef " + method.replace("\n    ", "\n")) for method in methods]
    for index in range(19):
        experiment = cell(
            f"agent = TDAgent()\nagent.agent_init({{'policy': np.ones((48, 4)) / 4, 'seed': {index}}})\n"
            "for episode in range(5000):\n    glue = RLGlue(env, agent)\n    glue.rl_episode(0)\n"
            "    assert np.allclose(agent.values[:3], np.array([0.0, -0.1, 1.5]))\nplt.plot(agent.values)"
        )
        plot = {"image/png": base64.b64encode(chance.randbytes(19_000)).decode()}
        experiment["outputs"] = [{"output_type": "display_data", "metadata": {}, "data": plot}]
        cells += [cell("Some prose about the next experiment. " * 20, "markdown"), experiment]
    return notebook(cells)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=1))
    return path
