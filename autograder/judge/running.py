"""The trial that the running test belongs to. Importing this module imports no other of ours."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from autograder.judge.trial_state import TrialState

trial: "TrialState | None" = None
is_grading = False  # then the judge sets `trial`, and begins and ends each test
