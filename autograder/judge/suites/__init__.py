"""Collects a hidden suite with pytest, and runs its tests one at a time."""
