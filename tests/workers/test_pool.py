from contextlib import suppress

import psutil
import pytest

from autograder.workers.pool import Judges
from tests.support import UPPER, wait_for


@pytest.mark.parametrize("depth", [1, 2, 3], ids=["worker", "warm interpreter", "sandbox"])
def test_lost_process_costs_no_mark(desk, depth):
    def kill_one():
        family = set(psutil.Process().children()) - before
        with suppress(psutil.Error):
            for _ in range(depth - 1):
                family = {child for parent in family for child in parent.children()}
            if family:
                family.pop().kill()
                return True
        return False

    (desk.root / "ada.ipynb").write_bytes(
        desk.filled(UPPER.replace("\n", "\n    __import__('time').sleep(0.002)\n", 1))
    )
    before = set(psutil.Process().children())
    scores = {}
    with Judges(desk.assignment, workers=2) as judges:
        for key, result in judges.grade((n, desk.root / "ada.ipynb") for n in range(40)):
            scores[key] = result.score
            if len(scores) == 5:
                wait_for(kill_one)
    assert scores == dict.fromkeys(range(40), 1)
