"""Reads notebooks and submissions. It runs nothing."""
