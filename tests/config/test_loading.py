import codecs
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.config import hostonly, loading

GOOD = """\
version: 1
targets:
  bank:
    kind: mcp
    url: https://bank.example/mcp
    tools:
      pay:
        class: operate
        consequence: |
          L'argent part, sans rappel. Coût: 1 €.
grants:
  - to: group:NO
    target: bank
    classes: [read]
    resources: ["*"]
rules:
  - name: large
    when: amount.minor > 5
    then: approve
"""


def problems(text):
    with pytest.raises(loading.Invalid) as caught:
        loading.parse(text if isinstance(text, bytes) else text.encode(), "c.yaml")
    return str(caught.value)


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + GOOD.encode(),
        GOOD.replace("\n", "\r\n").encode(),
        GOOD.replace("\n", "\r").encode(),
        GOOD.replace("\n", "\r\n").encode("utf-16"),
        codecs.BOM_UTF16_BE + GOOD.encode("utf-16-be"),
        GOOD.encode("utf-16-le"),
        GOOD.encode("utf-32"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved):
    assert loading.parse(saved) == loading.parse(GOOD.encode())


def test_a_legacy_encoding_is_not_guessed():
    assert "c.yaml:10: this is not UTF-8" in problems(GOOD.encode("cp1252"))
    assert "c.yaml:3: this is not UTF-8" in problems(b"\xef\xbb\xbfversion: 1\n\n#\xe9\n")


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("consequence:", "consequense:", 9, "did you mean `consequence`?"),
        ("class: operate", "klass: operate", 8, "did you mean `class`?"),
        ("rules:", "rule:", 16, "did you mean `rules`?"),
        ("class: operate", "class: operat", 8, "not one of read, write"),
        ("class: operate", "summary: ${{ args.to", 8, "never closed"),
        ("class: operate", "resource: ${{ result.text }}", 8, "undeclared reference to 'result"),
        ("class: operate", "summary: ${{ before.x }}", 8, "needs `observe`"),
        ("class: operate", "expect: {a: 1}", 8, "needs `observe`"),
        ("class: operate", "observe: {tool: pay, state: {}}", 8, "only a tool of class read"),
        ("amount.minor > 5", "amount.minor >", 18, "Syntax error"),
        ("amount.minor > 5", "ammount.minor > 5", 18, "ammount"),
        ("then: approve", "then: allow\n    quorum: 2", 17, "quorum has a meaning only"),
        ("then: approve", "then: approve\n    quorum: 0", 20, "greater than or equal to 1"),
        ("then: approve", "then: approve\n    expires: 24", 20, "write it like 30s"),
        ("then: approve", "then: approve\n    then: allow", 20, "appears twice"),
        ("    then: approve\n", "", 17, "`then` is missing"),
        ("target: bank", "target: bnak", 13, "no target is named 'bnak'"),
        ("group:NO", "staff", 12, "user:NAME or group:NAME"),
        ("    kind", "\tkind", 4, "not tabs"),
        ("https://", "https://me:pw@", 5, "must not hold credentials"),
        ("kind: mcp", "kind: mcp\n    pack: nothing", 5, "no pack is named"),
        ("kind: mcp", "kind: !!python/name:os.system", 4, "not supported"),
    ],
)
def test_a_mistake_is_reported_with_its_line(old, new, line, words):
    found = problems(GOOD.replace(old, new))

    assert f"c.yaml:{line}: " in found
    assert words in found


def test_input_past_the_limits_is_refused():
    bomb = "a0: &a0 [x, x]\n" + "".join(
        f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
    )

    assert "aliases expand" in problems(bomb)
    assert "nested deeper" in problems("a: " + "[" * 2000 + "]" * 2000)
    assert "nested deeper" in problems("a: &a [*a]")
    assert "at most 1,048,576 bytes" in problems("a: " + "x" * 3_000_000)
    assert "begins with `version: 1`" in problems("")


@given(
    st.integers(0, len(GOOD)),
    st.integers(0, 12),
    st.text("[]{}:&*!|>'\"#%-?, \n\t$a1\0", max_size=6),
)
def test_any_damage_gives_a_document_or_a_problem(start, length, junk):
    with suppress(loading.Invalid):
        damaged = GOOD[:start] + junk + GOOD[start + length :]
        assert loading.parse(damaged.encode()).document.version == 1


def test_what_runs_on_the_host_can_change_only_from_the_host():
    def document(target):
        return loading.parse(
            f"version: 1\ntargets:\n  t: {{kind: mcp, {target}}}".encode()
        ).document

    def changed(target):
        found = hostonly.changes(document("command: [ls], pack: filesystem"), document(target))
        return [path[-1] for path, _ in found]

    assert changed("command: [ls], pack: filesystem, timeout: 5s") == []
    assert changed("command: [rm], pack: filesystem") == ["command"]
    assert changed("command: [ls], pack: filesystem, env: {NODE_OPTIONS: x}") == ["env"]
    assert changed("command: [ls]") == ["pack"]


@pytest.mark.parametrize(
    "url",
    ["https://a.example:80a/", "https://a.example/mcp ", "https://@a.example/", "http://[::1"],
)
@pytest.mark.parametrize(
    "section",
    [
        "targets: {a: {kind: mcp, url: 'URL'}}",
        "audit: {siem: {url: 'URL', secret: s}}",
        "notifications: {a: {kind: webhook, url: 'URL', signing_key: {secret: s}}}",
        "targets: {a: {kind: mcp, url: 'https://a.example', auth: {client_credentials: "
        "{token_url: 'URL', client_id: c, client_secret: {secret: s}}}}}",
    ],
)
def test_every_address_is_checked_alike(section, url):
    source = f"version: 1\n{section}"

    assert loading.parse(source.replace("URL", "https://a.example:8443/x").encode())
    assert "url: must " in problems(source.replace("URL", url))
