"""Which counterexamples are fair."""

from autograder import domain

from ..matrices import has_clear_rank


@domain("repeated_predictions")
def designs_are_well_posed(Xs, ys, X_test, lam):
    return all(map(has_clear_rank, Xs))


@domain("weight_covariance")
def design_is_well_posed(X, noise_var, lam):
    return has_clear_rank(X)
