"""Google Ads: reports, campaigns and budgets.

Each mutate is one tool, in Google's own request form, and is classified by what it holds. So a
raw request and a typed call are the same call, and neither has a spelling that the other lacks.
"""

from pathlib import Path

from .account import COMPOSITE, gather
from .effects import ads_actions, ads_amount, ads_class, ads_expected, ads_resources, ads_undo
from .spelling import prepare
from .wording import ads_consequence, ads_summary

OPENAPI = Path(__file__).with_name("openapi.yaml")
FUNCTIONS = (
    ads_actions,
    ads_amount,
    ads_class,
    ads_consequence,
    ads_expected,
    ads_resources,
    ads_summary,
    ads_undo,
)

__all__ = ["COMPOSITE", "FUNCTIONS", "OPENAPI", "gather", "prepare"]
