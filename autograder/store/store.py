"""A course's records: the roster, attempts, results and marks.

with open_store(course) as store:
    store.save_students([Student("ada", "Ada", "Lovelace")])
    store.file_attempts(assignment, [Incoming(student="ada", files=files, source="Canvas")])
    for standing in store.standings(assignment): ...
"""

import shutil
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import TypeVar

import msgspec
import sqlalchemy as sql
from sqlalchemy import Connection, Table

from autograder.classroom import layout
from autograder.store import schema
from autograder.classroom.deadlines import Rules
from autograder.classroom.work import Dossier
from autograder.files import digest
from autograder.files import write_tree
from autograder.adapters.nbgrader.gradebook import Gradebook
from autograder.store.records import (
    Attempt,
    Change,
    Graded,
    Incoming,
    Part,
    Settled,
    Standing,
    Student,
    is_student_id,
)
from autograder.store.schema import upsert
from autograder.course import Assignment
from autograder.course import Course
from autograder.errors import AutograderError

T = TypeVar("T")
BATCH = 100  # students read or written at a time, which bounds memory and the work a crash loses
_ENROLLED = sql.select(schema.student).where(
    ~sql.exists().where(schema.off_roster.c.student == schema.student.c.id)
)


@contextmanager
def open_store(course: Course) -> Iterator["Store"]:
    """Open the gradebook, making it if need be. Database failures become AutograderError."""
    layout.make_state(course)
    url = layout.gradebook_url(course)
    try:
        patience = {"timeout": 60} if url.startswith("sqlite") else {}
        engine = sql.create_engine(url, poolclass=sql.NullPool, connect_args=patience)
    except ImportError as error:
        raise AutograderError(
            f"the gradebook needs {error.name}: pip install 'autograder[postgres]'"
        ) from error
    except (sql.exc.ArgumentError, ValueError) as error:
        raise AutograderError(f"course.yml: gradebook is not a usable URL: {error}") from error
    try:
        with engine.connect() as db:
            if not schema.is_ready(db):
                with layout.lock(course, ".gradebook"):
                    schema.create(db)
                    db.commit()
            yield Store(course, db)
    except sql.exc.DBAPIError as error:
        raise AutograderError(f"gradebook: {' '.join(str(error.orig).split())}") from error


class Store:
    def __init__(self, course: Course, db: Connection) -> None:
        self.course = course
        self._db = db

    def roster(self) -> list[Student]:
        """The enrolled students, by id. Those who only submitted are not among them."""
        return sorted(map(_student, self._db.execute(_ENROLLED)), key=lambda student: student.id)

    def students(self, assignment: Assignment) -> set[str]:
        """The ids of everyone who is on the roster or has submitted."""
        query = sql.select(schema.attempt.c.student).filter_by(assignment=assignment.name)
        return {*self._db.scalars(_ENROLLED), *self._db.scalars(query)}

    def save_students(self, students: Iterable[Student]) -> None:
        """Add or update students, all or none. An empty field leaves the stored one as it is."""
        known = {student.id: msgspec.structs.astuple(student) for student in self.roster()}
        rows = {}
        for student in students:
            _require_id(student.id)
            given = msgspec.structs.astuple(student)
            stored = known.get(student.id, given)
            known[student.id] = tuple(new or old for new, old in zip(given, stored, strict=True))
            values = [value or None for value in known[student.id]]
            rows[student.id] = dict(zip(schema.student.c.keys(), values, strict=True))
        details = schema.student.c.keys()[1:]
        upsert(self._db, schema.student, list(rows.values()), key=["id"], update=details)
        for student_id in rows.keys() & set(self._db.scalars(sql.select(schema.off_roster))):
            self._db.execute(schema.off_roster.delete().filter_by(student=student_id))
        self._db.commit()

    def drop_students(self, ids: Iterable[str]) -> None:
        """Take students off the roster. Their attempts and marks stay."""
        upsert(self._db, schema.off_roster, [{"student": id_, "record": "{}"} for id_ in ids])
        self._db.commit()

    def parts(self, assignment: Assignment) -> dict[str, Part]:
        """The parts as last released or graded, in order; empty before either."""
        query = sql.select(schema.parts.c.record).filter_by(assignment=assignment.name)
        return msgspec.json.decode(self._db.scalar(query) or "{}", type=dict[str, Part])

    def standings(self, assignment: Assignment) -> Iterator[Standing]:
        """Final marks, by student id, for everyone who is on the roster or has submitted.

        They follow the present course.yml and Formgrader's latest marks.
        """
        return (dossier.standing() for dossier in self.dossiers(assignment))

    def file_attempts(self, assignment: Assignment, arrivals: Iterable[Incoming]) -> list[Attempt]:
        """Keep each attempt that is not kept already, and return those.

        An attempt exists once its row does. Files that a crash left without one are rewritten.
        """
        filed: list[Attempt] = []
        with layout.lock(self.course, assignment.name):
            known = self.refusals(assignment)
            saved = 0
            for incoming in arrivals:
                attempt = _attempt(assignment, incoming)
                if attempt.id in known and known[attempt.id] in ("", attempt.refused):
                    continue
                if not attempt.refused:
                    _write_files(layout.attempt_folder(assignment, attempt), attempt, incoming)
                known[attempt.id] = attempt.refused
                filed.append(attempt)
                if len(filed) - saved == BATCH:
                    self._save_attempts(assignment, filed[saved:])
                    saved = len(filed)
            self._save_attempts(assignment, filed[saved:])
            for dossier in self.dossiers(assignment, {attempt.student for attempt in filed}):
                if counted := dossier.standing().attempt:
                    layout.link_submitted(assignment, counted)
        return filed

    def history(self, assignment: Assignment, student: str) -> list[Change]:
        query = sql.select(schema.history.c.record).order_by(schema.history.c.id)
        records = self._db.scalars(query.filter_by(assignment=assignment.name, student=student))
        return [msgspec.json.decode(record, type=Change) for record in records]

    def extend(self, assignment: Assignment, student: str, until: datetime | None) -> None:
        """Give a student a later due time, or with None take it back."""
        _require_id(student)
        key = {"assignment": assignment.name, "student": student}
        self._db.execute(schema.extension.delete().filter_by(**key))
        if until:
            self._db.execute(schema.extension.insert().values(**key, record=_json(until)))
        self._db.commit()

    # What follows serves collecting and grading.

    def refusals(self, assignment: Assignment) -> dict[str, str]:
        """Why each known attempt was refused, or "" if it was taken."""
        query = sql.select(schema.attempt.c.record).filter_by(assignment=assignment.name)
        attempts = (msgspec.json.decode(row, type=Attempt) for row in self._db.scalars(query))
        return {attempt.id: attempt.refused for attempt in attempts}

    def set_parts(self, assignment: Assignment, parts: Mapping[str, Part]) -> None:
        Gradebook(self._db, assignment).set_parts(parts)
        upsert(self._db, schema.parts, [{"assignment": assignment.name, "record": _json(parts)}])
        self._db.commit()

    def set_due_date(self, assignment: Assignment) -> None:
        Gradebook(self._db, assignment).set_due_date()
        self._db.commit()

    def dossiers(
        self, assignment: Assignment, only: Collection[str] | None = None
    ) -> Iterator[Dossier]:
        """Reads a batch at a time, and holds no lock on the database in between."""
        rules = Rules.of(assignment)
        has_roster = self._db.scalar(sql.select(_ENROLLED.exists()))
        for batch in batches(sorted(self.students(assignment) if only is None else only)):
            rows = self._db.execute(_ENROLLED.where(schema.student.c.id.in_(batch)))
            roster = {row.id: _student(row) for row in rows}
            attempts = self._read(schema.attempt, Attempt, assignment, batch)
            results = self._read(schema.result, Graded, assignment, batch)
            settled = self._read(schema.settled, Settled, assignment, batch)
            extensions = self._read(schema.extension, datetime, assignment, batch)
            by_hand = Gradebook(self._db, assignment).hand_marks(batch)
            self._db.rollback()
            for student in batch:
                until = extensions[student].get(student)
                extended = bool(until and rules.due and until > rules.due)
                yield Dossier(
                    student=roster.get(student) or Student(student),
                    off_roster=bool(has_roster) and student not in roster,
                    rules=replace(rules, due=until) if extended else rules,
                    extended=extended,
                    attempts=sorted(attempts[student].values(), key=rules.time),
                    graded=results[student],
                    by_hand=by_hand.get(student, {}),
                    settled=settled[student].get(student) if student in by_hand else None,
                )

    def commit(
        self,
        assignment: Assignment,
        *,
        results: Mapping[tuple[str, str], Graded],
        settled: Sequence[tuple[Standing, Settled]],
        review: Collection[tuple[str, str]],
        changes: Sequence[Change],
    ) -> None:
        """Save results by (student, attempt), with the marks and history that follow, as one."""
        db, name = self._db, {"assignment": assignment.name}
        rows = [
            name | {"student": student, "attempt": attempt, "record": _json(graded)}
            for (student, attempt), graded in results.items()
        ]
        upsert(db, schema.result, rows)
        if settled:
            students = {standing.student.id for standing, _ in settled}
            column = schema.student.c.id
            new = students - set(db.scalars(sql.select(column).where(column.in_(students))))
            upsert(db, schema.student, [{"id": student} for student in new], update=())
            upsert(db, schema.off_roster, [{"student": student, "record": "{}"} for student in new])
            Gradebook(db, assignment).record([standing for standing, _ in settled], review)
            rows = [name | {"student": s.student.id, "record": _json(now)} for s, now in settled]
            upsert(db, schema.settled, rows)
        if changes:
            rows = [name | {"student": c.student, "record": _json(c)} for c in changes]
            db.execute(schema.history.insert(), rows)
        db.commit()

    def _save_attempts(self, assignment: Assignment, attempts: Sequence[Attempt]) -> None:
        rows = [
            {
                "assignment": assignment.name,
                "student": a.student,
                "attempt": a.id,
                "record": _json(a),
            }
            for a in attempts
        ]
        upsert(self._db, schema.attempt, rows)
        self._db.commit()

    def _read(
        self, table: Table, kind: type[T], assignment: Assignment, students: Collection[str]
    ) -> dict[str, dict[str, T]]:
        """Records by student, and then by the table's last key."""
        query = sql.select(table.c.student, list(table.primary_key)[-1], table.c.record).where(
            table.c.assignment == assignment.name, table.c.student.in_(students)
        )
        found: dict[str, dict[str, T]] = defaultdict(dict)
        for student, key, record in self._db.execute(query):
            found[student][key] = msgspec.json.decode(record, type=kind)
        return found


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH)):
        yield batch


def _student(row: Iterable[str | None]) -> Student:
    return Student(*(value or "" for value in row))


def attempt_id(assignment: Assignment, student: str, key: str) -> str:
    return digest(assignment.name, student, key.encode(errors="surrogateescape"))[:16]


def _attempt(assignment: Assignment, incoming: Incoming) -> Attempt:
    _require_id(incoming.student)
    submitted = incoming.submitted and incoming.submitted.astimezone(UTC)
    key = incoming.key or digest(
        submitted, incoming.refused, [(ascii(n), c) for n, c in sorted(incoming.files.items())]
    )
    outside = [name for name in incoming.files if {"", ".", ".."} & set(name.split("/"))]
    return Attempt(
        id=attempt_id(assignment, incoming.student, key),
        student=incoming.student,
        source=incoming.source,
        submitted=submitted,
        arrived=incoming.arrived or datetime.now(UTC),
        flags=incoming.flags,
        refused=incoming.refused or (f"{outside[0]!r} leads outside it" if outside else ""),
        doubtful=incoming.doubtful,
        addresses=incoming.addresses,
    )


def _write_files(folder: Path, attempt: Attempt, incoming: Incoming) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    files = {
        name: content
        for name, content in incoming.files.items()
        if not name.startswith("timestamp.txt/")
    }
    files["timestamp.txt"] = f"{attempt.time:%Y-%m-%d %H:%M:%S.%f} UTC".encode()  # for Formgrader
    write_tree(folder, files)


def _require_id(student: str) -> None:
    if not is_student_id(student):
        raise AutograderError(
            f"{student!r} cannot be a student id: it needs 1 to 128 printable characters and no /"
        )


def _json(record: object) -> str:
    return msgspec.json.encode(record).decode()
