"""What it costs a test to reach across the sandbox. The suite times itself, inside the judge."""

import json
from pathlib import Path

from autograder.files import write_tree
from benchmarks.harness import run

SOLUTION = """\
# %%
### BEGIN SOLUTION
class Box:
    size = 1
def rows(frame):
    return len(frame)
### END SOLUTION
"""
SUITE = """\
import json, statistics, time
import numpy as np, pandas as pd

def median_seconds(work, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)

def test_times(student, rng):
    box, n = student.Box(), 100_000
    columns = {{name: rng.normal(size=n) for name in "abc"}}
    frame = pd.DataFrame(columns | {{"n": np.arange(n), "city": rng.choice(["Oslo", "Lima"], n)}})
    seconds = median_seconds(lambda: box.size, 5000), median_seconds(lambda: student.rows(frame), 9)
    with open({output!r}, "w") as file:
        json.dump(seconds, file)
"""


def boundary_seconds(root: Path) -> tuple[float, float]:
    """For reading an attribute of a handle, and for passing a frame of 100,000 rows."""
    output = root / "seconds.json"
    files = {
        "course.yml": "course_id: bench\nassignments:\n  box:\nlimits: {test_seconds: 20}\n",
        "solutions/box/box.py": SOLUTION,
        "tests/hidden/box/test_box.py": SUITE.format(output=str(output)),
    }
    write_tree(root, {name: text.encode() for name, text in files.items()})
    run(root, "autograder", "build")
    output.unlink()
    run(root, "autograder", "score", "box", "solutions/box/box.py")
    trip, frame = json.loads(output.read_text())
    return trip, frame
