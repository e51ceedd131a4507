"""What is raised. A call that the gate refuses is not an error: it is the outcome `NotRun`."""


class CountersealError(Exception):
    pass


class Unreachable(CountersealError):
    """No answer came, so a call may have been filed. Repeat it with the same key."""


class Refused(CountersealError):
    """The request itself was refused. That says nothing of how any operation stands."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(code, reason)
        self.code, self.reason = code, reason

    def __str__(self) -> str:
        return f"{self.reason} ({self.code})"
