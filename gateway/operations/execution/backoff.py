def after(attempts: int, *, longest: float) -> float:
    """Seconds to wait: half a second, doubled for each attempt so far."""
    return float(min(longest, 0.5 * 2 ** min(attempts, 20)))
