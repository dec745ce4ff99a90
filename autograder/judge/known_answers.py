"""The mistakes and alternatives that a suite lists, in a form that the audit can submit."""

from functools import cache
from pathlib import Path

from autograder.derivation.declaration import Derivation
from autograder.judge.requests import KnownAnswer
from autograder.judge.suites.suite import Suite


def known_answers(suite: Suite) -> list[KnownAnswer]:
    source = cache(lambda name: Path(name).read_text(encoding="utf-8"))
    functions = [
        KnownAnswer(hook.role, hook.name, hook.target, source(hook.function.__code__.co_filename))
        for hook in suite.hooks("mistake") + suite.hooks("alternative")
    ]
    declared = [value for module in suite.modules for value in vars(module).values()]
    steps = [
        KnownAnswer(role, latex, name, markdown=f"$$ {latex} \\tag{{{step.tag}}} $$")
        for derivation in dict.fromkeys(each for each in declared if isinstance(each, Derivation))
        for step in derivation.steps.values()
        if (name := f"derivation_{step.tag}") in suite.parts
        for role, answers in (("mistake", step.mistakes), ("alternative", step.alternatives))
        for latex in answers
    ]
    return functions + steps
