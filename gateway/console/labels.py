from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise as Label
else:
    Label = str  # or a translation not yet made; that package would import Django's admin

__all__ = ["Label"]
