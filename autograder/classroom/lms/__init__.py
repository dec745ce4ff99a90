"""Rosters, downloads and exports: the way in from Canvas, Moodle and Gradescope, and out again."""
