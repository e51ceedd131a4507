"""Whoever can mend a connection hears once that it needs them."""

import pytest

from gateway.notifications.models import Notice
from tests.notifications.conftest import _mailpit, mailpit  # noqa: F401
from tests.notifications.support import deliver
from tests.push.conftest import phone_of, service  # noqa: F401

from .conftest import PAGE

pytestmark = pytest.mark.extended


@pytest.fixture
def mail(mailpit):  # noqa: F811
    return mailpit


def only_alarms(mail):
    return {"mail": mail.channel(events=["mismatch"])}


@pytest.mark.parametrize(("per", "person"), [("operator", "operator"), ("workspace", "admin")])
def test_a_lost_grant_is_mailed_and_pushed(scene, hosted, gateway, mail, phone_of, per, person):  # noqa: F811
    scene.install(hosted.target(per=per), person=person, notifications=only_alarms(mail))
    phone, other = phone_of(person), phone_of("teammate")
    hosted.end_grants("north")
    assert [scene.whoami(), scene.whoami()] == ["not_connected"] * 2
    assert Notice.objects.count() == 2
    deliver()

    ((name, letter),) = mail.take().items()
    assert name == person
    assert gateway.url + PAGE in letter["Text"]
    assert [note["url"] for note in phone.take()] == [f"{gateway.url}/connections/"]
    assert not other.take()


def test_a_missing_scope_is_told_once_and_not_after_it_is_mended(scene, hosted, gateway, mail):
    hosted.writing_needs = "notes:write"
    gateway.approve(held := scene.install(notifications=only_alarms(mail)).hold())
    scene.waiting(held, "asks for more access")
    gateway.approve(second := scene.call("set_note", name="list", text="milk").id)
    scene.waiting(second, "asks for more access")
    assert Notice.objects.get().event == "reconnect"

    scene.connect()
    deliver()
    assert not mail.take()
