"""Grades a hidden suite: right answers must pass it, and wrong ones must not."""
