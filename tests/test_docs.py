"""The docs' commands and examples work, and their lists are whole."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import generated
import pytest
from helpers import ROOT, TD0, run_grade, write


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


PAGES = ["students", "instructors", "assignment", "gradescope", "making-a-lab", "writing-a-lab"]


@pytest.mark.slow
@pytest.mark.parametrize("page", ["README.md", *(f"docs/{each}.md" for each in PAGES)])
def test_the_commands(tmp_path, page):
    for folder in ("docs", "reference"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    with zipfile.ZipFile(tmp_path / "submissions.zip", "w") as archive:
        archive.writestr("doejane_1234_1_td0.py", TD0)
    write(tmp_path / "gradebook.csv", 'Student,ID,Section,TD (1)\n"Doe, Jane",1234,A,\n')
    write(tmp_path / "assignment.toml", blocks("docs/instructors.md", "toml")[0])
    commands = re.findall(r"(?:^|&& )((?:grade|pytest --grade) .*)", "".join(blocks(page, "sh")), re.MULTILINE)
    scripts = [f"from reference.td0 import TDAgent\n{code}" for code in blocks(page, "python")]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    assert commands
    for command in [*map(str.split, commands), *(["python", "-c", script] for script in scripts)]:
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
        is_the_blank_starter = bool({"td0.ipynb", "returns/handout/returns.ipynb"} & {*command})
        assert done.returncode == is_the_blank_starter and "Traceback" not in done.stderr, (
            command,
            done.stdout,
            done.stderr,
        )


def test_the_readme_shows_real_output():
    command, shown = blocks("README.md", "console")[0].split("\n", 1)
    assert shown in run_grade(*command.split()[2:], cwd=ROOT).stdout


def test_the_starters_and_the_catalogue_are_current():
    stale = [path.name for path, text in generated.files().items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "run python tests/generated.py"


def test_every_link_leads_somewhere():
    pages = [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text("utf-8"))]
    assert links and not [(page.name, link) for page, link in links if not (page.parent / link).exists()]
