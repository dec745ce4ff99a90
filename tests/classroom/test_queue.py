"""The order of jobs, their leases, and trying again."""

from datetime import timedelta
from unittest.mock import patch

import pytest

from autograder import times
from autograder.adapters.nbgrader.mirror import open_classroom
from autograder.classroom.reconcile import catch_up
from autograder.classroom.service import uploads
from autograder.errors import RefusalError
from autograder.store.locks import LeaseHolder
from tests.support import RIGHT, UPPER, wait_for
from tests.web.site import HERE, Site


def upload(desk, room, student, code=RIGHT, **files):
    files["medians.ipynb"] = desk.filled(code)
    return uploads.hand_in(room, desk.assignment, student, files, times.now())


def test_each_student_has_one_job_running_and_what_counts_comes_first(released):
    course, now = released.assignment.course, times.now().timestamp()
    with open_classroom(course) as room, LeaseHolder(course) as holder:
        *_, last = [upload(released, room, "ada", f"{RIGHT}#{n}") for n in range(5)]
        bobs = upload(released, room, "bob")
        catch_up(room, course)
        with LeaseHolder(course) as crashing:
            jobs = room.store.pending.take(crashing, 10, ["medians"], now)
            assert {job.attempt for job in jobs} == {last.id, bobs.id}
            assert room.store.pending.take(holder, 10, ["medians"], now) == []
        assert room.store.pending.take(holder, 10, ["medians"], now) == jobs


def test_a_failure_is_tried_again_later_and_later(released):
    assignment, now = released.assignment, times.now()
    with open_classroom(assignment.course) as room, patch.object(times, "now", lambda: now):
        upload(released, room, "ada")
        catch_up(room, assignment.course)
        for seconds in (5, 15, 45):
            room.store.pending.postpone(assignment, "no luck")
            moments = [(now + timedelta(seconds=s)).timestamp() for s in (seconds - 1, seconds)]
            assert [room.store.pending.count_jobs(["medians"], at) for at in moments] == [0, 1]
    assert "for ada, to be tried again: no luck" in released.run("status").stderr


def test_the_service_grades_what_comes_to_count_and_heals_a_lost_file(released):
    released.configure("attempts_per_day: 1")
    with Site(released) as site:
        instructor = site.visitor("instructor")
        released.submit("ada", UPPER)
        released.submit("ada", RIGHT)
        instructor.act(f"{HERE}/exchange")
        wait_for(lambda: released.marks() == {"ada": 1})
        released.configure("attempts_per_day: 2")
        wait_for(lambda: "3<span> / 4" in released.feedback("ada"))

        notebook = released.root / "state/submitted/ada/medians/medians.ipynb"
        aside = notebook.rename(released.root / "aside")
        released.run("adjust", "medians", "ada", "1")
        assert "has lost medians.ipynb" in instructor.read(HERE)
        aside.rename(notebook)
        wait_for(lambda: "has lost" not in instructor.read(HERE))


def test_a_student_has_a_quota(released):
    released.configure("quota_mb: 1")
    with open_classroom(released.assignment.course) as room:
        upload(released, room, "ada", data=bytes(600_000))
        with pytest.raises(RefusalError, match="may take 1 MB together"):
            upload(released, room, "ada", UPPER, data=bytes(600_000))
        upload(released, room, "bob", data=bytes(600_000))
    released.submit("bob", {"medians.ipynb": released.filled(UPPER), "more.py": b"#" * 600_000})
    assert "may take 1 MB together" in released.round()
    assert released.marks() == {"ada": 3, "bob": 3}
    released.configure("quota_mb: 2")
    released.round()
    assert released.marks() == {"ada": 3, "bob": 1}
