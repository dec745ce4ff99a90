"""Who may sign in. An identity is a provider's name for someone, such as a link's digest."""

from typing import Literal

import msgspec

from autograder.store import schema
from autograder.store.database import Records, select
from autograder.store.transactions import writing

Role = Literal["student", "assistant", "instructor"]


class Member(msgspec.Struct, frozen=True):
    name: str  # a student's id, or what staff are called in the history
    role: Role
    nonce: str = ""  # from which, with the service's key, their link is made again

    @property
    def is_staff(self) -> bool:
        return self.role != "student"


class Identities(Records):
    def find(self, provider: str, subject: str) -> Member | None:
        keys = {"provider": provider, "subject": subject}
        record = select(self._db, schema.identity, "record", **keys).scalar()
        return msgspec.json.decode(record, type=Member) if record else None

    def members(self, provider: str) -> dict[str, Member]:
        """Return everyone whom a provider signs in, by its name for them."""
        rows = select(self._db, schema.identity, "subject record", provider=provider)
        return {subject: msgspec.json.decode(record, type=Member) for subject, record in rows}

    def add(self, provider: str, members: dict[str, Member]) -> None:
        rows = [
            {"provider": provider, "subject": subject, "record": msgspec.json.encode(each).decode()}
            for subject, each in members.items()
        ]
        with writing(self._db):
            schema.upsert(self._db, schema.identity, rows)

    def remove(self, provider: str, subjects: list[str]) -> None:
        table = schema.identity
        with writing(self._db):
            self._db.execute(
                table.delete().filter_by(provider=provider).where(table.c.subject.in_(subjects))
            )
