"""What the judge, the warm interpreter and a sandboxed process say to each other.

Fields of type `bytes` hold values packed by `wire`.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from autograder.course import Limits

OUT_OF_MEMORY = 121  # an exit code, since there may be no room to say more
TEXT_LIMIT = 2000
Text = Annotated[str, Meta(max_length=TEXT_LIMIT + 100)]
Few = Meta(max_length=200)
Position = tuple[int, int]  # cell and line; line 0 stands for reading the cell
# How much of a notebook runs, from the most to the least. `guest/plan.py` gives each its meaning.
Extent = Literal["everything", "notebook", "influences", "answers", "definitions"]


class Message(Struct, tag=True, array_like=True):
    pass


# From the judge to the warm interpreter. Nothing here is secret, or any student's.


class Configure(Message):
    limits: Limits
    cpu_seconds: float  # for one process in all; the judge enforces the finer limits
    confined: bool
    hidden: list[str]  # paths that stay unreadable even inside a library folder
    handout: list[str]  # its code cells
    off_limits: list[str]


class Fork(Message):
    scratch: str
    preload: list[str]


class Reap(Message):
    pid: int


class Configured(Message):
    problem: str = ""  # why this machine cannot confine


class Reaped(Message):
    exit_code: int


# From the judge to a sandboxed process.


class Load(Message):
    cells: dict[int, str]  # code cells by number; a script is cell 0
    graded: list[str]
    skip: dict[Position, str]  # statements to leave out, and why
    extent: Extent


class Call(Message):
    function: str
    arguments: list[bytes]  # (args, kwargs) for each call; each gets its own reply


class Read(Message):
    variable: str


class Paste(Message):
    source: str  # run as a new last cell would be; the names that it sets are then put back


# From a sandboxed process. After Ready, student code could have written any of these.


class Ready(Message):
    problem: str = ""


class Starting(Message):
    position: Position
    patient: bool = False  # it is set-up, or an answer is made by it


class Function(Struct, array_like=True):
    parameters: Annotated[list[Text], Few]
    calls: Annotated[list[Text], Few]  # other graded functions that it refers to


class Gap(Struct, array_like=True):
    """A statement that an answer depends on, and that did not run to its end."""

    place: Text
    reason: Text
    provided: Text  # its text, if it is the handout's
    is_definition: bool


class Loaded(Message):
    notes: Annotated[list[Text], Few]
    functions: Annotated[dict[Text, Function], Few]
    undefined: Annotated[dict[Text, Text], Few]  # why a name's definition did not run
    gaps: Annotated[list[Gap], Few] = []


class Error(Struct, array_like=True):
    types: Annotated[list[Text], Meta(min_length=1, max_length=20)]  # its class, then the bases
    message: Text
    function: Text = ""  # the innermost of the student's functions
    place: Text = ""
    source: Text = ""


class Reply(Message):
    value: bytes | None = None
    error: Error | None = None
    problem: Text = ""  # why there is neither: missing, not callable, not plain data
    printed: Text = ""
    arguments: bytes | None = None  # only if they may have changed; empty if past packing
    off_limits: Annotated[list[Text], Few] = []


def clip(text: str, limit: int = TEXT_LIMIT) -> str:
    """Text that fits in a message, marked if it was cut."""
    kept = text[:limit].encode(errors="replace").decode()
    return kept + " … [cut]" if len(text) > limit else kept


def place(position: Position) -> str:
    cell, line = position
    words = [f"{word} {number}" for word, number in (("cell", cell), ("line", line)) if number > 0]
    return ", ".join(words) or ("the handout's set-up" if cell else "the file")
