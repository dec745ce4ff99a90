"""What goes wrong on the grader's side is an error, and the next `grade` tries again."""

import subprocess

import pytest

from tests.support import RIGHT, UPPER, Desk

SOLUTION = "solutions/medians/medians.py"
WRITES = """\
open('table', 'wb').write(bytes(300_000))
HALF = len(open('table').read()) / 600_000
""" + RIGHT.replace(") / 2", ") * HALF")


def test_full_temporary_disk(released, tmp_path, monkeypatch):
    desk = Desk(released.root)
    desk.submit("ada", WRITES)
    desk.run("collect", "medians")
    (small := tmp_path / "small").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200k", "tmpfs", small]).returncode:
        pytest.skip("this account cannot mount a small disk")
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TMPDIR", str(small))
            assert "is full" in desk.run("grade", "medians", code=1).stderr
    finally:
        subprocess.run(["umount", "--lazy", small], check=True)
    assert desk.marks() == {}
    released.round()
    assert desk.marks() == {"ada": 3}


@pytest.mark.parametrize(
    ("given", "used", "cause"),
    [
        ("import absent", "absent.f(values)", "`import absent` does not run"),
        ("rows = open('lost.csv').read()", "rows", "FileNotFoundError"),
        (
            "def helper():\n    import absent\nsorted = lambda v: helper()",
            "1",
            "the solution does not",
        ),
    ],
    ids=["import", "data", "inside a helper"],
)
def test_handout_that_does_not_load(desk, given, used, cause):
    desk.edit(SOLUTION, "# %%\ndef median", f"# %%\n{given}\n\n\n# %%\ndef median")
    desk.run("build")
    (desk.root / "ada.ipynb").write_bytes(desk.filled(RIGHT.replace("\n", f"\n    {used}\n", 1)))
    error = desk.run("score", "medians", "ada.ipynb", code=1).stderr
    assert "grader error" in error
    assert cause in error


def test_given_statement_that_only_the_student_breaks_is_the_students_fault(desk):
    given = "# %%\nMIDDLE = median([1, 2])\n\n# %% nbgrader"
    desk.edit(SOLUTION, "# %% nbgrader", given)
    desk.run("build")
    assert (
        desk.score(UPPER.replace("\n", "\n    MIDDLE\n", 1))["parts"]["median"]["status"] == "error"
    )
