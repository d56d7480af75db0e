"""The same assignment for nbgrader and Otter, each in its own environment and its fastest honest set-up.

Both get only a handful of plain asserts. Neither writes feedback pages or uses a container. Each is called in a
long-lived process, so that a batch pays for its imports once.
"""

import json
import os
import subprocess
import sys
import venv

from notebooks import SOLUTION, answer, cell, notebook, small, write

PEER_CLASS = 20  # students in a round; the peers' time for each does not depend on it
VERSIONS = {"nbgrader": "nbgrader==0.9.6", "otter": "otter-grader==7.0.0"}
START = """agent = TDAgent()
agent.agent_init({"policy": np.ones((2, 1)), "discount": 0.99, "step_size": 0.1, "seed": 0})
agent.values[:] = [2, 1]
agent.agent_start(0)
"""
TESTS = {
    "agent_step": START + "agent.agent_step(-1, 1)\nassert np.allclose(agent.values, [1.799, 1])",
    "agent_end": START + "agent.agent_end(-1)\nassert np.allclose(agent.values, [1.7, 1])",
}
# Prints the seconds that the given students took, after the imports, and how many have full marks.
NBGRADER_BATCH = """
import sys, time
from nbgrader.apps import NbGraderAPI
from traitlets.config import Config
config = Config()
config.CourseDirectory.db_url = f"sqlite:///{sys.argv[1]}"
api = NbGraderAPI(config=config)
start = time.perf_counter()
assert api.autograde("td0", sys.argv[2].partition("-")[0] + "-*")["success"]
seconds = time.perf_counter() - start
print(seconds, sum(api.get_submission("td0", student)["score"] == 10 for student in sys.argv[2:]))
"""
OTTER_BATCH = """
import sys, time
from otter.api import grade_submission
start = time.perf_counter()
totals = [grade_submission(f"{student}/td0.ipynb", "autograder.zip", quiet=True).total for student in sys.argv[1:]]
print(time.perf_counter() - start, totals.count(10))
"""


def environment(folder, requirements):
    if not (folder / "ready").exists():
        venv.create(folder, with_pip=True, clear=True)
        run([folder / "bin" / "pip", "install", "--quiet", *requirements], folder)
        (folder / "ready").touch()
    return folder / "bin"


def start(command, folder, stderr=subprocess.DEVNULL):
    """With its own environment first on the path, where the peers look for their tools and their kernel."""
    variables = os.environ | {"PATH": f"{command[0].parent}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.PIPE, stderr=stderr, text=True)


def run(command, folder):
    process = start(command, folder, subprocess.STDOUT)
    output = process.communicate()[0]
    if process.returncode:
        sys.exit(f"{command} failed:\n{output}")


class Nbgrader:
    name = "nbgrader"

    def __init__(self, environments, folder, students):
        self.bin, self.folder = environment(environments / self.name, [VERSIONS[self.name], "numpy"]), folder
        write(folder / "source/td0/td0.ipynb", self.notebook(SOLUTION))
        run([self.bin / "nbgrader", "generate_assignment", "td0"], folder)
        for number in range(students):
            write(folder / f"submitted/{self.student(number)}/td0/td0.ipynb", self.notebook(answer(number)[0]))

    def student(self, number):
        """Named so that one pattern picks out each process's share of a round."""
        return f"r{number // PEER_CLASS}p{number % 2}-{number}"

    def notebook(self, code):
        def marked(id, **kind):
            return {"schema_version": 3, "grade_id": id, "grade": False, "solution": False, "locked": False} | kind

        tests = [cell(test, nbgrader=marked(id, grade=True, locked=True, points=5)) for id, test in TESTS.items()]
        return notebook([cell("import numpy as np"), cell(code, nbgrader=marked("answer", solution=True)), *tests])

    def one(self, number):
        return [self.bin / "nbgrader", "autograde", "td0", "--force", "--student", self.student(number)]

    def batch(self, numbers):
        database = self.folder / f"from-{numbers[0]}.db"  # one each, so that the processes do not wait for a lock
        database.write_bytes((self.folder / "gradebook.db").read_bytes())
        return [self.bin / "python", "-c", NBGRADER_BATCH, database, *map(self.student, numbers)]


class Otter:
    name = "otter"

    def __init__(self, environments, folder, students):
        self.bin, self.folder = (
            environment(environments / self.name, [VERSIONS[self.name], "numpy", "ipykernel"]),
            folder,
        )
        (folder / "tests").mkdir(parents=True)
        for name, test in TESTS.items():
            head = f"from otter.test_files import test_case\nOK_FORMAT = False\nname = {name!r}\npoints = 5\n"
            body = "@test_case()\ndef test(TDAgent, np):\n    " + test.replace("\n", "\n    ")
            (folder / "tests" / f"{name}.py").write_text(head + body)
        (folder / "otter_config.json").write_text(json.dumps({"print_summary": False}))
        run([self.bin / "otter", "generate", "--no-requirements", "--no-environment"], folder)
        for number in range(students):
            write(folder / f"s{number}/td0.ipynb", small(number))

    def one(self, number):
        return [self.bin / "otter", "run", "--no-logo", "--autograder", "autograder.zip", f"s{number}/td0.ipynb"]

    def batch(self, numbers):
        return [self.bin / "python", "-c", OTTER_BATCH, *(f"s{number}" for number in numbers)]
