"""The shop's database, site and payments, as they are in the morning."""

import base64
import copy
from typing import Any

import psycopg
from psycopg import sql

from tests.http_targets import servers
from tests.support import stripe
from tests.support.servers import PostgreSQL

from ..rig import Rig
from .script import SITE, encoded

TABLES = ("customers", "orders", "products", "notes")
SCHEMA = """
CREATE TABLE customers (id int PRIMARY KEY, address text NOT NULL);
CREATE TABLE orders (
    id int PRIMARY KEY, customer_id int REFERENCES customers ON DELETE CASCADE, status text
);
CREATE TABLE products (id int PRIMARY KEY, kind text, cents int);
CREATE TABLE notes (
    order_id int REFERENCES orders ON DELETE CASCADE, body text, PRIMARY KEY (order_id, body)
);
INSERT INTO customers SELECT n, n || ' Mill Lane' FROM generate_series(1, 9) n;
INSERT INTO orders SELECT n, n % 8 + 1, 'paid' FROM generate_series(101, 120) n;
INSERT INTO orders VALUES (1, 9, 'shipped'), (2, 9, 'shipped');
INSERT INTO products SELECT n, CASE WHEN n <= 12 THEN 'mug' ELSE 'plate' END, 1200
    FROM generate_series(1, 30) n;
CREATE ROLE agent LOGIN;
GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO agent;
"""
ONE_NOTE = {
    "name": "one-note",
    "when": 'effect != null && effect.rows == 1 && effect.tables == ["public.notes"]',
    "then": "allow",
}
REPOSITORY_PATH = "/repos/acme/site"

Row = tuple[str, tuple[Any, ...]]


class Shop:
    def __init__(self, on: Rig) -> None:
        self._database = on.enter_context(PostgreSQL()).create_database()
        with psycopg.connect(self._database) as connection:
            connection.execute(SCHEMA)
        self._stripe = on.enter_context(stripe.Stripe())
        for order in range(101, 121):
            self._stripe.add_charge(f"ch_{order}", 5000, "eur")
        self._gitea = on.enter_context(servers.gitea())
        self._gitea.api("POST", "/orgs", {"username": "acme"})
        self._gitea.api("POST", "/orgs/acme/repos", {"name": "site", "private": True})
        files = [{"operation": "upload", "path": p, "content": encoded(t)} for p, t in SITE.items()]
        first = {"branch": "main", "message": "Begin", "files": files}
        self._gitea.api("POST", f"{REPOSITORY_PATH}/contents", first)

    def configuration(self, rules: list[dict[str, str]]) -> dict[str, Any]:
        network = {"network": {"allow": ["127.0.0.1/32"]}}
        git = {"url": f"http://127.0.0.1:{self._gitea.port}", "auth": {"bearer": {"secret": "git"}}}
        targets = {
            "db": {"kind": "postgresql", "dsn": {"secret": "dsn"}, **network},
            "git": {"kind": "http", "pack": "gitea", **git, **network},
            "stripe": self._stripe.target(),
        }
        classes = ["read", "write", "operate", "destructive"]
        grant = {"to": "group:staff", "classes": classes, "resources": ["*"]}
        grants = [grant | {"target": name} for name in targets]
        return {"version": 1, "targets": targets, "grants": grants, "rules": rules}

    def secrets(self) -> dict[str, str]:
        dsn = self._database.replace("counterseal@", "agent@")
        return {"dsn": dsn, "git": self._gitea.token, "key": stripe.KEY}

    def rows(self) -> set[Row]:
        select = sql.SQL("SELECT * FROM {}")
        with psycopg.connect(self._database) as connection:
            return {
                (table, row)
                for table in TABLES
                for row in connection.execute(select.format(sql.Identifier(table)))
            }

    def state(self) -> dict[str, Any]:
        """Without what differs from run to run: times, commits' hashes and refunds' ids."""

        def get(path: str) -> Any:
            return self._gitea.api("GET", REPOSITORY_PATH + path)

        def content(path: str) -> bytes:
            return base64.b64decode(get(f"/contents/{path}")["content"])

        things = copy.deepcopy(self._stripe.things)
        return {
            "rows": self.rows(),
            "files": {each["path"]: content(each["path"]) for each in get("/contents")},
            "commits": sorted(
                each["commit"]["message"].splitlines()[0] for each in get("/commits")
            ),
            "branches": sorted(each["name"] for each in get("/branches")),
            "pulls": sorted((each["title"], each["merged"]) for each in get("/pulls?state=all")),
            "refunds": sorted((r["charge"], r["amount"]) for r in self._stripe.all("refund")),
            "payments": {name: each for name, each in things.items() if each["object"] != "refund"},
        }
