"""What a test hands to student code either works, or is explained in a whole sentence."""

from tests.judge.graded import course_with, scores


def test_change_to_an_object_that_the_handout_does_not_name_is_told_in_full(tmp_path):
    suite = """
class Cart:
    rate = 2
def test_total(student): assert student.total(Cart()) == 2
"""
    desk = course_with(tmp_path, "def total(cart): return cart.rate", suite)
    result = scores(desk, ada="def total(cart): cart.rate = 3; return 2")["ada"]
    assert result["parts"]["test_total"]["message"] == (
        "Your code changed one of the test's own objects in a way that it should not."
    )
