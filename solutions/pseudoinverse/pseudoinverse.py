# %% [markdown]
# # When the normal equations have many answers
#
# Record a temperature twice, once in Celsius and once in Kelvin, beside a column of ones, and the
# formula $\hat w = (X^\top X)^{-1} X^\top y$ stops making sense. Worse, NumPy will often carry on
# and hand you numbers anyway. In this assignment you will detect the trouble, build the tool that
# repairs it, and see what it costs.
#
# **How to work.** Replace each `raise NotImplementedError()` with your code, then run the examples
# below it. Marks come from hidden tests on other inputs, which check what the docstring says, to
# about seven significant digits, so do not round.
#
# **Throughout:** `X` is an $n \times d$ array with a row for each example, `y` has length $n$ and `w`
# has length $d$. All three hold floats. Nothing adds an intercept by itself, and every function
# leaves its arguments unchanged.
#
# **Off limits throughout:** ready-made least squares (`lstsq`, `pinv`, `pinvh`, `polyfit`, `lsqr`,
# `lsmr` and LAPACK's `gels` family), anything that calls them, and all of `scipy.optimize`,
# scikit-learn and statsmodels. You may use `svd`, `solve`, `matrix_rank` and the rest of `np.linalg`.

# %%
import matplotlib.pyplot as plt
import numpy as np

# %% [markdown]
# ## 1. Singular, and how to tell
#
# The *Gram matrix* $X^\top X$ is singular exactly when $Xz = 0$ for some $z \neq 0$: when one column
# of $X$ is a combination of the others. That happens when
#
# - there are more features than examples, $n < d$;
# - a feature is duplicated, or is always zero;
# - a feature depends on others, as a total does on its parts.
#
# On paper you would check the determinant. Run this cell to see why that fails in floating point.

# %%
rng = np.random.default_rng(0)
parts = rng.normal(size=(100, 2))
dependent = np.column_stack([parts, 0.3 * parts[:, 0] + 0.7 * parts[:, 1]])
healthy = 1e-6 * rng.normal(size=(100, 40))

for name, X in [("dependent columns", dependent), ("independent, in small units", healthy)]:
    largest, *_, smallest = np.linalg.svd(X, compute_uv=False)
    print(f"{name}: det(XᵀX) = {np.linalg.det(X.T @ X):.1e},", end=" ")
    print(f"singular values from {largest:.1e} down to {smallest:.1e}")

# %% [markdown]
# The determinant is wrong both times. The singular values tell the truth, if you read them in
# proportion. Every matrix has a **singular value decomposition**
#
# $$ A = U \Sigma V^\top = \sum_k s_k \, u_k v_k^\top, \qquad s_1 \ge s_2 \ge \dots \ge 0, $$
#
# with orthonormal $u_k$ and orthonormal $v_k$. It says that $A$ sends the direction $v_k$ to $u_k$,
# stretched by $s_k$. The *rank* is the number of $s_k$ that are not zero. A float carries about 16
# digits, so a singular value that should be zero comes out near $10^{-16} s_1$, however large or
# small $s_1$ is.
#
# In the hidden tests every singular value is either roundoff or above $s_1 / 1000$, so any sensible
# line between the two will do.


# %%
def gram_is_invertible(X: np.ndarray) -> bool:
    """True if XᵀX is invertible, and False if it is singular or would be but for roundoff.

    X may have any shape with n, d ≥ 1, and any rank down to 0. Multiplying X by a tiny or huge
    number, such as 1e-20 or 1e20, must not change the answer.
    """
    ### BEGIN SOLUTION
    return bool(np.linalg.matrix_rank(X) == X.shape[1])
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "gram_is_invertible"}
X_line = np.array([[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]])
assert gram_is_invertible(X_line)
assert gram_is_invertible(1e-9 * X_line)
assert not gram_is_invertible(X_line.T)
assert not gram_is_invertible(np.array([[1.0, 0.1], [2.0, 0.2], [3.0, 0.3]]))

# %% [markdown]
# ## 2. Undo what can be undone
#
# To invert $A$, send each $u_k$ back to $v_k$ and divide by $s_k$. A direction that $A$ flattened to
# nothing cannot be brought back, so leave it out. The result is the **Moore–Penrose pseudoinverse**,
#
# $$ A^+ = \sum_{k \,:\, s_k \neq 0} \frac{1}{s_k} \, v_k u_k^\top . $$
#
# If $A$ is invertible, nothing is left out and $A^+ = A^{-1}$. In any case, $A^+ b$ solves $Ax = b$
# whenever a solution exists.
#
# `np.linalg.svd` returns $U$, the singular values as a vector, and $V^\top$ (not $V$). Look up what
# its `full_matrices` argument does to their shapes.


# %%
def pseudoinverse(A: np.ndarray) -> np.ndarray:
    """The Moore–Penrose inverse of the m × k float matrix A, from its SVD: a k × m array.

    A may be tall, wide or square, of any rank down to 0, and of any overall scale. Singular values
    that are only roundoff count as zero.
    """
    ### BEGIN SOLUTION
    U, s, Vt = np.linalg.svd(A, full_matrices=False)
    real = s > 1e-12 * s.max()
    return Vt[real].T @ np.diag(1 / s[real]) @ U[:, real].T
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "pseudoinverse"}
invertible = np.array([[2.0, 1.0], [0.0, 4.0]])
rank_one = np.array([[1.0, 2.0], [2.0, 4.0], [3.0, 6.0]])
np.testing.assert_allclose(pseudoinverse(invertible), np.linalg.inv(invertible), atol=1e-9)
np.testing.assert_allclose(pseudoinverse(rank_one), rank_one.T / 70)

# %% [markdown]
# ## 3. Least squares that always works
#
# The normal equations $X^\top X w = X^\top y$ always have a solution, because some prediction $Xw$ is
# always nearest to $y$. So a pseudoinverse solves them. When there are many solutions it picks the
# one with no component along any flattened direction, which is the one of **minimum norm**.
#
# Do not count on `np.linalg.solve` to raise an error for a singular matrix. It does so only when it
# meets an exact zero, and roundoff usually sees to it that it does not.


# %%
def fit_least_squares(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The w, of length d, that solves XᵀXw = Xᵀy. If many do, the one with the smallest ‖w‖.

    X may have any shape with n, d ≥ 1, any rank down to 0, and any overall scale.
    """
    ### BEGIN SOLUTION
    return pseudoinverse(X) @ y
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "fit_least_squares"}
X_line = np.array([[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]])
X_twins = np.array([[1.0, 1.0], [2.0, 2.0], [3.0, 3.0]])
np.testing.assert_allclose(
    np.ravel(fit_least_squares(X_line, np.array([1.0, 0.0, 2.0]))), [0.5, 0.5]
)
# Any two weights that add up to 4 fit perfectly. Sharing equally has the smallest norm.
np.testing.assert_allclose(np.ravel(fit_least_squares(X_twins, np.array([4.0, 8.0, 12.0]))), [2, 2])

# %% [markdown]
# ## 4. The other answers
#
# Minimum norm is a choice, and the data had no say in it. Prove that by finding quite different
# weights that make the very same predictions. What must $X$ do to the difference between the two?


# %%
def another_solution(X: np.ndarray, w: np.ndarray) -> np.ndarray | None:
    """Any v, of length d, with Xv = Xw and ‖v − w‖ ≥ 1, or None if there is no such v.

    X may have any shape with n, d ≥ 1, any rank down to 0, and any overall scale. w is any vector
    of length d, perhaps zero. Both conditions are checked up to roundoff.
    """
    ### BEGIN SOLUTION
    if gram_is_invertible(X):
        return None
    _, _, Vt = np.linalg.svd(X)
    return w + Vt[-1]
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "another_solution"}
X_twins, w_equal = np.array([[1.0, 1.0], [2.0, 2.0], [3.0, 3.0]]), np.array([2.0, 2.0])
v_other = np.ravel(another_solution(X_twins, w_equal))
np.testing.assert_allclose(X_twins @ v_other, [4, 8, 12])
assert np.linalg.norm(v_other - [2, 2]) > 1 - 1e-9
assert another_solution(np.eye(2), w_equal) is None

# %% [markdown]
# ## 5. Experiment: perfect fits that disagree
#
# On the left, a polynomial with six weights meets five points. Your functions find the fit of
# minimum norm, and then a family of others that pass through the same points.
#
# On the right, a linear model has 20 features and sees more and more noisy examples. Before you run
# the cell, guess: at which $n$ will it predict fresh data worst?

# %%
x_seen = np.array([-0.9, -0.7, -0.4, 0.5, 0.8])
y_seen = np.sin(np.pi * x_seen)
grid = np.linspace(-1, 1, 300)
X_seen, X_grid = np.vander(x_seen, 6, increasing=True), np.vander(grid, 6, increasing=True)
w_shortest = np.ravel(fit_least_squares(X_seen, y_seen))
direction = np.ravel(another_solution(X_seen, w_shortest)) - w_shortest
direction /= np.linalg.norm(direction)

fig, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
others = [X_grid @ (w_shortest + distance * direction) for distance in (-18, -12, -6, 6, 12, 18)]
left.plot(grid, np.transpose(others), color="C1", alpha=0.5)[0].set_label("just as good")
left.plot(grid, X_grid @ w_shortest, linewidth=2.5, label="minimum norm")
left.plot(x_seen, y_seen, "ko")
left.set(title="Every curve has zero training loss", xlabel="x", ylabel="y", ylim=(-2.5, 2.5))
left.legend()

rng = np.random.default_rng(0)
d, noise = 20, 0.4
w_true = np.ones(d) / np.sqrt(d)
sizes, errors = range(2, 61, 2), []
for n in sizes:
    training_sets = rng.normal(size=(40, n, d))
    fits = [fit_least_squares(X, X @ w_true + rng.normal(0, noise, n)) for X in training_sets]
    # With these features, the expected squared error on a fresh example is ‖w − w_true‖² + noise².
    errors.append(np.median([np.sum((np.ravel(w) - w_true) ** 2) + noise**2 for w in fits]))
right.semilogy(sizes, errors, "o-", label="median of 40 training sets")
right.axhline(noise**2, linestyle=":", color="grey", label="noise variance")
right.set(title="Error on fresh data, with d = 20", xlabel="examples n", ylabel="squared error")
right.legend()
plt.show()

# %% [markdown]
# ## 6. Written question
#
# Why does having many equally good fits mean high variance? And why is the error on the right
# largest at $n = d$, where the fit has just become unique? (Print the smallest singular value of $X$
# for a few $n$.) Answer in three or four sentences.

# %% [markdown] nbgrader={"grade": true, "solution": true, "grade_id": "written", "points": 2}
# The data say nothing about the weights along a direction that X flattens, so fits that agree on the
# training points can differ without limit elsewhere, and an arbitrary choice decides the prediction.
# The pseudoinverse sets those components to zero, which tames them. At n = d no singular value is
# zero but the smallest is usually tiny, so the fit divides the noise in y by a tiny number and the
# weights swing from one training set to the next. More examples lift that singular value again.
