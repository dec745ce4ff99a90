"""The library routes to a least-squares fit, for suites whose students must write their own."""

import pytest

_GELS = [f"{kind}gels{variant}" for kind in "sdcz" for variant in ("", "d", "s", "y")]

# What calls one of these is caught too: Polynomial.fit, chebfit, lsq_linear, a non-square matrix.I.
ready_made_least_squares = pytest.mark.off_limits(
    "numpy.linalg.lstsq",
    "numpy.linalg.pinv",
    "numpy.linalg._umath_linalg.lstsq",
    "numpy.linalg.lapack_lite.dgelsd",
    "numpy.linalg.lapack_lite.zgelsd",
    "numpy.polyfit",
    "numpy.polynomial.polynomial.polyfit",
    "scipy.linalg.lstsq",
    "scipy.linalg.pinv",
    "scipy.linalg.pinvh",
    "scipy.sparse.linalg.lsqr",
    "scipy.sparse.linalg.lsmr",
    "scipy.optimize",
    "sklearn",
    "statsmodels",
    *(f"scipy.linalg.{module}.{name}" for module in ("lapack", "_flapack") for name in _GELS),
)
