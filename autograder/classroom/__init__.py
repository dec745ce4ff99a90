"""Runs a course on nbgrader's exchange and gradebook. Only this folder imports nbgrader."""
