"""What the pool and its workers say to each other."""

from msgspec import Struct

from autograder.judge.cells.findings import CellFindings
from autograder.judge.requests import KnownAnswer, Scope, SolutionFault
from autograder.notebook.submission import Submission
from autograder.results import Result


class Setup(Struct, tag=True):
    root: str
    assignment: str
    confined: bool


class Job(Struct, tag=True, kw_only=True):
    """A submission to grade: the path to read it from, or the submission itself."""

    path: bytes = b""
    submission: Submission | None = None
    scope: Scope = Scope()


class SuiteOutline(Struct, tag=True):
    """What a worker found in the suite."""

    points: dict[str, float]
    functions: dict[str, str]  # by part; a test cell has none
    answers: list[KnownAnswer]


class Done(Struct, tag=True):
    result: Result


class Refusal(Struct, tag=True):
    """Nothing can be graded, for a reason that the instructor can put right."""

    message: str
    cannot_confine: bool = False


class RetryableFailure(Struct, tag=True):
    """The worker gives up, through no fault of the student's. Another may do better."""

    reason: str


class TrySolution(Struct, tag=True):
    """Asks which tests the solution fails, before there is a handout. No job may follow."""


class StudyCells(Struct, tag=True):
    """Asks to try the test cells on the solution and the handout, even if that was done before."""


class Studied(Struct, tag=True):
    findings: CellFindings


class SolutionFaults(Struct, tag=True):
    faults: list[SolutionFault]
