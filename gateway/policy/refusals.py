from enum import StrEnum, auto


class Code(StrEnum):
    """The `code` of an envelope, an API error or an audit event. The values are released."""

    # Why a request was refused
    ALREADY_DECIDED = auto()
    AMBIGUOUS = auto()
    BUDGET_EXCEEDED = auto()
    CLOSED = auto()
    CSRF = auto()
    DUPLICATE = auto()
    FORBIDDEN = auto()
    HANDLE_EXPIRED = auto()
    HANDLE_USED = auto()
    INSUFFICIENT_SCOPE = auto()
    INVALID_ARGUMENTS = auto()
    KEY_CONFLICT = auto()
    LIMIT_EXCEEDED = auto()
    NO_APPROVER = auto()
    NOT_CANCELLABLE = auto()
    NOT_CONNECTED = auto()
    NOT_FOUND = auto()
    POLICY_DENIED = auto()
    POLICY_ERROR = auto()
    REHEARSAL_TOOK_EFFECT = auto()
    REAUTHENTICATE = auto()
    SECOND_FACTOR = auto()
    SELF_APPROVAL = auto()
    SESSION_LOST = auto()
    SIGNATURE_INVALID = auto()
    SIGNATURE_REQUIRED = auto()
    TARGET_SUSPENDED = auto()
    TARGET_UNAVAILABLE = auto()
    TOOL_DISABLED = auto()
    UNAUTHENTICATED = auto()
    UNAVAILABLE = auto()
    UNKNOWN_TOOL = auto()
    WRITES_PAUSED = auto()
    WRONG_DIGEST = auto()

    # Why an operation has its status
    ACCOUNT_CHANGED = auto()
    APPROVAL_REVOKED = auto()
    CANCELLED = auto()
    CONTRACT_CHANGED = auto()
    DIGEST_CHANGED = auto()
    EXPIRED = auto()
    MISMATCH = auto()
    NO_ANSWER = auto()
    NOT_FINISHED = auto()
    REJECTED = auto()
    RESTORED = auto()
    REVOKED = auto()
    RULES_CHANGED = auto()
    SETTLED = auto()
    STATE_CHANGED = auto()
    TARGET_ERROR = auto()
    TOOL_CHANGED = auto()


class Refusal(Exception):
    """The gate says no. `reason` reaches the caller, so it tells nothing that they may not know."""

    recorded = False  # in the audit

    def __init__(self, code: Code, reason: str, *, rules: tuple[str, ...] = ()) -> None:
        super().__init__(reason)
        self.code, self.reason, self.rules = code, reason, rules


def forbidden() -> Refusal:
    # One wording for every case: it must not tell what exists.
    return Refusal(Code.FORBIDDEN, "This operator and agent are not granted this call.")


def not_found() -> Refusal:
    return Refusal(Code.NOT_FOUND, "There is no such operation.")
