"""Follows course.yml for a process that runs for long, without obeying a half-written file."""

import time

from autograder.course import Course
from autograder.errors import AutograderError

_PATIENCE_SECONDS = 8  # with a file that looks cut short, before it is believed


class LiveCourse:
    """Call it for the course as its last sound course.yml describes it."""

    def __init__(self, course: Course) -> None:
        self._path = course.root / "course.yml"
        self._sound = course, self._path.read_bytes()
        self.problem = ""  # with the file as it is now

    def __call__(self) -> Course:
        course, content = self._sound
        try:
            if (now := self._path.read_bytes()) != content and not self._is_being_written(now):
                self._sound = Course.parse(course.root, now), now
            self.problem = ""
        except (AutograderError, OSError) as error:
            self.problem = str(error)
        return self._sound[0]

    def _is_being_written(self, content: bytes) -> bool:
        """Tell whether the file has just been cut off before its former last line."""
        lines, before = content.strip().splitlines(), self._sound[1].strip().splitlines()
        is_cut_short = (
            len(lines) <= len(before)
            and before[-1] not in lines
            and (not lines or any(line.startswith(lines[-1]) for line in before))
        )
        return is_cut_short and abs(time.time() - self._path.stat().st_mtime) < _PATIENCE_SECONDS
