"""Courses exactly as released versions stored them. These archives are never made again.

format1.tar.xz was stored by commit 475d515. Its four students are simulated: ada has two attempts
and a hand mark, bob an extension and an override, cat is a day late, and dan handed in nothing.
"""

import tarfile
from pathlib import Path

import pytest
from traitlets.config.loader import PyFileConfigLoader

from tests.support import RIGHT, Desk

EXPORT = """\
id,last_name,first_name,email,median,written,raw_score,late_penalty,score,max_score,status,\
submitted,days_late,comments
ada,One,Simulated,ada@example.org,3,1,4,0,4,4,graded,2024-02-29 11:00:00+01:00,0,written: Well put.
bob,Two,Simulated,,2.5,,2.5,0,2.5,4,waiting,2024-03-03 11:00:00+01:00,0,median: Nearly.
cat,Three,Simulated,,3,0,3,1,2,4,graded,2024-03-02 11:00:00+01:00,1,
dan,Four,Simulated,,,,,,,,missing,,,
"""


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(Path(__file__).with_name("format1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="tar")
    return Desk(tmp_path / "course")


def test_format_1_opens_whole_and_goes_on(stored):
    assert stored.run("export", "medians").stdout == EXPORT
    history = stored.run("status", "medians", "--student", "bob").stdout
    assert "due 2024-03-04 12:00 CET, by extension" in history
    assert "1 → 2.5 (median 1 → 2.5): marked by hand" in history
    assert stored.run("status", "medians", "--student", "ada").stdout.count("\n  attempt ") == 2

    assert "Collected 0 new" in stored.round()
    stored.run("grade", "medians", "--force")
    assert stored.run("export", "medians").stdout == EXPORT
    stored.submit("dan", RIGHT, at="2024-03-01 10:00")
    stored.round()
    assert stored.marks() == {"ada": 4, "bob": 2.5, "cat": 2, "dan": 3}


def test_format_1_nbgrader_config_still_loads_and_is_kept(stored):
    before = (stored.root / "nbgrader_config.py").read_text()
    config = PyFileConfigLoader("nbgrader_config.py", str(stored.root)).load_config()
    assert config.CourseDirectory.submitted_directory == "state/submitted"
    stored.run("build")
    assert (stored.root / "nbgrader_config.py").read_text() == before
