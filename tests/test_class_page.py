"""The class's pages, in headless Chromium."""

import re
import shutil
import statistics
from collections import Counter
from unittest.mock import patch

import pytest
from classes import fill_in, grade_here, judged_once, read_csv, results
from helpers import TD0, edited, notebook
from playwright.sync_api import sync_playwright
from untidy import HOSTILE, TOML, untidy_class

from grader.classroom.reteach import for_instructor

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
SHOWN = "#students tbody tr:visible"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """An untidy class of 120, in which most written answers and some exercises have been marked by hand."""
    folder, (files, gradebook) = tmp_path_factory.mktemp("class"), untidy_class(120)
    grade_here(folder, files, labs=[], toml=TOML, gradebook=gradebook)
    rows = enumerate(read_csv(folder / "out/marks.csv"))
    chosen = [(n, row) for n, row in rows if (n % 9 if row["item"] == "why" else n % 23 == 0)]
    fill_in(
        folder / "out", {(row["student"], row["item"]): {"points": str(min(n % 11 / 2 + 2, 5))} for n, row in chosen}
    )
    (folder / "said").write_text(grade_here(folder, {}, labs=[], toml=TOML, gradebook=gradebook), "utf-8")
    return folder / "out"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, out):
    """No page may fail, run a student's script or use the network."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog) or dialog.dismiss())
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
    page.goto((out / "index.html").as_uri())
    yield page
    page.close()
    assert not faults


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_text_contents()]


def counted(page, selector):
    return {text.partition(" ")[2]: int(text.partition(" ")[0]) for text in texts(page, selector)}


def cells(page, rows):
    return page.locator(rows).evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.textContent.trim()))")


def listed(page):
    """The ids of the students that the filters let through."""
    return {re.findall(r"\d+", row[0])[-1] for row in cells(page, "#students tbody tr:not([hidden])")}


def test_every_count_agrees_with_the_spreadsheets(page, out):
    grades = {row["student_id"]: row for row in read_csv(out / "grades.csv")}
    upload = {row["ID"]: row for row in read_csv(out / "upload.csv") if row["ID"]}
    handed_in = {id for id, row in grades.items() if row["submission"]}
    graded = {id for id, row in grades.items() if row["status"] == "graded"}
    finals = {id: float(row["final_score"]) for id, row in grades.items() if row["final_score"]}
    uploaded = {id: float(row["TD (1)"]) for id, row in upload.items() if row["TD (1)"] not in ("", "EX")}
    tiles = {
        "Handed in work": handed_in,
        "Graded": graded,
        "Not graded": handed_in - graded,
        "Handed in nothing": upload.keys() - handed_in,
        "With a final mark": finals.keys(),
        "With full marks": {id for id in finals if finals[id] == 25},
        "With a mark in upload.csv": uploaded.keys(),
    }
    others = {
        "Everyone": grades.keys() | upload.keys(),
        "Late": {id for id, row in grades.items() if row["days_late"] != "0"},
        "Excused": {id for id, row in upload.items() if row["TD (1)"] == "EX"},
        "With answers to mark": graded - finals.keys(),
        "Not graded, and given no mark": handed_in - graded - finals.keys(),
        "Adjusted by hand, or overridden": {"1001", "1002", "1004"}
        | {row["student_id"] for row in read_csv(out / "marks.csv") if row["points"] and row["item"] != "why"},
        "Not matched with the gradebook": grades.keys() - upload.keys(),
    }
    assert counted(page, ".tiles a") == {title: len(ids) for title, ids in tiles.items()}
    full, ungraded = len(tiles["With full marks"]), len(handed_in - graded)
    said = (out.parent / "said").read_text("utf-8")
    assert said.startswith(f"{len(handed_in)} submissions: {full} with full marks, {ungraded} not graded.")
    for title, ids in (tiles | others).items():
        page.get_by_label("Show").select_option(label=f"{title} ({len(ids)})")
        assert ids and listed(page) == set(ids), title
    for title, count in counted(page, "[id^=look-]:not(#look-passed-over) > summary").items():
        page.get_by_label("Show").select_option(label=f"{title} ({count})")
        assert len(listed(page)) == count == page.locator("[id^=look-]", has_text=title).locator("li").count()

    page.get_by_label("Show").select_option("")
    for name, _, score, final, _ in cells(page, "#students tbody tr"):
        id = re.findall(r"\d+", name)[-1]
        assert name.startswith(upload[id]["Student"] if id in upload else "stranger")
        assert [score, final] == [grades.get(id, {}).get(column, "") for column in ("score", "final_score")]
        assert id not in uploaded or uploaded[id] == pytest.approx(4 * float(final))

    assert float(page.inner_text("#median")) == pytest.approx(statistics.median(finals.values()))
    bins = Counter(int(final * 10 / 25) for final in finals.values())
    assert [int(row[1]) for row in cells(page, "#histogram tbody tr")] == [bins[n] for n in range(10, -1, -1)]
    marked = sum(bool(grades[id]["why"]) for id in handed_in)
    assert texts(page, "#questions + ul li") == [f"why: {marked} of {len(handed_in)} marked"]

    mistakes = Counter(id for row in grades.values() for id in row["mistakes"].split("; ") if id)
    assert counted(page, ".mistake h3") == mistakes
    for mistake, count in mistakes.items():
        page.get_by_label("Mistake").select_option(label=f"{mistake} ({count})")
        assert listed(page) == {id for id, row in grades.items() if mistake in row["mistakes"].split("; ")}


def test_each_form_of_a_mistake_and_each_labs_exercise_is_counted_apart(page, out):
    graded = [choice["file"] for row in results(out) for choice in row["choices"] if choice["lab"] == "q-learning"]
    listings = [(out / row["feedback"].replace("feedback/", "review/")).read_text("utf-8") for row in results(out)]
    forms = counted(page, ".mistake:has-text('bootstrap-not-the-maximum') > details > summary")
    assert forms == {
        f"They take the {word} of the actions' values. In q-learning.agent_step": sum(
            f"self.discount * self.q[state].{method}()" in listing for listing in listings
        )
        for word, method in [("lowest", "min"), ("mean", "mean"), ("sum", "sum")]
    }
    assert re.search(r"In \S+step \(\d+\), \S+step \(\d+\)", texts(page, ".mistake:has-text('no-discount') summary")[0])
    statuses = Counter((f"{e['lab']}.{e['name']}", e["status"]) for row in results(out) for e in row["exercises"])
    exercises = cells(page, "#exercises tbody tr")
    for name, passed, wrong, missing, ungraded in exercises:
        due = statuses[name, "passed"], statuses[name, "failed"] + statuses[name, "error"], statuses[name, "missing"]
        assert (int(passed), int(wrong), int(missing)) == due
        assert int(ungraded) == sum(bool(row["submission"]) for row in results(out)) - sum(due)
    assert len(exercises) == 4 and sum(map(int, exercises[-1][1:4])) == len(graded)
    assert sum(counted(page, ".behaviour > summary").values()) == sum(
        each["status"] in ("failed", "error") and not each["mistakes"]
        for row in results(out)
        for each in row["exercises"]
    )


def test_search(page, out):
    names = {row["ID"]: row["Student"] for row in read_csv(out / "upload.csv") if row["ID"]}
    for typed, part in [("MULLER", "Müller"), ("lukasz", "Łukasz"), ("sOren", "Søren"), ("oneil", "O'Neil")]:
        page.get_by_label("Search").fill(typed)
        assert listed(page) == {id for id, name in names.items() if part in name} != set()
    page.get_by_label("Search").fill("u1005")
    assert listed(page) == {"1005"}
    for status in ("Not graded", "Graded"):
        page.get_by_label("Search").fill(status.lower())
        assert {row[1] for row in cells(page, SHOWN)} == {status}


def test_from_a_mistake_to_the_line_and_back_by_keyboard(page):
    page.get_by_label("Search").press_sequentially("e")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    page.get_by_role("button", name="Final").press("Enter")
    page.keyboard.press("Enter")
    before = cells(page, SHOWN)
    assert page.get_by_role("status").inner_text().startswith(f"{len(before)} of 121 students · Needs a look")
    assert (finals := [float(row[3] or -1) for row in before]) == sorted(finals, reverse=True)
    page.locator("summary", has_text="They take the lowest").press("Enter")
    page.keyboard.press("Tab")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    line = page.locator("li:has(:target) mark")
    assert line.inner_text().endswith("self.q[state].min()") and 0 < line.bounding_box()["y"] < 720
    assert "You take the lowest" in page.inner_text(".checks")  # although students get only their score
    page.go_back()
    assert cells(page, SHOWN) == before and len(texts(page, "details[open]")) == 1
    assert page.get_by_label("Search").input_value() == "e" and page.locator("[aria-sort=descending]").count() == 1


def test_a_students_other_files_are_there_as_text(page, out):
    page.get_by_label("Search").fill("1015")
    page.locator(f"{SHOWN} a").click()
    assert [text.split()[0].rpartition("/")[2] for text in texts(page, ".file > summary")] == [
        "td0.ipynb",
        "q.py",
        "page.html",
        "plot.png",
    ]
    assert HOSTILE in texts(page, ".file:has-text('page.html') pre")
    assert (out / "review" / page.get_attribute(".file:has-text('plot.png') a", "href")).read_bytes() == b"PNG"
    page.goto(next(out.glob("questions/*")).as_uri())
    assert HOSTILE in texts(page, "article pre")
    assert texts(page, "article a") == [row["student"] for row in read_csv(out / "marks.csv") if row["item"] == "why"]
    assert not [path for path in out.rglob("*.html") if b"<img" in path.read_bytes()]
    assert not [
        cell for path in out.glob("[gm]*.csv") for row in read_csv(path) for cell in row.values() if cell[:1] == "="
    ]


def test_long_lists_are_folded_on_a_screen_and_whole_in_print(page):
    assert page.locator(SHOWN).count() == 100
    page.emulate_media(media="print")
    assert page.locator(SHOWN).count() == 121 and not page.get_by_role("search").is_visible()
    assert page.locator("#look-choice li").first.is_visible()
    page.emulate_media(media="screen")
    assert not page.locator("#look-choice li").first.is_visible()
    page.get_by_role("button", name="Show all 121").press("Enter")
    assert page.locator(SHOWN).count() == 121 and page.locator(f"{SHOWN}:nth-child(101) :focus").count() == 1


def test_on_a_phone_and_to_a_screen_reader(page, out):
    page.set_viewport_size({"width": 360, "height": 700})
    tree = page.locator("#students").aria_snapshot()
    assert 'table "Students"' in tree and 'columnheader "Final"' in tree and "rowheader" in tree
    crashed = next(
        row["feedback"] for row in results(out) if row["exercises"] and row["exercises"][0]["status"] == "error"
    )
    for path in (
        out / "index.html",
        out / crashed,
        out / crashed.replace("feedback/", "review/"),
        *out.glob("questions/*"),
    ):
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_an_even_median_and_a_lab_that_may_be_too_strict(page, tmp_path):
    def judged(submission, settings):
        report = judged_once(submission, settings)
        report.exercises[0].passes_examples = submission.name == "bo.ipynb"
        return report

    wrong = [notebook(edited(TD0, "reward + ", f"{times} * reward + ")) for times in (2, 3)]
    with patch("classes.judged_once", judged):
        grade_here(tmp_path, {"al.ipynb": wrong[0], "bo.ipynb": wrong[1], "cy.py": TD0, "di.py": TD0})
    page.goto((tmp_path / "out/index.html").as_uri())
    assert page.inner_text("#median") == "8.5"
    assert texts(page, ".behaviour:has-text('too strict') .who") == ["bo"] == texts(page, ".behaviour .who")[:1]


def test_a_draft_needs_a_look(page, tmp_path):
    sheet = "Identifier,Full name,Status,Grade,Maximum Grade\n"
    sheet += "Participant 1,Ann Lee,Draft (not submitted),,10\nParticipant 2,Bo Roy,Submitted for grading,,10\n"
    files = {f"{name}_assignsubmission_file/a.py": TD0 for name in ("Ann Lee_1", "Bo Roy_2")}
    grade_here(tmp_path, files, gradebook=sheet)
    page.goto((tmp_path / "out/index.html").as_uri() + "?show=look")
    assert texts(page, "#look-draft li") == ["Ann Lee: a draft"] and listed(page) == {"1"}


def test_the_instructors_voice():
    told = "You ask `your_table` for what it gives you, and your code is yours."
    assert for_instructor(told) == "They ask `your_table` for what it gives them, and their code is theirs."
