"""Grades a hidden suite through the real workers: right answers must pass, wrong ones must not."""
