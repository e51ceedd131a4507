"""An API whose document and answers a test writes out."""

from .documents import document
from .loopback import Loopback
from .steps import install

TEXT = {"type": "string"}


class Described(Loopback):
    def __init__(self):
        super().__init__()
        self.document = None
        self.respond = lambda seen: (404, {})

    def answer(self, seen):
        return (200, self.document) if seen.path == "/openapi" else self.respond(seen)

    @property
    def calls(self):
        return [seen for seen in self.seen if seen.path != "/openapi"]

    def install(self, gateway, paths, *, schemas=None, resources=("*",), secrets=None, **settings):
        """As the target `api`. It gives the agent."""
        self.document = document(paths, components={"schemas": schemas or {}})
        target = self.target(openapi=f"{self.url}/openapi", **settings)
        return install(gateway, "api", target, resources=resources, secrets=secrets)


def fields(*names, **more):
    return {"type": "object", "properties": dict.fromkeys(names, TEXT) | more}


def named(name):
    return {"$ref": f"#/components/schemas/{name}"}


def operation(name, *query, body=None, kind="application/json", reply=None, status="200"):
    parameters = [{"name": q, "schema": TEXT} if isinstance(q, str) else q for q in query]
    node = {"operationId": name, "parameters": [{"in": "query"} | each for each in parameters]}
    if body:
        node["requestBody"] = {"content": {kind: {"schema": body}}}
    content = {"content": {"application/json": {"schema": reply}}} if reply else {}
    return node | {"responses": {status: content}}
