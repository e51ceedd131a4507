import sqlite3
import subprocess
import sys
from contextlib import closing

from tests.support import programs
from tests.support.stack import Stack


def manage(stack, *arguments):
    command = [sys.executable, programs.ROOT / "manage.py", *arguments]
    done = subprocess.run(command, env=stack.environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def schema(stack):
    with closing(sqlite3.connect(stack.folder / "data/counterseal.sqlite3")) as database:
        columns = database.execute(
            "SELECT t.name, c.name, c.type, c.[notnull], c.pk"
            " FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
        )
        indexes = database.execute(
            "SELECT t.name, i.[unique], (SELECT group_concat(name) FROM pragma_index_info(i.name))"
            " FROM sqlite_master t, pragma_index_list(t.name) i WHERE t.type = 'table'"
        )
        triggers = database.execute("SELECT sql FROM sqlite_master WHERE type = 'trigger'")
        applied = database.execute("SELECT app, name FROM django_migrations")
        return set(columns), set(indexes), set(triggers), set(applied)


def test_a_first_start_gives_the_schema_that_the_migrations_give(tmp_path):
    first, migrated = Stack(tmp_path / "first"), Stack(tmp_path / "migrated")
    (migrated.folder / "data").mkdir(parents=True)
    code = "import django; django.setup(); django.core.management.call_command('migrate')"
    environment = {**migrated.environment, "DJANGO_SETTINGS_MODULE": "gateway.site.settings"}
    program = f"import django.core.management; {code}"
    subprocess.run(
        [sys.executable, "-c", program], env=environment, check=True, capture_output=True
    )

    manage(first, "migrate")

    assert schema(first) == schema(migrated)
    assert (first.folder / "data/keys.json").stat().st_mode & 0o077 == 0
    manage(first, "makemigrations", "--check", "--dry-run")
