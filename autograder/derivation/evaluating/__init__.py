"""Gives a tree its value at a point. It never sees text."""
