"""The same assignment for nbgrader and Otter, each in its fastest honest set-up.

Both get only a handful of plain asserts. Neither writes feedback pages or uses a container. Each is called in a
long-lived process, so that a batch pays for its imports once.
"""

import json
import venv
from importlib import metadata

from commands import seconds, start
from notebooks import cell, notebook, write
from platformdirs import user_cache_path

PEER_CLASS = 10  # students in a round; the peers' time for each does not depend on it
# Each prints the seconds that the given students took, after the imports, and how many have full marks.
NBGRADER_BATCH = """
import sys, time
from nbgrader.apps import NbGraderAPI
from traitlets.config import Config
config = Config()
config.CourseDirectory.db_url = f"sqlite:///{sys.argv[1]}"
api = NbGraderAPI(config=config)
start = time.perf_counter()
assert api.autograde("lab", sys.argv[2].partition("-")[0] + "-*")["success"]
seconds = time.perf_counter() - start
print(seconds, sum(api.get_submission("lab", student)["score"] == 10 for student in sys.argv[2:]))
"""
OTTER_BATCH = """
import sys, time
from otter.api import grade_submission
start = time.perf_counter()
totals = [grade_submission(f"{student}/lab.ipynb", "autograder.zip", quiet=True).total for student in sys.argv[1:]]
print(time.perf_counter() - start, totals.count(10))
"""


class Peer:
    def install(self, assignment):
        """Each in a small environment of its own, which is kept for the next run. Other packages would slow it."""
        needs = [self.requirement, "numpy", "ipykernel", *["torch"] * ("torch" in assignment.solution)]
        folder = user_cache_path("rl-grader") / "peers" / "+".join(needs)
        self.bin = folder / "bin"
        if not (folder / "ready").exists():
            venv.create(folder, with_pip=True, clear=True)
            pinned = [f"torch=={metadata.version('torch')}" if each == "torch" else each for each in needs]
            seconds([self.bin / "pip", "install", "--quiet", *pinned], folder)
            (folder / "ready").touch()

    def class_seconds(self, round):
        """For each notebook, on two processes, without their start-up."""
        numbers = range(round * PEER_CLASS, (round + 1) * PEER_CLASS)
        processes = [start(self.batch(numbers[half::2]), self.folder) for half in (0, 1)]
        results = [process.communicate()[0].split()[-2:] for process in processes]
        assert sum(int(right) for _, right in results) == PEER_CLASS // 5, results
        return max(float(taken) for taken, _ in results) / PEER_CLASS


class Nbgrader(Peer):
    requirement = "nbgrader==0.9.6"

    def __init__(self, assignment, folder, rounds):
        self.install(assignment)
        self.assignment, self.folder = assignment, folder
        self.source = write(folder / "source/lab/lab.ipynb", self.notebook(assignment.solution))
        seconds([self.bin / "nbgrader", "generate_assignment", "lab"], folder)
        for number in range(rounds * PEER_CLASS):
            write(folder / f"submitted/{self.student(number)}/lab/lab.ipynb", self.notebook(assignment.answer(number)))

    def student(self, number):
        """Named so that one pattern picks out each process's share of a round."""
        return f"r{number // PEER_CLASS}p{number % 2}-{number}"

    def notebook(self, code):
        def marked(id, **kind):
            return {"schema_version": 3, "grade_id": id, "grade": False, "solution": False, "locked": False} | kind

        tests = self.assignment.tests.items()
        cells = [cell(test, nbgrader=marked(id, grade=True, locked=True, points=5)) for id, test in tests]
        return notebook([cell(code, nbgrader=marked("answer", solution=True)), *cells])

    def one(self, number):
        return [self.bin / "nbgrader", "autograde", "lab", "--force", "--student", self.student(number)]

    def batch(self, numbers):
        database = self.folder / f"from-{numbers[0]}.db"  # one each, so that the processes do not wait for a lock
        database.write_bytes((self.folder / "gradebook.db").read_bytes())
        return [self.bin / "python", "-c", NBGRADER_BATCH, database, *map(self.student, numbers)]


class Otter(Peer):
    requirement = "otter-grader==7.0.0"

    def __init__(self, assignment, folder, rounds):
        self.install(assignment)
        self.folder = folder
        (folder / "tests").mkdir(parents=True)
        for name, test in assignment.tests.items():
            head = f"from otter.test_files import test_case\nOK_FORMAT = False\nname = {name!r}\npoints = 5\n"
            (folder / "tests" / f"{name}.py").write_text(f"{head}@test_case()\ndef test(env):\n    exec({test!r}, env)")
        (folder / "otter_config.json").write_text(json.dumps({"print_summary": False}))
        seconds([self.bin / "otter", "generate", "--no-requirements", "--no-environment"], folder)
        for number in range(rounds * PEER_CLASS):
            write(folder / f"s{number}/lab.ipynb", assignment.small(number))

    def one(self, number):
        return [self.bin / "otter", "run", "--no-logo", "--autograder", "autograder.zip", f"s{number}/lab.ipynb"]

    def batch(self, numbers):
        return [self.bin / "python", "-c", OTTER_BATCH, *(f"s{number}" for number in numbers)]
