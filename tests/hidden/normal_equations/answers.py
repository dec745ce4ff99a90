"""Wrong answers that must lose marks, and right ones that must not."""

import math

import numpy as np

from autograder import alternative, mistake


def powers(x, exponents, keeps_dtype):
    return (x if keeps_dtype else x.astype(float))[:, None] ** exponents


@mistake(
    "polynomial_features",
    hint="Large powers of integers overflow, and NumPy does not warn. Convert x to floats first.",
)
def integers_overflow(x, degree):
    return np.vander(x, degree + 1, increasing=True)


@mistake("polynomial_features", hint="The columns run from the highest power down. Start at x⁰.")
def decreasing_powers(x, degree, *, keeps_dtype=False):
    return powers(x, np.arange(degree, -1, -1), keeps_dtype)


@mistake("polynomial_features", hint="The column for x⁰ is missing. It serves as the intercept.")
def no_constant_column(x, degree, *, stacked=False, keeps_dtype=False):
    columns = powers(x, np.arange(1, degree + 1), keeps_dtype)
    return np.column_stack(list(columns.T)) if stacked else columns


@mistake("polynomial_features", hint="The highest power is missing. Where does your range stop?")
def one_power_short(x, degree, *, keeps_dtype=False):
    return powers(x, np.arange(degree), keeps_dtype)


@mistake(
    "polynomial_features",
    hint="Your columns are right from degree 1 up. How many should there be at degree 0?",
)
def always_a_linear_column(x, degree, *, keeps_dtype=False):
    return powers(x, np.arange(max(degree, 1) + 1), keeps_dtype)


@mistake(
    "polynomial_features",
    hint="The powers are cut to whole numbers. Check the dtype of the array that you fill.",
)
def powers_stored_as_integers(x, degree, *, keeps_dtype=True):
    return powers(x, np.arange(degree + 1), keeps_dtype).astype(int)


@mistake(
    "polynomial_features",
    hint="Each column is the square of the one before. The next power needs one more factor of x.",
)
def squares_the_last_column(x, degree):
    return x[:, None] ** np.array([0.0, *2 ** np.arange(degree)])


@alternative("polynomial_features")
def vandermonde(x, degree):
    return np.vander(x.astype(float), degree + 1, increasing=True)


@alternative("polynomial_features")
def powers_in_lists(x, degree):
    return [[float(value) ** power for power in range(degree + 1)] for value in x]


def ones_then(columns):
    return np.column_stack([np.ones(len(columns)), columns])


@mistake("rbf_features", hint="The bumps are right, but the column of ones before them is missing.")
def no_column_of_ones(x, centers, width):
    return np.exp(-((x[:, None] - centers) ** 2) / (2 * width**2))


@mistake("rbf_features", hint="The column of ones comes first, before the bumps.")
def ones_last(x, centers, width):
    bumps = np.exp(-((x[:, None] - centers) ** 2) / (2 * width**2))
    return np.column_stack([bumps, np.ones(len(x))])


@mistake(
    "rbf_features",
    hint="This treats width as a variance. It is a distance, in the same units as x.",
)
def width_not_squared(x, centers, width):
    return ones_then(np.exp(-((x[:, None] - centers) ** 2) / (2 * width)))


@mistake("rbf_features", hint="The bumps are too narrow: the exponent has lost its factor of 2.")
def exponent_without_two(x, centers, width):
    return ones_then(np.exp(-((x[:, None] - centers) ** 2) / width**2))


@mistake(
    "rbf_features",
    hint="Your bumps narrow as width grows. Python reads a / 2 * b as (a / 2) * b.",
)
def multiplies_by_width(x, centers, width):
    return ones_then(np.exp(-((x[:, None] - centers) ** 2) / 2 * width**2))


@mistake(
    "rbf_features",
    hint="With integer x, the bumps are cut to 0 or 1. Does your result inherit the dtype of x?",
)
def bumps_inherit_dtype(x, centers, width):
    return ones_then(np.exp(-((x[:, None] - centers) ** 2) / (2 * width**2))).astype(x.dtype)


@mistake(
    "rbf_features",
    hint="The bumps grow away from their centres: the exponent has lost its minus sign.",
)
def exponent_without_minus(x, centers, width):
    return ones_then(np.exp((x[:, None] - centers) ** 2 / (2 * width**2)))


@mistake("rbf_features", hint="The distance to the centre is not squared in the exponent.")
def distance_not_squared(x, centers, width, *, signed=False):
    distances = x[:, None] - centers
    return ones_then(np.exp(-(distances if signed else abs(distances)) / (2 * width**2)))


@mistake(
    "rbf_features", hint="The bumps are too wide: the 2 has been squared along with the width."
)
def two_squared_with_width(x, centers, width):
    return ones_then(np.exp(-((x[:, None] - centers) ** 2) / (2 * width) ** 2))


@alternative("rbf_features")
def bumps_in_lists(x, centers, width):
    return [[1, *(math.exp(-0.5 * ((a - c) / width) ** 2) for c in centers)] for a in x]


@alternative("rbf_features")
def expanded_square(x, centers, width):
    squares = x[:, None] ** 2 - 2 * np.outer(x, centers) + centers**2
    return ones_then(np.exp(-squares / 2 / width / width))


@mistake("mse_loss", hint="This is the sum of the squared residuals. The loss is their mean.")
def sum_of_squares(X, y, w):
    return np.sum((X @ w - y) ** 2)


@mistake("mse_loss", hint="This is half the loss. Some books put in a ½; this course does not.")
def half_the_loss(X, y, w):
    return np.mean((X @ w - y) ** 2) / 2


@mistake("mse_loss", hint="This divides by the number of features. The mean is over examples.")
def mean_over_features(X, y, w):
    return np.sum((X @ w - y) ** 2) / len(w)


@mistake("mse_loss", hint="np.linalg.norm gives the length of a vector, not its squared length.")
def norm_not_squared(X, y, w):
    return np.linalg.norm(X @ w - y) / len(y)


@mistake("mse_loss", hint="This is the root of the mean squared error. No root is wanted.")
def root_mean_square(X, y, w):
    return np.sqrt(np.mean((X @ w - y) ** 2))


@mistake(
    "mse_loss",
    hint="This compares every prediction with every target: an n × 1 array minus one of length n "
    "broadcasts to n × n. Print the shape of your residuals.",
)
def residuals_broadcast(X, y, w):
    return np.mean((X @ w[:, None] - y) ** 2)


@mistake(
    "mse_loss", hint="This averages the sizes of the residuals. The loss averages their squares."
)
def absolute_error(X, y, w):
    return np.mean(abs(X @ w - y))


@mistake(
    "mse_loss",
    hint="This squares after adding up, so residuals of opposite sign cancel. Square each first.",
)
def squares_after_adding(X, y, w, *, divides_first=True):
    return np.sum(X @ w - y) ** 2 / len(y) ** (2 if divides_first else 1)


@alternative("mse_loss")
def expanded_quadratic(X, y, w):
    return (w @ X.T @ X @ w - 2 * y @ X @ w + y @ y) / len(y)


@alternative("mse_loss")
def loss_in_a_loop(X, y, w):
    print("scoring", len(y), "examples")
    return sum((row @ w - target) ** 2 for row, target in zip(X, y, strict=True)) / len(y)


@mistake("mse_gradient", hint="This is half the gradient. What comes down from the square?")
def gradient_without_two(X, y, w):
    return X.T @ (X @ w - y) / len(y)


@mistake("mse_gradient", hint="This is the gradient of the sum of squares, not of their mean.")
def gradient_of_the_sum(X, y, w):
    return 2 * X.T @ (X @ w - y)


@mistake(
    "mse_gradient",
    hint="This points downhill, and a gradient points uphill. Check the sign in the chain rule.",
)
def gradient_downhill(X, y, w):
    return 2 * X.T @ (y - X @ w) / len(y)


@mistake(
    "mse_gradient",
    hint="Only the last example counts. Does your loop add to the total, or replace it?",
)
def only_the_last_example(X, y, w):
    return 2 * (X[-1] @ w - y[-1]) * X[-1] / len(y)


@alternative("mse_gradient")
def gradient_as_a_column(X, y, w):
    return (2 / len(y) * X.T @ X @ w - 2 / len(y) * X.T @ y).reshape(-1, 1)


@alternative("mse_gradient")
def mean_of_example_gradients(X, y, w):
    return np.mean([2 * (row @ w - target) * row for row, target in zip(X, y, strict=True)], axis=0)


@mistake(
    "fit_normal_equations",
    hint="This adds a column of ones. Any intercept is already among the columns of X.",
)
def adds_an_intercept(X, y):
    X = ones_then(X)
    return np.linalg.solve(X.T @ X, X.T @ y)


@mistake(
    "fit_normal_equations",
    hint="This solves Xw = y, which needs a square X. With more examples than features no w fits "
    "exactly; which square system does the best w satisfy?",
)
def solves_without_projecting(X, y):
    return np.linalg.solve(X, y)


@mistake(
    "fit_normal_equations",
    hint="This takes the reciprocal of each entry. On an array, ** -1 is not the matrix inverse.",
)
def entrywise_inverse(X, y):
    return (X.T @ X) ** -1.0 @ X.T @ y


@mistake(
    "fit_normal_equations",
    hint="This matches a small constant added to the diagonal. When X is in tiny units that "
    "constant is not small, and a matrix of full rank does not need it.",
)
def hidden_ridge(X, y, *, constant=1e-8):
    return np.linalg.solve(X.T @ X + constant * np.eye(X.shape[1]), X.T @ y)


@mistake(
    "fit_normal_equations",
    hint="This multiplies by XᵀX. To get w out of XᵀXw = Xᵀy, that product must be undone.",
)
def gram_not_inverted(X, y):
    return X.T @ X @ X.T @ y


@mistake(
    "fit_normal_equations",
    hint="Your check of the determinant turns away a well-posed problem. A determinant is tiny "
    "whenever the units are, and can round to 0. X has full column rank, so no check is needed.",
)
def determinant_guard(X, y, *, cutoff=1e-10, only_zero=False, raises=False):
    if abs(np.linalg.det(X.T @ X)) <= (0 if only_zero else cutoff):
        if raises:
            raise ValueError("singular")
        return None
    return np.linalg.solve(X.T @ X, X.T @ y)


@alternative("fit_normal_equations")
def textbook_inverse(X, y):
    return np.linalg.inv(X.T @ X) @ X.T @ y


@alternative("fit_normal_equations")
def cholesky(X, y):
    lower = np.linalg.cholesky(X.T @ X)
    return np.linalg.solve(lower.T, np.linalg.solve(lower, X.T @ y))


@alternative("fit_normal_equations")
def qr(X, y):
    Q, R = np.linalg.qr(X)
    return np.linalg.solve(R, Q.T @ y).tolist()


@alternative("fit_normal_equations")
def svd(X, y):
    U, s, Vt = np.linalg.svd(X, full_matrices=False)
    return Vt.T @ (U.T @ y / s)


@alternative("fit_normal_equations")
def matrix_class(X, y):
    X = np.matrix(X)
    return np.linalg.inv(X.T * X) * X.T * np.matrix(y).T


@alternative("fit_normal_equations")
def gauss_jordan(X, y):
    rows = np.column_stack([X.T @ X, X.T @ y])
    for i in range(len(rows)):
        pivot = rows[i] / rows[i, i]
        rows -= np.outer(rows[:, i], pivot)
        rows[i] = pivot
    return rows[:, -1]
