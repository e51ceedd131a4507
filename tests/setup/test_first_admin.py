"""The link that makes the first admin."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier
from urllib.parse import urlsplit

import pytest
from django.core.cache import cache
from django.db import connection
from django.test import Client

from gateway.identity import people
from gateway.identity.errors import Mistake
from gateway.identity.models import Membership, User, Workspace
from gateway.oauth import first_admin
from gateway.oauth.models import CacheEntry
from tests.audit.helpers import run
from tests.console.helpers import words
from tests.support.cast import PASSWORD
from tests.support.stack import Stack, status_of

from .helpers import submit

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.database]
ADA = {"login": "ada", "email": "Ada@example.com", "password": PASSWORD}


@pytest.fixture
def link():
    Workspace.objects.create(name="default")
    return urlsplit(run("setup").stdout.strip()).path


def browser():
    return Client(SERVER_NAME="127.0.0.1")


def test_it_makes_one_admin_who_lands_on_the_checklist(link):
    secret, mine = link.split("/")[-2], browser()
    other_link = urlsplit(first_admin.new_link()).path
    stored = str(list(CacheEntry.objects.values())) + str(cache.get("first-admin-links"))
    opened = mine.get(link)
    assert secret not in stored and not User.objects.exists()

    landed = submit(mine, opened, **ADA)

    assert "0 of 10 steps" in words(landed)
    [member] = Membership.objects.all()
    assert (member.user.email, member.roles) == ("ada@example.com", list(first_admin.ROLES))
    for used in (link, other_link):
        assert browser().post(used, ADA | {"login": "eve"}).status_code == 404
    assert User.objects.count() == 1
    with pytest.raises(Mistake, match="an admin already"):
        run("setup")


def test_a_guess_a_weak_password_or_a_taken_name_makes_nobody_an_admin(link):
    people.add("default", "Ada", password="theirs", roles=["operator"], actor="host")

    assert browser().post(link[:-2] + "/", ADA | {"login": "eve"}).status_code == 404
    assert browser().post(link, ADA | {"login": "eve", "password": "short"}).status_code == 400
    assert "is taken" in words(browser().post(link, ADA))

    assert first_admin.is_needed() and User.objects.get().check_password("theirs")


def test_it_expires_although_a_later_link_is_good(link, monkeypatch):
    monkeypatch.setattr(first_admin, "LIFETIME", timedelta())
    expired = urlsplit(first_admin.new_link()).path
    monkeypatch.undo()
    fresh = urlsplit(first_admin.new_link()).path

    assert "expired" in words(browser().post(expired, ADA))
    assert browser().get(fresh).status_code == 200 and not User.objects.exists()


def test_an_admin_made_in_any_other_way_ends_it_for_good(link):
    member = people.add("other", "root", password=PASSWORD, roles=["admin"], actor="host")
    assert first_admin.new_link() is None
    people.assign("other", member.user, roles=[], groups=[], actor="host")

    assert browser().post(link, ADA).status_code == 404
    assert User.objects.count() == 1


def test_of_two_tabs_one_wins(link, monkeypatch):
    both_checked, create = Barrier(2), first_admin.create

    def together(*arguments):
        both_checked.wait(20)
        create(*arguments)

    def send(name):
        try:
            return browser().post(link, ADA | {"login": name}).status_code
        finally:
            connection.close()

    monkeypatch.setattr(first_admin, "create", together)
    with ThreadPoolExecutor(2) as tabs:
        assert sorted(tabs.map(send, ["ada", "eve"])) == [302, 404]
    assert User.objects.count() == 1


@pytest.mark.extended
def test_web_names_the_command_and_never_logs_a_link(tmp_path):
    with Stack(tmp_path) as stack:
        web = stack.web()
        link = stack.cli("setup").stdout.strip()

        assert status_of(link) == 200
        web.stop()
        assert "`counterseal setup`" in web.output() and "first-admin/<secret>" in web.output()
        assert link.split("/")[-2] not in web.output()
