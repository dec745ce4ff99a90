"""The one exception that the command line prints as a single line."""


class AutograderError(Exception):
    """Something the user can put right. The message names the cause."""


class RefusalError(AutograderError):
    """What someone asked for is not allowed or not there. Even a student may read why."""

    def __init__(self, reason: str, status: int = 400) -> None:
        super().__init__(reason)
        self.status = status  # as in HTTP


class DiskFullError(RefusalError):
    """There is no room to save something. Nothing of it was kept."""

    def __init__(self) -> None:
        super().__init__("the disk is full, so that was not saved", 507)
