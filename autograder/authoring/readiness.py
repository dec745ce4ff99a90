"""Runs the checks before a release: the assignment must build, and its suite pass the audit."""

from collections.abc import Callable
from dataclasses import dataclass

from autograder.authoring.audit.auditing import Audit
from autograder.authoring.build import Build, prepare, try_cells
from autograder.course import Assignment
from autograder.errors import AutograderError
from autograder.judge.cells.findings import CellFindings
from autograder.words import count


class GapsError(AutograderError):
    """The suite gives a wrong mark to some of the audit's trial answers."""

    def __init__(self, audit: Audit) -> None:
        super().__init__(f"not released: the audit found {count(len(audit.gaps), 'gap')}")
        self.audit = audit


@dataclass(frozen=True)
class Readiness:
    build: Build
    is_rebuilt: bool  # the stubs have changed
    findings: CellFindings | None  # about its test cells


def build_for_release(assignment: Assignment, warn: Callable[[list[str]], None]) -> Readiness:
    """Build the assignment, write its stubs and try its test cells. Refuse if it leaks."""
    built = prepare(assignment)
    warn(built.warnings)
    if built.leaks:
        raise AutograderError(f"not released, because {built.leaks[0]}")
    is_rebuilt = built.write()
    return Readiness(built, is_rebuilt, try_cells(assignment) if built.has_test_cells else None)


def require_no_gap(audit: Audit) -> str:
    """Return a sentence saying that the audit found no gap, or else raise GapsError."""
    if audit.gaps:
        raise GapsError(audit)
    return f"The audit found no gap in {count(len(audit.probes), 'trial answer')}."
