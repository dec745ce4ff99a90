"""The messages and values that cross the boundary. Both sides use it, and it imports neither."""

# On both sides, since a test may count on it. A kernel has this once it has completed a name.
RECURSION_LIMIT = 3000
