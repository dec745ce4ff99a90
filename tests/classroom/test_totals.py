"""The course total's rules, on summaries alone."""

from datetime import UTC, datetime, timedelta
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autograder.classroom.rules.totals import course_total
from autograder.course import Course
from autograder.store.records import Student, Summary

DUE = datetime(2030, 1, 1, 23, 59, tzinfo=UTC)


def total_of(marks, settings="", now=DUE, due=DUE, **options):
    """`marks` are pairs of a score, or None for missing work, and its maximum."""
    names = [f"a{number}" for number in range(len(marks))]
    listing = ", ".join(f"{name}: {{}}" for name in names)
    text = f"course_id: c\nletters: {{A: 90, F: 0}}\nassignments: {{{listing}}}\n{settings}"
    summaries = {
        name: Summary(state="missing" if score is None else "graded", total=score, due=due)
        for name, (score, _) in zip(names, marks, strict=True)
    }
    points = {name: most for name, (_, most) in zip(names, marks, strict=True)}
    course = Course.parse(Path(), text.encode())
    return course_total(course, Student("ada"), summaries, points, now, **options)


MARK = st.integers(1, 100).flatmap(lambda most: st.tuples(st.integers(0, most + 5), st.just(most)))


@given(st.lists(MARK, min_size=1, max_size=7), st.integers(0, 4))
def test_drop_lowest_leaves_the_highest_total(marks, number):
    choices = combinations(marks, max(len(marks) - number, 1))
    best = max(sum(got for got, _ in kept) / sum(most for _, most in kept) for kept in choices)
    assert total_of(marks, f"drop_lowest: {number}").percent == pytest.approx(100 * best, abs=0.006)


@pytest.mark.parametrize(
    ("now", "due", "percent"),
    [
        (DUE + timedelta(seconds=59), DUE, 100),
        (DUE + timedelta(seconds=60), DUE, 50),
        (DUE + timedelta(days=900), None, 100),
    ],
)
def test_missing_work_counts_once_its_due_minute_is_over(now, due, percent):
    assert total_of([(10, 10), (None, 10)], now=now, due=due).percent == percent


def test_only_a_final_total_of_an_enrolled_student_has_a_letter():
    marks = [(10, 10), (9, 10)]
    assert total_of(marks).letter == "A"
    assert total_of(marks, enrolment="dropped").letter == ""
    assert total_of(marks, partial=["a1"]).letter == ""
