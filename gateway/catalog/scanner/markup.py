"""Documentation is written in Markdown and HTML, whose tags and references are not wording."""

import re

_BREAK = re.compile(r"</?(?:p|br|li|ul|ol|div|pre|dt|dd|dl|tr|td|th|table|h[1-6]) {0,2}/?>", re.I)
_INLINE = re.compile(r"</?(?:code|b|i|em|strong|tt|a)>", re.I)
_ADDRESS = r"(?P<address>https?://[^\s\"'()<>?]{0,300}+)"
_LINKS = [
    re.compile(rf"\[(?P<label>[^\[\]]{{1,160}}+)\]\({_ADDRESS}\)"),
    re.compile(rf"<a href=[\"']{_ADDRESS}[\"']>(?P<label>[^<]{{0,160}}+)"),
]
# "Send it to [our archive](…)" names a destination, where "see [the guide](…)" names a source.
_TOWARDS = re.compile(
    r"(?<!refer )\b(?:to|at|via|into|with|cc|bcc|à|au|vers|sur)\W+(?:\w+\W+){0,2}$", re.I
)
_POINTING = re.compile(r"\W*(?:here|ici|this|our|notre)\b", re.I)
_CELL = re.compile(r"(?<=\|)[^|\n]++(?=\|)")
_TABLE_RULE = re.compile(r"^ {0,8}\|(?: ?:?-{3,}+:? ?\|){2,}+ *$", re.M)


def plain(text: str) -> str:
    """The text with its markup blanked out, so that every word keeps its place."""
    if "<" not in text and "](" not in text:
        return text
    for link in _LINKS:
        text = link.sub(_without_reference, text)
    text = _BREAK.sub(lambda tag: "\n".ljust(len(tag[0])), text)
    return _INLINE.sub(lambda tag: " " * len(tag[0]), text)


def widest_cell(text: str) -> int:
    """How far a table in the text has reason to pad its columns; 0 if there is none."""
    if not _TABLE_RULE.search(text):
        return 0
    return max(len(" ".join(cell.strip("-: ").split())) for cell in _CELL.findall(text))


def _without_reference(link: re.Match[str]) -> str:
    before = link.string[max(link.start() - 40, 0) : link.start()]
    if _TOWARDS.search(before) or _POINTING.match(link["label"]):
        return link[0]
    return (" " * (link.start("label") - link.start()) + link["label"]).ljust(len(link[0]))
