import secrets


def operation() -> str:
    return f"op_{secrets.token_hex(12)}"


def decision() -> str:
    return f"dec_{secrets.token_hex(12)}"


def standing() -> str:
    return f"sta_{secrets.token_hex(12)}"
