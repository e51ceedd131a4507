import re
import secrets


def operation() -> str:
    return f"op_{secrets.token_hex(12)}"


def decision() -> str:
    return f"dec_{secrets.token_hex(12)}"


def standing() -> str:
    return f"sta_{secrets.token_hex(12)}"


def is_operation(text: str | None) -> bool:
    return bool(text and re.fullmatch("op_[0-9a-f]{24}", text))
