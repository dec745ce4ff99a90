"""What a test's use of student objects means, and what of the test may follow them across."""
