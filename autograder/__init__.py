"""Grades nbgrader notebooks with hidden pytest suites. These names are the whole public API."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from autograder.derivation.declaration import Derivation
    from autograder.derivation.declaration import Step
    from autograder.judge.expectation import expect
    from autograder.judge.expectation import expect_all
    from autograder.judge.hooks import alternative
    from autograder.judge.hooks import domain
    from autograder.judge.hooks import mistake
    from autograder.judge.hooks import picture
    from autograder.judge.steps import expect_step

__all__ = [
    "Derivation",
    "Step",
    "alternative",
    "domain",
    "expect",
    "expect_all",
    "expect_step",
    "mistake",
    "picture",
]

# Imported on first use: the command line must start fast, and the sandbox must not hold the judge.
_MODULES = {
    "autograder.derivation.declaration": ("Derivation", "Step"),
    "autograder.judge.steps": ("expect_step",),
    "autograder.judge.expectation": ("expect", "expect_all"),
    "autograder.judge.hooks": ("alternative", "domain", "mistake", "picture"),
}


def __getattr__(name: str) -> object:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'autograder' has no attribute {name!r}")
