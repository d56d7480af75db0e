"""One TD(0) class, in which every notebook is distinct and four in five are wrong."""

import base64
import json
import random
from pathlib import Path

SOLUTION = (Path(__file__).parents[2] / "reference" / "td0.py").read_text().partition("\n\n\n")[2]
STEP_WRITE = "        self.values[self.last_state] += self.step_size * error\n        self.last_state"
SLIPS = [
    (STEP_WRITE, STEP_WRITE.replace("self.values[self.last_state] +=", "value = self.values[self.last_state] +")),
    (STEP_WRITE, STEP_WRITE.replace("[self.last_state] +=", "[state] +=")),
    ("error = reward -", "error = reward + self.discount * self.values[self.last_state] -"),
    ("self.discount * self.values[state]", "self.values[state]"),
    ("self.discount * self.values[state]", "0.9 * self.values[state]"),
    ("target - self.values[self.last_state]", "self.values[self.last_state] - target"),
    ("self.discount * self.values[state]", "self.gamma * self.values[state]"),  # a crash
    ("self.discount * self.values[state]", "self.discount**2 * self.values[state]"),  # no name, so a formula
]


def answer(number):
    """Student `number`'s code, and whether it is right."""
    code = SOLUTION if number % 5 == 0 else SOLUTION.replace(*SLIPS[(number - number // 5 - 1) % len(SLIPS)])
    return code.replace("error", f"error_{number}"), number % 5 == 0


def cell(source, kind="code", **metadata):
    made = {"cell_type": kind, "metadata": metadata, "source": source}
    return made | ({"execution_count": None, "outputs": []} if kind == "code" else {})


def notebook(cells):
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 4}


def small(number):
    return notebook([cell("# TD(0)", "markdown"), cell("import numpy as np"), cell(answer(number)[0])])


def real_sized(number):
    """45 cells and 0.5 MB, with magics, absent modules, `%%add_to`, experiments and plots. Five cells are the
    student's own; the others are the template's, as in a real class."""
    chance = random.Random(number)
    header, *methods = answer(number)[0].split("\n    def ")
    cells = [cell("%matplotlib inline\n!pip install tqdm\nimport jdc\nimport numpy as np\nfrom rl_glue import RLGlue")]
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
