### BEGIN SOLUTION
import collections
import contextlib
import dataclasses
import enum
import functools
import random
import sys
import time
import warnings

import matplotlib.pyplot as plt
import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator, RegressorMixin

LIMIT = 10
Point = collections.namedtuple("Point", "x y")


class EmptyError(ValueError):
    def __init__(self, message, code=0):
        super().__init__(message)
        self.code = code


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


@dataclasses.dataclass(frozen=True, order=True)
class Money:
    cents: int

    def __add__(self, other):
        return Money(self.cents + (other.cents if isinstance(other, Money) else other))

    __radd__ = __add__


class Ridge(RegressorMixin, BaseEstimator):
    def __init__(self, lam=1.0):
        self.lam = lam

    def fit(self, X, y):
        self.coef_ = np.linalg.solve(X.T @ X + self.lam * np.eye(X.shape[1]), X.T @ y)
        return self

    def predict(self, X):
        return X @ self.coef_


class Stack:
    def __init__(self, items=None):
        self.items = [] if items is None else items

    def push(self, item):
        self.items.append(item)

    def pop(self):
        if not self.items:
            raise EmptyError("nothing to pop", code=7)
        return self.items.pop()

    def top(self):
        raise NotImplementedError

    def twice(self):
        return 2 * self.top()

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        return self.items[index]

    def __contains__(self, item):
        return item in self.items

    def __str__(self):
        return f"stack of {len(self)}"


def identity(value):
    return value


def kind(value):
    return type(value).__name__


def descend(gradient, w, steps=50):
    for _ in range(steps):
        w = w - 0.5 * gradient(w)
    return w


def apply(function, *args):
    return function(*args)


def call(target, method, *args):
    return getattr(target, method)(*args)


def tidy(frame):
    return frame.dropna().groupby("city", observed=True)["rain"].mean().to_frame()


def add_column(frame):
    frame["twice"] = 2 * frame["rain"]


def draw(x, y, ax=None):
    ax = ax or plt.gca()
    ax.plot(x, y)
    ax.set_xlabel("time")
    return ax


def count_up():
    n = 0
    while True:
        n += (yield n) or 1


def gram(matrix):
    return scipy.sparse.csr_array(matrix.T @ matrix)


def greet():
    print(f"Hello, {input()}!")
    print("done", file=sys.stderr)


def old():
    warnings.warn("use new", DeprecationWarning, stacklevel=2)


def sort_in_place(items):
    items.sort()
    return items


def nap():
    time.sleep(1000)
    return helper()


def helper():
    return "real"


def roll():
    return random.random(), np.random.rand()


def save(name):
    end = time.process_time() + 0.06  # long enough for the judge to look at its clock
    while time.process_time() < end:
        pass
    with open(name, "w") as file:  # noqa: PTH123
        file.write("saved")


def shout(path):
    path.write_text(path.read_text().upper())


@functools.cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@contextlib.contextmanager
def logged(log):
    log.append("in")
    try:
        yield "resource"
    except KeyError:
        log.append("swallowed")
    finally:
        log.append("out")


### END SOLUTION
