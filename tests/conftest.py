import os

import pytest
from django.core.management import call_command
from hypothesis import settings

from tests.support import programs

pytest_plugins = [
    "tests.support.bank",
    "tests.support.browser",
    "tests.support.gateway",
    "tests.support.services",
]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A test that uses one of these is `extended` without saying so.
EXTENDED_FIXTURES = {"browser", "cluster", "handbook", "mailpit", "postgresql", "redis_server"}
DATABASE_FIXTURES = {"db", "transactional_db", "install", "new_stack"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if EXTENDED_FIXTURES & set(item.fixturenames):
            item.add_marker(pytest.mark.extended)
        if DATABASE_FIXTURES & set(item.fixturenames) or item.get_closest_marker("django_db"):
            item.add_marker(pytest.mark.database)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """`make test` needs only Python, even on a machine that has more."""
    on_postgresql = os.environ.get("COUNTERSEAL_TEST_DATABASE") == "postgresql"
    programs.only_python = not (item.get_closest_marker("extended") or on_postgresql)


@pytest.fixture(scope="session")
def django_db_use_migrations():
    """As on a first start. tests/site/test_schema.py runs the migrations."""
    return False


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    from django.conf import settings as django_settings

    from gateway.site import schema

    django_settings.MIGRATION_MODULES = {}
    with django_db_blocker.unblock():
        schema.mark_migrations_applied()


@pytest.fixture(autouse=True, scope="session")
def _flush_past_the_audit_triggers():
    """Django empties the tables between tests, which the audit's triggers rightly refuse."""
    from django.test import TransactionTestCase

    from tests.audit.unguarded import unguarded

    def flush(case):
        with unguarded():
            call_command("flush", verbosity=0, interactive=False, inhibit_post_migrate=True)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TransactionTestCase, "_fixture_teardown", flush)
        yield
