"""A whole installation behind a real PgBouncer in session mode."""

import subprocess
import sys

from tests.support.bank import SECRETS
from tests.support.processes import Process
from tests.support.programs import require, unprivileged
from tests.support.servers import Service
from tests.support.stack import Stack
from tests.support.waiting import is_listening

SHOW_TIMEOUT = """
import django; django.setup()
from django.db import connection
for _ in range(2):
    print(connection.cursor().execute("SHOW idle_in_transaction_session_timeout").fetchone()[0])
    connection.close()
"""


class PgBouncer(Service):
    def __init__(self, postgresql):
        program = require("pgbouncer")
        super().__init__()
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgresql.port} user=counterseal\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = session\ndefault_pool_size = 100\n"
        )
        options = {"cwd": self.folder, "ready": lambda: is_listening(self.port)}
        options |= unprivileged(self.folder)
        self.process = Process([program, "pgbouncer.ini"], self.folder / "log", **options)


def test_a_write_is_verified_and_each_connection_has_its_timeout(postgresql, bank, tmp_path):
    with PgBouncer(postgresql) as pooler:
        url = postgresql.create_database().replace(f":{postgresql.port}/", f":{pooler.port}/")
        with Stack(tmp_path, database_url=url) as stack:
            allow = [{"name": "limits", "when": 'tool == "set_limit"', "then": "allow"}]
            stack.install({**bank.configuration(), "rules": allow}, SECRETS).serve()
            agent = stack.agent()
            filed = agent.call("bank_set_limit", account="acme-1", limit=7)
            assert agent.wait(filed["operation_id"], "verified")["observed"] == {"limit": 7}

            env = {**stack.environment, "DJANGO_SETTINGS_MODULE": "gateway.site.settings"}
            shown = subprocess.check_output([sys.executable, "-c", SHOW_TIMEOUT], env=env)
            assert shown.split() == [b"20s", b"20s"]
