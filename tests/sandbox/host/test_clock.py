"""What is charged, on processes whose use of time is known."""

import os
import signal
import subprocess
import sys
from contextlib import closing, contextmanager

import psutil
import pytest

from autograder.course import Limits
from autograder.sandbox.host import process
from autograder.sandbox.host.clock import Clock
from autograder.sandbox.host.launcher import Launcher, SandboxError
from autograder.sandbox.host.sandbox import Sandbox
from autograder.sandbox.protocol import wire
from autograder.sandbox.protocol.messages import Configure
from tests.support import wait_for

SPIN = """\
import time
def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: pass
"""


@contextmanager
def running(code):
    command = [sys.executable, "-S", "-c", code]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        try:
            yield child.pid
        finally:
            child.kill()


def charged_for_waiting(pid, has_answered):
    """Beyond CPU time, over 40 looks that each follow a wait of one second."""
    clock = Clock(pid)
    for _ in range(40):
        clock.look(1.0, lambda: has_answered)
    return clock.spent() - sum(psutil.Process(pid).cpu_times()[:2])


@pytest.mark.parametrize(("has_answered", "seconds"), [(False, 39), (True, 0)])
def test_sleep_is_charged_unless_it_waits_for_the_judge(has_answered, seconds):
    with running("print(flush=True); input()") as pid:
        wait_for(lambda: psutil.Process(pid).status() == psutil.STATUS_SLEEPING)
        assert charged_for_waiting(pid, has_answered) == pytest.approx(seconds, abs=0.2)


def test_waiting_for_a_working_thread_is_not_charged_as_well():
    thread = "import threading\nthreading.Thread(target=spin, args=[99]).start()\nprint(flush=True)"
    with running(SPIN + thread) as pid:
        wait_for(lambda: Clock(pid).spent() > 0.2)
        assert charged_for_waiting(pid, False) < 0.1


@pytest.fixture(scope="module")
def launcher():
    with closing(Launcher()) as launcher:
        launcher.configure(Configure(Limits(), 60, True, [], [], []))
        yield launcher


@pytest.mark.parametrize(("seconds", "stopped"), [(0.6, False), (0.2, True)])
def test_work_in_a_thread_counts_once(launcher, seconds, stopped):
    pool = "from concurrent.futures import ThreadPoolExecutor"
    with closing(Sandbox(launcher, {1: SPIN + pool}, {}, [])) as sandbox:
        sandbox.allow(seconds)
        outcome = sandbox.paste("ThreadPoolExecutor(1).submit(spin, 0.4).result()")
        assert bool(outcome.stopped) == stopped


def test_starved_process_is_no_time_out(launcher, monkeypatch):
    monkeypatch.setattr(process, "_WALL_SECONDS", 0.1)
    with closing(Sandbox(launcher, {1: "import os"}, {}, [])) as sandbox:
        os.kill(int(sandbox.paste("print(os.getpid())").printed), signal.SIGSTOP)
        sandbox.allow(0.002)
        with pytest.raises(SandboxError, match="too busy"):
            sandbox.paste("pass")


def test_work_on_messages_is_not_charged(launcher):
    code = "ROWS = [(n, str(n)) for n in range(20_000)]\ndef rows(): return ROWS"
    with closing(Sandbox(launcher, {1: code}, {}, ["rows"])) as sandbox:
        sandbox.allow(0.05)
        outcomes = sandbox.call("rows", [wire.pack(((), {}))] * 10)
        assert [len(outcome.value) for outcome in outcomes] == [20_000] * 10


def test_work_that_is_put_off_until_a_result_is_packed_is_charged(launcher):
    lazy = """
from collections import UserList
class Lazy(UserList):
    def __iter__(self): return iter([spin(0.6)])
"""
    with closing(Sandbox(launcher, {1: SPIN + lazy}, {}, ["Lazy"])) as sandbox:
        sandbox.allow(0.1)
        assert sandbox.call("Lazy", [wire.pack(((), {}))])[0].stopped.timed_out


def test_large_argument_buys_an_endless_loop_no_time(launcher):
    arguments = wire.pack((([(n, str(n)) for n in range(100_000)],), {}))
    with closing(Sandbox(launcher, {1: SPIN + "def f(rows): spin(99)"}, {}, ["f"])) as sandbox:
        running = sandbox._process
        sandbox.allow(0.1)
        assert sandbox.call("f", [arguments])[0].stopped.timed_out
        assert running.spent < 5  # long work on a message is waited for twice as long
