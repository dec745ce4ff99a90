"""The messages and values that cross the boundary. Both sides use it, and it imports neither."""
