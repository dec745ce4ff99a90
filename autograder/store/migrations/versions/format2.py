"""Format 1 to 2: hand marks move into our own tables, and belong to an attempt.

This describes both formats itself, so that it goes on working when the store's code changes.
"""

import json
from collections import defaultdict
from datetime import UTC
from typing import Any

import sqlalchemy as sql
from alembic import op
from sqlalchemy import Boolean, Column, DateTime, Float, Integer, Interval, Table, Text

revision = "format2"
down_revision = None

_ENTERED = """
    SELECT a.name AS assignment, s.student_id AS student, c.name AS part, x.*
    FROM {} x JOIN base_cell c ON c.id = x.cell_id
    JOIN submitted_notebook n ON n.id = x.notebook_id
    JOIN submitted_assignment s ON s.id = n.assignment_id
    JOIN assignment a ON a.id = s.assignment_id
"""


def _table(name: str, keys: str, **others: Any) -> Table:
    columns = [Column(key, Text, primary_key=True) for key in keys.split()]
    columns += [
        Column(key, kind, primary_key=key in ("id", "version"), nullable=key == "score")
        for key, kind in others.items()
    ]
    return op.create_table(f"autograder_{name}", *columns)


def _rows(query: str, **types: Any) -> Any:
    return op.get_bind().execute(sql.text(query).columns(**types)).mappings().all()


def upgrade() -> None:
    enrolment = _table("enrolment", "student", is_enrolled=Boolean, team=Text, section=Text)
    terms = _table("terms", "assignment student", record=Text)
    shown = _table("shown", "assignment student", record=Text)
    marks = _table("hand_mark", "assignment student attempt part", version=Integer, record=Text)
    _table("partner", "assignment partner student attempt")
    _table("job", "assignment student attempt", queued=Float, holder=Text, until=Float)
    for log in ("event", "request"):
        _table(log, "", id=Integer, assignment=Text, student=Text, record=Text)
        op.create_index(f"ix_autograder_{log}_student", f"autograder_{log}", ["student"])
    _table("publication", "assignment", record=Text)
    _table("rubric", "assignment part", record=Text)
    _table("identity", "provider subject", record=Text)
    _table("claim", "assignment part marker", likeness=Text, until=Float)
    flags = {"is_waiting": Boolean, "is_by_hand": Boolean}
    _table("answer", "assignment student part", attempt=Text, score=Float, **flags, likeness=Text)
    op.create_index("by_question", "autograder_answer", ["assignment", "part", "is_waiting"])

    off = {row["student"] for row in _rows("SELECT student FROM autograder_off_roster")}
    students = [row["id"] for row in _rows("SELECT id FROM student")]
    rows = [
        {"student": s, "is_enrolled": s not in off, "team": "", "section": ""} for s in students
    ]
    op.bulk_insert(enrolment, rows)
    extensions = _rows("SELECT * FROM autograder_extension")
    op.bulk_insert(terms, [{**r, "record": f'{{"due":{r["record"]}}}'} for r in extensions])
    _move_marks(marks, shown)
    op.drop_table("autograder_off_roster")
    op.drop_table("autograder_extension")
    op.execute("UPDATE autograder_meta SET record = '2' WHERE key = 'version'")


def _move_marks(marks: Table, shown: Table) -> None:
    """Move each hand mark to the attempt that Formgrader was showing."""
    entered: dict[tuple[str, str], dict[str, dict[str, Any]]] = defaultdict(
        lambda: defaultdict(dict)
    )
    by_hand = " WHERE x.manual_score IS NOT NULL OR x.extra_credit <> 0"
    for row in _rows(_ENTERED.format("grade") + by_hand):
        entered[row["assignment"], row["student"]][row["part"]].update(
            score=row["manual_score"],
            extra_credit=row["extra_credit"] or 0,
            needs_review=bool(row["needs_manual_grade"]) and row["manual_score"] is not None,
        )
    for row in _rows(_ENTERED.format("comment") + " WHERE x.manual_comment <> ''"):
        entered[row["assignment"], row["student"]][row["part"]]["comment"] = row["manual_comment"]
    extended = """SELECT a.name, s.student_id, s.extension FROM submitted_assignment s
        JOIN assignment a ON a.id = s.assignment_id WHERE s.extension IS NOT NULL"""
    seconds = {
        (row["name"], row["student_id"]): row["extension"].total_seconds()
        for row in _rows(extended, extension=Interval)
    }

    moved, seen = [], []
    for row in _rows("SELECT * FROM autograder_settled"):
        keys = {"assignment": row["assignment"], "student": row["student"]}
        key, attempt = (row["assignment"], row["student"]), json.loads(row["record"])["attempt"]
        for part, mark in entered[key].items():
            record = json.dumps(mark | {"marker": "Formgrader", "version": 1})
            moved.append(keys | {"attempt": attempt, "part": part, "version": 1, "record": record})
        state = {
            "owner": key[1],
            "attempt": attempt,
            "marks": entered[key],
            "extension": seconds.get(key),
        }
        seen.append(keys | {"record": json.dumps(state)})
    for row in _rows("SELECT name, duedate FROM assignment", duedate=DateTime):
        due = row["duedate"] and row["duedate"].replace(tzinfo=UTC).isoformat()
        seen.append({"assignment": row["name"], "student": "", "record": json.dumps(due)})
    op.bulk_insert(marks, moved)
    op.bulk_insert(shown, seen)
