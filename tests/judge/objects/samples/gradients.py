"""Checks a network's gradients by moving each of its weights in place, one at a time."""

import numpy as np
import pytest
from work import Network

STEP = 1e-5


def by_differences(loss, weights):
    slopes = np.zeros_like(weights)
    cursor = np.nditer(weights, flags=["multi_index"], op_flags=["readwrite"])
    for entry in cursor:
        middle, sides = float(entry), []
        for step in (STEP, -STEP):
            entry[...] = middle + step
            sides.append(loss())
        entry[...] = middle
        slopes[cursor.multi_index] = (sides[0] - sides[1]) / (2 * STEP)
    return slopes


@pytest.mark.parametrize("decay", [0, 0.7])
def test_gradients(decay):
    rng = np.random.default_rng(1)
    X, labels = rng.normal(size=(3, 15)), rng.integers(10, size=3)
    network = Network(15, 50, 10, decay)
    for name, gradient in network.loss(X, labels)[1].items():
        slopes = by_differences(lambda: network.loss(X, labels)[0], network.params[name])
        np.testing.assert_allclose(gradient, slopes, atol=1e-6)
