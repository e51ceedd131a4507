"""A database of one test's own, with a role that has only ordinary rights on its tables."""

import itertools

import psycopg

PASSWORD = "n0t-f0r-any-agent-t0-see"
CLASSES = ["read", "write", "operate", "destructive"]
_numbers = itertools.count(1)

SCHEMA = """
CREATE TABLE customers (id serial PRIMARY KEY, name text NOT NULL, email text UNIQUE, card text);
CREATE TABLE orders (
    id serial PRIMARY KEY,
    customer_id int NOT NULL REFERENCES customers ON DELETE CASCADE ON UPDATE CASCADE,
    total numeric(10, 2) NOT NULL CHECK (total >= 0)
);
CREATE INDEX ON orders (customer_id);
CREATE TABLE notes (id serial PRIMARY KEY, body text);
CREATE SCHEMA vault;
CREATE TABLE vault.secrets (id int PRIMARY KEY, value text);
INSERT INTO customers (name, email, card) VALUES
    ('Acme', 'acme@example.com', '4111-0001'), ('Brill', 'brill@example.com', '4111-0002'),
    ('Crux', NULL, NULL);
INSERT INTO orders (customer_id, total) SELECT 1, n FROM generate_series(1, 437) n;
INSERT INTO orders (customer_id, total) VALUES (2, 9.50), (2, 20);
INSERT INTO notes (body) SELECT 'note ' || n FROM generate_series(1, 20) n;
INSERT INTO vault.secrets SELECT n, 'crown-jewel' FROM generate_series(1, 5) n;
ANALYZE;
"""


class Shop:
    def __init__(self, server):
        self.server, self.owner_url = server, server.create_database()
        self.name = self.owner_url.rpartition("/")[2]
        self.role = f"agent_{next(_numbers)}"
        self.sql(f"CREATE ROLE {self.role} LOGIN PASSWORD '{PASSWORD}'")
        self.create(SCHEMA)

    def dsn(self, role=None, port=None):
        where = f"127.0.0.1:{port or self.server.port}/{self.name}"
        return f"postgresql://{role or self.role}:{PASSWORD}@{where}?sslmode=disable"

    def connect(self, **options):
        return psycopg.connect(self.owner_url, **options)

    def sql(self, text, params=None):
        """As the owner, and outside the gateway."""
        with self.connect(autocommit=True) as connection:
            cursor = connection.execute(text, params)
            return cursor.fetchall() if cursor.description else None

    def value(self, text):
        return self.sql(text)[0][0]

    def count(self, rows):
        return self.value(f"SELECT count(*) FROM {rows}")

    def create(self, text):
        self.sql(text)
        for (schema,) in self.sql(_SCHEMAS):
            rights = ["USAGE ON", "USAGE ON ALL SEQUENCES IN"]
            rights.append("SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN")
            self.sql(";".join(f"GRANT {each} SCHEMA {schema} TO {self.role}" for each in rights))

    def hand_over(self, *tables):
        """For statements on the schema, which only an owner may run."""
        self.sql(f"GRANT CREATE ON SCHEMA public TO {self.role}")
        for table in tables:
            self.sql(f"ALTER TABLE {table} OWNER TO {self.role}")

    def contents(self):
        """Every row of every table, as text."""
        with self.connect() as connection:
            return {
                name: sorted(
                    row
                    for (row,) in connection.execute(f"SELECT ROW(t.*)::text FROM ONLY {name} t")
                )
                for (name,) in connection.execute(_TABLES).fetchall()
            }

    def sessions(self):
        return self.count(
            f"pg_stat_activity WHERE usename = '{self.role}' AND xact_start IS NOT NULL"
        )

    def configuration(self, *, grants=None, rules=(), **settings):
        """`grants` are (classes, resources) for the group `staff`."""
        target = {
            "kind": "postgresql",
            "dsn": {"secret": "shop-dsn"},
            "network": {"allow": ["127.0.0.1/32"]},
            **settings,
        }
        return {
            "version": 1,
            "targets": {"db": target},
            "grants": [
                {"to": "group:staff", "target": "db", "classes": classes, "resources": resources}
                for classes, resources in grants or [(CLASSES, ["public.*"])]
            ],
            "rules": [{"name": f"rule-{n}", **rule} for n, rule in enumerate(rules)],
        }


_OURS = "nspname !~ '^pg_' AND nspname <> 'information_schema'"
_SCHEMAS = f"SELECT quote_ident(nspname) FROM pg_namespace WHERE {_OURS}"
_TABLES = f"""
    SELECT c.oid::regclass::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind = 'r' AND {_OURS}
"""
