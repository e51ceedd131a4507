"""Removing an entry keeps the comments that are about the others."""

import pytest

from gateway.identity.errors import Mistake
from gateway.operations.setup.yaml_edits import REMOVE, amended

SOURCE = """version: 1
targets:
  # about a
  a:
    url: x
  # about b
  b:
    url: y

# Who may
grants:
  # first
  - to: a
    classes: [read]
  # second
  - to: b
    classes: [read]
"""
EVERY = {"about a", "about b", "Who may", "first", "second"}


@pytest.mark.parametrize(
    ("paths", "gone"),
    [
        (["targets a"], {"about a"}),
        (["targets b"], {"about b"}),
        (["grants 0"], {"first"}),
        (["grants 1", "grants 0", "targets b", "targets a"], EVERY - {"Who may"}),
    ],
)
def test_only_the_removed_entrys_comment_goes(paths, gone):
    written = amended(SOURCE, {tuple(path.split()): REMOVE for path in paths})

    assert {comment for comment in EVERY if f"# {comment}" not in written} == gone


def test_an_item_that_is_gone_is_a_mistake():
    with pytest.raises(Mistake, match="no longer"):
        amended(SOURCE, {("grants", "2"): REMOVE})
