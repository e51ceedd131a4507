from gateway.config.fields import check_name


class Mistake(Exception):
    """A person asked for something that cannot be done. The message says why, in their terms."""


def require_name(value: str, what: str) -> str:
    try:
        return check_name(value)
    except ValueError as error:
        raise Mistake(f"{what}: {error}.") from None
