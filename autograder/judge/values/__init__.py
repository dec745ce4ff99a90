"""Compares what student code returned with what was needed. It sees values, never the sandbox."""
