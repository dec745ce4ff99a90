"""A difference is placed at the level of a result where it is."""

from autograder.judge.difference import difference


def test_short_inner_list_is_not_called_the_result():
    short = "a list of the wrong length, with too few items"
    assert difference([[1], [3]], ([1], [2, 3])) == f"returned a list that holds {short}"
    assert difference([3], [2, 3]) == f"returned {short}"
