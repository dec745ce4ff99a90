"""The feedback page and the class report as Chromium lays them out."""

import re

import pytest

from autograder.report.class_report import class_report
from autograder.report.feedback import feedback_page
from tests.report.samples import every_kind, long_lines

pytestmark = pytest.mark.browser

CUT_OFF = """[...document.querySelectorAll('html, main *')]
    .filter(e => !e.closest('math') && e.clientWidth && e.scrollWidth > e.clientWidth + 1)
    .map(e => e.outerHTML.slice(0, 80))"""
BROKEN_WORDS = """[...document.querySelectorAll('h2:not(.section), tbody th, .name')]
    .flatMap(name => [...name.childNodes]).filter(word => {
        const range = document.createRange();
        range.selectNodeContents(word);
        return range.getClientRects().length > 1;
    }).map(word => word.textContent)"""


def brightness(page, selector, colour):
    style = page.eval_on_selector(selector, f"e => getComputedStyle(e).{colour}")
    return sum(map(int, re.findall(r"\d+", style)[:3])) / 3


def test_pages_fit_a_phone_and_follow_the_theme(context):
    results = [long_lines(), every_kind()]
    pages = [feedback_page(result, assignment="ridge_map") for result in results]
    page = context.new_page()
    for html in (*pages, class_report(results, assignment="ridge_map")):
        page.set_content(html)
        for media, width in (("print", 718), ("screen", 360)):
            page.emulate_media(media=media, color_scheme="dark")
            page.set_viewport_size({"width": width, "height": 740})
            assert page.evaluate(CUT_OFF) == []
            assert page.evaluate(BROKEN_WORDS) == []
            assert (brightness(page, "body", "backgroundColor") < 50) == (media == "screen")
    assert brightness(page, "figure svg", "backgroundColor") == 255
    assert brightness(page, "figure svg", "color") < 50


def test_a_tall_part_begins_on_the_first_sheet(context):
    result = every_kind()
    result.parts = {"fit_ridge": result.parts["fit_ridge"]}
    page = context.new_page()
    page.set_content(feedback_page(result, assignment="ridge_map"))
    page.emulate_media(media="print")
    # Columns are filled by the same rules as sheets. The part fits one, but not below the header.
    page.set_viewport_size({"width": 1400, "height": 740})
    page.add_style_tag(content="main { max-width: none; columns: 2; column-fill: auto }")
    height = page.locator(".part").bounding_box()["height"]
    page.add_style_tag(content=f"main {{ height: {height + 30}px }}")
    assert page.locator(".hint").bounding_box()["x"] < 700
