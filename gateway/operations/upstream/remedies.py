"""A connector's errors name commands and keys of the file. People in a browser get pages."""

import re

_ON_PAGES = {
    r"Set it with: counterseal secret set \S+": "An admin sets it under Configuration, Secrets.",
    r"targets\.[\w-]+\.network\.allow": "“Private addresses that it may use” in its settings",
    r"`operations` lists (.+), but no usable operation matches": r"the picked operation \1 is no "
    "longer in it; an admin picks again under Pick operations",
}


def for_pages(error: object) -> str:
    text = str(error)
    for remedy, on_a_page in _ON_PAGES.items():
        text = re.sub(remedy, on_a_page, text)
    return text
