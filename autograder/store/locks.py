"""The locks that let one command at a time do a long job, such as grading an assignment."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from autograder.course import Course


@contextmanager
def lock(course: Course, name: str) -> Iterator[None]:
    """Wait for other commands. May be nested; the system frees it when its holder dies."""
    held = FileLock(course.state / "locks" / name, is_singleton=True, thread_local=True)
    try:
        held.acquire(timeout=2)
    except Timeout:
        print("Waiting for another autograder command to finish.", file=sys.stderr)
        held.acquire()
    try:
        yield
    finally:
        held.release()
