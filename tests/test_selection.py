"""Only what the graded names depend on is run, and it ends up as Run All would leave it."""

import textwrap
from importlib.util import find_spec

import pytest
from helpers import TD0, WRONG_STATE, edited, graded, ids, notebook, reference, statuses, step_begins_with, write

import grader
from grader.sandbox.messages import Limits

NEVER = "while True: pass"
NEEDS_ONE = edited(TD0, "reward + ", "ONE * reward + ")
NEEDS_HELPER = edited(TD0, "reward + ", "same(reward) + ")
SPLIT = TD0.index("    def agent_step")
STUB, METHODS = TD0[:SPLIT], textwrap.dedent(TD0[SPLIT:])
NSTEP = reference("nstep")
TORCH = """import torch
from torch.autograd import Variable
import gym
cnn = CNN(gym.make("Doom").action_space.n)
def eligibility_trace(batch):
    rows = []
    for series in batch:
        values = cnn.forward(Variable(torch.stack([torch.from_numpy(series[i].state) for i in (0, -1)])))
        total = 0.0 if series[-1].done else values[1].data.max()
        for step in series[-2::-1]:
            total = step.reward + 0.99 * total
        values[0].data[series[0].action] = total
        rows.append(values[0].data)
    return torch.stack([torch.from_numpy(series[0].state) for series in batch]), torch.stack(rows)
"""

RIGHT = {
    "an experiment": [TD0, "agent = TDAgent()", NEVER, "np.save('x', run(TDAgent))", "assert False", "input()"],
    "locals are not globals": [TD0, "for state in iter(int, 1): target = error = reward = state"],
    "a constant defined after": [NEEDS_ONE, "ONE = 1"],
    "a constant redefined": ["ONE = 5", NEEDS_ONE, "ONE -= 4"],
    "a constant in a branch": ["ONE = 1", "if False: ONE = 2", NEEDS_ONE],
    "a dictionary updated": ["C = {'one': 2}", "C.update(one=3)", "C['one'] -= 2", "ONE = C['one']", NEEDS_ONE],
    "a global set by a function": ["def setup():\n global ONE\n ONE = 1", "setup()", NEEDS_ONE],
    "a value as of the call": ["X = 1", "def f(): return X", "ONE = f()", "X = 2", NEEDS_ONE],
    "a default as of the def": ["X = 1", "def same(r, x=X): return r * x", "X = 2", NEEDS_HELPER],
    "a helper redefined": ["def same(r): return 0", NEEDS_HELPER, "same = lambda r: r"],
    "inheritance": [TD0.replace("TDAgent", "Base"), "class TDAgent(Base): pass"],
    "extending itself": [STUB, "class TDAgent(TDAgent):\n" + TD0[SPLIT:]],
    "a parent patched later": [STUB.replace("TDAgent", "B"), "class TDAgent(B): pass", "%%add_to B\n" + METHODS],
    "a counter": ["calls = 0", step_begins_with("global calls; calls += 1")],
    "a sweep": ["import gym", NEEDS_ONE, f"for ONE in [3, 2, 1]:\n    env = gym.make('x')\n    {NEVER}"],
    "a loop that computes": [
        "ONE = 0",
        "for i in range(9):\n    if i == 2: break\n    half = 0.5\n    ONE += half",
        NEEDS_ONE,
    ],
    "a constant beside an environment": [
        "import gym",
        "C = {'one': 1, 'n': gym.make('x').n - 1}; ONE = C['one']",
        NEEDS_ONE,
    ],
    "an absent type": [
        "from typing import Optional\nfrom course import R",
        edited(TD0, "(self, reward)", "(self, reward: Optional[R])"),
    ],
    "arguments": [
        "import argparse\np = argparse.ArgumentParser()\np.add_argument('--one', default=1)",
        "ONE = p.parse_args().one",
        NEEDS_ONE,
    ],
    "pylab": ["%pylab inline", edited(TD0, "import numpy as np", "")],
    "a near method name": [TD0.replace("agent_end", "agent_ends")],
    "a target network": [
        "target_net = copy.deepcopy(cnn)",
        edited(NSTEP, "values[1].max()", "target_net(last.state).max()"),
    ],
    "a wrapper and a progress bar": [
        "from tqdm import tqdm\ndef timed(f): return lambda *a: f(*a)",
        edited(NSTEP, "def ", "@timed\ndef ", "(batch)", "(batch, cnn)", "in batch", "in tqdm(batch)"),
    ],
    "the last definition": [WRONG_STATE, TD0],
    "add_to": ["import jdc", STUB, "\n%%add_to TDAgent\n" + METHODS],
    "add_to leaves globals": [
        STUB,
        "%%add_to TDAgent\ndef one(): return 1\n" + METHODS.replace("reward + ", "one() * reward + "),
    ],
    "an export": [f"{STUB}\nget_ipython().run_cell_magic('add_to', 'TDAgent', {METHODS!r})"],
    "assignment": [
        STUB,
        METHODS,
        "A = TDAgent",
        "A.agent_step = agent_step",
        "setattr(TDAgent, 'agent_end', agent_end)",
    ],
    "a decorator": [
        STUB,
        "def into(c):\n return lambda f: setattr(c, f.__name__, f)",
        METHODS.replace("def ", "@into(TDAgent)\ndef "),
    ],
    "bare functions": [
        "import numpy as np",
        METHODS.replace("self.choose_action(state)", "np.random.choice(len(self.policy[state]), p=self.policy[state])"),
    ],
    "absent base": [
        "import agent, rl_glue",
        edited(
            TD0, "TDAgent:", "TDAgent(agent.BaseAgent):", "self.policy =", "super().agent_init(info); self.policy ="
        ),
    ],
    "absent star": ["from rl_glue import *", edited(TD0, "TDAgent:", "TDAgent(BaseAgent):")],
    "abstract methods": [
        "from abc import *\nclass B(ABC):\n @abstractmethod\n def x(self): ...",
        edited(TD0, "TDAgent:", "TDAgent(B):"),
    ],
    "a star import": [
        "from numpy import *",
        edited(TD0, "import numpy as np", "", "np.zeros", "zeros", "np.random", "random"),
    ],
    "a guarded import": [
        "try:\n import cupy as np\nexcept ImportError:\n import numpy as np",
        edited(TD0, "import numpy as np", ""),
    ],
    "a shared guard": [
        "try:\n import gym\n import numpy as np\nexcept ImportError:\n pass",
        edited(TD0, "import numpy as np", ""),
    ],
    "a shared import line": [edited(TD0, "import numpy", "import gym, numpy")],
    "magics": [
        "%matplotlib inline\n! pip install x\nfiles = !ls\nnp?",
        "%time ONE = 1",
        "%%capture\n" + NEEDS_ONE,
        "%%bash\nONE=2",
    ],
    "a main guard": [f"{NEEDS_ONE}\nif __name__ == '__main__':\n    ONE = 1\n    {NEVER}"],
    "await": [TD0 + "\nawait something()"],
    "future annotations": [
        "from __future__ import annotations",
        edited(TD0, "(self, reward)", "(self, reward: Undefined)"),
    ],
    "a dataclass": [
        "from dataclasses import dataclass",
        edited(TD0, "class TDAgent:", "@dataclass\nclass TDAgent:\n    x: int = 0"),
    ],
    "syntax errors elsewhere": [
        "def f(:\n pass",
        "print 'x'\n" + TD0 + "\n    def extra(self):\n        (\nfor x in\n",
    ],
    "a written file": ["%%writefile tools.py\ndef same(r): return r", "from tools import same", NEEDS_HELPER],
    "noise": [
        "import warnings\nimport matplotlib.pyplot as plt",
        step_begins_with(
            "print('é' * 9999); warnings.warn('x'); input()", "fig, ax = plt.subplots(); ax.plot([1]); plt.show()"
        ),
    ],
    "a renamed memory": [TD0.replace("last_state", "previous")],
    "a list as the table": [edited(TD0, "np.zeros(len(self.policy))", "[0.0] * len(self.policy)")],
    "float32": [edited(TD0, "len(self.policy))", "len(self.policy), np.float32)")],
    "a near name": [NSTEP.replace("eligibility_trace", "eligiblityTrace")],
    "another name": [NSTEP.replace("eligibility_trace", "make_targets")],
    "the network first": [edited(NSTEP, "(batch)", "(model, batch, gamma)", "cnn(", "model(", "gamma = 0.99", "")],
    "the network renamed": ["policy_net = Absent(3)", edited(NSTEP, "= cnn(", "= policy_net(")],
    "the notebook's own network": [NSTEP, "cnn = train_for_hours()"],
}


@pytest.mark.parametrize("form", RIGHT)
def test_right_work_passes(form):
    report = graded(*RIGHT[form])
    assert report.passed, report


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["ONE = 1", NEEDS_ONE, "ONE = 2"], ["failed", "passed"]),
        ([TD0, "TDAgent.agent_end = lambda self, reward: reward"], ["passed", "failed"]),
        ([edited(TD0, "import numpy as np", "")], ["error", "error"]),
        ([step_begins_with("if state")], ["error", "passed"]),
        ([STUB, "%%add_to TDAgent\n" + METHODS.replace("error = reward -", "error = (reward -")], ["passed", "error"]),
        ([edited(TD0, "self.last_state = state", "1 / 0")], ["error", "passed"]),
        ([edited(TD0, "self.last_state = state", "1 +")], ["error", "passed"]),
        ([NEEDS_ONE, "for ONE in iter(int, 1): pass"], ["timeout", "passed"]),
        ([STUB], ["missing", "missing"]),
        (["import gym", NEEDS_ONE, "for ONE in [1, 2]: gym.make('x').run()"], ["failed", "passed"]),
        (
            [TD0.replace("TDAgent", "B"), "class TDAgent(B): pass", "B.agent_end = lambda self, r: r"],
            ["passed", "failed"],
        ),
    ],
)
def test_a_fault_costs_what_it_touches(cells, expected):
    assert statuses(graded(*cells, limits=Limits(cpu_seconds=0.5))) == expected


def test_the_first_cause_is_shown():
    step = graded("import course", "ONE = course.one()", NEEDS_ONE).exercises[0]
    assert ids(step) == {"missing-module"} and "`course`" in step.mistakes[0].what
    sized = graded("import gym; n = gym.make('x').n", step_begins_with("'text'.startswith(n)")).exercises[0]
    assert ids(sized) == {"missing-module"}
    step = graded("ONE = 1 / 0", NEEDS_ONE).exercises[0]
    assert step.message.startswith("ZeroDivisionError") and step.evidence[0].line.source == "ONE = 1 / 0"


def test_a_syntax_error_names_its_cell_and_line():
    report = graded(STUB, "%%add_to TDAgent\n" + METHODS.replace("error = reward -", "error = (reward -"))
    line = report.exercises[1].evidence[0].line
    assert (line.where, line.line) == ("cell 2", 10) and line.source.startswith("error = (reward")


def test_a_second_definition_and_a_near_name_are_mentioned():
    assert "The last one counts: cell 2" in graded(TD0, WRONG_STATE).exercises[0].notes[0]
    assert graded(TD0.replace("TDAgent", "TdAgent")).notes[0] == "`TdAgent` was graded as `TDAgent`."


@pytest.mark.parametrize(
    "importing", ["from tools import same", "from tools import *", "%run tools.py", "from lib.more import same"]
)
def test_a_helper_beside_the_notebook(tmp_path, importing):
    write(tmp_path / "tools.py", f"import gym\nfrom lib import more\nsame = more.same\n{NEVER}")
    write(tmp_path / "lib/more.py", "from .base import ONE\ndef same(r): return ONE * r")
    write(tmp_path / "lib/base.py", "ONE = 1")
    assert grader.grade(write(tmp_path / "a.ipynb", notebook(importing, NEEDS_HELPER))).passed


@pytest.mark.parametrize("run", ["-i tools.py", "tools", "'lib/my tools.py' --fast", "./tools.ipynb"])
def test_a_file_that_is_run_stands_in_the_place_of_its_line(tmp_path, run):
    tools = f"TWO = ONE + ONE\ndef same(r): return HALF * TWO * r\n{NEVER}"
    for name in ("tools.py", "lib/my tools.py"):
        write(tmp_path / name, tools)
    write(tmp_path / "tools.ipynb", notebook("%run tools.ipynb", tools))
    report = grader.grade(write(tmp_path / "a.ipynb", notebook(f"ONE = 1\n%run {run}\nHALF = 1 / TWO", NEEDS_HELPER)))
    assert report.passed and "was run from beside this file" in report.notes[0]


@pytest.mark.parametrize(
    "cell",
    [
        "# Commented out IPython magic to ensure Python compatibility.\n# %%add_to TDAgent\n"
        + textwrap.indent(METHODS, "# ", lambda line: True),
        "# %%\n# %%add_to TDAgent\n" + METHODS,
        "%%add_to TDAgent\n" + METHODS,
    ],
)
def test_exports_of_add_to_cells(tmp_path, cell):
    assert grader.grade(write(tmp_path / "a.py", f"{STUB}\n{cell}\n\n{NEVER}")).passed


def test_methods_outside_their_class_are_pointed_to():
    assert "cell 2, line 1 is not a method of `TDAgent`" in graded(STUB, METHODS).exercises[0].notes[0]


def test_the_reference_is_no_ones_helper(tmp_path):
    write(tmp_path / "reference/td0.py", TD0)
    assert grader.grade(write(tmp_path / "a.py", "from reference.td0 import TDAgent")).score == 0


@pytest.mark.skipif(not find_spec("torch"), reason="needs torch")
def test_torch():
    assert graded(TORCH).passed
    assert ids(graded(edited(TORCH, "0.99 *", "0.99 +")).exercises[0]) == {"gamma-added"}
