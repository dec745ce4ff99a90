"""Hidden suites under pytest: finding their tests, and giving them the student's modules."""
