# %% [markdown]
# # Model selection
#
# Ridge regression has a knob, $\lambda$, and the training error always votes for turning it to 0. To
# set it well you need the error on data that the model has not seen, and you have no data to spare.
# Cross-validation gets round this by letting every example take a turn as the unseen one. You will
# build the whole tool chain: an estimator, the loop that tests it, a table and a plot.
#
# **How to work.** Replace each `raise NotImplementedError()` with your code, then run the examples
# below it. Marks come from hidden tests on other inputs, which check what the docstring says, to
# about seven significant digits, so do not round. Nothing is off limits, and you may reuse your
# answers. You need pandas, but not scikit-learn.
#
# **Throughout:** `X` is $n \times d$ and `y` has length $n$. Both are arrays of integers or floats.
# Nothing adds an intercept by itself, and every function and method leaves its arguments unchanged
# and draws no random numbers.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

# %% [markdown]
# ## 1. An estimator
#
# scikit-learn gives all its models the same three steps, so that one tool can work with any of them:
#
# 1. The constructor stores the settings, and sees no data.
# 2. `fit(X, y)` learns from the data alone, forgetting any earlier fit, and returns the model itself.
#    What it learns goes into attributes whose names end in `_`.
# 3. `predict(X)` gives a prediction for each row.
#
# Here is a model in that style. It predicts a mean of the training targets, in which near examples
# count for more. Leave it as it is: the hidden tests use it too.


# %%
class Smoother:
    """A weighted mean of the targets. An example `width` away has half the greatest weight."""

    def __init__(self, width: float = 1.0) -> None:
        self.width = width

    def fit(self, X: np.ndarray, y: np.ndarray) -> "Smoother":
        self.X_, self.y_ = np.array(X), np.array(y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        squares = ((np.asarray(X)[:, None] - self.X_) ** 2).sum(axis=2)
        weights = 1 / (1 + squares / self.width**2)
        return weights @ self.y_ / weights.sum(axis=1)


# %% [markdown]
# Write ridge regression in the same style. Its weights are
#
# $$ \hat w = \arg\min_w \|Xw - y\|^2 + \lambda \|w\|^2 = (X^\top X + \lambda I)^{-1} X^\top y. $$


# %%
class Ridge:
    """Ridge regression. Every weight is penalised, and two models share nothing."""

    def __init__(self, lam: float = 1.0) -> None:
        """Keep lam > 0 as the attribute `lam`."""
        ### BEGIN SOLUTION
        self.lam = lam
        ### END SOLUTION

    def fit(self, X: np.ndarray, y: np.ndarray) -> "Ridge":
        """Set `coef_` to the d weights for X and y alone, and return this model. n may be below d."""
        ### BEGIN SOLUTION
        self.coef_ = np.linalg.solve(X.T @ X + self.lam * np.eye(X.shape[1]), X.T @ y)
        return self
        ### END SOLUTION

    def predict(self, X: np.ndarray) -> np.ndarray:
        """An array with a prediction for each row of X, from the last fit."""
        ### BEGIN SOLUTION
        return X @ self.coef_
        ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "Ridge"}
example = Ridge(lam=3.0)
assert example.lam == 3.0
assert example.fit(np.array([[1.0], [2.0]]), np.array([8.0, 16.0])) is example
assert_allclose(np.ravel(example.coef_), [5])
assert_allclose(np.ravel(example.predict(np.array([[1.0], [-1.0], [3.0]]))), [5, -5, 15])

# %% [markdown]
# Here are 30 noisy points on a wave, fitted with 25 bumps as features. A small $\lambda$ chases the
# noise, and a large one flattens the wave. Which is best? You can tell, because you can see the truth.


# %%
def wave(x: np.ndarray) -> np.ndarray:
    return np.sin(2 * np.pi * x)


def bumps(x: np.ndarray) -> np.ndarray:
    """25 features, each a Gaussian bump somewhere in [0, 1]."""
    return np.exp(-((x[:, None] - np.linspace(0, 1, 25)) ** 2) / (2 * 0.06**2))


def sample(n: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Noisy points on the wave, in random order."""
    rng = np.random.default_rng(seed)
    x = (rng.permutation(n) + rng.uniform(size=n)) / n
    return x, wave(x) + rng.normal(0, 0.4, n)


# %%
x_seen, y_seen = sample(30, seed=4)
grid = np.linspace(0, 1, 200)
figure, panels = plt.subplots(1, 3, figsize=(11, 3.4), sharey=True, layout="constrained")
for panel, strength in zip(panels, [1e-4, 1, 100], strict=True):
    fitted = Ridge(strength).fit(bumps(x_seen), y_seen)
    panel.plot(x_seen, y_seen, "o", color="gray", markersize=4, label="data")
    panel.plot(grid, wave(grid), "k--", label="truth")
    panel.plot(grid, fitted.predict(bumps(grid)), linewidth=2.5, label="fit")
    panel.set(title=f"λ = {strength:g}", xlabel="x", ylim=(-2.2, 2.2))
panels[2].legend()
plt.show()

# %% [markdown]
# ## 2. Cross-validation
#
# Without the truth, hide some of the data. Cut the rows into $k$ *folds* $F_1, \dots, F_k$. For each
# fold, fit a model $\hat f_{-j}$ to all the other rows, and measure its error on the fold:
#
# $$ e_j = \frac{1}{|F_j|} \sum_{i \in F_j} \bigl(y_i - \hat f_{-j}(x_i)\bigr)^2. $$
#
# The loop need not know what kind of model it is testing. It is handed a function that makes one,
# such as `lambda: Ridge(lam=0.5)`.


# %%
def cross_validate(make_model, X: np.ndarray, y: np.ndarray, k: int) -> np.ndarray:
    """The mean squared error on each of k folds, in order: an array of length k, for 2 ≤ k ≤ n.

    The folds are runs of consecutive rows, with no shuffling. If k does not divide n, the first
    n % k folds have one more row, as np.array_split cuts them. Call make_model() for a new model in
    each fold, since not every model forgets, and use only its fit and predict.
    """
    ### BEGIN SOLUTION
    errors = []
    for fold in np.array_split(np.arange(len(y)), k):
        model = make_model().fit(np.delete(X, fold, axis=0), np.delete(y, fold))
        errors.append(np.mean((np.ravel(model.predict(X[fold])) - y[fold]) ** 2))
    return np.array(errors)
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "cross_validate"}
# All five examples lie at one point, so a Smoother predicts the mean of its training targets.
one_point, five_targets = np.zeros((5, 1)), np.array([0.0, 3.0, 6.0, 4.0, 8.0])
assert_allclose(np.ravel(cross_validate(Smoother, one_point, five_targets, 2)), [15, 13])

# %% [markdown]
# ## 3. A table of results
#
# Now try several values of $\lambda$, and keep two numbers for each: how well the model fits the data
# that it has seen, and how well it predicts data that it has not.


# %%
def validation_table(X: np.ndarray, y: np.ndarray, lams: list[float], k: int) -> pd.DataFrame:
    """A row for each of lams, in the order given, with the index 0, 1, 2, … and these columns:

    lam             the value of λ
    train_mse       the mean squared error on X and y of a Ridge fitted to all of them
    validation_mse  the plain mean of the k errors that cross_validate gives for such a Ridge
    """
    ### BEGIN SOLUTION
    rows = []  # pandas makes a column of each key
    for lam in lams:
        residuals = np.ravel(Ridge(lam).fit(X, y).predict(X)) - y
        errors = cross_validate(lambda lam=lam: Ridge(lam), X, y, k)
        rows.append(
            {"lam": lam, "train_mse": np.mean(residuals**2), "validation_mse": np.mean(errors)}
        )
    return pd.DataFrame(rows)
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "validation_table"}
two_rows = validation_table(np.ones((2, 1)), np.array([0.0, 12.0]), [2.0, 1.0], 2)
assert list(two_rows.columns) == ["lam", "train_mse", "validation_mse"]
assert list(two_rows.index) == [0, 1]
assert_allclose(two_rows.to_numpy(float), [[2, 45, 80], [1, 40, 90]])

# %% [markdown]
# ## 4. The validation curve
#
# Useful values of $\lambda$ span many powers of ten, so they belong on a logarithmic axis.


# %%
def plot_validation_curve(table: pd.DataFrame) -> plt.Axes:
    """Draw a table like validation_table's, whose lam rises, in a new figure. Return the Axes.

    Draw train_mse and validation_mse as two lines against lam, on a logarithmic x-axis. Label both
    axes, and add a legend in which one line's name holds "train" and the other's "validation".
    Colours, markers and anything that you add are up to you. Do not call plt.show().
    """
    ### BEGIN SOLUTION
    _, ax = plt.subplots()
    ax.plot(table["lam"], table["train_mse"], "o-", label="training")
    ax.plot(table["lam"], table["validation_mse"], "o-", label="validation")
    ax.set_xscale("log")
    ax.set_xlabel("λ")
    ax.set_ylabel("mean squared error")
    ax.legend()
    return ax
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "plot_validation_curve"}
made_up = pd.DataFrame({"lam": [0.1, 1, 10], "train_mse": [1, 2, 4], "validation_mse": [5, 3, 6]})
drawn = plot_validation_curve(made_up)
assert drawn.get_xscale() == "log"
assert drawn.get_xlabel() and drawn.get_ylabel()
assert [5, 3, 6] in [list(line.get_ydata()) for line in drawn.get_lines()]
plt.show()

# %% [markdown]
# Back to the wave. Your curves use only the 30 points. The dashed one cheats: it is the error on 5,000
# new points, which in real life you would not have. Does cross-validation find its valley?

# %%
strengths = np.logspace(-3, 2, 16).tolist()
results = validation_table(bumps(x_seen), y_seen, strengths, 10)
chosen = results["lam"][results["validation_mse"].idxmin()]
print(results.iloc[::3].round(3))

x_new, y_new = sample(5000, seed=2)
fits = [Ridge(strength).fit(bumps(x_seen), y_seen) for strength in strengths]
on_new = [np.mean((np.ravel(each.predict(bumps(x_new))) - y_new) ** 2) for each in fits]
panel = plot_validation_curve(results)
panel.plot(strengths, on_new, "k--", label="5,000 new points")
panel.axvline(chosen, color="gray", linestyle=":", label=f"chosen: λ = {chosen:.2g}")
panel.set_ylim(0, 0.8)
panel.legend()
plt.show()

# %% [markdown]
# ## 5. Multiple choice
#
# Keep the data fixed, and raise $\lambda$. Which of these can **never fall**, whatever the data?
#
# - **a.** The validation error.
# - **b.** The length of the weights, $\|\hat w\|$.
# - **c.** The training error.
# - **d.** The validation error minus the training error.
#
# Set `never_falls` to your letter, as a string.

# %%
never_falls = None
### BEGIN SOLUTION
never_falls = "c"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "never_falls"}
assert never_falls in ("a", "b", "c", "d")  # only the form of your answer is checked here

# %% [markdown]
# ## 6. Written question
#
# A colleague cross-validates 500 different models on these 30 points, picks the one with the lowest
# validation error, and reports that error as what to expect on new data. What is wrong with that, and
# in which direction? What should they do instead? Answer in three or four sentences.

# %% [markdown] nbgrader={"grade": true, "solution": true, "grade_id": "written", "points": 2}
# Each validation error is the model's true error plus noise from these particular 30 points, and the
# lowest of 500 tends to belong to a model whose noise was favourable. The folds were used to choose
# the model, so they are no longer unseen, and the reported error is likely to be too low. They should
# measure the chosen model once on a test set that played no part in the choice, or wrap the whole
# search in an outer loop of cross-validation.
