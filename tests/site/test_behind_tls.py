"""Production settings, behind the nginx configuration that the manual gives."""

import re
import ssl
import subprocess
import sys

import httpx2
import pytest
import trustme

from tests.support import programs
from tests.support.bank import SECRETS
from tests.support.processes import Process
from tests.support.stack import PASSWORD, Stack
from tests.support.waiting import free_port, is_listening

pytestmark = pytest.mark.extended


def nginx(folder, port, upstream_port, authority):
    certificate = authority.issue_cert("localhost")
    certificate.private_key_and_cert_chain_pem.write_to_path(folder / "tls.pem")
    manual = (programs.ROOT / "docs/operating.md").read_text()
    server = re.search(r"```nginx\n(.*?)```", manual, re.S)[1]
    server = re.sub(r"/etc/ssl/\S+(?=;)", str(folder / "tls.pem"), server)
    server = server.replace("listen 443", f"listen 127.0.0.1:{port}").replace(
        "8000", str(upstream_port)
    )
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    paths = "".join(f"{kind}_temp_path {folder};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}}"
        f"http {{ access_log off; {paths} {server} }}"
    )
    command = [programs.require("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"]
    return Process(command, folder / "nginx.log", ready=lambda: is_listening(port))


def test_an_agent_asks_and_a_person_approves_through_the_proxy(bank, tmp_path):
    port, authority, trust = free_port(), trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    url = f"https://localhost:{port}"
    with (
        Stack(tmp_path, public_url=url) as stack,
        httpx2.Client(base_url=url, verify=trust, trust_env=False, timeout=60) as http,
    ):
        stack.processes.append(nginx(tmp_path, port, stack.port, authority).start())
        stack.install(bank.configuration(), SECRETS).serve()
        check = [
            sys.executable,
            programs.ROOT / "manage.py",
            "check",
            "--deploy",
            "--fail-level=WARNING",
        ]
        checked = subprocess.run(check, env=stack.environment, capture_output=True, text=True)
        assert checked.returncode == 0, checked.stderr

        agent = stack.agent()
        http.headers.update({"Origin": url, "Accept": "application/json, text/event-stream"})
        call = {"name": "bank_set_limit", "arguments": {"account": "acme-1", "limit": 5}}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        reply = http.post("/mcp", json=request, headers={"Authorization": f"Bearer {stack.token}"})
        held = reply.json()["result"]["_meta"]["dev.counterseal/operation"]
        assert held["approval_url"].startswith(f"{url}/operations/")

        assert "max-age" in http.get("/accounts/login/").headers["Strict-Transport-Security"]
        form = {"login": "approver", "password": PASSWORD}
        signed_in = http.post(
            "/accounts/login/", data={**form, "csrfmiddlewaretoken": http.cookies["csrftoken"]}
        )
        assert all("Secure" in cookie for cookie in signed_in.headers.get_list("Set-Cookie"))
        route = f"/api/v1/operations/{held['operation_id']}/"
        decision = {"decision": "approve", "digest": http.get(route).json()["digest"]}
        csrf = {"X-CSRFToken": http.cookies["csrftoken"]}
        assert http.post(f"{route}decisions/", json=decision, headers=csrf).status_code == 201

        agent.wait(held["operation_id"], "verified")
    assert bank.limit("acme-1") == 5
