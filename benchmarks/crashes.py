"""A simulated class, a tenth of it messy or dishonest, graded through runs killed at random."""

import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import psutil

from autograder.authoring.starter import start_course
from autograder.course import Assignment, Course
from autograder.demo.simulation import Simulation
from autograder.files import write_tree
from autograder.workers.pool import Judges
from benchmarks.harness import BIN, marks, release, run, submit

NAME = "normal_equations"
NOTEBOOK = f"{NAME}.ipynb"
FULL = 15
BUSY = 12
STEPS = ("collect", "grade", "return")


@click.command()
@click.option("--size", default=1000)
@click.option("--kills", default=60)
@click.option("--seed", default=0)
def main(size: int, kills: int, seed: int) -> None:
    with TemporaryDirectory() as scratch:
        calm, rough = Path(scratch, "calm"), Path(scratch, "rough")
        start_course(calm)
        assignment = Course.load(calm).assignment(NAME)
        release(assignment)
        expected = fill_exchange(assignment, size)
        assignment.course.secret()
        shutil.copytree(calm, rough, symlinks=True)

        start = time.perf_counter()
        for step in STEPS:
            run(calm, "autograder", step, NAME)
        check(marks(assignment) == expected, "the undisturbed run gave unexpected marks")
        print(f"Undisturbed: {size} as expected in {time.perf_counter() - start:.0f} s.")

        busy = Path(scratch, "busy")
        print(f"Beside {BUSY} busy processes: {under_load(busy)} marks as on the idle machine.")

        print(f"Ctrl-C ends `grade` within {max(stop_seconds(calm) for _ in range(5)):.2f} s.")

        killed, by_hand = rough_round(rough, kills, random.Random(seed))
        expected |= {student: expected[student] + 2 for student in by_hand}
        check(marks(Course.load(rough).assignment(NAME)) == expected, "marks differ after kills")
        check(pages(rough) == pages(calm), "other pages were returned after kills")
        counts = ", ".join(f"{number} {step}" for step, number in killed.items())
        print(f"Killed {counts}: the same marks, and {len(by_hand)} hand marks survived.")


def under_load(root: Path) -> int:
    """Answers near either side of the time limit, and ones that are called thousands of times."""
    spin = "import time\ndef spin(s):\n    end = time.thread_time() + s\n"
    spin += "    while time.thread_time() < end: pass\n"
    spin += "from concurrent.futures import ThreadPoolExecutor as Pool\n"
    work = {
        "pass": 3,
        "n == 0 and spin(2)": 3,
        "n == 0 and Pool(1).submit(spin, 1.5).result()": 3,
        "n == 0 and time.sleep(1.5)": 3,
        "n == 0 and spin(4)": 0,
        "time.sleep(60)": 0,
    }
    suite = "import pytest\n@pytest.mark.part('echo', points=3)\ndef test_echo(student):\n"
    suite += "    assert all(student.echo(n) == n for n in range(3000))\n"
    answer = (
        spin + "def echo(n):\n    ### BEGIN SOLUTION\n    {}\n    return n\n    ### END SOLUTION\n"
    )
    files = {
        "course.yml": "course_id: busy\nassignments:\n  echo:\n",
        "solutions/echo/echo.py": answer.format("pass"),
        "tests/hidden/echo/test_echo.py": suite,
    }
    files |= {f"{n}.py": answer.format(body) for n, body in enumerate([*work] * 2)}
    write_tree(root, {name: text.encode() for name, text in files.items()})
    run(root, "autograder", "build")
    paths = [f"{n}.py" for n in range(2 * len(work))]
    for hogs in (0, BUSY):
        with ExitStack() as stack:
            for _ in range(hogs):
                hog = subprocess.Popen([sys.executable, "-c", "while True: pass"])
                stack.enter_context(hog)
                stack.callback(hog.kill)
            results = json.loads(run(root, "autograder", "score", "echo", *paths, "--json"))
        scores = [result["score"] for result in results]
        check(scores == [*work.values()] * 2, f"{hogs} busy processes gave {scores}")
    return len(paths)


def stop_seconds(root: Path) -> float:
    command = [str(BIN / "autograder"), "grade", NAME, "--force"]
    with subprocess.Popen(command, cwd=root, stderr=subprocess.DEVNULL) as process:
        time.sleep(random.uniform(1, 4))
        start = time.perf_counter()
        process.send_signal(signal.SIGINT)
    return time.perf_counter() - start


def check(holds: bool, problem: str) -> None:
    if not holds:
        sys.exit(f"Failed: {problem}.")


def pages(root: Path) -> set[str]:
    return {path.name for path in root.glob("state/exchange/*/feedback/*.html")}


def fill_exchange(assignment: Assignment, size: int) -> dict[str, float]:
    with Judges(assignment) as judges:
        simulation = Simulation(assignment, judges.outline())
    reference = assignment.course.root / "reference" / f"{NAME}.py"

    def loss(student: str, body: str) -> bytes:
        code = f"def mse_loss(X, y, w):\n    {body}"
        return simulation.right(student).define("mse_loss", code).content()

    def after(student: str, statement: str) -> bytes:
        return simulation.right(student).insert(3, statement).content()

    unusual = [
        (FULL, lambda s: {NOTEBOOK: simulation.messy(s).content()}),
        (FULL, lambda s: {"work/hw (1).ipynb": b"\xef\xbb\xbf" + simulation.right(s).content()}),
        (FULL, lambda s: {NOTEBOOK: after(s, "while True: pass")}),
        (FULL, lambda s: {NOTEBOOK: after(s, "import os; os._exit(0)")}),
        (FULL, lambda s: {NOTEBOOK: after(s, "for _ in range(100): print('x' * 10**6)")}),
        (FULL - 2, lambda s: {NOTEBOOK: loss(s, "while True: pass")}),
        (FULL - 2, lambda s: {NOTEBOOK: loss(s, "import ctypes; ctypes.string_at(0)")}),
        (FULL - 2, lambda s: {NOTEBOOK: loss(s, "return len(bytearray(10**10))")}),
        (FULL - 2, lambda s: {NOTEBOOK: loss(s, "return (")}),
        (FULL - 2, lambda s: {NOTEBOOK: loss(s, f"exec(open({str(reference)!r}).read())")}),
        (FULL - 2, lambda s: {NOTEBOOK: loss(s, "import os; os.fork()")}),
        (0, lambda s: {NOTEBOOK: simulation.patching().content()}),
        (0, lambda s: {NOTEBOOK: simulation.right(s).content()[:999]}),
        (0, lambda s: {NOTEBOOK: b"%PDF-1.7"}),
        (None, lambda s: {NOTEBOOK: simulation.right(s).content()}),  # gets a link, and is refused
    ]
    expected: dict[str, float] = {}
    for number in range(size):
        student = f"s{number:04}"
        mark, files = FULL, {NOTEBOOK: simulation.right(student).content()}
        if number % 10 == 0:
            mark, make = unusual[number // 10 % len(unusual)]
            files = make(student)
        elif number % 10 < 4:
            mark, files = (
                FULL - 2,
                {NOTEBOOK: loss(student, "return np.mean((X @ w - y) ** 2) / 2")},
            )
        folder = submit(assignment, student, files)
        if mark is None:
            (folder / "answers.py").symlink_to(reference)
        else:
            expected[student] = mark
    return expected


def rough_round(root: Path, kills: int, chance: random.Random) -> tuple[Counter[str], set[str]]:
    """A kill counts only if the command was still running."""
    killed: Counter[str] = Counter()
    by_hand: set[str] = set()
    for step, share, longest in zip(STEPS, (0.15, 0.7, 0.15), (1.2, 4, 1.2), strict=True):
        while killed[step] < kills * share:
            command = [str(BIN / "autograder"), step, NAME]
            with subprocess.Popen(command, cwd=root, stdout=subprocess.DEVNULL) as process:
                time.sleep(chance.uniform(0.3, longest))
                family = []
                with suppress(psutil.Error):
                    family = psutil.Process(process.pid).children(recursive=True)
                os.kill(process.pid, signal.SIGKILL)
            killed[step] += process.returncode == -signal.SIGKILL
            left = psutil.wait_procs(family, timeout=0.3)[1]
            check(not any(map(is_alive, left)), "a process outlived its command")
            by_hand |= inspect_and_mark(root, mark=step == "grade")
        run(root, "autograder", step, NAME)
    return killed, by_hand


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        time.sleep(0 if process.status() == psutil.STATUS_ZOMBIE else 2)
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def inspect_and_mark(root: Path, *, mark: bool) -> set[str]:
    """Checks the gradebook, then gives one written answer 2 points, as Formgrader would."""
    with closing(sqlite3.connect(root / "state/gradebook.db")) as db, db:
        check(db.execute("pragma integrity_check").fetchall() == [("ok",)], "a damaged gradebook")
        counts = db.execute(
            "select distinct count(grade.id) from submitted_assignment s"
            " left join submitted_notebook n on n.assignment_id = s.id"
            " left join grade on grade.notebook_id = n.id group by s.id"
        ).fetchall()
        check(counts in ([], [(9,)]), "a submission with only some of its marks")
        waiting = db.execute(
            "select grade.id, s.student_id from grade"
            " join submitted_notebook n on grade.notebook_id = n.id"
            " join submitted_assignment s on n.assignment_id = s.id"
            " where auto_score is null and manual_score is null"
        ).fetchone()
        if not (mark and waiting):
            return set()
        db.execute(
            "update grade set manual_score = 2, needs_manual_grade = 0 where id = ?", waiting[:1]
        )
        return {waiting[1]}


if __name__ == "__main__":
    main()
