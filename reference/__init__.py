"""The trusted implementations that hidden suites compare students with."""
