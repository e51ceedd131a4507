def after(attempts: int, *, longest: float) -> float:
    """Seconds to wait: half a second, doubled for each attempt so far."""
    return float(min(longest, 0.5 * 2 ** min(attempts, 20)))


def heeding(error: Exception | None, attempts: int, *, longest: float) -> float:
    """The same, but no sooner than a target that limits its rate has asked."""
    return max(after(attempts, longest=longest), getattr(error, "retry_after", None) or 0)
