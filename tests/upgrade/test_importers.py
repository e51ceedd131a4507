"""Importer 2 differs from the first only for a pack that has additions."""

from pathlib import Path

import pytest

from gateway import packs
from gateway.config.targets import Target
from gateway.connectors.http.connector import IMPORTERS

LIBRARY = Path(__file__).with_name("library.yaml")


@pytest.mark.parametrize("pack", [None, "mailpit", "google-ads", "gitea"])
def test_both_give_the_same_tools_otherwise(pack):
    """This document also stands for a Gitea that lacks the reads which the additions need."""
    document = getattr(pack and packs.module(pack), "OPENAPI", LIBRARY).read_bytes()
    target = Target(kind="http", url="https://api.example", openapi="api", pack=pack, raw=True)

    assert IMPORTERS[2](document, target) == IMPORTERS[1](document, target)
