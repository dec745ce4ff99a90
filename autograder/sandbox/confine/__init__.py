"""Landlock, seccomp and resource limits. It runs in a fork before any student code does."""
