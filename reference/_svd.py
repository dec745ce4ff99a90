"""The part of a singular value decomposition that is not roundoff."""

from typing import NamedTuple

import numpy as np

from reference._arrays import Array


class CompactSVD(NamedTuple):
    """A = left @ diag(values) @ right, with as many values as A has rank."""

    left: Array
    values: Array
    right: Array


def compact_svd(A: Array) -> CompactSVD:
    left, values, right = np.linalg.svd(A, full_matrices=False)
    # The margin of 4 covers a small matrix whose entries were themselves computed.
    roundoff = 4 * max(A.shape) * np.finfo(float).eps * values[0]
    rank = np.count_nonzero(values > roundoff)
    return CompactSVD(left[:, :rank], values[:rank], right[:rank])
