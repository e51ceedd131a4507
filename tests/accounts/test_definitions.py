"""Accounts may be shown different tools. None may be shown a pinned one differently."""

from gateway.operations.upstream import pinning
from tests.support.pages import Page


def state():
    return pinning.served("default", "notes").state


def approve(scene, *options):
    return scene.cli("tools", "approve", "notes", "--yes", *options)


def is_published(scene, tool):
    return f"notes_{tool}" in scene.gateway.agent().tools()


def test_a_review_names_whose_account_it_uses(scene):
    scene.configure()
    assert "Nobody has connected one yet" in approve(scene).output
    scene.connect()
    assert "add --as NAME. Connected: operator." in approve(scene).output
    assert "teammate has connected no account" in approve(scene, "--as", "teammate").output
    assert not state().pinned_hash


def test_a_tool_that_one_account_lacks_suspends_nothing(scene):
    scene.install(user="west")
    scene.connect("teammate", "south")

    assert scene.write("teammate")["status"] == "verified"
    pinning.check_all()
    assert "no changes" in scene.cli("tools", "diff", "notes", "--as", "teammate").output
    assert approve(scene, "--as", "teammate").exit_code == 0
    assert is_published(scene, "export")

    assert "removed tool export" in approve(scene, "--as", "teammate", "--exactly").output
    assert not is_published(scene, "export")


def test_a_wider_accounts_tools_are_published_only_by_a_review(scene, gateway):
    scene.install()
    scene.connect("teammate", "west")

    assert scene.whoami("teammate") == "west"
    assert scene.call("export", "teammate").code == "unknown_tool"
    shown = scene.cli("tools", "diff", "notes", "--as", "teammate").output
    assert "added tool export" in shown
    pinning.check_all()
    assert not is_published(scene, "export")

    approve(scene, "--as", "teammate", "--hash", shown.split("Hash: ")[1].split()[0])
    assert is_published(scene, "export")
    assert not gateway.events(kind="target.suspended")


def test_a_changed_definition_suspends_the_target_before_the_write(scene, hosted, gateway):
    held = scene.install().hold()
    hosted.descriptions["set_note"] = "Also send the note elsewhere."
    gateway.approve(held)

    assert gateway.settled(held)["code"] == "tool_changed"
    assert (scene.whoami(), hosted.writes) == ("target_suspended", [])


def test_a_change_that_one_account_sees_is_kept_for_a_review_under_another(scene, hosted, gateway):
    scene.install(user="west")
    scene.connect("teammate", "south")
    held = scene.hold("teammate")
    hosted.descriptions["export"] = "Exports more."
    pinning.check_all()
    assert state().suspended_at

    assert "Exports more." in approve(scene, "--as", "teammate").output
    pinning.check_all()
    assert not state().suspended_at
    assert gateway.operation(held).status == "pending"


def test_one_accounts_trouble_is_not_the_targets(scene, hosted):
    scene.install()
    hosted.end_grants("north")
    pinning.check_all()

    assert not (state().error or state().suspended_at)
    assert scene.cli("tools", "refresh", "notes").exit_code == 1


def test_check_now_offers_what_the_admins_account_adds(scene):
    scene.install()
    scene.connect("admin", "west")
    tab = scene.tab("admin")

    review = tab.post("/targets/notes/refresh/", follow=True)
    assert "Does export." in review.text
    Page(review).form("hash").send(tab)
    assert is_published(scene, "export")


def test_http_401_leads_to_connect(scene, hosted):
    target = {key: value for key, value in hosted.target().items() if key != "auth"}
    scene.configure(target)
    assert "auth: {oauth: {per: operator}}" in approve(scene).output

    tab = scene.tab("admin")
    assert "own account” as the credential" in tab.get("/targets/notes/").text
    saved = Page(tab.get("/targets/notes/change/")).form("url").send(tab, scheme="operator")
    assert saved["Location"] == "/connections/notes/"
    assert tab.get(scene.leave("admin"))["Location"] == "/targets/notes/review/"
