"""Which counterexamples are fair, and their pictures."""

from autograder import domain, picture

from ..matrices import cancels
from ..plots import draw_fit


@domain("fit_ridge")
@domain("fit_map")
def is_well_posed(X, y, *_):
    return not cancels(X.T, y)


@picture("fit_ridge")
@picture("fit_map")
def fit(got, needed, X, y, *_):
    return draw_fit(got, needed, X, y)
