"""Hands an assignment's stubs to nbgrader's exchange."""

from pathlib import Path

from autograder.adapters.nbgrader.config import write_nbgrader_config
from autograder.adapters.nbgrader.exchange import exchange_folder, open_root, run_exchange
from autograder.adapters.nbgrader.mirror import open_classroom
from autograder.adapters.nbgrader.plugins.sending import send_stubs
from autograder.adapters.nbgrader.plugins.settings import find_plugin
from autograder.classroom.room import Classroom
from autograder.course import Assignment
from autograder.files import CLUTTER
from autograder.store.locks import lock


def release(assignment: Assignment) -> str:
    """Release assignments/<name> as it stands, in place of any earlier release. Says where to."""
    course = assignment.course
    stubs = str(course.stubs.relative_to(course.root))
    write_nbgrader_config(course)
    with open_classroom(course) as room, lock(course, assignment.name):
        room.set_due_date(assignment)
        if plugin := find_plugin(course, "release_assignment"):
            send_stubs(plugin, assignment)
            room.store.marks.change_publication(assignment, is_sent=True)
            return plugin.name
        open_root(course)
        run_exchange(
            "ReleaseAssignment",
            assignment,
            CourseDirectory={"release_directory": stubs, "ignore": list(CLUTTER)},
            ExchangeReleaseAssignment={"force": True},
        )
        # Until this folder exists, fetch_feedback tells students "Assignment not found".
        exchange_folder(course, "feedback")
    return str(course.exchange)


def released_folder(room: Classroom, assignment: Assignment) -> Path | None:
    """What students have been given, if anything. A plugin keeps its copy out of our reach."""
    course = assignment.course
    outbound = course.exchange / course.settings.course_id / "outbound" / assignment.name
    if outbound.is_dir():
        return outbound
    return assignment.released if room.store.marks.publication(assignment).is_sent else None
