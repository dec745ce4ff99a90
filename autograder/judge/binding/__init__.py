"""Binds a suite's `student`, and its imports of the student's modules, to a submission."""
