"""Marks typed mathematics, starting at `marking.steps.mark_step`. It runs no student code and
touches no file. `reading` makes a tree, `evaluating` gives it a value, and `marking` compares that
with an author's `declaration`.
"""
