"""Runs student code: a warm interpreter, confinement, the wire, and notebook loading."""
