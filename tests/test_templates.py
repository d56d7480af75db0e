"""The starter notebooks, as a student meets them: blank, filled in, and filled in wrongly."""

import nbformat
import pytest
from helpers import ROOT, execute, reference

import grader

# What each lab's experiments must show with the reference: the number of plots, and code run in the kernel afterwards.
EXPERIMENTS = {
    "td0": (
        2,
        """
        by_hand = [-(1 - 0.99**moves) / (1 - 0.99) for moves in range(17, 0, -1)]
        np.testing.assert_allclose(exact[SAFE_PATH], by_hand)
        np.testing.assert_allclose(agent.values[SAFE_PATH], by_hand, atol=0.001)
        np.testing.assert_allclose(estimates(10, [0.5] * 4, [12, 8] * 2), [10, 11, 9.5, 10.75, 9.375])
        np.testing.assert_allclose(estimates(0, 1 / counts[:4], [12, 8] * 2), [0, 12, 10, 32 / 3, 10])
        """,
    ),
    "nstep": (
        1,
        """
        assert np.mean(lengths[:3]) > 30 and (learnt[:, 1] > learnt[:, 0]).all(), (lengths, learnt)
        for curve in [lengths, *(train(seed=seed) for seed in range(1, 5))]:
            assert len(curve) == 40 and np.mean(curve[-10:]) < 13, curve
        """,
    ),
    "cliff-world": (1, "assert not differences and ax.get_title() == 'Total reward -120, and the episode is over'"),
    "q-learning": (1, "assert list(path) == [36, *range(24, 36), 47] and -65 < curve[-5:].mean() < -35"),
    "expected-sarsa": (1, "assert path[-1] == 47 and len(path) > 14 and curve[-5:].mean() > -30"),
    "dyna-q": (1, "assert goals[50][-1] > goals[5][-1] > 2 * goals[0][-1]"),
    "dyna-q-plus": (
        1,
        """
        late = {name: curve[-1] - curve[-501] for name, curve in goals.items()}
        assert late["plain"] < 500 / 11 < 1.3 * 500 / 11 < late["curious"], late  # the long way takes 11 steps
        """,
    ),
}
every_lab = pytest.mark.parametrize("lab", EXPERIMENTS)


def template(lab):
    return ROOT / "student_template" / f"{lab}.ipynb"


def run(lab, folder, answer=None, then=""):
    """Run All in a real kernel, where any traceback fails the test. Returns the text shown and the number of plots."""
    notebook = nbformat.read(template(lab), 4)
    [graded] = [cell for cell in notebook.cells if cell.id == "your-code"]
    graded.source = answer or graded.source
    notebook.cells.append(nbformat.v4.new_code_cell(then))
    execute(notebook, folder)
    shown = [output.get("data", output) for cell in notebook.cells for output in cell.get("outputs", [])]
    text = "\n".join(each.get("text") or each.get("text/plain", "") for each in shown)
    return text, sum("image/png" in each for each in shown)


@pytest.fixture(autouse=True)
def _own_kernel_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.delenv("MPLBACKEND", raising=False)


@every_lab
def test_template_holds_its_own_lab_with_nothing_attempted(lab):
    report = grader.grade(template(lab))
    assert report.score == 0
    assert {(exercise.lab, exercise.status) for exercise in report.exercises} == {(lab, "missing")}

    cells = [cell for cell in nbformat.read(template(lab), 4).cells if cell.cell_type == "code"]
    assert sum(cell.source.count("# YOUR CODE HERE") for cell in cells) == len(report.exercises)
    assert not any(cell.outputs or cell.execution_count for cell in cells)


@every_lab
def test_blank_notebook_runs_to_the_end(lab, tmp_path):
    text, plots = run(lab, tmp_path)
    assert "Score 0/" in text
    assert "Not attempted yet. Fill in" in text
    assert plots == 0


@every_lab
def test_filled_notebook_gets_full_marks_and_shows_what_it_promises(lab, tmp_path):
    expected_plots, findings = EXPERIMENTS[lab]
    text, plots = run(lab, tmp_path, reference(lab), then=findings)
    full_marks = grader.grade(template(lab)).max_score
    assert f"Score {full_marks:g}/{full_marks:g}" in text
    assert plots == expected_plots


@pytest.mark.parametrize(
    ("lab", "right", "wrong", "message", "expected_plots"),
    [
        ("td0", "self.discount *", "self.gamma *", "cannot run on your code yet", 0),
        ("td0", "return self.choose_action(state)", "pass", "cannot run on your code yet", 0),
        ("nstep", "gamma * total", "gamma + 9 * total", "blown up", 1),
        ("q-learning", "+= self.step_size * error", "+= 0", "what your mistake looks like", 1),
        ("dyna-q-plus", "* (target -", "* (target +", "blown up", 1),
    ],
)
def test_wrong_answer_is_drawn_or_explained(lab, right, wrong, message, expected_plots, tmp_path):
    text, plots = run(lab, tmp_path, reference(lab).replace(right, wrong))
    assert message in text
    assert plots == expected_plots
