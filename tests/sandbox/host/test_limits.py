import psutil
import pytest


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("while True: pass", "timeout", "stopped after 1 s"),
        ("import time; time.sleep(60)", "timeout", "stopped after 1 s"),
        ("return mse_loss(X, y, w)", "error", "RecursionError"),
        ("return len(bytearray(10**10))", "error", "ran out of memory"),
        ("import os; os._exit(0)", "error", "ended the Python process"),
        ("import ctypes; ctypes.string_at(0)", "error", "crashed Python"),
        ("exit()", "error", "SystemExit"),
        ("[open(f'f{n}', 'wb').write(bytes(10**7)) for n in range(999)]", "error", "filled its"),
        ("[open(f'f{n}', 'wb').close() for n in range(10**7)]", "error", "filled its"),
        ("return np.zeros(10**7)", "failed", "too much data"),
        ("a = []; a.append(a); return a", "failed", "nested more than"),
        ("return type('Anything', (), {'__eq__': lambda *a: True})()", "failed", "not plain data"),
        ("send(b'\\0\\0\\0\\3abc')", "error", "wrote to the grader's connection"),
        ("send(b'\\xff' * 4)", "error", "wrote to the grader's connection"),
        ("while True: send(b'\\1' * 4096)", "error", "wrote to the grader's connection"),
        ("send(b'\\0\\1\\0\\0'); import time; time.sleep(60)", "timeout", "stopped after"),
    ],
)
def test_a_runaway_function_loses_only_its_own_part(scorer, unhurried, body, status, words):
    options = {} if status == "timeout" else {"root": unhurried.root}
    score = scorer("normal_equations", **options)
    send = (
        "import contextlib, os\n"
        "def send(data):\n"
        "    for descriptor in range(3, 64):\n"
        "        with contextlib.suppress(OSError): os.write(descriptor, data)\n"
    )
    result = score(score.right().define("mse_loss", f"{send}def mse_loss(X, y, w):\n    {body}"))
    part = result.parts.pop("mse_loss")
    assert (part.score, part.status) == (0, status)
    assert words in part.message
    assert {part.status for part in result.parts.values()} == {"passed", "manual"}


def test_many_large_results_cannot_fill_the_judge(scorer, unhurried):
    code = "def polynomial_features(x, degree):\n    return np.zeros(4 * 10**6)"
    part = scorer("normal_equations", root=unhurried.root).part("polynomial_features", code)
    assert part.message == "`polynomial_features` returned too much data."


def test_no_process_outlives_its_submission(scorer):
    score = scorer("normal_equations")
    score(score.right())
    before = set(psutil.Process().children(recursive=True))
    lingering = "import threading\nthreading.Thread(target=threading.Event().wait).start()"
    assert score(score.right().insert(1, lingering)).score == 15
    assert set(psutil.Process().children(recursive=True)) == before
