"""The bank and the shop behind a release's data, and its configuration."""

from contextlib import contextmanager
from http.server import ThreadingHTTPServer

from tests.http_targets.shop import Shop
from tests.support import bank as banks

SHOP_KEY = "shop-5d1e8a7c3b9f4062"
SECRETS = {**banks.SECRETS, "shop-key": SHOP_KEY}
CLASSES = ["read", "write", "operate", "destructive"]


@contextmanager
def running(folder, left=None):
    """With `left`, from `state_of`, they come back where they were: an address is hashed."""
    bank, shop = banks.Bank(folder), Shop()
    shop.items = {name: {"name": name, "price": 30} for name in ("lamp", "desk", "rug")}
    if left:
        bank.port, bank.url = left["bank_port"], f"http://127.0.0.1:{left['bank_port']}/mcp"
        shop._server.server_close()
        address = ("127.0.0.1", left["shop_port"])
        shop._server = ThreadingHTTPServer(address, shop._server.RequestHandlerClass)
        shop.url, shop.items = f"http://127.0.0.1:{left['shop_port']}", left["shop_items"]
    with bank, shop:
        yield bank, shop


def state_of(bank, shop):
    """The bank's ledger is a file already."""
    return {"bank_port": bank.port, "shop_port": shop._server.server_port, "shop_items": shop.items}


def configuration(bank, shop):
    key = {"header": {"name": "X-Shop-Key", "value": {"secret": "shop-key"}}}
    rules = {
        "two-people": ("acme-quorum", {"quorum": 2}),
        "by-handle": ("acme-handle", {"release": "requester", "handle_ttl": "24h"}),
        "second-factor": ("acme-guarded", {"second_factor": True}),
    }
    return {
        "version": 1,
        "targets": {"bank": bank.target(), "shop": shop.target(auth=key, raw=True)},
        "grants": [
            {"to": "group:staff", "target": target, "classes": CLASSES, "resources": [resources]}
            for target, resources in (("bank", "acme-*"), ("shop", "*"))
        ],
        "rules": [
            {
                "name": name,
                "when": f'class != "read" && "{account}" in resources',
                "then": "approve",
                "approvers": ["finance"],
                **terms,
            }
            for name, (account, terms) in rules.items()
        ],
    }
