"""Typed mathematics: `reading` makes a tree, `evaluating` gives it a value, and `marking` compares
that with an author's `declaration`. It runs no student code and touches no file.
"""
