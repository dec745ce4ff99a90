"""A suite that passes under plain pytest passes across the sandbox, unchanged."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import course_of

SAMPLES = Path(__file__).with_name("samples")
WORK, SUITE = ((SAMPLES / name).read_text() for name in ("work.py", "ordinary.py"))
TESTS = 39


def plain_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", *arguments]
    environment = os.environ | {"MPLBACKEND": "agg"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.slow
def test_it_passes_without_us(tmp_path):
    (tmp_path / "work.py").write_text(WORK)
    (tmp_path / "test_work.py").write_text(SUITE)
    run = plain_pytest(tmp_path, "--disable-plugin-autoload")
    assert f"{TESTS} passed" in run.stdout, run.stdout


def test_it_passes_in_the_judge(tmp_path):
    desk = course_of(tmp_path, WORK, {"test_work.py": SUITE})
    (tmp_path / "work.py").write_text(WORK)
    results = json.loads(desk.run("score", "work", "work.py", "--json").stdout)
    parts = results[0]["parts"]
    assert {name: part["message"] for name, part in parts.items() if not part["score"]} == {}
    assert len(parts) == TESTS
