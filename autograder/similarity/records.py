"""What a comparison takes and gives. In each two-tuple the order is that of `Pair.students`."""

from typing import Literal

from msgspec import Struct

from autograder.notebook.submission import Submission
from autograder.results import Result

Kind = Literal["code", "prose"]
Match = Literal["", "common", "rare"]  # whether the other side has a line, and how many others do


class PieceOfWork(Struct, frozen=True):
    """What one student or one group handed in."""

    owner: str
    submission: Submission
    result: Result | None = None
    partners: list[str] = []


class ExcerptLine(Struct, frozen=True):
    number: int  # in its cell or file, from 1
    text: str
    match: Match


class Excerpt(Struct, frozen=True):
    place: str  # "cell 4", "tree.py"
    lines: list[ExcerptLine]


class SharedPassage(Struct, frozen=True):
    """Two functions or cells that have something rare in common."""

    kind: Kind
    sides: tuple[Excerpt, Excerpt]


class SharedMistake(Struct, frozen=True):
    part: str
    what: str
    made_by: int  # pieces of work, these two included


class Pair(Struct, frozen=True, kw_only=True):
    students: tuple[str, str]
    partners: tuple[list[str], list[str]]
    strength: float  # 1 is just enough to be listed
    code: float  # the share that the two have in common, weighted by rarity, from 0 to 1
    prose: float
    mistakes: list[SharedMistake]
    passages: list[SharedPassage]


class Comparison(Struct, frozen=True, kw_only=True):
    pairs: list[Pair]  # strongest first
    compared: int  # pieces of work
    common_above: int  # what more pieces than this share is no evidence
    notes: list[str]  # on work that was left out or cut short
