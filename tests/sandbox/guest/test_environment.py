"""What a sandbox finds around it is the same for everyone, and in every version of Python."""

from contextlib import closing

import pytest

from autograder.course import Limits
from autograder.sandbox.host.launcher import Launcher
from autograder.sandbox.host.sandbox import Sandbox
from autograder.sandbox.protocol.messages import Configure, Program


@pytest.fixture(scope="module")
def printed():
    def run(code, imports=()):
        files, program = {"data.txt": b"1 2 3"}, Program(imports=list(imports))
        with closing(Sandbox(launcher, {}, files, [], program=program)) as sandbox:
            outcome = sandbox.paste(code)
        assert outcome.returned, outcome
        return outcome.printed.strip()

    with closing(Launcher()) as launcher:
        launcher.configure(Configure(Limits(), 60, True, [], [], []))
        yield run


def test_library_that_was_loaded_for_one_submission_is_not_there_for_the_next(printed):
    names = ["colorsys", "filecmp", "graphlib", "netrc", "sched", "wave"]
    code = f"import sys; print(*[name for name in {names} if name in sys.modules])"
    singles = [[name] for name in names]
    for wanted in [[], names[:1], names[:2], names[:3], *singles, names, names[:1], []]:
        assert printed(code, wanted).split() == wanted


def test_every_count_of_cores_is_the_same(printed):
    code = "import os; print({f() for n, f in vars(os).items() if n.endswith('cpu_count')})"
    assert printed(code) == "{2}"


def test_files_are_copied_in_every_way_that_this_python_has(printed):
    code = """
import pathlib, shutil
copy = getattr(pathlib.Path, "copy", shutil.copy)
print(copy(pathlib.Path("data.txt"), pathlib.Path("copy.txt")).read_text())
"""
    assert printed(code) == "1 2 3"
