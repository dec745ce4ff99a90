"""What a course knows about its students and their work. Every time is in UTC."""

from collections.abc import Callable
from datetime import datetime

from msgspec import Struct

from autograder.results import Result

Progress = Callable[[int, int], None]  # is told how many are done, and of how many


class Student(Struct, frozen=True):
    id: str
    first_name: str = ""
    last_name: str = ""
    email: str = ""
    lms_id: str = ""

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip()


def is_student_id(text: str) -> bool:
    """Ids are opaque text, but each names a folder and fills a column of nbgrader's."""
    return (
        text.isprintable()
        and 0 < len(text.encode()) <= 128
        and "/" not in text
        and text not in (".", "..")
    )


class Part(Struct, frozen=True):
    points: float
    written: bool = False  # always marked by a person


class Incoming(Struct, frozen=True, kw_only=True):
    """An attempt on its way into the store."""

    student: str
    files: dict[str, bytes] = {}  # by relative path, with forward slashes
    source: str = ""  # where it came from, in words
    submitted: datetime | None = None  # with a zone; an attempt with no time is never late
    flags: list[str] = []
    refused: str = ""  # why its files were not taken
    # The rest is for the exchange.
    key: str = ""  # tells it from the student's other attempts; by default its files and time do
    arrived: datetime | None = None
    doubtful: bool = False
    addresses: list[str] = []


class Attempt(Struct, frozen=True, kw_only=True):
    id: str
    student: str
    source: str
    submitted: datetime | None  # as the student's side states it
    arrived: datetime  # as our own file system or clock saw it
    flags: list[str] = []
    refused: str = ""
    doubtful: bool = False  # unfinished, or from another account: counts only if nothing else does
    addresses: list[str] = []  # the file names under which fetch_feedback looks for its page

    @property
    def time(self) -> datetime:
        return self.submitted or self.arrived


class Graded(Struct, frozen=True):
    """A result, and a digest of each thing it depends on."""

    result: Result
    inputs: dict[str, str]


class HandMark(Struct, frozen=True):
    """What a person entered in Formgrader for one part."""

    score: float | None = None
    extra_credit: float = 0.0
    comment: str = ""
    needs_review: bool = False


class Mark(Struct, frozen=True, kw_only=True):
    """The final mark for one part."""

    automatic: float | None
    manual: float | None  # overrides the automatic one
    extra_credit: float
    max_score: float
    comment: str
    waiting: bool  # for a person: unmarked, or marked before a new attempt changed it

    @property
    def score(self) -> float:
        base = self.automatic if self.manual is None else self.manual
        return round((base or 0.0) + self.extra_credit, 6)


class Standing(Struct, frozen=True, kw_only=True):
    """Where one student stands on one assignment, under the present settings."""

    student: Student
    attempts: list[Attempt] = []  # oldest first; empty if nothing was handed in
    attempt: Attempt | None = None  # the one that counts
    result: Result | None = None  # of that attempt, in full detail and with hand marks applied
    marks: dict[str, Mark] = {}  # by part; empty while `result` is None
    ungraded: bool = False  # `grade` has work to do for this student
    due: datetime | None = None
    extended: bool = False
    days_late: int = 0
    penalty: float = 0.0  # in points
    flags: list[str] = []  # for the instructor

    @property
    def raw_score(self) -> float:
        return round(sum((mark.score for mark in self.marks.values()), 0.0), 6)

    @property
    def score(self) -> float:
        """The final mark, after any late penalty."""
        return round(self.raw_score - self.penalty, 6)

    @property
    def max_score(self) -> float:
        return round(sum((mark.max_score for mark in self.marks.values()), 0.0), 6)

    @property
    def waiting(self) -> list[str]:
        return [name for name, mark in self.marks.items() if mark.waiting]


class Settled(Struct, frozen=True, kw_only=True):
    """A standing as last written to nbgrader's tables: what the next change is measured from."""

    attempt: str
    inputs: dict[str, str]
    automatic: dict[str, float | None]
    by_hand: dict[str, tuple[float | None, float]]  # score and extra credit, where there are any
    answers: dict[str, str]  # a digest of each written answer
    scores: dict[str, float]
    penalty: float
    lateness: str
    due: datetime | None

    @property
    def score(self) -> float:
        return round(sum(self.scores.values()) - self.penalty, 6)


class Change(Struct, frozen=True, kw_only=True):
    """One entry in the history of a student's mark."""

    student: str
    time: datetime
    before: float | None  # None for the first mark
    after: float
    parts: dict[str, tuple[float | None, float | None]]  # before and after, "late penalty" too
    reason: str
