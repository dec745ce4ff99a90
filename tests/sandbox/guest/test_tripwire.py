import json
import subprocess
import sys

import pytest

NAMES = [
    "scipy.optimize",
    "scipy.optimize.nnls",
    "sklearn",
    "networkx.algorithms.d_separation",
    "math",
    "numpy.linalg.pinv",
]
# One interpreter runs them in order, each as a cell, so the first ones meet the imports.
CELLS = {
    "assert not {'scipy.optimize', 'sklearn'} & set(sys.modules)": [],
    "import scipy; scipy.optimize": [],
    "from scipy.optimize import *; from sklearn.linear_model import Ridge": [],
    "import scipy.stats; scipy.stats.gamma.fit([1.0, 2, 4, 7], floc=0)": [],
    "nx.moral_graph(G); nx.ancestors(G, 2); X.T @ y": [],
    "leastsq(lambda w: X @ w - y, [0, 0])": ["scipy.optimize"],
    "least_squares(lambda w: X @ w - y, [0, 0])": ["scipy.optimize"],
    "curve_fit(lambda x, a: a * x, y, X[:, 0])": ["scipy.optimize"],
    "linear_sum_assignment(X)": ["scipy.optimize"],
    "assert np.allclose(nnls(X, y)[0], [1, 2])": ["scipy.optimize", "scipy.optimize.nnls"],
    "model = Ridge(alpha=0, fit_intercept=False)": ["sklearn"],
    "assert np.allclose(model.fit(X, y).coef_, [1, 2])": ["sklearn"],
    "nx.algorithms.d_separation._reachable(G, {0}, set(G), set())": [NAMES[3]],
    "assert nx.is_d_separator(G, {0}, {2}, {1})": [NAMES[3]],
    "import math; assert list(map(math.sqrt, [4])) == [2]": ["math"],
    "np.matrix(X).I": ["numpy.linalg.pinv"],
}
SCRIPT = """
import json, sys
import networkx as nx, numpy as np
from autograder.sandbox.guest.tripwire import Tripwire

names, cells = json.load(sys.stdin)
X, G = np.array([[1.0, 0], [0, 1], [1, 1]]), nx.DiGraph([(0, 1), (1, 2)])
y = X @ [1, 2]
tripwire, seen = Tripwire(names, "/nowhere"), {}
for cell in cells:
    tripwire.tripped.clear()
    exec(compile(cell, "<timed exec>" if "curve" in cell else "<cell 1>", "exec"))
    seen[cell] = sorted(tripwire.tripped)
print(json.dumps(seen))
"""


def test_modules_trip_when_the_student_calls_into_them():
    work = json.dumps([NAMES, list(CELLS)])
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], input=work, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == CELLS


@pytest.mark.parametrize(
    ("assignment", "function", "code"),
    [
        (
            "d_separation",
            "d_separated",
            "from networkx.algorithms.d_separation import _reachable\n"
            "def d_separated(G, xs, ys, given):\n"
            "    return not ys & _reachable(G, xs, set(G), given)",
        ),
        (
            "normal_equations",
            "fit_normal_equations",
            "from scipy.optimize import leastsq\n"
            "def fit_normal_equations(X, y):\n"
            "    return leastsq(lambda w: X @ w - y, np.zeros(X.shape[1]))[0]",
        ),
    ],
)
def test_off_limits_module_costs_the_part(scorer, assignment, function, code):
    part = scorer(assignment).part(function, code)
    assert part.score == 0
    assert "off limits" in part.message
