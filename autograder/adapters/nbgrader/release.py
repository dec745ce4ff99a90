"""Releases an assignment: its snapshot goes into force, and its stubs into nbgrader's exchange."""

from pathlib import Path

from autograder.adapters.nbgrader.config import write_nbgrader_config
from autograder.adapters.nbgrader.exchange import exchange_folder, open_root, run_exchange
from autograder.adapters.nbgrader.plugins.sending import send_stubs
from autograder.adapters.nbgrader.plugins.settings import find_plugin
from autograder.classroom import releases
from autograder.classroom.judge_cache import JudgeCache
from autograder.classroom.room import Classroom
from autograder.course import Assignment
from autograder.files import CLUTTER
from autograder.store.locks import lock


def release(room: Classroom, assignment: Assignment, judge_cache: JudgeCache, by: str) -> str:
    """Release the assignment as it is built, in place of any earlier release. Say where to."""
    write_nbgrader_config(assignment.course)
    with lock(assignment.course, assignment.name):
        proposal = releases.propose(room, assignment, judge_cache)
        room.mirror(assignment).set_due_date()
        place = _hand_out(room, assignment)
        releases.accept(room, assignment, proposal, by)
    return place


def released_folder(room: Classroom, assignment: Assignment) -> Path | None:
    """Return what students have been given, if anything."""
    course = assignment.course
    outbound = course.exchange / course.settings.course_id / "outbound" / assignment.name
    if outbound.is_dir():
        return outbound
    if room.store.assignments.publication(assignment).is_sent:  # a plugin keeps its copy from us
        return releases.as_released(room.store, assignment).released
    return None


def _hand_out(room: Classroom, assignment: Assignment) -> str:
    course = assignment.course
    if plugin := find_plugin(course, "release_assignment"):
        send_stubs(plugin, assignment)
        room.store.assignments.change_publication(assignment, is_sent=True)
        return plugin.name
    open_root(course)
    stubs = str(course.stubs.relative_to(course.root))
    run_exchange(
        "ReleaseAssignment",
        assignment,
        CourseDirectory={"release_directory": stubs, "ignore": list(CLUTTER)},
        ExchangeReleaseAssignment={"force": True},
    )
    # Until this folder exists, fetch_feedback tells students "Assignment not found".
    exchange_folder(course, "feedback")
    return str(course.exchange)
