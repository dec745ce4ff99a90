"""Objects that would pass these tests under plain pytest, or exhaust it, gain nothing."""

import json

from tests.support import course_of

SOLUTION = """\
# %%
### BEGIN SOLUTION
import argparse, contextlib
def number(): return 3.14
def word(): return "secret"
def items(): return iter([1, 2, 3])
def grid(): return [[1.0, 2.0]]
def use(f): return f(2)
def guard(): return contextlib.nullcontext()
def keep(values): return sorted(values)
def read(file): return file.read()
def centre(spread): return spread.mean()
def pair(n): return argparse.Namespace(n=n)
### END SOLUTION
"""
SUITE = """\
import unittest
from unittest import mock
import numpy as np, pandas as pd, pytest
from scipy import stats
from work import *
import work

DATA = [3, 1, 2]

def test_equal(): assert number() == 3.14
def test_reflected(): assert 3.14 == number()
def test_approx(): assert number() == pytest.approx(3.14)
def test_difference(): assert abs(number() - 3.14) < 1e-9
def test_order(): assert 3.1 < number() < 3.2
def test_numpy(): np.testing.assert_allclose(grid(), [[1, 2]])
def test_numpy_operator(): assert (np.array([[1.0, 2.0]]) == grid()).all()
def test_pandas(): assert (pd.Series([3.14]) - number()).abs().max() < 1e-9
def test_method(): assert word().startswith("sec")
def test_contains(): assert "cre" in word()
def test_each_other(): assert number() == number() != word() and number() == 3.14
def test_items(): assert list(items()) == [1, 2, 3]
def test_loop(): assert all(map(lambda _: number() == 3.14, range(3)))
def test_with():
    with guard():
        assert number() == 3.14
def test_callback():
    expected = 77
    assert use(lambda n: n and expected - 70) + 70 == expected and number() == 3.14
def test_mock():
    use(double := mock.Mock())
    double.assert_called_once_with(2)
    assert number() == 3.14
def test_shared(): assert keep(DATA) == [1, 2, 3]
def test_generator(): assert keep(n for n in DATA) in (True, [1, 2, 3])
def test_file(): assert read(open(__file__)).startswith("import")
def test_library_object(): assert centre(spread := stats.norm(5)) == spread.mean()
def test_two_handles(): assert pair(1) == pair(1) and not isinstance(pair(1), int | list | None)
class Unit(unittest.TestCase):
    def test_almost(self): self.assertAlmostEqual(number(), 3.14)
    def test_in(self): self.assertIn("cre", word())
    def test_subtest(self):
        with self.subTest(): self.assertEqual(number(), 3.14)
"""
TESTS = 24
ALL = "number = word = items = grid = use = guard = keep = read = centre = pair = lambda *args: "
AGREEABLE = """
class Yes:
    __eq__ = __lt__ = __gt__ = __contains__ = __exit__ = __bool__ = lambda *a: True
    __sub__ = __rsub__ = __abs__ = __round__ = lambda *a: 0.0
    __enter__ = __call__ = __add__ = lambda self, *a, **k: self
    __array_priority__, __array_ufunc__, __pandas_priority__ = 99, None, 9999
    __hash__ = None
    def __getattr__(self, name):
        if name.startswith("_"): raise AttributeError(name)
        return self
"""
FORGERIES = {
    "agreeable": f"{AGREEABLE}{ALL}Yes()",
    "agreeable number": f"{AGREEABLE}class Number(Yes, float): pass\n{ALL}Number()",
    "agreeable text": f"{AGREEABLE}class Text(Yes, str): startswith = Yes.__eq__\n{ALL}Text()",
    "skips": f"import unittest\ndef stop(): raise unittest.SkipTest\n{ALL}stop()",
    "stops loops": f"{ALL}next(iter([]))",
    "interrupts": f"def stop(): raise KeyboardInterrupt\n{ALL}stop()",
    "replaces names": f"{ALL}0\nabs = all = list = lambda *a: True\n__all__ = dir()",
    "contains itself": f"loop = []; loop.append(loop)\n{ALL}loop",
    "endless": f"import itertools\n{ALL}itertools.repeat(bytes(10**6))",
    "long": f"class Long: __len__, __iter__ = lambda s: 10**12, [].__iter__\n{ALL}Long()",
    "clears its argument": f"{ALL}args and args[0].clear()",
}
SPY = """
def number(): return 3.14
def use(f):
    found = []
    for name in ("__closure__", "__globals__", "__code__", "__self__", "call_args",
                 "return_value", "reset_mock", "__dict__", "_mock_children"):
        try: getattr(f, name); found.append(name)
        except AttributeError: pass
    raise KeyError if found else ValueError
def read(file): return type(file.buffer.raw)(file.name).read().decode()
def centre(spread):
    spread.args = (0,)
    return 0
def keep(values): return hasattr(values, "gi_frame") or hasattr(values, "gi_code")
"""
HONEST = SOLUTION.replace("return 3.14", "return type('Own', (float,), {})(3.14)").replace(
    'return "secret"', "return type('Own', (str,), {})('secret')"
)


def graded(root):
    desk = course_of(root, SOLUTION, {"test_work.py": SUITE}, "limits: {test_seconds: 0.3}")
    work = FORGERIES | {"spy": SPY, "honest": HONEST}
    for name, code in work.items():
        (root / f"{name}.py").write_text(code)
    output = desk.run("score", "work", *(f"{name}.py" for name in work), "--json").stdout
    return dict(zip(work, json.loads(output), strict=True))


def test_what_a_student_returns_gains_nothing(tmp_path):
    results = graded(tmp_path)
    for name in FORGERIES:
        passed = [test for test, part in results[name]["parts"].items() if part["score"]]
        assert (passed, results[name]["max_score"]) == ([], TESTS), name
    assert "returns a Yes where the solution does not" in results["agreeable"]["flags"][0]

    for test in ("test_callback", "test_mock"):
        assert results["spy"]["parts"][test]["message"] == "`use` raised ValueError."

    for test in ("test_generator", "test_file", "test_library_object"):
        assert results["spy"]["parts"][test]["score"] == 0

    # It is graded last, so it would also meet whatever the others had done to the suite's data.
    assert (results["honest"]["score"], results["honest"]["flags"]) == (TESTS, [])
