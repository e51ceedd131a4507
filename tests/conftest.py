import pytest
from django.core.management import call_command
from hypothesis import settings

pytest_plugins = [
    "tests.support.bank",
    "tests.support.browser",
    "tests.support.gateway",
    "tests.support.services",
]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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
