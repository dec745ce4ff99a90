from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import linear_model, model_selection, neighbors

from reference import model_selection as reference

SCORING = "neg_mean_squared_error"


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, d = draw(st.integers(2, 12)), draw(st.integers(1, 6))
    k = draw(st.integers(2, min(n, 5)))
    return rng.normal(size=(n, d)), rng.normal(size=n), 10 ** rng.uniform(-2, 2), k


def ridge(lam):
    return linear_model.Ridge(lam, fit_intercept=False)


@settings(max_examples=15)
@given(problems())
def test_estimators_agree_with_scikit_learn(problem):
    X, y, setting, _ = problem
    assert_allclose(reference.Ridge(setting).fit(X, y).coef_, ridge(setting).fit(X, y).coef_)
    smoother = neighbors.KNeighborsRegressor(len(y), weights=lambda r: 1 / (1 + (r / setting) ** 2))
    for ours, theirs in ((reference.Ridge, ridge(setting)), (reference.Smoother, smoother)):
        assert_allclose(ours(setting).fit(X, y).predict(X + 1), theirs.fit(X, y).predict(X + 1))


@settings(max_examples=15)
@given(problems())
def test_validation_agrees_with_scikit_learn(problem):
    X, y, lam, k = problem
    errors = -model_selection.cross_val_score(ridge(lam), X, y, cv=k, scoring=SCORING)
    assert_allclose(reference.cross_validate(partial(reference.Ridge, lam), X, y, k), errors)
    training = np.mean((ridge(lam).fit(X, y).predict(X) - y) ** 2)
    table = reference.validation_table(X, y, [lam, 2 * lam, 9 * lam], k)
    assert_allclose(table.loc[0], [lam, training, errors.mean()])
    assert table["train_mse"].is_monotonic_increasing  # the multiple-choice question


@pytest.mark.parametrize(("lams", "k"), [([1.0], 1), ([1.0], 4), ([0.0], 2), ([], 2)])
def test_input_outside_the_specification_is_refused(lams, k):
    with pytest.raises(ValueError, match="must"):
        reference.validation_table(np.eye(3), np.ones(3), lams, k)
