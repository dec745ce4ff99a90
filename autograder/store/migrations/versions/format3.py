"""Format 2 to 3: a queue of students replaces the jobs, and an attempt records its team.

This describes both formats itself, so that it goes on working when the store's code changes.
What needs the course's files and rules follows in classroom/upgrade.py.
"""

import json
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import sqlalchemy as sql
from alembic import op
from sqlalchemy import Boolean, Column, Float, Integer, Table, Text

from autograder.store.schema import create_triggers

revision = "format3"
down_revision = "format2"

Record = dict[str, Any]


def upgrade() -> None:
    op.drop_table("autograder_job")
    for name in ("release", "rules", "listing"):
        _table(name, "assignment", record=Text)
    _table("summary", "assignment student", is_current=Boolean, record=Text)
    _table("lease", "student", holder=Text)
    _table(
        "pending",
        "assignment student",
        generation=Text,
        not_before=Float,
        is_returning=Boolean,
        attempt=Text,
        owner=Text,
        priority=Integer,
        failures=Integer,
        problem=Text,
    )
    op.create_index("by_turn", "autograder_pending", ["priority", "not_before"])
    _table("edited", "assignment student")
    op.execute(
        "INSERT INTO autograder_edited "
        "SELECT assignment, student FROM autograder_shown WHERE student <> ''"
    )
    create_triggers(op.get_bind())

    _note_dropped()
    _fix_teams()
    _note_points()
    _rewrite("settled", "assignment student", _without_summary)
    op.execute("INSERT INTO autograder_meta VALUES ('migrated', '2')")
    op.execute("UPDATE autograder_meta SET record = '3' WHERE key = 'version'")


def _table(name: str, keys: str, **others: Any) -> Table:
    columns: list[Column[Any]] = [Column(key, Text, primary_key=True) for key in keys.split()]
    columns += [Column(key, kind, nullable=False) for key, kind in others.items()]
    return op.create_table(f"autograder_{name}", *columns)


def _rows(query: str) -> Any:
    return op.get_bind().execute(sql.text(query)).mappings().all()


def _rewrite(table: str, keys: str, change: Callable[[Any, Record], Record]) -> None:
    """Replace each record of a table by what `change` makes of its row and the record."""
    rows = [
        {**row, "record": json.dumps(change(row, json.loads(row["record"])))}
        for row in _rows(f"SELECT * FROM autograder_{table}")
    ]
    same = " AND ".join(f"{key} = :{key}" for key in keys.split())
    if rows:
        update = f"UPDATE autograder_{table} SET record = :record WHERE {same}"
        op.get_bind().execute(sql.text(update), rows)


def _note_dropped() -> None:
    """Mark as dropped whoever is off the roster, but has a name, group or section from it."""
    op.add_column("autograder_enrolment", Column("dropped", Float))
    op.execute(
        """UPDATE autograder_enrolment SET dropped = 0 WHERE NOT is_enrolled AND (
            team <> '' OR section <> '' OR student IN (SELECT id FROM student
                WHERE coalesce(first_name, last_name, email, lms_user_id) IS NOT NULL))"""
    )


def _fix_teams() -> None:
    """Give each attempt the group that its student is in now, or was in when dropped."""
    partners = [{**row, "is_groupmate": False} for row in _rows("SELECT * FROM autograder_partner")]
    op.drop_table("autograder_partner")
    table = _table("partner", "assignment partner student attempt", is_groupmate=Boolean)
    roster = _rows("SELECT * FROM autograder_enrolment")
    own_groups: dict[str, dict[str, str]] = defaultdict(dict)
    for row in _rows("SELECT * FROM autograder_terms"):
        if (group := json.loads(row["record"]).get("group")) is not None:
            own_groups[row["assignment"]][row["student"]] = group

    teams: dict[tuple[str, str], list[str]] = {}
    for (name,) in op.get_bind().execute(
        sql.text("SELECT DISTINCT assignment FROM autograder_attempt")
    ):
        labels = {row["student"]: row["team"] for row in roster if row["is_enrolled"]}
        labels |= own_groups[name]
        members = defaultdict(list)
        for student, label in sorted(labels.items()):
            members[_normalised(label)].append(student)
        if not own_groups[name]:  # or the roster's labels may mean other groups by now
            labels = {row["student"]: row["team"] for row in roster}
        teams |= {
            (name, who): members[_normalised(label)] for who, label in labels.items() if label
        }

    def with_team(row: Any, attempt: Record) -> Record:
        if attempt.get("partners"):
            return attempt
        others = [
            who
            for who in teams.get((row["assignment"], row["student"]), ())
            if who != row["student"]
        ]
        keys = {key: row[key] for key in ("assignment", "student", "attempt")}
        partners.extend(keys | {"partner": who, "is_groupmate": True} for who in others)
        return attempt | {"groupmates": others}

    _rewrite("attempt", "assignment student attempt", with_team)
    op.bulk_insert(table, partners)


def _normalised(label: str) -> str:
    words = label.casefold().split()
    return " ".join(str(int(word)) if word.isascii() and word.isdigit() else word for word in words)


def _note_points() -> None:
    """Note in each hand mark and rubric the points that its part has now."""
    points = {
        (row["assignment"], name): part["points"]
        for row in _rows("SELECT * FROM autograder_parts")
        for name, part in json.loads(row["record"]).items()
    }

    def with_points(row: Any, record: Record) -> Record:
        return record | {"out_of": points.get((row["assignment"], row["part"]))}

    _rewrite("hand_mark", "assignment student attempt part version", with_points)
    _rewrite("rubric", "assignment part", with_points)


def _without_summary(row: Any, recorded: Record) -> Record:
    summary = recorded.pop("summary", None) or {}
    return recorded | {key: summary.get(key, 0) for key in ("days_late", "late_days_used")}
