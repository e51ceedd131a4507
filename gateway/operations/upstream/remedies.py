"""A connector's errors name commands and keys of the file. People in a browser get pages."""

import re

_NETWORK_KEY = r"targets\.[\w-]+\.network\.allow"
_NETWORK_FIELD = "“Private addresses that it may use”"
_ON_PAGES = {
    r"Set it with: counterseal secret set \S+": "An admin sets it under Configuration, Secrets.",
    _NETWORK_KEY: f"{_NETWORK_FIELD} in its settings",
    r"give it `auth: \{oauth: \{per: operator\}\}`, and connect an account": "choose “Each "
    "operator's own account” as the credential in its settings, and connect yours",
    r", or set allow_superuser: true": "",
    r"`operations` lists (.+), but no usable operation matches": r"the picked operation \1 is no "
    "longer in it; an admin picks again under Pick operations",
}


def for_pages(error: object, *, in_its_form: bool = False) -> str:
    """With `in_its_form`, the reader has the target's settings before them."""
    text = re.sub(_NETWORK_KEY, _NETWORK_FIELD, str(error)) if in_its_form else str(error)
    for remedy, on_a_page in _ON_PAGES.items():
        text = re.sub(remedy, on_a_page, text)
    return text
