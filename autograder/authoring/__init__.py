"""Turns solutions into stubs, and checks them for leaks. It touches no student's work."""
