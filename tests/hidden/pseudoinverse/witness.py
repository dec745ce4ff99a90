"""Judges another_solution by its properties, since it has many right answers."""

import numpy as np

from reference import pseudoinverse as reference


def as_weights(value, d):
    """A list, row or column of d real numbers as a vector, and anything else as None."""
    try:
        array = np.real_if_close(value, tol=1e-12)  # np.linalg.eig may answer in complex numbers
    except ValueError:  # ragged
        return None
    if array.dtype.kind not in "iuf" or array.shape not in [(d,), (d, 1), (1, d)]:
        return None
    return array.astype(float).ravel()


def why_not_another_solution(result, X, w):
    if reference.another_solution(X, w) is None:
        if result is None:
            return None
        return (
            "The columns of X are independent, so no other weights make the same predictions. "
            "The answer is None."
        )
    if result is None:
        return "It returned None, but the columns of X are dependent, so other weights exist."
    v = as_weights(result, len(w))
    if v is None:
        return f"A vector of {len(w)} real numbers was needed, one for each column of X."
    if not np.isfinite(v).all():
        return "v holds nan or inf."
    with np.errstate(all="ignore"):
        change, distance = np.abs(X @ (v - w)).max(), np.linalg.norm(v - w)
    # The allowance does not grow with v, or a huge null vector could drown a missing w.
    if not change <= 1e-7 * np.linalg.norm(X) * (1 + np.linalg.norm(w)):
        return f"Xv must equal Xw, but the predictions differ by up to {change:.3g}."
    if distance < 1 - 1e-7:
        return f"Xv equals Xw, but ‖v − w‖ is {distance:.7g} and must be at least 1."
    return None
