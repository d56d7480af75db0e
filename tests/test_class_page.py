"""The class page, in headless Chromium."""

import shutil

import msgspec
import pytest
from helpers import TD0, WRONG_STATE, edited, graded, write
from playwright.sync_api import sync_playwright

from grader.classroom.assignment import load_assignment
from grader.classroom.overview import class_page
from grader.classroom.rows import Row
from grader.classroom.students import Student
from grader.report.results import Report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
NO_DISCOUNT = edited(TD0, "self.discount * self", "self")
UNKNOWN = [edited(TD0, "reward + ", f"{twice} + ") for twice in ("2 * reward", "reward + reward")]
VISIBLE = "#students tbody tr:not([hidden])"


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_five_thousand_students(tmp_path):
    reports = [*map(graded, [TD0, NO_DISCOUNT, WRONG_STATE, WRONG_STATE, *UNKNOWN])]
    names = [f"student {number}" for number in range(4999)]
    assignment = load_assignment(None, [])
    rows = [
        Row.of(Student(name, name), msgspec.structs.replace(reports[n % 6]), assignment) for n, name in enumerate(names)
    ]
    rows.append(Row.of(Student("x", "<img src=x onerror=alert(1)>"), Report("x", "unreadable", "Empty."), assignment))
    path = write(tmp_path / "index.html", class_page(rows, ["td0"], 10))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page, requests, errors = browser.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(path.as_uri())
        groups = page.locator("details.group > summary")
        assert groups.locator("> b").all_inner_texts() == ["1666", "833", "1666"]
        assert "wrong-state-nudged" in groups.first.inner_text() and "2·r" in groups.last.inner_text()
        assert page.locator(VISIBLE).count() == 200 and "<img src=x" in page.locator(VISIBLE).first.inner_text()
        for _ in range(2):
            page.get_by_role("button", name="Score").click()
        assert page.locator(f"{VISIBLE} td:nth-child(3)").first.inner_text() == "10"
        page.fill("#search", "4993 no-discount")
        assert page.locator(f"{VISIBLE} a").get_attribute("href") == rows[4993].feedback
        colours = set()
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            colours.add(page.evaluate("getComputedStyle(document.body).color"))
        assert (len(colours), requests, errors) == (2, [path.as_uri()], [])
