"""The queue: whose marks must be recorded, whose work must be graded, and when.

There is one row for a student and an assignment. A write puts it there, in its own transaction.
The reconciler takes it away, unless another write has given it a new generation meanwhile.
"""

import secrets
from collections.abc import Collection, Mapping
from enum import IntEnum
from typing import Any, NamedTuple

import sqlalchemy as sql

from autograder import times
from autograder.course import Assignment
from autograder.store import schema
from autograder.store.database import Records, select
from autograder.store.locks import LeaseHolder
from autograder.store.transactions import writing

_FIRST_RETRY_SECONDS = 5
_LONGEST_RETRY_SECONDS = 3600
_ROW = schema.pending.c


class Priority(IntEnum):
    """What a row waits for. The lowest number is served first."""

    RECORD = 0
    FIRST_MARK = 1  # an attempt that could count, and has no result
    REGRADE = 2
    FEEDBACK = 3  # an attempt that cannot count


class Step(NamedTuple):
    """What is to be done next for one student."""

    not_before: float
    priority: int = Priority.RECORD
    attempt: str = ""
    owner: str = ""  # who submitted that attempt
    is_returning: bool = False
    failures: int = 0  # in a row
    problem: str = ""  # the last failure's, for staff


class Job(NamedTuple):
    """An attempt to grade."""

    assignment: str
    owner: str
    attempt: str


def retry_time(failures: int) -> float:
    """Return when to try again after so many failures in a row."""
    seconds: int = _FIRST_RETRY_SECONDS * 3 ** min(failures - 1, 10)
    return times.now().timestamp() + min(seconds, _LONGEST_RETRY_SECONDS)


class Pending(Records):
    def add(
        self, assignment: Assignment, students: Collection[str], *, is_returning: bool = False
    ) -> None:
        """Note that these students must be recorded again, and distrust their summaries."""
        # A time long past is only a place in the queue: one upload goes ahead of a whole class.
        step = Step(not_before=len(students), is_returning=is_returning)._asdict()
        keys = {"assignment": assignment.name, "generation": secrets.token_hex(8)}
        changed = ["generation", "not_before", "priority", "attempt", "owner"]
        if is_returning:
            changed.append("is_returning")
        summary = schema.summary
        distrust = summary.update().filter_by(assignment=assignment.name).values(is_current=False)
        with writing(self._db):
            rows = [{**step, **keys, "student": student} for student in students]
            schema.upsert(self._db, schema.pending, rows, update=changed)
            if students:
                theirs = distrust.where(summary.c.student == sql.bindparam("who"))
                self._db.execute(theirs, [{"who": student} for student in students])

    def steps(
        self, assignment: Assignment, students: Collection[str]
    ) -> dict[str, tuple[str, Step]]:
        """Return the generation and the step of each of these students who has a row."""
        columns = " ".join(["student", "generation", *Step._fields])
        keys = {"assignment": assignment.name, "student": list(students)}
        rows = select(self._db, schema.pending, columns, **keys)
        return {student: (generation, Step(*step)) for student, generation, *step in rows}

    def is_due(self, assignment: Assignment, student: str) -> bool:
        """Tell whether the student is about to be recorded."""
        return any(
            step.priority == Priority.RECORD
            and not step.failures
            and step.not_before <= times.now().timestamp()
            for _, step in self.steps(assignment, [student]).values()
        )

    def advance(
        self,
        assignment: Assignment,
        generations: Mapping[str, str],
        steps: Mapping[str, Step | None],
    ) -> None:
        """Give each student their next step, or none, if their generation is still the same."""
        table = schema.pending
        unchanged = (
            _ROW.assignment == assignment.name,
            _ROW.student == sql.bindparam("who"),
            _ROW.generation == sql.bindparam("seen"),
        )
        done, going_on = [], []
        for student, step in steps.items():
            keys = {"who": student, "seen": generations[student]}
            if step is None:
                done.append(keys)
            else:
                going_on.append(keys | step._asdict())
        with writing(self._db):
            if done:
                self._db.execute(table.delete().where(*unchanged), done)
            if going_on:
                self._db.execute(table.update().where(*unchanged), going_on)

    def to_record(
        self, assignments: Collection[str], until: float, number: int
    ) -> tuple[str, list[str]]:
        """Return an assignment and the next few students who wait to be recorded at that time.

        One for whom it has failed comes alone, and so holds up nobody else.
        """
        due = sql.select(_ROW.assignment, _ROW.student, _ROW.failures).where(
            _ROW.priority == Priority.RECORD.value,
            _ROW.not_before <= until,
            _ROW.assignment.in_(list(assignments)),
        )
        due = due.order_by(_ROW.not_before)
        if (first := self._db.execute(due.limit(1)).first()) is None:
            return "", []
        if first.failures:
            return first.assignment, [first.student]
        alike = due.where(_ROW.assignment == first.assignment, _ROW.failures == 0).limit(number)
        return first.assignment, [row.student for row in self._db.execute(alike)]

    def count_jobs(
        self, assignments: Collection[str], until: float, only: Collection[str] | None = None
    ) -> int:
        """Count the students who wait for grading at that time, whoever is doing it."""
        query = sql.select(sql.func.count()).where(*_to_grade(assignments, until, only))
        return self._db.scalar(query) or 0

    def take(
        self,
        holder: LeaseHolder,
        number: int,
        assignments: Collection[str],
        until: float,
        only: Collection[str] | None = None,
    ) -> list[Job]:
        """Lease the jobs whose turn it is, but none of a student for whom one is running."""
        lease = schema.lease
        holders = self._db.scalars(sql.select(lease.c.holder).distinct()).all()
        dead = [name for name in holders if not holder.is_alive(name)]
        running = sql.select(lease.c.student).where(lease.c.holder.not_in(dead))
        free = (
            sql.select(_ROW.assignment, _ROW.owner, _ROW.attempt)
            .where(*_to_grade(assignments, until, only), _ROW.owner.not_in(running))
            .order_by(_ROW.priority, _ROW.not_before)
            .limit(number)
        )
        if not self._db.execute(free).first():
            return []
        with writing(self._db):
            jobs: dict[str, Job] = {}
            for job in map(Job._make, self._db.execute(free).all()):
                jobs.setdefault(job.owner, job)
            rows = [{"student": owner, "holder": holder.name} for owner in jobs]
            schema.upsert(self._db, lease, rows, update=["holder"])
        return list(jobs.values())

    def end_leases(self, holder: LeaseHolder, students: Collection[str]) -> None:
        lease = schema.lease
        theirs = lease.delete().filter_by(holder=holder.name)
        with writing(self._db):
            self._db.execute(theirs.where(lease.c.student.in_(list(students))))

    def postpone(
        self, assignment: Assignment, problem: str, students: Collection[str] | None = None
    ) -> None:
        """Note a failure for these students, or for all who wait for grading, and retry later."""
        rows = [_ROW.assignment == assignment.name]
        if students is None:
            rows.append(_ROW.priority != Priority.RECORD.value)
        else:
            rows.append(_ROW.student.in_(list(students)))
        with writing(self._db):
            failures = (
                self._db.scalar(sql.select(sql.func.min(_ROW.failures)).where(*rows)) or 0
            ) + 1
            retry = {"failures": failures, "not_before": retry_time(failures), "problem": problem}
            self._db.execute(schema.pending.update().where(*rows).values(retry))

    def problems(self, assignment: Assignment) -> dict[str, str]:
        """Return, by student, why the last try failed."""
        query = sql.select(_ROW.student, _ROW.problem).filter_by(assignment=assignment.name)
        return dict(self._db.execute(query.where(_ROW.problem != "").order_by(_ROW.student)).all())


def _to_grade(
    assignments: Collection[str], until: float, only: Collection[str] | None
) -> list[Any]:
    conditions = [
        _ROW.priority > Priority.RECORD.value,
        _ROW.assignment.in_(list(assignments)),
        # Without a failure, the time is only the row's place in the queue.
        (_ROW.failures == 0) | (_ROW.not_before <= until),
    ]
    if only is not None:
        conditions.append(_ROW.student.in_(list(only)))
    return conditions
