"""Each notebook leaves the same `answer` in a real kernel and in the sandbox.

A cell that starts with GIVEN is the handout's, and the others are the student's.
"""

import json
from contextlib import closing

import pytest
from jupyter_client.manager import start_new_kernel

from autograder.course import Limits
from autograder.files import write_tree
from autograder.sandbox.host.launcher import Launcher
from autograder.sandbox.host.sandbox import Sandbox
from autograder.sandbox.protocol.messages import Configure

GIVEN = "# given\n"
HELPERS = {
    "cells": [{"cell_type": "code", "source": "%time base = 40\ndef plus(n): return base + n"}],
    "metadata": {},
    "nbformat": 4,
    "nbformat_minor": 4,
}
HELPERS["cells"][0] |= {"metadata": {}, "outputs": [], "execution_count": None}
FILES = {
    "helpers.ipynb": json.dumps(HELPERS).encode(),
    "script.py": b"import sys\nran_as = __name__, sys.argv[1:]",
    "src/deep.py": b"DEPTH = 3",
    "data.txt": b"1 2 3",
}
NOTEBOOKS = {
    "import after %cd": [
        "import os, sys\nsys.modules.pop('deep', None)\n%cd src",
        "import deep\nanswer = deep.DEPTH",
    ],
    "run a notebook": ["%run helpers.ipynb", "answer = plus(2)"],
    "run a script": ["%run script.py a b", "answer = ran_as"],
    "run without a percent sign": ["run script.py a", "answer = ran_as"],
    "await": [
        "import asyncio\nasync def f(n):\n    await asyncio.sleep(0)\n    return n",
        "first = await f(1)\ntask = asyncio.create_task(f(2))",
        "answer = [first, await task, await asyncio.gather(f(3), f(4))]",
    ],
    "source": [
        "import inspect\ndef told(f):\n    f.text = inspect.getsource(f)\n    return f",
        "x = 1\n@told\ndef g():\n    return 5\nanswer = g.text.strip()",
    ],
    "timeit keeps nothing": [
        "def f(): return 1",
        "%%timeit -n 2 -r 1\ndef f(): return 2",
        "answer = f()",
    ],
    "timeit's result": ["t = %timeit -o -q -n1 -r1 pass\nanswer = t.best >= 0"],
    "time": ["%%time\na = 2\nb = 3", "%time c = a * b\nd = %time c + 1\nanswer = d"],
    "time in a function": ["def f(n):\n    v = %time n + 1\n    return v\nanswer = f(1)"],
    "capture": ["%%capture out\nkept = 1\nprint('hi')", "answer = kept, out.stdout"],
    "writefile": [
        "%%writefile made.py\nA = 1",
        "%%writefile -a made.py\nA += 1",
        "from made import A as answer",
    ],
    "env": ["%env COLOUR=red", "import os\nanswer = os.environ['COLOUR']"],
    "path": ["import sys; sys.path.append('src')", "from deep import DEPTH as answer"],
    "cd": ["%pushd src", "answer = open('deep.py').read()", "%popd"],
    "store": ["kept = 5\n%store kept\ndel kept", "%store -r kept\nanswer = kept\n%store -d kept"],
    "file commands": [
        "%mkdir -p out/in\nname = 'data.txt'\n!cp {name} out/in/\n!mv out/in/*.txt 'out/a b'\n!rm -r out/in",
        "import os\nanswer = os.listdir('out')",
    ],
    "scikit-learn": [
        "from sklearn.cluster import KMeans",
        "answer = KMeans(1).fit([[0], [2]]).inertia_",
    ],
    "extensions": ["%load_ext autoreload\n%autoreload 2\n%precision 3\nanswer = 1"],
    "last value": ["6 * 7", "answer = _"],
    "annotations": ["def f(x: int) -> list[str]: pass\nanswer = str(f.__annotations__)"],
    "future": [
        "from __future__ import annotations",
        "def f(x: int): pass\nanswer = f.__annotations__",
    ],
    "dispatch": [
        "from functools import singledispatch\n@singledispatch\ndef f(x): return 0",
        "@f.register\ndef _f(x: int): return 1\nanswer = f(1), f('')",
    ],
    "main": ["if __name__ == '__main__':\n    answer = 1\nelse:\n    answer = 2"],
    "pickle": [
        "import dataclasses, pickle\n@dataclasses.dataclass\nclass P:\n    x: int",
        "answer = repr(pickle.loads(pickle.dumps(P(1))))",
    ],
    "display": [
        "from IPython.display import Math, clear_output\ndisplay(Math('x'))\nclear_output()\nanswer = 1"
    ],
    "copy": [
        "import shutil, pathlib\nshutil.copy('data.txt', 'a.txt'); shutil.copy2('a.txt', 'b.txt')",
        "shutil.copytree('src', 'more'); shutil.move('b.txt', 'more'); pathlib.Path('a.txt').touch()",
        "answer = open('more/b.txt').read()\nshutil.rmtree('more')",
    ],
    "archives": [
        "import shutil, tempfile\nshutil.unpack_archive(shutil.make_archive('s', 'gztar', 'src'), 'out')",
        "with tempfile.TemporaryDirectory() as d:\n    answer = open(shutil.copy('out/deep.py', d)).read()",
    ],
    "sqlite": [
        "import sqlite3\ndb = sqlite3.connect('x.db')\ndb.execute('create table t (n)')",
        "db.execute('insert into t values (4)'); db.commit(); db.close()",
        "answer = sqlite3.connect('x.db').execute('select n from t').fetchall()",
    ],
    "threads": [
        "from multiprocessing.pool import ThreadPool\nfrom concurrent.futures import ThreadPoolExecutor",
        "with ThreadPool() as p, ThreadPoolExecutor() as e:\n    answer = p.map(abs, [-1]), list(e.map(abs, [-2]))",
    ],
    "given seed": [GIVEN + "import numpy as np\nnp.random.seed(42)", "answer = np.random.rand()"],
    "given shuffle": [
        GIVEN + "from random import seed, shuffle\norder = list(range(9))",
        GIVEN + "seed(1)\nshuffle(order)\nassert len(order) == 9",
        "answer = order",
    ],
    "given check draws numbers": [
        GIVEN + "import numpy\nnumpy.random.seed(1)\nassert numpy.random.rand(3).size == 3",
        "answer = numpy.random.rand()",
    ],
    "given check changes an alias": [
        GIVEN + "table = {'a': [2, 1]}",
        GIVEN + "row = table['a']\nlist.sort(row)\nassert row",
        "answer = table",
    ],
    "given check calls the student": [
        "calls = 0\ndef count():\n    global calls\n    calls += 1",
        GIVEN + "assert count() is None",
        "answer = calls",
    ],
    "given check writes a file": [
        GIVEN + "with open('made.txt', 'w') as file:\n    assert file.write('x')",
        "answer = open('made.txt').read()",
    ],
    "name in a string": [GIVEN + "sizes = [1, 2]\nassert sizes", "answer = eval('sizes')"],
    "pylab": ["%pylab inline", "answer = float(solve(eye(1), dot(2, ones(1)))[0])"],
    "fresh figure": [
        "import matplotlib.pyplot as plt\nplt.plot([1])",
        "answer = len(plt.gca().lines)",
    ],
}


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    options = [
        "--HistoryManager.enabled=False",
        f"--ipython-dir={tmp_path_factory.mktemp('kernel')}",
    ]
    manager, client = start_new_kernel(extra_arguments=options)
    yield client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.fixture(scope="module")
def launcher():
    given = [cell for cells in NOTEBOOKS.values() for cell in cells if cell.startswith(GIVEN)]
    with closing(Launcher()) as launcher:
        launcher.configure(Configure(Limits(), 60, True, [], given, []))
        yield launcher


@pytest.mark.parametrize("cells", NOTEBOOKS.values(), ids=NOTEBOOKS)
def test_same_answer(kernel, launcher, tmp_path, cells):
    write_tree(tmp_path, FILES)
    reset = f"%reset -f\n%cd {tmp_path}\nget_ipython().compile.reset_compiler_flags()"
    for cell in (reset, *cells):
        reply = kernel.execute_interactive(cell, output_hook=lambda message: None, timeout=60)
        assert reply["content"]["status"] == "ok", reply["content"]
    reply = kernel.execute("", user_expressions={"it": "repr(answer)"}, reply=True)
    expected = eval(reply["content"]["user_expressions"]["it"]["data"]["text/plain"])

    with closing(Sandbox(launcher, dict(enumerate(cells, 1)), FILES, ["answer"])) as sandbox:
        assert sandbox.notes == []
        assert sandbox.paste("print(repr(answer), end='')").printed == expected


def test_given_checks_that_cannot_matter_are_not_run(launcher):
    cells = [*NOTEBOOKS["name in a string"][:1], "answer = 1"]
    with closing(Sandbox(launcher, dict(enumerate(cells, 1)), {}, ["answer"])) as sandbox:
        assert sandbox.paste("sizes").error.types[0] == "NameError"


def test_an_attribute_of_the_same_name_does_not_make_a_check_run(launcher):
    cells = [NOTEBOOKS["name in a string"][0], "def answer(table): return table.sizes"]
    with closing(Sandbox(launcher, dict(enumerate(cells, 1)), {}, ["answer"])) as sandbox:
        assert sandbox.paste("sizes").error.types[0] == "NameError"
