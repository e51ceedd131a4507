"""A budget's amount, as the approver reads it and as exact micros."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Self

from babel.numbers import get_currency_precision

_PERIODS = {"amountMicros": "a day", "totalAmountMicros": "in total"}


@dataclass(frozen=True)
class Amount:
    micros: int
    currency: str
    period: str

    @classmethod
    def of(cls, budget: dict[str, Any], currency: str) -> Self | None:
        name = next((name for name in _PERIODS if int(budget.get(name) or 0)), None)
        return cls(int(budget[name]), currency, _PERIODS[name]) if name else None

    @classmethod
    def parse(cls, text: str) -> Self:
        number, currency, period = text.split(" ", 2)
        return cls(int(Decimal(number.replace(",", "")).scaleb(6)), currency, period)

    @property
    def minor(self) -> int:
        """Rounded up, so that no limit is passed by a fraction."""
        micros_each: int = 10 ** (6 - get_currency_precision(self.currency))
        return -(-self.micros // micros_each)

    @property
    def most_in_a_day(self) -> Self | None:
        """A daily budget is an average: Google may spend twice as much on a single day."""
        daily = self.field == "amountMicros"
        return replace(self, micros=2 * self.micros) if daily else None

    @property
    def field(self) -> str:
        return next(name for name, period in _PERIODS.items() if period == self.period)

    @property
    def sum(self) -> str:
        digits = max(
            get_currency_precision(self.currency), len(f"{self.micros % 10**6:06}".rstrip("0"))
        )
        return f"{Decimal(self.micros).scaleb(-6):,.{digits}f} {self.currency}"

    def __str__(self) -> str:
        return f"{self.sum} {self.period}"
