"""Makes a Hypothesis test depend on the submission alone, not on luck, load or a classmate."""

import sys
from pathlib import Path
from typing import Any

from autograder.judge.trial_state import Run


def steady(function: Any, run: Run, workspace: Path) -> None:
    """Seeds the test from the run, and turns off its deadlines, shrinking and saved examples."""
    function = getattr(function, "__func__", function)
    if not getattr(function, "is_hypothesis_test", False):
        return
    hypothesis, own = sys.modules["hypothesis"], vars(function)
    if (settings := own.get("_hypothesis_internal_use_settings")) is None:
        return
    sys.modules["hypothesis.configuration"].set_hypothesis_home_dir(workspace / "hypothesis")
    phases, checks = hypothesis.Phase, hypothesis.HealthCheck
    own["_hypothesis_internal_use_settings"] = hypothesis.settings(
        settings,
        deadline=None,
        database=None,
        phases=[each for each in settings.phases if each not in (phases.shrink, phases.explain)],
        report_multiple_bugs=False,
        suppress_health_check=list(checks),
    )
    if own.setdefault("_autograder_seeds", own.get("_hypothesis_internal_use_seed") is None):
        own["_hypothesis_internal_use_seed"] = int(run.draw().integers(1 << 62))
