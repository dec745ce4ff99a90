"""Which counterexamples are fair, and their pictures."""

from autograder import domain, picture

from ..matrices import cancels, has_clear_rank
from ..plots import draw_fit


@picture("fit_normal_equations")
def fit(got, needed, X, y):
    return draw_fit(got, needed, X, y)


@domain("fit_normal_equations")
def is_well_posed(X, y):
    return has_clear_rank(X) and not cancels(X.T, y)


@domain("mse_loss")
@domain("mse_gradient")
def has_residuals(X, y, w):
    return abs(X @ w - y).max() > 1e-4 * abs(y).max() and not cancels(X.T, X @ w - y)
