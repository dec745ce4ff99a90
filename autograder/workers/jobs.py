"""What the pool and its workers say to each other."""

from msgspec import Struct

from autograder.results import Result
from autograder.notebook.submission import Submission


class Setup(Struct, tag=True):
    root: str
    assignment: str
    confined: bool


class Job(Struct, tag=True, kw_only=True):
    """A submission to grade: the path to read it from, or the submission itself."""

    path: bytes = b""
    submission: Submission | None = None
    # The rest is for the audit.
    parts: list[str] = []  # all of them, if empty
    salt: str = ""  # draws other inputs
    audit: bool = False  # ends at the first failed test, and explains nothing


class ListedAnswer(Struct, frozen=True):
    """A mistake or an alternative: Python that defines `function`, or LaTeX for a step."""

    role: str
    name: str
    part: str
    module: str = ""  # the source of the module that defines it
    markdown: str = ""


class Contents(Struct, tag=True):
    """What a worker found in the suite."""

    points: dict[str, float]
    functions: dict[str, str]  # by part
    answers: list[ListedAnswer]


class Done(Struct, tag=True):
    result: Result


class Refusal(Struct, tag=True):
    """Nothing can be graded, for a reason that the instructor can put right."""

    message: str
