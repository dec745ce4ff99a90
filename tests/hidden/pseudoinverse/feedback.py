"""Which counterexamples are fair, and their pictures."""

from autograder import domain, picture

from ..matrices import cancels, has_clear_rank
from ..plots import draw_fit


@domain("gram_is_invertible")
@domain("pseudoinverse")
@domain("another_solution")
def rank_is_clear(X, *_):
    return has_clear_rank(X)


@domain("fit_least_squares")
def is_well_posed(X, y):
    return has_clear_rank(X) and not cancels(X.T, y)


@picture("fit_least_squares")
def fit(got, needed, X, y):
    return draw_fit(got, needed, X, y)
