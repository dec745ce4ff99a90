"""A student and an instructor, each in a real JupyterLab."""

import getpass

import pytest
from playwright.sync_api import expect

from tests.support import UPPER

pytestmark = pytest.mark.browser


def test_from_fetch_to_export(released, context, jupyterlab, tmp_path):
    (home := tmp_path / "student").mkdir()
    (home / "nbgrader_config.py").write_text(
        f"c.Exchange.root = {str(released.assignment.course.exchange)!r}\n"
        "c.CourseDirectory.course_id = 'stats'\n"
    )
    address, token = jupyterlab(home)
    student = context.new_page()
    student.goto(f"{address}/lab?token={token}")
    student.get_by_role("menuitem", name="Nbgrader").click()
    student.get_by_role("menuitem", name="Assignment List").click()
    student.locator("#released_assignments_list").get_by_role("button", name="Fetch").click()
    submit = student.locator("#fetched_assignments_list").get_by_role("button", name="Submit")
    expect(submit).to_be_visible()
    (home / "medians/medians.ipynb").write_bytes(released.filled(UPPER, "With *outliers*."))
    submit.click()
    submitted = student.locator("#submitted_assignments_list")
    expect(submitted).to_contain_text("UTC")

    address, token = jupyterlab(released.root)
    instructor = context.new_page()

    def press(url, button, outcome):
        instructor.goto(f"{address}/formgrader/{url}?token={token}")
        instructor.locator(f"td.{button} a").click()
        expect(instructor.locator(".modal-title")).to_have_text(outcome)

    press("manage_assignments", "collect", "Success")
    press("manage_submissions/medians", "autograde", "Success")
    instructor.goto(f"{address}/formgrader/gradebook/medians/medians")
    instructor.goto(address + instructor.get_by_text("Submission #1").get_attribute("href"))
    expect(instructor.get_by_text("With outliers.")).to_be_visible()
    expect(instructor.locator("#median")).to_have_attribute("placeholder", "1")
    for box, text in (("#written", "0.5"), ("#written-comment", "Say why.")):
        with instructor.expect_response(lambda response: response.request.method == "PUT"):
            instructor.locator(box).fill(text)
            instructor.locator(box).blur()
    instructor.screenshot(path=tmp_path / "formgrader.png", full_page=True)
    row = released.export()[getpass.getuser()]
    assert (row["median"], row["written"], row["score"]) == ("1", "0.5", "1.5")
    assert "Say why." in row["comments"]
    press("manage_submissions/medians", "generate-feedback", "Success")
    press("manage_submissions/medians", "release-feedback", "Success")

    student.locator("#refresh_assignments_list").click()
    expect(submitted).to_contain_text("feedback available to fetch")
    submitted.get_by_role("button", name="Fetch Feedback").click()
    submitted.get_by_text("view feedback").click()
    student.locator(".jp-DirListing-item", has_text="medians.html").dblclick()
    page = student.frame_locator(".jp-HTMLViewer iframe").locator("body")
    for words in ("upper middle value", "Say why.", "1.5 / 4"):
        expect(page).to_contain_text(words)
    expect(page).not_to_contain_text("expect_all")
    student.screenshot(path=tmp_path / "assignment_list.png")
