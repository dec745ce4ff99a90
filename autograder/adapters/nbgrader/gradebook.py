"""Keeps one assignment in nbgrader's own tables, as a view of our records, and sees edits there.

Each part is a grade cell and a solution cell, which gives it a score box and a comment box in
Formgrader. What the tables were last given is kept beside them, so a difference is a person's edit.
"""

import re
import secrets
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
import sqlalchemy as sql
from sqlalchemy import Connection

from autograder.classroom.edges import Edits
from autograder.classroom.rules.deadlines import Rules
from autograder.classroom.rules.standing import FinalMark, Standing
from autograder.course import Assignment
from autograder.files import digest
from autograder.store import schema
from autograder.store.assignments import Assignments
from autograder.store.database import batches, read_records, select
from autograder.store.database import row as own_row
from autograder.store.hand_marks import Place
from autograder.store.records import HandMark, Part
from autograder.store.schema import upsert
from autograder.store.transactions import writing

_UNMARKED = HandMark()
_DUE_DATES = sql.select(
    schema.assignment.c.name, schema.last_exported.c.record, schema.assignment.c.duedate
).where(
    schema.last_exported.c.assignment == schema.assignment.c.name,
    schema.last_exported.c.student == "",
)


class _Exported(msgspec.Struct):
    owner: str  # who submitted it
    attempt: str
    marks: dict[str, HandMark]  # where the boxes are not empty
    extension: float | None  # in seconds


def edited_due_dates(db: Connection) -> dict[str, tuple[datetime | None, datetime | None]]:
    """Return, by assignment, the due date that nbgrader was given and the one it has now."""
    dates = {
        name: (msgspec.json.decode(record, type=datetime | None), now and now.replace(tzinfo=UTC))
        for name, record, now in db.execute(_DUE_DATES)
    }
    return {name: (given, now) for name, (given, now) in dates.items() if given != now}


class Gradebook:
    def __init__(self, db: Connection, editor: str, assignment: Assignment) -> None:
        self._db, self._editor = db, editor
        self._assignment = assignment
        self._name = assignment.name

    def set_due_date(self) -> None:
        row, ours = schema.assignment.c, schema.last_exported.c
        due = Rules.for_assignment(self._assignment).due
        exported = own_row(self._assignment, due, student="")
        query = sql.select(row.duedate, ours.record).where(row.name == self._name)
        stored = self._db.execute(
            query.where(ours.assignment == row.name, ours.student == "")
        ).first()
        if stored is not None and tuple(stored) == (_naive(due), exported["record"]):
            return
        course_id = self._assignment.course.settings.course_id
        with writing(self._db):
            upsert(self._db, schema.course, [{"id": course_id}], update=())
            new = _row(name=self._name, course_id=course_id, duedate=_naive(due))
            upsert(self._db, schema.assignment, [new], key=["name"], update=["duedate"])
            upsert(self._db, schema.last_exported, [exported])

    def set_parts(self, parts: Mapping[str, Part]) -> None:
        self.set_due_date()
        db = self._db
        new = _row(name=self._name, assignment_id=self._assignment_id())
        upsert(db, schema.notebook, [new], update=())
        notebook = self._notebook_id()
        rows = [
            _row(name=cell_name(name), notebook_id=notebook, type=kind)
            for name in parts
            for kind in ("GradeCell", "SolutionCell")
        ]
        upsert(db, schema.base_cell, rows, update=())
        graded, commented = self._cells("GradeCell"), self._cells("SolutionCell")
        rows = [
            {"id": cell, "max_score": part.points, "cell_type": _cell_type(part)}
            for name, cell in graded.items()
            for part in [parts.get(name, Part(0.0))]
        ]
        upsert(db, schema.grade_cell, rows, key=["id"], update=["max_score", "cell_type"])
        upsert(db, schema.solution_cell, [{"id": cell} for cell in commented.values()], update=())

    def _last_exported(self, students: Collection[str]) -> dict[str, _Exported]:
        found = read_records(self._db, schema.last_exported, _Exported, self._assignment, students)
        return {student: records[student] for student, records in found.items()}

    def not_exported(self, students: Collection[str]) -> set[str]:
        return set(students) - (
            self._submitted_notebooks(students).keys() & self._last_exported(students).keys()
        )

    def edited(self) -> set[str]:
        return set(select(self._db, schema.edited, "student", assignment=self._name).scalars())

    def take_edits(self, students: Collection[str]) -> Edits:
        edits = Edits([], {})
        for batch in batches(students):
            self._take_edits(self._last_exported(batch), edits)
            self._forget_edits(batch)
        return edits

    def _forget_edits(self, students: Collection[str]) -> None:
        theirs = schema.edited.delete().filter_by(assignment=self._name)
        self._db.execute(theirs.where(schema.edited.c.student.in_(list(students))))

    def _take_edits(self, exported: dict[str, _Exported], edits: Edits) -> None:
        """Add to `edits` where the tables differ from what they were given."""
        changed, due = set(), Rules.for_assignment(self._assignment).due
        row = schema.submission.c
        query = sql.select(row.student_id, row.extension).where(*self._theirs(exported))
        for student, extension in self._db.execute(query):
            seconds = extension.total_seconds() if extension else None
            if due and seconds != exported[student].extension:
                edits.extensions[student] = due + extension if extension else None
                exported[student].extension = seconds
                changed.add(student)
        for student, entered in self._entered(exported).items():
            was = exported[student]
            for part in entered.keys() | was.marks.keys():
                before, after = was.marks.get(part, _UNMARKED), entered.get(part, _UNMARKED)
                if before != after:
                    after = msgspec.structs.replace(after, marker=self._editor)
                    edits.marks.append((Place(was.owner, was.attempt, part), before, after))
                    changed.add(student)
            was.marks = entered
        rows = [own_row(self._assignment, exported[who], student=who) for who in changed]
        upsert(self._db, schema.last_exported, rows)

    def _entered(self, students: Collection[str]) -> dict[str, dict[str, HandMark]]:
        """Return what the boxes hold, by student and part. A student without any is left out."""
        db, grade, comment, cell = self._db, schema.grade.c, schema.comment.c, schema.base_cell.c
        notebooks = self._submitted_notebooks(students)
        owners = {notebook: student for student, notebook in notebooks.items()}
        entered: dict[str, dict[str, dict[str, Any]]] = {s: defaultdict(dict) for s in notebooks}
        marks = sql.select(
            grade.notebook_id,
            cell.name,
            grade.manual_score,
            grade.extra_credit,
            grade.needs_manual_grade,
        ).where(
            grade.notebook_id.in_(owners),
            grade.cell_id == cell.id,
            grade.manual_score.is_not(None) | (grade.extra_credit != 0),
        )
        comments = sql.select(comment.notebook_id, cell.name, comment.manual_comment).where(
            comment.notebook_id.in_(owners),
            comment.cell_id == cell.id,
            comment.manual_comment != "",
        )
        for notebook, part, score, extra, review in db.execute(marks):
            entered[owners[notebook]][_part_name(part)].update(
                score=score, extra_credit=extra or 0.0, needs_review=review and score is not None
            )
        for notebook, part, text in db.execute(comments):
            entered[owners[notebook]][_part_name(part)].update(comment=text)
        return {who: {p: HandMark(**v) for p, v in parts.items()} for who, parts in entered.items()}

    def lock_tables(self) -> None:
        """On PostgreSQL, make nbgrader's own writers wait until this transaction ends."""
        if self._db.dialect.name == "postgresql":
            self._db.execute(
                sql.text("LOCK grade, comment, submitted_assignment IN EXCLUSIVE MODE")
            )

    def record(self, standings: Sequence[Standing]) -> None:
        """Write these marks into the tables.

        The caller has taken the edits, in this transaction.
        """
        db, class_due = self._db, Rules.for_assignment(self._assignment).due
        self._forget([each.student.id for each in standings if not each.result])
        if not (standings := [each for each in standings if each.result]):
            return
        parts = {n: Part(m.max_score) for each in standings for n, m in each.marks.items()}
        if parts.keys() - self._cells("GradeCell").keys():  # removed through nbgrader, or renamed
            self.set_parts(Assignments(db).parts(self._assignment) | parts)
        assignment, notebook = self._assignment_id(), self._notebook_id()
        rows, exported = [], []
        for standing in standings:
            attempt, student = standing.attempt, standing.student.id
            assert attempt
            extension = standing.due - class_due if standing.due and class_due else None
            rows.append(
                _row(
                    assignment_id=assignment,
                    student_id=student,
                    timestamp=_naive(attempt.time),
                    extension=extension or None,
                )
            )
            boxes = {
                name: box
                for name, mark in standing.marks.items()
                if (box := _box(mark)) != _UNMARKED
            }
            seconds = extension.total_seconds() if extension else None
            state = _Exported(attempt.student, attempt.id, boxes, seconds)
            exported.append(own_row(self._assignment, state, student=student))
        key = ["assignment_id", "student_id"]
        upsert(db, schema.submission, rows, key=key, update=["timestamp", "extension"])
        upsert(db, schema.last_exported, exported)

        submissions = self._submissions([standing.student.id for standing in standings])
        rows = [
            _row(
                assignment_id=submissions[standing.student.id],
                notebook_id=notebook,
                flagged=False,
                late_submission_penalty=round(_their_sum(standing) - standing.score, 6),
            )
            for standing in standings
        ]
        key = ["notebook_id", "assignment_id"]
        upsert(db, schema.submitted_notebook, rows, key=key, update=["late_submission_penalty"])
        self._record_marks(standings)
        self._forget_edits([standing.student.id for standing in standings])  # which are our own

    def _record_marks(self, standings: Sequence[Standing]) -> None:
        """Write the boxes.

        Their ids change with the attempt, so an open page cannot mark a new one.
        """
        notebooks = self._submitted_notebooks([standing.student.id for standing in standings])
        graded, commented = self._cells("GradeCell"), self._cells("SolutionCell")
        grades, comments = [], []
        for standing in standings:
            notebook = notebooks[standing.student.id]
            for name, mark in standing.marks.items():
                box = {
                    "id": digest(notebook, name, standing.attempt and standing.attempt.id),
                    "notebook_id": notebook,
                }
                grades.append(
                    {
                        **box,
                        "cell_id": graded[name],
                        "auto_score": mark.automatic,
                        "manual_score": mark.manual,
                        "extra_credit": mark.extra_credit or None,
                        "needs_manual_grade": mark.waiting,
                    }
                )
                comments.append(
                    {**box, "cell_id": commented[name], "manual_comment": mark.comment or None}
                )
        self._empty(notebooks.values())
        for table, rows in ((schema.grade, grades), (schema.comment, comments)):
            if rows:
                self._db.execute(table.insert(), rows)

    def _empty(self, notebooks: Collection[str]) -> None:
        for table in (schema.grade, schema.comment):
            self._db.execute(table.delete().where(table.c.notebook_id.in_(list(notebooks))))

    def _forget(self, students: Collection[str]) -> None:
        if not (students and (notebooks := self._submitted_notebooks(students))):
            return
        self._empty(notebooks.values())
        submitted, exported = schema.submitted_notebook, schema.last_exported
        self._db.execute(submitted.delete().where(submitted.c.id.in_(notebooks.values())))
        self._db.execute(schema.submission.delete().where(*self._theirs(notebooks)))
        self._db.execute(
            exported.delete()
            .filter_by(assignment=self._name)
            .where(exported.c.student.in_(notebooks))
        )

    def _theirs(self, students: Collection[str]) -> tuple[Any, ...]:
        row = schema.submission.c
        return row.assignment_id == self._assignment_id(), row.student_id.in_(list(students))

    def _assignment_id(self) -> Any:
        return select(self._db, schema.assignment, "id", name=self._name).scalar()

    def _notebook_id(self) -> Any:
        keys = {"name": self._name, "assignment_id": self._assignment_id()}
        return select(self._db, schema.notebook, "id", **keys).scalar()

    def _cells(self, kind: str) -> dict[str, str]:
        found = select(
            self._db, schema.base_cell, "name id", notebook_id=self._notebook_id(), type=kind
        )
        return {_part_name(name): cell for name, cell in found}

    def _submissions(self, students: Collection[str]) -> dict[str, str]:
        row = schema.submission.c
        query = sql.select(row.student_id, row.id).where(*self._theirs(students))
        return dict(self._db.execute(query).all())

    def _submitted_notebooks(self, students: Collection[str]) -> dict[str, str]:
        submission, submitted = schema.submission.c, schema.submitted_notebook.c
        query = sql.select(submission.student_id, submitted.id).where(
            submission.assignment_id == self._assignment_id(),
            submission.student_id.in_(list(students)),
            submitted.assignment_id == submission.id,
            submitted.notebook_id == self._notebook_id(),
        )
        return dict(self._db.execute(query).all())


def _box(mark: FinalMark) -> HandMark:
    is_stale = mark.waiting and mark.manual is not None
    return HandMark(mark.manual, mark.extra_credit, mark.comment, is_stale)


def _their_sum(standing: Standing) -> float:
    """Add up marks as nbgrader does, without the extra credit on an unmarked answer."""
    marks = standing.marks.values()
    return sum(m.score for m in marks if m.manual is not None or m.automatic is not None)


def cell_name(part: str) -> str:
    """Return a part's name as Formgrader can use it in a CSS selector."""
    return re.sub(r"[^\w\x80-\U0010ffff-]", lambda sign: f"__{ord(sign[0]):02X}__", part)


def _part_name(cell: str) -> str:
    return re.sub(r"__([2-7][0-9A-F])__", lambda code: chr(int(code[1], 16)), cell)


def _row(**columns: Any) -> dict[str, Any]:
    return {"id": secrets.token_hex(16), **columns}


def _cell_type(part: Part) -> str:
    return "markdown" if part.written else "code"


def _naive(moment: datetime | None) -> datetime | None:
    return moment and moment.replace(tzinfo=None)
