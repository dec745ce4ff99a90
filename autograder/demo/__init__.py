"""A simulated class, for the demo, tests and benchmarks. Only the command line imports it."""
