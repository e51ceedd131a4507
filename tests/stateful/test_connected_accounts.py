"""A stateful HTTP server that each operator reaches under an account of their own."""

from gateway.operations.models import TargetSession
from gateway.operations.upstream import pinning
from gateway.operations.upstream.sessions import holding
from tests.accounts.conftest import Scene
from tests.accounts.hosted import Hosted
from tests.support.waiting import wait_for


def test_a_session_belongs_to_one_account(gateway, monkeypatch):
    monkeypatch.setattr(holding, "ROUND_SECONDS", 0.05)
    with Hosted(stateless=False) as hosted:
        scene = Scene(gateway, hosted).install({**hosted.target(), "stateful": True})
        assert scene.whoami("teammate") == "not_connected"
        assert not TargetSession.objects.exists()
        scene.connect("teammate", "south")
        assert (scene.whoami(), scene.whoami("teammate")) == ("north", "south")

        hosted.expire_access_tokens()
        assert scene.write()["status"] == "verified"
        steps = [{"tool": "notes_set_note", "arguments": {"name": "list", "text": "milk"}}]
        gateway.approve(plan := gateway.agent().call("submit_plan", title="Note", steps=steps).id)
        assert gateway.settled(plan)["status"] == "verified"
        assert not pinning.refresh("default", "notes").error

        scene.disconnect()
        wait_for(lambda: TargetSession.objects.filter(ended="account").exists())
        scene.connect("operator", "south")
        assert [scene.whoami(), scene.whoami()] == ["session_lost", "south"]
        assert scene.whoami("teammate") == "south"
