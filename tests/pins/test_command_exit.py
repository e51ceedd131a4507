"""A command leaves no check of definitions running when it ends."""

import json

import pytest

from tests.support.programs import require, search_path
from tests.support.stack import Stack

pytestmark = pytest.mark.extended


def test_a_server_that_announces_its_tools_on_start_causes_no_error_at_exit(tmp_path):
    require("node")
    command = [require("mcp-server-everything"), "stdio"]
    target = {"kind": "mcp", "command": command, "env": {"PATH": search_path()}}
    (path := tmp_path / "config.yaml").write_text(
        json.dumps({"version": 1, "targets": {"everything": target}})
    )
    with Stack(tmp_path) as stack:
        applied = stack.cli("config", "apply", path)
        approved = stack.cli("tools", "approve", "everything", "--yes")

    assert "ERROR" not in applied.stderr + approved.stderr
