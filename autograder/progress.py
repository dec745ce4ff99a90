"""How a long job tells its caller how far it is."""

from collections.abc import Callable

Progress = Callable[[int, int], None]  # is told how many are done, and of how many


def unwatched(done: int, total: int) -> None:
    """Do nothing, for a caller that shows no progress."""
