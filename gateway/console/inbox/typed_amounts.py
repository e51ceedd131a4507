"""An amount of money as people type it: 1250, 1,250.00, 1.250,00, 1 250 or €1250."""

import re
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cache

from babel import numbers

from gateway.operations.reports.names import folded

_AMOUNT = re.compile(r"(\D*?)([0-9][0-9.,'\u2019]*)(\D*)")
_SPACED = re.compile(r"(?<![\d.,])\d{1,3}(?: \d{3})+(?!\d)")
# Between them: either separator as the decimal one, and groups of two as well as of three.
_CONVENTIONS = ("en", "de", "en_IN")


@dataclass(frozen=True)
class Amount:
    values: frozenset[Decimal]  # 1.250 can be read in two ways
    mark: str  # what stood beside the number

    def is_(self, minor: int, currency: str) -> bool:
        major = Decimal(minor).scaleb(-numbers.get_currency_precision(currency))
        return major in self.values and any(each.endswith(self.mark) for each in marks(currency))


def parse(word: str) -> Amount | None:
    if not (match := _AMOUNT.fullmatch(word)):
        return None
    digits, values = re.sub("['\u2019]", "", match[2]), set()
    for convention in _CONVENTIONS:
        # Strictly, or 12,50 would also be 1250.
        with suppress(numbers.NumberFormatError, ArithmeticError):
            values.add(numbers.parse_decimal(digits, convention, strict=True))
    return Amount(frozenset(values), match[1] + match[3])


def without_spaces(query: str) -> str:
    """`1 250` as one word."""
    return _SPACED.sub(lambda found: found[0].replace(" ", ""), query)


@cache
def marks(currency: str) -> tuple[str, ...]:
    symbol = numbers.get_currency_symbol(currency, "en")
    names = (numbers.get_currency_name(currency, count, "en") for count in (1, 2))
    return tuple(map(folded, (currency, symbol, *names)))
