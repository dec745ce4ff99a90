import io

from bs4 import BeautifulSoup
from rich.console import Console

from autograder.report.class_report import class_report
from autograder.report.feedback import feedback_page
from autograder.report.terminal import details, marks_table

from .samples import every_kind, marked, result_of

MARKUP = "<script>alert(1)</script><img src=x onerror=alert(1)>\x1b[2J[red]"


def test_pages_run_and_fetch_nothing():
    result = every_kind(MARKUP)
    for html in (feedback_page(result, assignment=MARKUP), class_report([result], assignment="a")):
        page = BeautifulSoup(html, "html.parser")
        assert not page.select("script, img, iframe, link[href], [src], [onerror]")
        assert "<script>alert(1)</script>" in page.get_text()


def test_mathematics_is_rendered_in_the_page():
    page = BeautifulSoup(feedback_page(every_kind(), assignment="a"), "html.parser")
    assert "λ" in page.select_one("li.wrong math").get_text()
    assert page.select_one("pre.typed mark").get_text() == "@"


def test_terminal_obeys_no_escape_codes():
    console = Console(file=io.StringIO(), width=200)
    console.print(details(every_kind(MARKUP)), marks_table("a", [every_kind(MARKUP)]))
    assert "\x1b" not in console.file.getvalue()
    assert "[red]" in console.file.getvalue()


def test_report_gives_difficulty_and_discrimination():
    results = [
        result_of(
            a=marked(2 * good), b=marked(2 * good), c=marked(2 * good), odd=marked(2 * (not good))
        )
        for good in [True] * 15 + [False] * 5
    ]
    page = BeautifulSoup(class_report(results, assignment="a"), "html.parser")
    rows = {
        row.select("th, td")[0].get_text(strip=True): row.get_text(" ") for row in page.select("tr")
    }
    assert "25%" in rows["a"]
    assert "1.00" in rows["a"]
    assert "75%" in rows["odd"]
    assert "-1.00" in rows["odd"].replace("−", "-")
