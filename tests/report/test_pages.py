import io

import pytest
from bs4 import BeautifulSoup
from latex2mathml.converter import convert
from rich.console import Console

from autograder.report.class_report import class_report
from autograder.report.feedback import feedback_page
from autograder.report.markup import mathematics, writing
from autograder.report.terminal import details, marks_table

from .samples import LONG_FORMULAS, every_kind, marked, result_of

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


def text_of(html):
    return " ".join(BeautifulSoup(html, "html.parser").body.get_text().split())


def test_a_mistake_is_told_once_and_in_its_authors_words():
    slip = marked(0, mistake="factor_of_2", hint="It is off by a factor of 2. Look again.")
    bare = marked(0, mistake="not_an_answer", message="Your answer uses w.")
    result = result_of(a=slip, b=bare)
    for html in (feedback_page(result, assignment="a"), class_report([result], assignment="a")):
        text = text_of(html).lower()
        counts = [text.count(words) for words in ("factor of 2", "look again", "uses w", "not an")]
        assert counts == [1, 1, 1, 0]
        assert html.count('class="hint"') == 1


@pytest.mark.parametrize(
    ("text", "formulas"),
    [
        ("costs $5 or $6", 0),
        ("$5-$6", 0),
        ("5$/6$", 0),
        ("US$ 5 or US$ 6", 0),
        ("set $HOME and $PATH", 0),
        ("for $5, since $w$ is small", 1),
        (r"$2x$, $ w + 1 $, $2 \lambda $, $5$ and $$6$$", 5),
    ],
)
def test_money_is_not_mathematics(text, formulas):
    html = writing(text)
    assert html.count("<math") == formulas
    assert formulas or text in html


@pytest.mark.parametrize("latex", LONG_FORMULAS)
def test_long_formula_is_cut_into_pieces_and_loses_no_symbol(latex):
    def symbols(html):
        return [c for c in BeautifulSoup(html, "html.parser").get_text() if c.isalnum()]

    assert mathematics(latex).count("<math") > 2
    assert symbols(mathematics(latex)) == symbols(convert(latex))
