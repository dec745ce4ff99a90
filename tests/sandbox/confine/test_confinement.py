import json
import os
import subprocess
import sys
import sysconfig

import pytest

from autograder.files import write_tree
from autograder.sandbox.confine import confinement, landlock
from autograder.sandbox.confine.libraries import Libraries
from tests.sandbox.confine import guards
from tests.support import ROOT

NOBODY = 65534


def run_guards(mode, python=sys.executable, **options):
    run = subprocess.run([python, guards.__file__, mode], capture_output=True, **options)
    assert run.returncode == 0, run.stderr.decode()
    return json.loads(run.stdout)


def test_every_act_is_possible_without_confinement():
    assert run_guards("unconfined") == list(guards.ACTS)


def test_only_harmless_acts_are_possible_with_it():
    assert run_guards("confined") == guards.ALLOWED


@pytest.mark.skipif(os.geteuid() != 0, reason="the test above ran as an ordinary user already")
def test_guards_hold_for_an_ordinary_user():
    path = f"{ROOT}:{sysconfig.get_path('purelib')}"
    options = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "cwd": "/"}
    options["env"] = {"PYTHONPATH": path, "PATH": os.defpath}
    for python in (sys.executable, "/usr/bin/python3"):
        try:
            subprocess.run(
                [python, "-c", "import autograder.sandbox.protocol.wire"], check=True, **options
            )
        except (OSError, subprocess.CalledProcessError):
            continue
        assert run_guards("unconfined", python, **options) == list(guards.ACTS)
        assert run_guards("confined", python, **options) == guards.ALLOWED
        return
    pytest.skip("no Python with this project's packages is open to other accounts")


def test_a_kernel_without_landlock_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(landlock, "_CREATE_RULESET", 9999)  # no such system call
    with pytest.raises(confinement.UnavailableError, match="offers no Landlock"):
        confinement.Confinement([], tmp_path)


def test_the_sandbox_holds_nothing_of_the_judge(scorer, bundled):
    code = """
import gc, os, sys
def mse_loss(X, y, w):
    descriptors = [n for n in range(3, 200) if open_(n)]
    ours = [m for m in sys.modules if m.startswith(("reference", "tests", "autograder.judge"))]
    raise ValueError(f"{len(descriptors)} {ours} {sorted(os.environ)}")
def open_(n):
    try:
        return os.fstat(n)
    except OSError:
        return None
"""
    message = scorer("normal_equations").part("mse_loss", code).message
    assert "ValueError: 1 [] [" in message
    assert "'PATH'" not in message


def test_course_inside_a_library_folder_stays_hidden(monkeypatch, tmp_path):
    write_tree(tmp_path, {"library.py": b"", "course/course.yml": b"", "course/state/secret": b""})
    monkeypatch.setattr("site.getusersitepackages", lambda: str(tmp_path))
    readable = Libraries([tmp_path / "course", tmp_path / "course/state"]).readable()
    assert [path.name for path in readable if path.is_relative_to(tmp_path)] == ["library.py"]
