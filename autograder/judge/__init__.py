"""Runs hidden suites: a submission in, a result record out."""
