"""Pages change the configuration's text as a careful person would."""

import pytest

from gateway.config import safeyaml
from gateway.operations.setup.yaml_edits import APPEND, REMOVE, amended

SOURCE = """\
# The shop's gateway.
version: 1

targets:
  notes:  # run by the web team
    kind: mcp
    url: "https://notes.example/mcp"
    tools:
      get_note: &read
        class: read
      peek: *read
      list_notes:
        <<: *read
        resource: none  # names only

# Ask before widening these.
grants:
  - to: group:staff
    target: notes
    classes: [read]
    resources: ["*"]

# The end.
"""
TOOLS = ("targets", "notes", "tools")


def test_an_addition_leaves_every_other_line_where_it_was():
    changes = {
        (*TOOLS, "set_note", "class"): "write",
        (*TOOLS, "wipe", "class"): "destructive",
        ("grants", APPEND): {"to": "user:ann", "classes": ["write"]},
    }
    tools = "      set_note:\n        class: write\n      wipe:\n        class: destructive\n"
    grant = "  - to: user:ann\n    classes:\n      - write\n"

    assert amended(SOURCE, changes) == SOURCE.replace(
        "names only\n", f"names only\n{tools}"
    ).replace('["*"]\n', f'["*"]\n{grant}')


@pytest.mark.parametrize("changed", ["get_note", "peek", "list_notes"])
def test_changing_one_user_of_an_anchor_changes_no_other(changed):
    written = amended(SOURCE, {(*TOOLS, changed, "class"): "write"})

    tools = safeyaml.load(written)["targets"]["notes"]["tools"]
    assert [name for name, tool in tools.items() if tool["class"] == "write"] == [changed]
    assert "# Ask before widening these." in written


@pytest.mark.parametrize("name", ["no", "12", "null", "a: b", "x\ny: 1", "<<", "#", "-", "é\u2028"])
def test_a_tools_name_stays_one_key(name):
    written = amended(SOURCE, {(*TOOLS, name, "class"): "write"})
    assert safeyaml.load(written)["targets"]["notes"]["tools"][name] == {"class": "write"}


@pytest.mark.parametrize(
    "source",
    ["version: 1", "version: 1\ntargets:\n", "version: 1\ntargets: {}\n", '{"version": 1}'],
)
def test_missing_and_empty_sections_are_filled(source):
    changes = {("targets", "a"): {"kind": "mcp"}, ("grants", APPEND): 1, ("limits", "x"): REMOVE}
    expected = {"version": 1, "targets": {"a": {"kind": "mcp"}}, "grants": [1]}
    assert safeyaml.load(amended(source, changes)) == expected
