"""A name by which a person knows their device in a list. Only our own words are stored."""

# The first match counts: browsers also name those that they descend from.
_BROWSERS = {
    "Edg": "Edge",
    "OPR/": "Opera",
    "SamsungBrowser/": "Samsung Internet",
    "Firefox/": "Firefox",
    "Chrome/": "Chrome",
    "Safari/": "Safari",
}
_SYSTEMS = {
    "iPhone": "iPhone",
    "iPad": "iPad",
    "Android": "Android",
    "Windows": "Windows",
    "CrOS": "ChromeOS",
    "Macintosh": "Mac or iPad",
    "Linux": "Linux",
}


def label(user_agent: str) -> str:
    found = (
        next((name for mark, name in names.items() if mark in user_agent), "")
        for names in (_SYSTEMS, _BROWSERS)
    )
    return " \u00b7 ".join(filter(None, found))
