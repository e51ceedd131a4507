"""The API that shop.yaml describes."""

import hashlib
import itertools
import json
from datetime import UTC, datetime
from pathlib import Path

from .loopback import Loopback

DOCUMENT = Path(__file__).with_name("shop.yaml")


class Shop(Loopback):
    def __init__(self):
        super().__init__()
        self.document = DOCUMENT.read_bytes()
        self.items = {"1": {"name": "Lamp", "price": 30, "size": {"width": 2, "height": 5}}}
        self.ignored = set()
        self.names_new_items_by = "id"
        self.etag_prefix = ""
        self.before_write = lambda: None
        self._ticks = itertools.count(1)

    def target(self, **settings):
        return super().target(openapi=f"{self.url}/openapi.yaml") | settings

    def etag(self, id):
        digest = hashlib.sha256(json.dumps(self.items[id]).encode()).hexdigest()
        return f'{self.etag_prefix}"{digest[:12]}"'

    def answer(self, seen):
        if seen.method != "GET":
            self.before_write()
        match seen.method, seen.path.strip("/").split("/"):
            case "GET", ["openapi.yaml"]:
                return 200, self.document
            case ("GET", ["v1", "items"]) | ("POST", ["v1", "items", "search"]):
                return 200, [self._shown(id) for id in self.items]
            case "POST", ["v1", "items"]:
                return self._create(seen.json)
            case "DELETE", ["v1", "items", "all"]:
                self.items.clear()
                return 204, None
            case _, ["v1", "items", id] if id in self.items:
                return self._item(seen, id)
            case "POST", ["v1", "items", _, "publish"] | ["v1", "reindex"]:
                return 204, None
        return 404, {"error": "no such thing"}

    def _create(self, fields):
        id = f"n{len(self.items)}"
        self.items[id] = self._stored(fields)
        if self.names_new_items_by == "location":
            return 201, None, {"location": f"{self.url}/v1/items/{id}"}
        return 201, self._shown(id) if self.names_new_items_by == "id" else {}

    def _item(self, seen, id):
        if (wanted := seen.headers["if-match"]) and (wanted != self.etag(id) or "W/" in wanted):
            return 412, {"error": "it has changed"}
        if seen.method == "DELETE":
            if "delete" not in self.ignored:
                del self.items[id]
            return 204, None
        if seen.method == "PUT":
            self.items[id] = self._stored(seen.json)
        if seen.method == "PATCH":
            for name, value in self._stored(seen.json).items():
                old = self.items[id].get(name)
                self.items[id][name] = old | value if isinstance(old, dict) else value
        return 200, self._shown(id), {"etag": self.etag(id)}

    def _stored(self, fields):
        kept = {name: value for name, value in fields.items() if name not in self.ignored}
        if moment := kept.get("on_sale_from"):
            kept["on_sale_from"] = datetime.fromisoformat(moment).astimezone(UTC).isoformat()
        return kept

    def _shown(self, id):
        tick = next(self._ticks)
        fields = {name: value for name, value in self.items[id].items() if name != "access_code"}
        changing = {"popularity": tick, "updatedAt": datetime.fromtimestamp(tick, UTC).isoformat()}
        return {"id": id} | fields | changing
