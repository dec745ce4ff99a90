"""An ordinary pytest suite for work.py, which knows nothing of the sandbox."""

import collections
import copy
import datetime
import inspect
import io
import itertools
import os
import random
import sys
import tempfile
import types
import unittest
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction
from unittest import mock
from unittest.mock import call

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import work
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from work import LIMIT, Colour, EmptyError, Money, Stack

X = np.array([[1.0, 0.0], [1.0, 1.0], [1.0, 2.0], [1.0, 3.0]])
Y = np.array([1.0, 3.0, 5.0, 7.0])
PRICES = [Money(cents) for cents in range(LIMIT)]
WEATHER = pd.DataFrame({"city": pd.Categorical(["a", "b", "a"]), "rain": [1.0, None, 3.0]})


@pytest.fixture(scope="module")
def model():
    return work.Ridge(lam=0.0).fit(X, Y)


def test_estimator(model):
    assert isinstance(model, work.Ridge)
    assert isinstance(model, BaseEstimator)
    assert issubclass(work.Ridge, BaseEstimator)
    assert type(model) is work.Ridge
    assert model.fit(X, Y) is model
    assert model.coef_ == pytest.approx([1, 2])
    assert model.get_params() == {"lam": 0.0}
    assert not hasattr(work.Ridge(), "coef_")


def test_estimator_in_a_librarys_hands(model):
    scores = cross_val_score(model, X, Y, cv=2, error_score="raise")
    assert scores == pytest.approx([1, 1])


def test_librarys_estimator_in_the_students_hands():
    theirs = LinearRegression()
    assert work.call(theirs, "fit", X, Y) is theirs
    assert theirs.intercept_ == pytest.approx(1)


def test_callback():
    goal = np.array([1.0, -2.0])
    np.testing.assert_allclose(work.descend(lambda w: w - goal, np.zeros(2)), goal)
    assert work.apply(len, "abc") == 3
    assert work.apply(lambda n: work.fibonacci(n), 10) == 55
    assert work.apply(work.fibonacci, 10) == 55
    assert work.apply(float, "1") == 1.0


def test_error_in_a_callback_comes_back_as_itself():
    class OwnError(Exception):
        pass

    def fail():
        raise OwnError("mine")

    with pytest.raises(OwnError, match="mine"):
        work.apply(fail)
    with pytest.raises(ZeroDivisionError):
        work.apply(lambda: 1 / 0)


def test_mock_and_own_object():
    double = mock.Mock()
    double.send.return_value = 3
    assert work.call(double, "send", [1]) == 3
    double.send.assert_called_once_with([1])
    calls = []
    work.apply(calls.append, 5)
    assert calls == [5]
    assert work.identity(double) is double
    assert work.apply(sum, (n for n in range(4))) == 6
    work.call(buffer := io.StringIO(), "write", "text")
    assert buffer.getvalue() == "text"


def test_mock_records_only_what_student_code_does():
    double = mock.MagicMock()
    work.call(double, "send", double)
    assert double.mock_calls == [call.send(double)]


def test_callback_sees_its_caller():
    frames = work.apply(lambda: [(each.function, each.filename) for each in inspect.stack(0)])
    assert any(name == "apply" and "work" in os.path.basename(file) for name, file in frames)  # noqa: PTH119


def test_frames():
    index = pd.CategoricalIndex(["a"], categories=["a", "b"], name="city")
    pd.testing.assert_frame_equal(work.tidy(WEATHER), pd.DataFrame({"rain": [2.0]}, index))
    work.add_column(frame := WEATHER.copy())
    assert frame["twice"].sum() == 8
    work.call(names := pd.DataFrame({"name": ["a"]}), "__setitem__", "name", ["b"])
    assert names["name"][0] == "b"


@pytest.mark.parametrize(
    "value",
    [
        Decimal("0.10"),
        Fraction(1, 3),
        datetime.datetime(2020, 2, 29, 1, tzinfo=datetime.UTC),
        collections.Counter("aab"),
        collections.defaultdict(list, a=[1]),
        collections.deque([1], 3),
        range(3),
        np.float32(1.5),
        np.str_("a"),
        pd.Timestamp("2020-01-01"),
    ],
)
def test_values_keep_their_type(value):
    assert work.kind(value) == type(value).__name__
    (back,) = work.apply(copy.deepcopy, (value,))
    assert (type(back), back) == (type(value), value)


def test_returned_axes():
    ax = work.draw([0, 1], [2, 3])
    assert isinstance(ax, plt.Axes)
    assert ax.get_xlabel() == "time"
    assert list(ax.lines[0].get_ydata()) == [2, 3]
    assert plt.gca() is ax
    plt.close(ax.figure)


def test_axes_that_the_test_made():
    figure, ax = plt.subplots()
    work.draw([0, 1], [2, 3], ax=ax)
    assert len(ax.lines) == 1
    assert figure.axes[0].get_xlabel() == "time"
    plt.close(figure)


def test_errors():
    with pytest.raises(EmptyError, match="nothing to pop") as caught:
        Stack().pop()
    assert (caught.type, caught.value.code) == (EmptyError, 7)
    assert isinstance(caught.value, ValueError)
    with pytest.raises(np.linalg.LinAlgError):
        work.Ridge(0).fit(np.zeros((2, 2)), np.ones(2))
    with pytest.raises(NotImplementedError):
        Stack().top()


def test_generator():
    numbers = work.count_up()
    assert isinstance(numbers, types.GeneratorType)
    assert list(itertools.islice(numbers, 3)) == [0, 1, 2]
    assert numbers.send(10) == 12


def test_sparse():
    result = work.gram(scipy.sparse.csc_array(X))
    assert isinstance(result, scipy.sparse.csr_array)
    np.testing.assert_allclose(result.toarray(), X.T @ X)


def test_printing_and_input(capsys, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda: "you")
    work.greet()
    assert capsys.readouterr() == ("Hello, you!\n", "done\n")


def test_warning():
    with pytest.warns(DeprecationWarning, match="use new"):
        work.old()


def test_shared_state():
    items = [3, 1, 2]
    assert work.sort_in_place(items) is items
    assert items == [1, 2, 3]
    stack = Stack(items)
    stack.push(4)
    assert items == [1, 2, 3, 4]
    items.clear()
    stack.items.append(9)
    assert len(stack) == 1
    model = work.Ridge().fit(X, Y)
    model.coef_[:] = 0
    assert not model.predict(X).any()


def test_containers_and_operators():
    stack = Stack([1, 2])
    assert (list(stack), stack[-1], 2 in stack, str(stack)) == ([1, 2], 2, True, "stack of 2")
    assert not Stack()
    assert not callable(stack)
    assert sum(PRICES) == Money(45) == Money(40) + 5
    assert max(PRICES) == Money(9)
    assert {Money(1): "a"}[Money(1)] == "a"
    assert work.identity({Money(1), Money(2)}) == {Money(2), Money(1)}
    assert copy.deepcopy(stack).items == [1, 2]


def test_records_and_enumerations():
    point = work.Point(1, 2)
    assert (point == (1, 2), point.y, isinstance(point, tuple)) == (True, 2, True)
    assert np.allclose(point, [1, 2])
    assert Colour(2) is Colour.BLUE is Colour["BLUE"]
    assert [colour.name for colour in Colour] == ["RED", "BLUE"]


def test_subclass():
    class Peeking(Stack):
        def __init__(self):
            super().__init__([21])

        def top(self):
            return self.items[-1]

    assert Peeking().twice() == 42
    assert isinstance(Peeking(), Stack)


def test_patches():
    with mock.patch("time.sleep") as sleep, mock.patch("work.helper", return_value="fake"):
        assert work.nap() == "fake"
    sleep.assert_called_once_with(1000)
    assert work.helper() == "real"


def test_seeds():
    expected = random.Random(1).random(), np.random.RandomState(1).rand()
    for _ in range(2):
        random.seed(1)
        np.random.seed(1)
        assert work.roll() == expected
    rng = np.random.default_rng(0)
    assert work.call(rng, "random") != work.call(rng, "random")


def test_recursion_limit():
    with pytest.raises(RecursionError):
        work.fibonacci(sys.getrecursionlimit() + 10)


def test_threads():
    stack = Stack()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(stack.push, range(40)))
    assert sorted(stack.items) == list(range(40))


def test_patched_files():
    with mock.patch("builtins.open", mock.mock_open()) as opened:
        work.save("nowhere")
    assert opened.call_args_list == [call("nowhere", "w")]
    with mock.patch("work.open", mock.mock_open(), create=True) as opened:
        work.save("nowhere")
    opened().write.assert_called_once_with("saved")
    with tempfile.TemporaryDirectory() as folder:
        work.save(f"{folder}/a")
        assert os.listdir(folder) == ["a"]  # noqa: PTH208


def test_replaced_input():
    real, sys.stdin = sys.stdin, io.StringIO("typed")
    try:
        assert work.apply(input) == "typed"
    finally:
        sys.stdin = real


def test_files(tmp_path):
    (path := tmp_path / "note.txt").write_text("quiet")
    work.shout(path)
    assert path.read_text() == "QUIET"


def test_context_manager():
    with work.logged(log := []) as resource:
        assert (resource, log) == ("resource", ["in"])
        raise KeyError
    assert log == ["in", "swallowed", "out"]
    with pytest.raises(ValueError, match="through"), work.logged([]):
        raise ValueError("through")


class Unit(unittest.TestCase):
    def setUp(self):
        self.stack = Stack([1])

    def test_assertions(self):
        for n, value in enumerate([0, 1, 1, 2]):
            with self.subTest(n=n):
                self.assertEqual(work.fibonacci(n), value)
        self.assertGreater(work.fibonacci.cache_info().hits, 0)
        self.assertIn(1, self.stack)
        with self.assertRaises(KeyError) as caught:
            work.call({}, "__getitem__", "k")
        self.assertEqual((type(caught.exception), caught.exception.args), (KeyError, ("k",)))
