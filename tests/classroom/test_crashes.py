"""benchmarks/crashes.py does the same at random moments, on a large class."""

import os
import shutil
import signal
import subprocess

import psutil
import pytest

from tests.support import RIGHT, UPPER, wait_for

MARKS = {f"s{n:02}": 3 if n % 2 else 1 for n in range(30)}


@pytest.fixture
def collected(released):
    for student, mark in MARKS.items():
        released.submit(student, f"import time; time.sleep(0.1)\n{RIGHT if mark == 3 else UPPER}")
    released.run("collect", "medians")
    return released


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_stopped_run_leaves_no_process_and_is_finished_by_the_next(collected, how):
    collected.run("grade", "medians", "--student", "s00")
    collected.mark_by_hand("s00", "written", 1)
    with collected.start("grade", "medians") as run:
        wait_for((collected.root / "state/feedback/s01").exists)
        family = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(how)
        output = run.communicate()[0]
    assert "Traceback" not in output
    assert run.returncode == (130 if how == signal.SIGINT else -how)
    wait_for(lambda: all(map(is_gone, family)))
    assert len(collected.marks()) < len(MARKS)
    collected.round()
    assert collected.marks() == MARKS | {"s00": 2}


def test_two_runs_at_once(collected):
    runs = [collected.start("grade", "medians") for _ in range(2)]
    outputs = "".join(run.communicate()[0] for run in runs)
    assert [run.returncode for run in runs] == [0, 0]
    assert "Graded 30 of 30" in outputs
    assert "Graded 0 of 30" in outputs
    assert collected.marks() == MARKS


def test_full_disk(collected, tmp_path):
    state = collected.root / "state"
    kept = state.rename(tmp_path / "kept")
    state.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", state]).returncode:
        pytest.skip("this account cannot mount a small disk")
    try:
        shutil.copytree(kept, state, symlinks=True, dirs_exist_ok=True)
        for room in (0, 40_000, 200_000):
            with (state / "filler").open("wb") as filler:
                os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(state).free - room)
            (line,) = collected.run("grade", "medians", code=1).stderr.splitlines()
            assert "full" in line or "No space" in line
            (state / "filler").unlink()
        collected.round()
        assert collected.marks() == MARKS
        assert "upper middle value" in collected.feedback("s00")
    finally:
        subprocess.run(["umount", "--lazy", state], check=True)
