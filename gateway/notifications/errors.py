class Undelivered(Exception):
    """The message is stored and shown to admins, so it holds no secret and no one's address."""

    def __init__(self, message: str, *, final: bool = False, retry_after: int = 0) -> None:
        super().__init__(message)
        self.final, self.retry_after = final, retry_after
