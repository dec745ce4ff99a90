"""The one exception that the command line prints as a single line."""


class AutograderError(Exception):
    """Something the user can put right. The message names the cause."""
