"""An amount in minor units, as people read it."""

from decimal import Decimal

from babel import Locale, numbers


def text(minor: int, currency: str, locale: Locale | str = "en") -> str:
    major = Decimal(minor).scaleb(-numbers.get_currency_precision(currency))
    return numbers.format_currency(major, currency, locale=locale)


def exact(minor: int, currency: str) -> str:
    """Without taking a code that is no currency to have two decimals, as `text` does."""
    known = numbers.is_currency(currency)
    return text(minor, currency) if known else f"{minor:,} minor units of {currency}"
