"""Grades the attempts in the job table as they come, on judges that stay warm."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field

from autograder.classroom.grading import inputs_for, is_stale, parts_of
from autograder.classroom.inputs import course_inputs
from autograder.classroom.recording import Recorder
from autograder.classroom.room import Classroom, by_due_date
from autograder.classroom.rules.groups import Groups
from autograder.course import Assignment, Course
from autograder.errors import AutograderError
from autograder.store.jobs import Waiting
from autograder.store.losses import loss
from autograder.store.paths import attempt_folder
from autograder.store.records import Graded
from autograder.workers.pool import Judges, usable_cores

_POLL_SECONDS = 2  # for jobs that a command has added
_PAUSE_SECONDS = 30  # of an assignment that cannot be graded
_log = logging.getLogger(__name__)


@dataclass
class _Bench:
    judges: Judges
    name: str
    inputs: dict[str, str]


@dataclass
class Graders:
    """One thread more than there are cores, so that an endless notebook holds nobody up."""

    course: Callable[[], Course]
    room: Callable[[Course], AbstractContextManager[Classroom]]
    confined: bool
    on_graded: Callable[[str], None]  # with an attempt's id
    problems: dict[str, tuple[float, str]] = field(default_factory=dict)  # by assignment

    def __post_init__(self) -> None:
        self._size = usable_cores() + 1
        self._lock, self._work = threading.Lock(), threading.Semaphore(0)
        self._idle: list[_Bench] = []
        self._cold: dict[str, None] = {}
        self._is_stopping = False
        self._threads = [threading.Thread(target=self._run, daemon=True) for _ in range(self._size)]

    def start(self) -> None:
        with self.room(self.course()) as room:
            room.store.jobs.give_back()
        for thread in self._threads:
            thread.start()
            self.wake()

    def stop(self) -> None:
        """A job that is under way is done again at the next start."""
        self._is_stopping = True
        self._work.release(self._size)
        with self._lock:
            while self._idle:
                self._idle.pop().judges.__exit__()

    def wake(self) -> None:
        self._work.release()

    def warm_up(self, name: str) -> None:
        """For a student who may be about to hand it in."""
        with self._lock:
            if all(bench.name != name for bench in self._idle):
                self._cold[name] = None
                self.wake()

    def _run(self) -> None:
        while not self._is_stopping:
            self._work.acquire(timeout=_POLL_SECONDS)
            try:
                while not self._is_stopping and self._turn():
                    pass
            except Exception:  # such as a full disk; the job's lease runs out
                _log.exception("Grading failed, and will be tried again")

    def _turn(self) -> bool:
        """False if there was nothing to do."""
        course, now = self.course(), time.monotonic()
        names = [n for n in course.settings.assignments if self.problems.get(n, (0, ""))[0] < now]
        with self.room(course) as room:
            for job in room.store.jobs.take(1, names):
                try:
                    self._grade(room, course.assignment(job.assignment), job)
                    self.problems.pop(job.assignment, None)
                except (AutograderError, OSError) as error:
                    self.problems[job.assignment] = now + _PAUSE_SECONDS, str(error)
                    room.store.jobs.give_back(**job._asdict())
                self.on_graded(job.attempt)
                return True
        with self._lock:
            cold, self._cold = [name for name in self._cold if name in names], {}
        for assignment in map(course.assignment, cold):
            with (
                suppress(AutograderError, OSError),
                self._bench(assignment, course_inputs(assignment)) as judges,
            ):
                list(judges.grade([(None, assignment.released)]))
        return False

    def _grade(self, room: Classroom, assignment: Assignment, job: Waiting) -> None:
        (work,) = room.work(assignment, [job.student])
        assignment.course.secret(in_use=room.store.marks.any_results())
        inputs, fresh = course_inputs(assignment), {}
        for attempt in [each for each in work.admitted if each.id == job.attempt]:
            now, before = inputs_for(assignment, attempt, inputs), work.graded.get(attempt.id)
            if is_stale(before, now, self.confined) and not loss(assignment, attempt, before):
                with self._bench(assignment, inputs) as judges:
                    ((_, result),) = judges.grade([(None, attempt_folder(assignment, attempt))])
                    parts = parts_of(assignment, judges.parts())
                if parts != room.store.marks.parts(assignment):
                    room.set_parts(assignment, parts)
                result.submission = attempt.student
                fresh[attempt.student, attempt.id] = Graded(result, now)
        circle = Groups(room.store, assignment).circle([job.student])
        Recorder(room, assignment).settle(circle, fresh)
        if not fresh:
            with room.store.writing():
                room.store.jobs.finish(assignment, [(job.student, job.attempt)])
        settle_later_ones(room, assignment, circle)

    @contextmanager
    def _bench(self, assignment: Assignment, inputs: dict[str, str]) -> Iterator[Judges]:
        """The one that was used last, if the suite is still the same."""
        with self._lock:
            fits = [b for b in self._idle if (b.name, b.inputs) == (assignment.name, inputs)]
            judges = (
                fits[-1].judges if fits else Judges(assignment, confined=self.confined, workers=1)
            )
            self._idle = [bench for bench in self._idle if bench.judges is not judges]
        try:
            yield judges
        except BaseException:
            judges.__exit__()
            raise
        with self._lock:
            self._idle.append(_Bench(judges, assignment.name, inputs))
            while len(self._idle) > (0 if self._is_stopping else 2 * self._size):
                self._idle.pop(0).judges.__exit__()


def settle_later_ones(room: Classroom, assignment: Assignment, students: set[str]) -> None:
    """Whose penalties depend on the late days that this one has spent."""
    order = by_due_date(assignment.course)
    for later in (
        order[order.index(assignment) + 1 :] if assignment.course.settings.late_days else ()
    ):
        list(Recorder(room, later).record(room.work(later, students)))
