"""The official conformance suite, through the gateway, against our sample server."""

import json
import subprocess

import aiohttp
import pytest
from aiohttp import web
from ruamel.yaml import YAML

from tests.connectors.support import Site
from tests.support import programs

from .support import EVERYTHING, grant, serving

pytestmark = pytest.mark.extended

PACKAGE = "@modelcontextprotocol/conformance"
HOP_BY_HOP = {"connection", "content-length", "transfer-encoding"}

ASKS = "A target's requests to the client (sampling, roots, elicitation) are not relayed."
LOGS = "A target's log messages are not relayed."
SUBSCRIBES = "The endpoint keeps no session in which to deliver a resource's updates."
NO_SESSION = "A warning: the scenario stops without a session id, which is optional."
INPUT_REQUIRED = """
    basic-elicitation basic-sampling basic-list-roots request-state multiple-input-requests
    multi-round missing-input-response non-tool-request result-type tampered-state
    capability-check validate-input
"""
# A scenario, or one check of it. Each must still fail, so that this list cannot go stale.
EXCLUDED = {
    "2025-11-25": {
        "tools-call-sampling": ASKS,
        "tools-call-elicitation": ASKS,
        "elicitation-sep1034-defaults": ASKS,
        "elicitation-sep1330-enums": ASKS,
        "logging-set-level": LOGS,
        "tools-call-with-logging": LOGS,
        "resources-subscribe": SUBSCRIBES,
        "resources-unsubscribe": SUBSCRIBES,
        "server-sse-multiple-streams/server-sse-multiple-streams-session": NO_SESSION,
    },
    "2026-07-28": {
        "server-stateless/sep-2575-server-rejects-undeclared-capability": ASKS,
        "server-stateless/sep-2575-missing-capability-http-400": ASKS,
        **{f"input-required-result-{name}": ASKS for name in INPUT_REQUIRED.split()},
    },
}


def with_token(gateway):
    """The suite sends no credential, so this adds one, and changes nothing else."""
    authorization = {"Authorization": f"Bearer {gateway.agent().token}"}

    def end_to_end(headers):
        return [(name, value) for name, value in headers.items() if name.lower() not in HOP_BY_HOP]

    async def forward(request):
        async with aiohttp.request(
            request.method,
            f"{gateway.url}/mcp",
            headers=end_to_end(request.headers) + list(authorization.items()),
            data=await request.read(),
        ) as answer:
            response = web.StreamResponse(status=answer.status, headers=end_to_end(answer.headers))
            await response.prepare(request)
            async for chunk in answer.content.iter_any():
                await response.write(chunk)
            return response

    return Site(forward)


@pytest.mark.parametrize("revision", EXCLUDED)
def test_every_required_scenario_passes_but_those_we_exclude(gateway, showcase, tmp_path, revision):
    folder = programs.require_node_package(PACKAGE) / "node_modules" / PACKAGE
    required = YAML().load(folder / f"requirements/{revision}.yaml")["server"]
    target = showcase.target(prefix="", relay=EVERYTHING)
    gateway.install({"targets": {"s": target}, "grants": [grant("s")]})

    with serving(proxy := with_token(gateway)):
        command = [programs.require("node"), folder / "dist/index.js", "server"]
        command += ["--url", f"{proxy.url}/mcp", "--requirements", revision, "-o", tmp_path]
        subprocess.run(command, cwd=tmp_path, timeout=280)

    failed = {}
    for scenario in required:
        [file] = tmp_path.glob(f"server-{scenario}-2*/checks.json")
        checks = json.loads(file.read_text())
        assert checks, scenario
        for check in checks:
            if check["status"] in ("FAILURE", "WARNING"):
                name = scenario if scenario in EXCLUDED[revision] else f"{scenario}/{check['id']}"
                failed[name] = check.get("errorMessage")
    assert set(failed) == set(EXCLUDED[revision]), json.dumps(failed, indent=1)
