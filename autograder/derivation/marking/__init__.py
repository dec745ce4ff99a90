"""Decides whether a step is right, from what `reading` and `evaluating` make of it."""
