import html
import re

from gateway.identity import credentials, people


def policy(bank):
    """Limits on acme-1 wait for one approver, on acme-2 also for the agent, on acme-3 for two."""
    limit = 'tool == "set_limit" && args.account == '
    return bank.configuration() | {
        "rules": [
            {"name": "slow", "when": limit + '"acme-2"', "then": "approve", "release": "requester"},
            {"name": "pair", "when": limit + '"acme-3"', "then": "approve", "quorum": 2},
        ]
    }


def words(response):
    """What a person reads in the page's main part."""
    main = response.content.decode().partition("<main")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", main)).split())


def copied(response, element="copy"):
    return html.unescape(re.search(f'<pre id="{element}">(.*?)</pre>', response.text, re.S)[1])


def user_id(name, workspace="default"):
    return people.find(workspace, name).user_id


def token_id(agent):
    return credentials.authenticate(agent.token).token_id


def works(agent):
    return agent.post("tools/list").status_code == 200


def set_limit(agent, account="acme-1", limit=5):
    return agent.call("bank_set_limit", account=account, limit=limit)


def revoke(browser, kind, name=""):
    return browser.post("/control/revoke/", {"kind": kind, "name": name}, follow=True)


def restore(browser, kind, name=""):
    return browser.post("/control/restore/", {"kind": kind, "name": name}, follow=True)
