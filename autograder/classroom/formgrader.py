"""Where every generated nbgrader_config.py imports `configure` from. This name must stay."""

from autograder.adapters.nbgrader.formgrader import configure

__all__ = ["configure"]
