"""The mistakes and alternatives that a suite lists, in a form that the audit can submit."""

from functools import cache
from pathlib import Path

from autograder.judge.jobs import ListedAnswer
from autograder.judge.suite import Suite


def listed_answers(suite: Suite) -> list[ListedAnswer]:
    source = cache(lambda name: Path(name).read_text(encoding="utf-8"))
    return [
        ListedAnswer(hook.role, hook.name, hook.target, source(hook.function.__code__.co_filename))
        for hook in suite.hooks("mistake") + suite.hooks("alternative")
    ]
