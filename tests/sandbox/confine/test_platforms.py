"""Kernels that differ from this one, simulated."""

import errno
import os
import struct
import subprocess
import sys

import pytest

from autograder.sandbox.confine import landlock
from tests.support import COMMAND, RIGHT

# Runs a command under a seccomp filter that fails one system call, as a container's may.
WITHOUT = """
import os, sys, pyseccomp
rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
rules.add_rule(pyseccomp.ERRNO(int(sys.argv[2])), sys.argv[1])
rules.load()
os.execv(sys.argv[3], sys.argv[3:])
"""


def run_without(call, folder, *arguments):
    command = [sys.executable, "-c", WITHOUT, call, str(errno.ENOSYS), *COMMAND, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("call", ["landlock_add_rule", "landlock_restrict_self"])
def test_failure_at_any_step_is_a_one_line_refusal(desk, call):
    (desk.root / "ada.ipynb").write_bytes(desk.filled(RIGHT))
    run = run_without(call, desk.root, "score", "medians", "ada.ipynb", "--json")
    (line,) = run.stderr.splitlines()
    assert (run.returncode, run.stdout) == (1, "")
    assert line.startswith("Error: student code cannot be confined on this machine")


def test_doctor_says_that_a_kernel_cannot_confine(tmp_path):
    run = run_without("landlock_create_ruleset", tmp_path, "doctor")
    assert run.returncode == 1
    assert "offers no Landlock" in run.stdout
    assert "container" in run.stdout


def test_kernel_that_claims_abi_6_and_rejects_its_scopes_still_confines(monkeypatch, tmp_path):
    real = landlock.libc_call

    def rejecting(function, *arguments):
        if arguments[0] == 444 and struct.unpack("QQQ", arguments[1])[2] & 0b10:
            raise OSError(errno.EINVAL, "Invalid argument")
        return real(function, *arguments)

    monkeypatch.setattr(landlock, "libc_call", rejecting)
    ruleset = landlock.Ruleset(6, read=[], write=[])
    if (pid := os.fork()) == 0:
        try:
            real("prctl", 38, 1, 0, 0, 0)  # no new privileges
            ruleset.enforce()
            (tmp_path / "made").touch()
        finally:
            os._exit(isinstance(sys.exception(), PermissionError))
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 1
    assert not (tmp_path / "made").exists()
