"""Taking a target out of the configuration."""

from gateway.config.document import Document

from . import yaml_edits


def changes(document: Document, name: str) -> yaml_edits.Changes:
    """Its grants go too: a grant on no target is an error. Its secrets stay."""
    grants = [index for index, grant in enumerate(document.grants) if grant.target == name]
    paths = [*(("grants", str(index)) for index in reversed(grants)), ("targets", name)]
    return dict.fromkeys(paths, yaml_edits.REMOVE)
