"""Writers take turns, so that what one has read is still so when it writes."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

_ONE_WRITER = {
    "sqlite": "BEGIN IMMEDIATE",
    "postgresql": "SELECT pg_advisory_xact_lock(hashtext('autograder'))",
}


@contextmanager
def writing(db: Connection) -> Iterator[None]:
    """Run the block as one transaction, which should be brief. It may be nested."""
    if db.info.get("is_writing"):
        yield
        return
    db.rollback()
    db.exec_driver_sql(_ONE_WRITER[db.dialect.name])
    db.info["is_writing"] = True
    try:
        yield
        db.commit()
    except BaseException:
        db.rollback()
        raise
    finally:
        if not db.invalidated:
            db.info["is_writing"] = False


def stop_reading(db: Connection) -> None:
    if not db.info.get("is_writing"):
        db.rollback()
