"""An amount in Stripe's units, which for some currencies are not the currency's own minor units."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, Decimal
from typing import Self

from babel.numbers import get_currency_precision

# Stripe lists UGX among these too, but its "special cases" have it sent times 100, like ISK.
_NO_DECIMALS = {"BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA", "PYG", "RWF", "VND"}
_NO_DECIMALS |= {"VUV", "XAF", "XOF", "XPF"}
_THREE_DECIMALS = {"BHD", "JOD", "KWD", "OMR", "TND"}
_ALWAYS_WHOLE = {"ISK", "UGX"}
_PAID_OUT_WHOLE = {*_ALWAYS_WHOLE, "HUF", "TWD"}


@dataclass(frozen=True)
class Money:
    units: int
    currency: str  # in capitals

    @classmethod
    def of(cls, units: int, currency: str) -> Self:
        return cls(int(units), currency.upper())

    @classmethod
    def parse(cls, text: str) -> Self:
        number, currency = text.split(" ")
        return cls(int(Decimal(number.replace(",", "")).scaleb(_decimals(currency))), currency)

    @property
    def major(self) -> Decimal:
        return Decimal(self.units).scaleb(-_decimals(self.currency))

    @property
    def minor(self) -> int:
        """As pages and budgets count it. Rounded up, so that no limit is passed by a fraction."""
        scaled = self.major.scaleb(get_currency_precision(self.currency))
        return int(scaled.to_integral_value(ROUND_CEILING))

    @property
    def can_be_paid_out(self) -> bool:
        return self.currency not in _PAID_OUT_WHOLE or self.units % 100 == 0

    def __str__(self) -> str:
        whole = self.currency in _ALWAYS_WHOLE and self.units % 100 == 0
        return f"{self.major:,.{0 if whole else _decimals(self.currency)}f} {self.currency}"


def _decimals(currency: str) -> int:
    return 0 if currency in _NO_DECIMALS else 3 if currency in _THREE_DECIMALS else 2
