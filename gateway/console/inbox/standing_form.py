"""The terms of a standing approval."""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

from babel.numbers import get_currency_precision
from django import forms
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals import bounds
from approvals.models import Operation
from approvals.preview import values
from approvals.types import Json
from gateway.config import integers
from gateway.operations.call.masking import MASK
from gateway.operations.call.stored import Frozen
from gateway.operations.reports.date_fields import DayField, end_of

# Each takes up to three fields, and Django refuses a form of over 1,000.
MOST_ARGUMENTS = 300
_SAME, _ANY = ("same", _("Only this value")), ("any", _("Any value"))
_RANGE, _ONE_OF = ("range", _("A range")), ("one_of", _("One of a list"))


@dataclass(frozen=True)
class Limit:
    name: str
    text: str
    mode: forms.BoundField
    inputs: list[forms.BoundField]


def masked_fields(origin: Operation) -> Json:
    """The arguments that bounds can name, with MASK for any that holds a sensitive value."""
    frozen = Frozen(origin)
    asked = frozen.request["asked"]
    masked = bounds.fields(frozen.mask().over_arguments(asked))
    return {
        name: value if name in masked and values.same(masked[name], value) else MASK
        for name, value in bounds.fields(asked).items()
    }


class StandingForm(forms.Form):
    max_uses = forms.IntegerField(
        label=_("At most this many uses"), min_value=1, max_value=1_000_000, initial=10
    )
    until = DayField(_("Until the end of"))
    approve = forms.BooleanField(label=_("Approve this request too"), required=False, initial=True)

    def __init__(self, data: QueryDict | None, origin: Operation) -> None:
        super().__init__(data, initial={"until": timezone.localdate() + timedelta(days=7)})
        self.digits = get_currency_precision(origin.currency) if origin.currency else 0
        if origin.amount_minor is not None:
            self.fields["total"] = forms.DecimalField(
                label=_("At most this much in total (%(unit)s)") % {"unit": origin.currency},
                min_value=0,
                max_digits=15,
                decimal_places=self.digits,
            )
        arguments = list(masked_fields(origin).items())
        self.fixed = max(0, len(arguments) - MOST_ARGUMENTS)
        self.limits = [
            self._limit(f"a{number}", name, value)
            for number, (name, value) in enumerate(arguments[:MOST_ARGUMENTS])
        ]

    def terms(self) -> Json:
        """The keywords of `standing.propose`."""
        asked = self.cleaned_data
        total: Decimal | None = asked.get("total")
        within = {limit.name: self._bound(limit) for limit in self.limits}
        return {
            "within": {name: bound for name, bound in within.items() if bound},
            "max_uses": asked["max_uses"],
            "max_amount_minor": None if total is None else int(total.scaleb(self.digits)),
            "until": end_of(asked["until"]),
        }

    def clean(self) -> None:
        for limit in self.limits:
            match self._bound(limit):
                case {"min": low, "max": high} if low is None or high is None or low > high:
                    self.add_error(limit.mode.name, _("Give both ends, the lower one first."))
                case {"one_of": []}:
                    self.add_error(limit.mode.name, _("Give at least one value."))

    def _limit(self, key: str, name: str, value: Any) -> Limit:
        inputs: dict[str, forms.Field] = {}
        modes = [_SAME, _ANY]
        # A long integer is an id, and a range that ends at it would admit all the earlier ones.
        if type(value) in (int, float) and not integers.is_long(value):
            modes.insert(1, _RANGE)
            number = forms.IntegerField if isinstance(value, int) else forms.FloatField
            for end, label, initial in (("min", _("From"), min), ("max", _("To"), max)):
                inputs[f"{key}_{end}"] = number(
                    label=label,
                    required=False,
                    initial=initial(0, value),
                    min_value=1 - 2**53,
                    max_value=2**53 - 1,
                )
        elif isinstance(value, str) and value != MASK and "\n" not in value:
            modes.insert(1, _ONE_OF)
            inputs[f"{key}_list"] = forms.CharField(
                label=_("Values, one a line"),
                required=False,
                initial=value,
                widget=forms.Textarea({"rows": 3}),
            )
        self.fields.update({key: forms.ChoiceField(choices=modes, required=False), **inputs})
        return Limit(name, values.text(value), self[key], [self[each] for each in inputs])

    def _bound(self, limit: Limit) -> Json | None:
        given: list[Any] = [self.cleaned_data.get(field.name) for field in limit.inputs]
        match self.cleaned_data.get(limit.mode.name):
            case "any":
                return {"any": True}
            case "range":
                return {"min": given[0], "max": given[1]}
            case "one_of":
                return {"one_of": list(filter(None, map(str.strip, (given[0] or "").split("\n"))))}
        return None
