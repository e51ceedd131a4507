class Refusal(Exception):
    """The gate says no. `reason` reaches the caller, so it tells nothing that they may not know."""

    recorded = False  # in the audit

    def __init__(self, code: str, reason: str, *, rules: tuple[str, ...] = ()) -> None:
        super().__init__(reason)
        self.code, self.reason, self.rules = code, reason, rules


def forbidden() -> Refusal:
    # One wording for every case: it must not tell what exists.
    return Refusal("forbidden", "This operator and agent are not granted this call.")


def not_found() -> Refusal:
    return Refusal("not_found", "There is no such operation.")
