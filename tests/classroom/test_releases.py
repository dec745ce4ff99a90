"""Work is graded from what was released, whatever happens to the files afterwards."""

import pytest

from autograder.files import write_tree
from tests.support import RIGHT, UPPER, wait_for
from tests.web.site import HERE, Site, words

SUITE = "tests/hidden/medians/test_medians.py"


def test_an_edit_waits_and_a_regrade_applies_what_was_previewed(released):
    with Site(released) as site:
        instructor, ada = site.visitor("instructor"), site.visitor("ada")
        assert instructor.post(f"{HERE}/regrade").status_code == 409
        released.edit(SUITE, "points=1", "points=2")
        ada.hand_in(UPPER)
        assert released.marks() == {"ada": 1}
        assert "A change to medians is waiting" in instructor.read(HERE)
        assert "A change to medians is waiting" in released.run("status").stderr

        assert "1 → 2" in words(instructor.act(f"{HERE}/preview"))
        released.edit(SUITE, "points=2", "points=7")
        assert "1 mark moved" in words(instructor.act(f"{HERE}/regrade"))
        assert "2 / 5" in ada.read("")
        assert "is waiting" in instructor.read(HERE)
        released.edit(SUITE, "points=7", "points=2")
        assert "is waiting" not in instructor.read(HERE)


@pytest.mark.parametrize("command", [["grade"], ["release", "--skip-audit"]])
def test_a_change_that_the_solution_fails_is_refused(released, command):
    released.submit("ada", RIGHT)
    released.round()
    released.edit("reference/medians.py", "statistics.median", "statistics.median_high")
    assert "the solution does not pass" in released.run(*command, "medians", code=1).stderr
    assert released.marks() == {"ada": 3}
    assert "→" not in released.run("status", "medians", "--student", "ada").stdout


def test_a_rubric_and_its_marks_keep_their_share_of_new_points(released):
    with Site(released) as site:
        ta = site.visitor("ta1")
        site.visitor("ada").hand_in(RIGHT, "Outliers.")
        wait_for(lambda: ta.card()["attempt"])
        items = [{"id": 0, "points": -0.25, "text": "vauge"}]
        ta.marking("rubric", {"items": items, "from_full": True, "version": 0})
        assert ta.give(ta.card(), items=[1]).ok
        released.edit("solutions/medians/medians.py", '"points": 1', '"points": 4')
        released.run("release", "medians", "--skip-audit")
        wait_for(lambda: released.marks() == {"ada": 6})
        rubric = ta.card("student=ada")["rubric"]
        rubric["items"][0]["text"] = "vague"
        assert ta.marking("rubric", rubric).ok
        assert released.export()["ada"]["comments"] == "written: - vague (-1)"
        assert released.marks() == {"ada": 6}


def test_rebuilding_and_watching_accept_no_edit_and_a_draft_is_none(released):
    released.submit("ada", UPPER)
    released.round()
    write_tree(released.root, {"solutions/next/next.py": b"", "reference/next.py": b""})
    assert "is waiting" not in released.run("status").stderr
    released.edit(SUITE, "points=1", "points=70")
    (released.root / "state/gradebook.db").unlink()
    released.run("rebuild")
    with released.start("grade", "medians", "--watch") as watcher:
        try:
            assert "ada: 1/4" in next(line for line in watcher.stdout if "ada" in line)
            assert any("A change to medians is waiting" in line for line in watcher.stdout)
        finally:
            watcher.terminate()


def test_a_renamed_written_question_keeps_its_answers_once_it_is_built(released):
    released.submit("ada", RIGHT, "Outliers.")
    released.round()
    released.edit("solutions/medians/medians.py", '"written"', '"explain"')
    assert "run `autograder build`" in released.run("grade", "medians", code=1).stderr
    released.run("build")
    released.run("grade", "medians")
    assert "Waiting for a person\n  ada: explain" in released.run("status", "medians").stdout
