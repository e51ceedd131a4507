"""Counterseal: an approval gateway for AI agents."""

import sys

from . import old_names

__version__ = "0.1.0"

sys.meta_path.insert(0, old_names.Finder())
