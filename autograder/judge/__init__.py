"""A submission in, a result out. It holds the hidden suite, and so runs no student code itself."""
