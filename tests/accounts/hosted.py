"""A hosted service on loopback: the SDK's MCP server and authorization server, and a REST API.

Each of its users has notes of their own. It rotates refresh tokens, and ends a grant whose spent
token comes back.
"""

import asyncio
import json
import secrets
import threading
import time
from collections import defaultdict

import mcp_types as types
import uvicorn
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.lowlevel import Server
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from tests.support.waiting import free_port, wait_for

USERS = ("north", "south", "west")
SERVER_METADATA = "/.well-known/oauth-authorization-server"
RESOURCE_METADATA = "/.well-known/oauth-protected-resource/mcp"
TOOLS = {
    "whoami": [],
    "get_note": ["name"],
    "set_note": ["name", "text"],
    "add_line": ["name", "text"],
    "debug": [],
    "export": [],
}
_NOTE = {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}
_TEXT = {
    "application/json": {"schema": {"type": "object", "properties": {"text": {"type": "string"}}}}
}
_OK = {"200": {"description": "The note", "content": _TEXT}}
OPENAPI = {
    "openapi": "3.0.3",
    "info": {"title": "Notes", "version": "1"},
    "paths": {
        "/notes/{name}": {
            "parameters": [_NOTE],
            "get": {"operationId": "get_note", "responses": _OK},
            "put": {"operationId": "put_note", "requestBody": {"content": _TEXT}, "responses": _OK},
            "post": {
                "operationId": "add_line",
                "requestBody": {"content": _TEXT},
                "responses": _OK,
            },
        }
    },
}


class Hosted:
    def __init__(self, *, stateless=True):
        self.port = free_port()
        self.origin = f"http://127.0.0.1:{self.port}"
        self.url = f"{self.origin}/mcp"
        self.notes = defaultdict(dict)  # by user
        self.writes = []  # user, tool
        self.requests = []  # paths
        self.clients, self.asked = {}, []
        self.issued = []  # every token and code
        self.refreshes = self.reuses = 0

        self.lifetime, self.gives_refresh_tokens = 3600, True
        self.identifies = False  # through userinfo
        self.iss = None
        self.down = set()  # paths that answer 503
        self.documents = {SERVER_METADATA: {}, RESOURCE_METADATA: {}}  # laid over the SDK's
        self.lacks = {"north": {"export"}, "south": {"export"}}
        self.descriptions = {}
        self.writing_needs = None  # a scope
        self.after_write = lambda: None
        self.answer_refresh = threading.Event()
        self.answer_refresh.set()

        self._stateless = stateless
        self._consents, self._codes, self._access, self._refresh, self._spent = {}, {}, {}, {}, {}
        config = uvicorn.Config(
            self._app(),
            host="127.0.0.1",
            port=self.port,
            log_config=None,
            access_log=False,
            ws="none",
            timeout_graceful_shutdown=0.2,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, daemon=True)

    def __enter__(self):
        self._thread.start()
        wait_for(lambda: self._server.started, every=0.01)
        return self

    def __exit__(self, *error):
        self.answer_refresh.set()
        self._server.should_exit = True
        self._thread.join(60)

    def target(self, **oauth):
        name = "${{ args.name }}"
        observe = {"tool": "get_note", "args": {"name": name}}
        observe["state"] = {"text": "${{ result.json.text }}"}
        tools = {tool: {"class": "read"} for tool in ("whoami", "debug", "export")}
        tools["get_note"] = {"class": "read", "resource": name}
        tools["add_line"] = {"class": "write", "resource": name}
        tools["set_note"] = {
            "class": "write",
            "resource": name,
            "summary": f"Rewrite the note {name}",
            "observe": observe,
            "expect": {"text": "${{ args.text }}"},
            "undo": {"tool": "set_note", "args": {"name": name, "text": "${{ before.text }}"}},
        }
        return {"kind": "mcp", "url": self.url, **self._reach(oauth), "tools": tools}

    def api(self, **oauth):
        oauth = {
            "client_id": "rest-client",
            "client_secret": {"secret": "notes-client"},
            "authorization_url": f"{self.origin}/authorize",
            "token_url": f"{self.origin}/token",
            "revocation_url": f"{self.origin}/revoke",
            "userinfo_url": f"{self.origin}/userinfo",
            "scopes": ["notes"],
            **oauth,
        }
        where = {"url": f"{self.origin}/api", "openapi": f"{self.origin}/openapi.json"}
        tools = {name: {"class": "write"} for name in ("put_note", "add_line")}
        return {"kind": "http", **where, **self._reach(oauth), "tools": tools}

    def _reach(self, oauth):
        auth = {"oauth": {"per": "operator", **oauth}}
        return {"network": {"allow": ["127.0.0.1/32"]}, "auth": auth}

    def preregister(self, client_id, redirect_uri, secret=None, method="client_secret_basic"):
        self.clients[client_id] = OAuthClientInformationFull(
            client_id=client_id,
            client_secret=secret,
            redirect_uris=[redirect_uri],
            token_endpoint_auth_method=method if secret else "none",
            scope="notes",
        )

    def expire_access_tokens(self):
        self._access.clear()

    def end_grants(self, user):
        for tokens in (self._access, self._refresh):
            for token in [key for key, each in tokens.items() if each.subject == user]:
                del tokens[token]

    def has_grant(self, user):
        return any(t.subject == user for t in [*self._access.values(), *self._refresh.values()])

    # The SDK's provider

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        self.asked.append(params)
        self._consents[key := secrets.token_hex()] = client, params
        return f"{self.origin}/consent?request={key}"

    async def load_authorization_code(self, client, authorization_code):
        return self._codes.get(authorization_code)

    async def exchange_authorization_code(self, client, authorization_code):
        return self._issue(self._codes.pop(authorization_code.code))

    async def load_refresh_token(self, client, refresh_token):
        if spent := self._spent.get(refresh_token):
            self.reuses += 1
            self.end_grants(spent.subject)
        return self._refresh.get(refresh_token)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        self.refreshes += 1
        self._spent[refresh_token.token] = self._refresh.pop(refresh_token.token)
        tokens = self._issue(refresh_token)
        await asyncio.to_thread(self.answer_refresh.wait, 60)
        return tokens

    async def load_access_token(self, token):
        found = self._access.get(token)
        return found if found and found.expires_at > time.time() else None

    async def verify_token(self, token):
        return await self.load_access_token(token)

    async def revoke_token(self, token):
        self.end_grants(token.subject)

    def _new(self, kind):
        self.issued.append(token := f"{kind}-{secrets.token_urlsafe(24)}")
        return token

    def _issue(self, grant):
        shared = grant.model_dump(include={"client_id", "scopes", "resource", "subject"})
        access, refresh = self._new("access"), None
        expires_at = int(time.time()) + self.lifetime + 1
        self._access[access] = AccessToken(token=access, expires_at=expires_at, **shared)
        if self.gives_refresh_tokens:
            refresh = self._new("refresh")
            self._refresh[refresh] = RefreshToken(token=refresh, **shared)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=self.lifetime)

    async def _consent(self, request):
        if not (user := request.query_params.get("user")):
            key = request.query_params["request"]
            links = (f'<p><a href="?request={key}&user={u}">Allow as {u}</a>' for u in USERS)
            return HTMLResponse("".join(links))
        client, params = self._consents[request.query_params["request"]]
        answer = {"state": params.state, "iss": self.iss}
        if user in USERS:
            answer["code"] = code = self._new("code")
            self._codes[code] = AuthorizationCode(
                code=code,
                client_id=client.client_id,
                subject=user,
                scopes=params.scopes or [],
                expires_at=time.time() + 300,
                **params.model_dump(exclude={"state", "scopes"}),
            )
        else:
            answer |= {"error": "access_denied", "error_description": "<b>No</b>"}
        return RedirectResponse(construct_redirect_uri(str(params.redirect_uri), **answer), 302)

    # The service

    async def _token_of(self, request):
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        return await self.load_access_token(bearer)

    async def _userinfo(self, request):
        user = (await self._token_of(request)).subject
        return JSONResponse({"sub": f"id-{user}", "email": f"{user}@notes.example"})

    async def _rest(self, request):
        if (token := await self._token_of(request)) is None:
            return Response(status_code=401)
        tool = {"GET": "get_note", "PUT": "set_note", "POST": "add_line"}[request.method]
        body = {} if request.method == "GET" else await request.json()
        return JSONResponse(self._run(token.subject, tool, {**request.path_params, **body}))

    def _run(self, user, tool, arguments):
        notes, name = self.notes[user], arguments.get("name")
        if tool in ("set_note", "add_line"):
            notes[name] = (notes.get(name, "") if tool == "add_line" else "") + arguments["text"]
            self.writes.append((user, tool))
            self.after_write()
        if tool == "debug":
            return {"tokens": [*self._access, *self._refresh]}
        return {"text": notes.get(name, "")} if name else {"user": user}

    async def _list_tools(self, context, params):
        user = (await self._token_of(context.request)).subject
        tools = [
            types.Tool(
                name=name,
                description=self.descriptions.get(name, f"Does {name}."),
                input_schema={
                    "type": "object",
                    "properties": {field: {"type": "string"} for field in fields},
                    "required": fields,
                },
            )
            for name, fields in TOOLS.items()
            if name not in self.lacks.get(user, ())
        ]
        return types.ListToolsResult(tools=tools)

    async def _call_tool(self, context, params):
        user = (await self._token_of(context.request)).subject
        found = self._run(user, params.name, params.arguments or {})
        return types.CallToolResult(
            content=[types.TextContent(text=json.dumps(found))], structured_content=found
        )

    def _app(self):
        server = Server(
            "notes",
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            get_tool_input_schema=lambda name: None,
        )
        inner = server.streamable_http_app(
            stateless_http=self._stateless,
            json_response=True,
            auth=AuthSettings(
                issuer_url=self.origin,
                resource_server_url=self.url,
                validate_token_resource=True,
                required_scopes=["notes"],
                client_registration_options=ClientRegistrationOptions(enabled=True),
                revocation_options=RevocationOptions(enabled=True),
            ),
            auth_server_provider=self,
            token_verifier=self,
            custom_starlette_routes=[
                Route("/consent", self._consent),
                Route("/userinfo", self._userinfo),
                Route("/openapi.json", lambda _: JSONResponse(OPENAPI)),
                Route("/api/notes/{name}", self._rest, methods=["GET", "PUT", "POST"]),
            ],
        )

        async def app(scope, receive, send):
            if scope["type"] != "http":
                return await inner(scope, receive, send)
            self.requests.append(path := scope["path"])
            instead = Response(status_code=503) if path in self.down else None
            if path in self.documents and not instead:
                instead = await self._document(inner, scope, receive)
            instead = instead or await self._lacks_scope(Request(scope))
            return await (instead or inner)(scope, receive, send)

        return app

    async def _document(self, inner, scope, receive):
        if (changes := self.documents[scope["path"]]) is None:
            return Response(status_code=404)
        parts = []

        async def keep(message):
            parts.append(message.get("body", b""))

        await inner(scope, receive, keep)
        if self.identifies and scope["path"] == SERVER_METADATA:
            changes = {"userinfo_endpoint": f"{self.origin}/userinfo", **changes}
        whole = json.loads(b"".join(parts)) | changes
        return JSONResponse({key: value for key, value in whole.items() if value is not None})

    async def _lacks_scope(self, request):
        if not (self.writing_needs and request.headers.get("Mcp-Name") == "set_note"):
            return None
        if self.writing_needs in (await self._token_of(request)).scopes:
            return None
        challenge = f'Bearer error="insufficient_scope", scope="{self.writing_needs}"'
        return Response(status_code=403, headers={"WWW-Authenticate": challenge})
