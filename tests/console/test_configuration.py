import json
import sys

import pytest

from gateway.catalog import rulebook
from gateway.config import loading
from gateway.operations.setup import configuration
from gateway.vault.models import Secret

from .helpers import policy, set_limit, user_id, words

ONE = "version: 1\n# Two lines.\n"
TWO = ONE + "limits:\n  pending: 7\n"


def send(browser, source, step="apply", based_on=None):
    text = source if isinstance(source, str) else json.dumps(source, indent=1)
    number = version() if based_on is None else based_on
    fields = {"source": text.replace("\n", "\r\n"), "step": step, "based_on": number}
    return browser.post("/configuration/", fields, follow=True)


def version():
    return rulebook.current("default").version


def test_a_change_is_shown_as_a_difference_and_only_then_applied(gateway, admin):
    gateway.apply(ONE)

    review = send(admin, TWO, "review")

    [(_, diff)] = review.context["comparison"].texts
    assert (diff.added, diff.removed, diff.endings) == (2, 0, None)
    assert (version(), len(gateway.events(kind="config.applied"))) == (1, 1)

    send(admin, review.context["source"])

    assert configuration.source("default") == TWO
    assert rulebook.current("default").document.limits.pending == 7
    assert gateway.events(kind="config.applied", policy_version=2)[0]["actor"] == user_id("admin")


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (ONE + "limits:\n  pendng: 7\n", "Line 4 limits.pendng: unknown key; did you mean"),
        (ONE + "limits:\n\tpending: 7\n", "Line 4 YAML is indented with spaces"),
        (ONE + "</textarea><script>: 1\n", "Line 3 </textarea><script>: unknown key"),
        (ONE + "# \0\n", "Line 3"),
        ("", "begins with `version: 1`"),
        (ONE + "#" * 2**20, "at most 1,048,576 bytes"),
    ],
    ids=["key", "tab", "markup", "NUL", "empty", "huge"],
)
def test_a_mistake_is_named_by_line_and_the_text_is_kept(admin, source, said):
    page = send(admin, source)

    assert (page.status_code, version()) == (400, 0)
    assert said in words(page)
    assert page.context["source"].replace("\r\n", "\n") == source
    assert "<script>" not in page.text


@pytest.mark.usefixtures("installed")
def test_the_review_warns_and_names_what_would_stop_without_calling_a_target(gateway, bank, admin):
    held = set_limit(gateway.agent())
    edited = policy(bank)
    edited["grants"][0]["to"] = "group:nobody"
    calls = len(bank.calls())

    review = send(admin, edited, "review")

    assert "nobody is group:nobody yet" in words(review)
    assert review.context["stopped"] == [gateway.operation(held.id)]
    assert "Would have been decided differently 1" in words(review)
    assert (gateway.operation(held.id).status, len(bank.calls())) == ("pending", calls)
    assert set_limit(gateway.agent(), limit=6).status == "pending"
    send(admin, edited)
    assert gateway.operation(held.id).status == "revoked"


def test_an_edit_of_an_older_version_is_shown_again_instead_of_applied(gateway, admin):
    gateway.apply(ONE)
    gateway.apply(TWO)

    page = send(admin, ONE + "# Mine.\n", based_on=1)

    assert (page.status_code, configuration.source("default")) == (409, TWO)
    assert "Version 2 was applied while you were editing" in words(page)
    assert "# Mine." in page.context["source"]


def test_going_back_makes_a_new_version(gateway, admin):
    gateway.apply(ONE)
    send(admin, TWO)
    assert "admin" in words(admin.get("/configuration/versions/"))
    assert "pending: 7" in words(admin.get("/configuration/versions/2/"))

    review = admin.post("/configuration/versions/1/review/")
    assert version() == 2
    send(admin, review.context["source"], based_on=review.context["based_on"])

    assert (version(), configuration.source("default")) == (3, ONE)
    assert admin.get(f"/configuration/versions/{10**30}/").status_code == 404


def test_a_locked_configuration_is_shown_and_cannot_be_changed(gateway, admin):
    gateway.apply(ONE)
    gateway.apply(ONE + "locked: true\n")

    page = admin.get("/configuration/")

    assert "readonly" in page.text
    assert "Review changes" not in page.text
    assert send(admin, TWO).status_code == 409
    assert admin.post("/configuration/versions/1/review/").status_code == 409
    assert version() == 2


def test_the_web_sets_no_command_and_starts_none(gateway, admin, tmp_path):
    mark = tmp_path / "started"
    target = {"kind": "mcp", "command": [sys.executable, "-c", f"open({str(mark)!r}, 'w')"]}

    def with_(**changes):
        return {"version": 1, "targets": {"child": target | changes}}

    def refused(page):
        return page.status_code == 400 and "on the host" in words(page)

    assert all(refused(send(admin, with_(), step)) for step in ("review", "apply"))
    gateway.apply(with_())
    assert refused(send(admin, with_(command=[*target["command"], "more"])))
    assert refused(send(admin, with_(env={"PYTHONSTARTUP": "x"})))
    send(admin, with_(timeout="5s"), "review")
    send(admin, with_(timeout="5s"))
    send(admin, ONE)
    assert refused(admin.post("/configuration/versions/1/review/"))

    assert version() == 3
    assert not mark.exists()


def test_the_web_names_no_new_file_and_keeps_one_that_the_host_named(gateway, admin, tmp_path):
    text = "version: 1\ntargets:\n  api: {kind: http, url: 'https://a.example', openapi: a.yaml}\n"
    (tmp_path / "counterseal.yaml").write_text(text)
    private = tmp_path / "private.yaml"
    private.write_text("the password: hunter2")
    configuration.apply("default", loading.read(tmp_path / "counterseal.yaml"), actor="host")

    for other in ("private.yaml", str(private)):
        page = send(admin, text.replace("a.yaml", other))
        assert (page.status_code, "hunter2" in page.text) == (400, False)
    send(admin, text + "# One.\n")
    send(admin, text + "# Two.\n")

    assert version() == 3
    assert rulebook.current("default").document.targets["api"].openapi == str(tmp_path / "a.yaml")


@pytest.mark.usefixtures("installed")
def test_a_secret_reaches_the_target_and_no_page_or_event(gateway, bank, admin):
    def reads():
        return not gateway.agent().call("bank_get_account", account="acme-1").is_error

    admin.post("/configuration/secrets/bank-token/delete/")
    assert "bank-token Not set targets.bank.auth.bearer" in words(
        admin.get("/configuration/secrets/")
    )
    assert not reads()

    pages = [
        admin.post(
            "/configuration/secrets/", {"name": name, "value": f"{bank.token}\r\n"}, follow=True
        )
        for name in ("not a name", "bank-token")
    ]

    assert [page.status_code for page in pages] == [400, 200]
    assert reads()
    assert bank.token not in "".join(page.text for page in pages) + json.dumps(gateway.events())
    kinds = [event["kind"] for event in gateway.events(actor=user_id("admin"), name="bank-token")]
    assert kinds == ["secret.deleted", "secret.set"]


def test_a_secret_of_several_lines_is_kept_as_it_was_pasted(admin):
    admin.post("/configuration/secrets/", {"name": "key", "value": " a\r\nb \r\n"})
    assert Secret.objects.get().reveal() == " a\nb "
