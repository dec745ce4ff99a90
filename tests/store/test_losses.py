"""What the grader loses is a grader error, never a zero."""

import os
import secrets
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.store.test_released_formats import stored  # noqa: F401 - a fixture
from tests.support import RIGHT, UPPER


@pytest.fixture
def graded(released):
    released.submit("ada", RIGHT)
    released.round()
    return released


def folder_of(desk, student):
    return (desk.root / "state/submitted" / student / "medians").resolve()


def to_file(folder):
    shutil.rmtree(folder)
    folder.touch()


def to_zeros(folder):
    notebook = folder / "medians.ipynb"
    notebook.write_bytes(bytes(notebook.stat().st_size))


DAMAGE = [
    shutil.rmtree,
    to_file,
    lambda folder: [path.unlink() for path in folder.iterdir()],
    lambda folder: (folder / "medians.ipynb").unlink(),
    lambda folder: os.truncate(folder / "medians.ipynb", 0),
    lambda folder: os.truncate(folder / "medians.ipynb", 100),
    to_zeros,
]


def test_lost_attempt_keeps_its_mark_until_it_is_collected_again(graded):
    folder = folder_of(graded, "ada")
    graded.submit("bob", UPPER)
    graded.run("collect", "medians")
    for damage in DAMAGE:
        damage(folder)
        (line,) = graded.run("grade", "medians", code=1).stderr.splitlines()
        assert "grader error for ada: state/attempts/medians/ada/" in line
        assert graded.marks() == {"ada": 3, "bob": 1}
        assert "Restored the lost files of ada" in graded.run("collect", "medians").stdout
    assert "Graded 1 of 2" in graded.run("grade", "medians").stdout
    assert graded.marks() == {"ada": 3, "bob": 1}
    assert "flag" not in graded.run("status", "medians", "--student", "ada").stdout


def test_lost_attempt_of_format_1_keeps_its_mark(stored):  # noqa: F811
    before, folder = stored.marks(), folder_of(stored, "cat")
    for damage in reversed(DAMAGE):
        damage(folder) if folder.is_dir() else folder.unlink()
        assert "grader error for cat" in stored.run("grade", "medians", code=1).stderr
        assert stored.marks() == before
    assert "Restored the lost files of cat" in stored.round()
    assert stored.marks() == before


def test_attempt_lost_before_grading_has_no_mark_and_an_edited_copy_is_flagged(released):
    sent = released.submit("ada", UPPER)
    released.run("collect", "medians")
    shutil.rmtree(folder_of(released, "ada"))
    released.run("grade", "medians", code=1)
    assert "no mark" in released.run("status", "medians", "--student", "ada").stdout
    (sent / "medians.ipynb").write_bytes(released.filled(RIGHT))
    assert "restored from a copy that has changed" in released.round()


def test_mending_and_handing_in_nothing_are_no_losses(released):
    released.submit("ada", {"a.ipynb": released.filled(RIGHT), "medians.ipynb": b"{"})
    released.submit("bob", {"medians.ipynb": b""})
    released.submit("cat", {"hw.txt": released.filled(RIGHT), "old.py": b"x = 1"})
    released.run("collect", "medians")
    ada, cat = folder_of(released, "ada"), folder_of(released, "cat")
    (ada / "a.ipynb").replace(ada / "medians.ipynb")
    (cat / "hw.txt").replace(cat / "medians.ipynb")
    (cat / "old.py").unlink()
    assert "Restored" not in released.round()
    assert released.marks() == {"ada": 3, "bob": 0, "cat": 3}


def test_damaged_secret_stops_grading_until_it_is_put_right(graded):
    path = graded.root / "state/secret"
    key = path.read_bytes()
    for content in (b"", b"\n", key[:40], b"\0" * 64, b"\xff" + key[1:], None):
        path.unlink() if content is None else path.write_bytes(content)
        (line,) = graded.run("grade", "medians", code=1).stderr.splitlines()
        assert line.startswith("Error: state/secret is ")
        assert "backup" in line
    graded.run("export", "medians", "--gradescope", code=1)
    for folder in ("autograded", "feedback"):  # now only the gradebook knows of marks
        shutil.rmtree(graded.root / "state" / folder)
    assert "secret is missing" in graded.start("grade", "medians").communicate()[0]
    assert not path.exists()
    path.write_text(f"{secrets.token_hex(32)}\n")
    assert "Graded 1 of 1" in graded.round()
    assert graded.marks() == {"ada": 3}


def test_damaged_gradebook_is_not_taken_for_a_new_one(graded):
    path = graded.root / "state/gradebook.db"
    whole = path.read_bytes()
    with closing(sqlite3.connect(path)) as db:
        query = "select rootpage from sqlite_master where name = 'autograder_result'"
        end = 4096 * db.execute(query).fetchone()[0]
    scribbled = whole[: end - 4000] + bytes(4000) + whole[end:]
    for content in (b"", b"x", whole[:100], whole[: len(whole) // 2], scribbled, b"?" * 9000, None):
        path.unlink() if content is None else path.write_bytes(content)
        for command in ("status", "export", "collect", "grade"):
            (line,) = graded.run(command, "medians", code=1).stderr.splitlines()
            assert line.startswith("Error: state/gradebook.db is ")
            assert "backup" in line
    assert not path.exists()
    assert "has 1 attempt" in graded.run("rebuild").stdout
    graded.round()
    assert graded.marks() == {"ada": 3}


@pytest.mark.parametrize("left", ["", "create table autograder_meta (key primary key, record)"])
def test_gradebook_whose_making_was_cut_short_is_finished(desk, left):
    with closing(sqlite3.connect(desk.root / "state/gradebook.db")) as db:
        db.execute(left)
    assert "0 submitted" in desk.run("status").stdout
