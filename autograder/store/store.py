"""A course's records, by kind, over one connection."""

from sqlalchemy import Connection

from autograder.store.attempts import Attempts
from autograder.store.extensions import Extensions
from autograder.store.marks import Marks
from autograder.store.roster import Roster


class Store:
    def __init__(self, db: Connection) -> None:
        self.roster = Roster(db)
        self.attempts = Attempts(db)
        self.extensions = Extensions(db)
        self.marks = Marks(db)
        self.commit = db.commit
        self.stop_reading = db.rollback  # a reader would keep SQLite's writers waiting
