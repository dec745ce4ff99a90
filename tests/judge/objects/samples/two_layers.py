"""A solution for the suite in gradients.py."""

import numpy as np


class Network:
    def __init__(self, inputs, hidden, classes, decay):
        rng, self.decay = np.random.default_rng(0), decay
        shapes = {"w1": (inputs, hidden), "b1": hidden, "w2": (hidden, classes), "b2": classes}
        self.params = {name: rng.normal(0, 0.3, shape) for name, shape in shapes.items()}

    def loss(self, X, labels):
        w1, b1, w2, b2 = self.params.values()
        hidden = np.maximum(X @ w1 + b1, 0)
        odds = np.exp(hidden @ w2 + b2)
        chances = odds / odds.sum(1, keepdims=True)
        wanted = np.eye(len(b2))[labels]
        penalty = self.decay / 2 * ((w1**2).sum() + (w2**2).sum())
        outer = (chances - wanted) / len(X)
        inner = outer @ w2.T * (hidden > 0)
        return -(wanted * np.log(chances)).sum() / len(X) + penalty, {
            "w1": X.T @ inner + self.decay * w1,
            "b1": inner.sum(0),
            "w2": hidden.T @ outer + self.decay * w2,
            "b2": outer.sum(0),
        }
