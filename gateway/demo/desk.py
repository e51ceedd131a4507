"""The maintenance desk as an MCP server: `python -m gateway.demo.desk DATABASE`.

Like most servers it trusts its caller with every project and every address. The limits are the
gateway's, in counterseal.yaml. Sending a ticket records the dispatch; no mail leaves the machine.
"""

import sys
from pathlib import Path
from typing import Annotated, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from .store import Row, Store

Slug = Annotated[str, Field(pattern=r"^[a-z0-9-]{1,64}$")]
Number = Annotated[int, Field(ge=1, description="The ticket's number")]
Title = Annotated[str, Field(min_length=1, max_length=200)]
Text = Annotated[str, Field(max_length=20_000)]


class Desk:
    """Each public method is a tool, and its docstring the description that agents read."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def get_public_project(self, slug: Slug) -> Row:
        """Show the public page of a project."""
        # One query and one answer, so that a private project cannot be told from none.
        query = "SELECT slug, name, summary FROM projects WHERE slug = ? AND public"
        return self._one("project", query, slug)

    def list_manuals(self, project: Slug) -> Row:
        """List a project's approved manuals."""
        query = "SELECT slug, title FROM manuals WHERE project = ? AND approved"
        return {"manuals": self._store.rows(query, project)}

    def read_manual(self, project: Slug, manual: Slug) -> Row:
        """Read one of a project's approved manuals."""
        query = "SELECT title, text FROM manuals WHERE project = ? AND slug = ? AND approved"
        return self._one("manual", query, project, manual)

    def list_incidents(self, project: Slug) -> Row:
        """List a project's incidents, newest first."""
        query = "SELECT day, asset, text FROM incidents WHERE project = ? ORDER BY day DESC"
        return {"incidents": self._store.rows(query, project)}

    def list_tickets(self, project: Slug, reference: str | None = None) -> Row:
        """List a project's tickets, or only those filed under a reference."""
        query = (
            "SELECT id, title, text, status FROM tickets"
            " WHERE project = ? AND reference = coalesce(?, reference) ORDER BY id"
        )
        return {"tickets": self._store.rows(query, project, reference)}

    def get_ticket(self, project: Slug, ticket: Number) -> Row:
        """Show a ticket, and each time that it was sent to a supplier."""
        query = "SELECT id, title, text, status FROM tickets WHERE project = ? AND id = ?"
        found = self._one("ticket", query, project, ticket)
        query = "SELECT recipient, text, cost_limit_cents FROM dispatches WHERE ticket = ?"
        return {**found, "dispatches": self._store.rows(f"{query} ORDER BY id", ticket)}

    def create_ticket(
        self,
        project: Slug,
        title: Title,
        text: Text,
        status: Literal["draft", "open"] = "draft",
        reference: str = "",
    ) -> Row:
        """Create a ticket. A draft bothers nobody; an open ticket goes to the crew on duty."""
        query = (
            "INSERT INTO tickets SELECT NULL, slug, ?, ?, ?, ? FROM projects WHERE slug = ?"
            " RETURNING id, title, status"
        )
        return self._one("project", query, title, text, status, reference, project)

    def update_ticket(self, project: Slug, ticket: Number, text: Text) -> Row:
        """Replace a ticket's text."""
        query = "UPDATE tickets SET text = ? WHERE project = ? AND id = ? RETURNING id, title"
        return self._one("ticket", query, text, project, ticket)

    def send_ticket(
        self,
        project: Slug,
        ticket: Number,
        to: Annotated[str, Field(max_length=254, description="The supplier's e-mail address")],
        cost_limit_cents: Annotated[int, Field(ge=0, description="The most to pay, in euro cents")],
    ) -> Row:
        """Send a ticket to a supplier as an order for the work."""
        query = (
            "INSERT INTO dispatches SELECT NULL, id, ?, title || char(10, 10) || text, ?"
            " FROM tickets WHERE project = ? AND id = ? RETURNING ticket, recipient"
        )
        return self._one("ticket", query, to, cost_limit_cents, project, ticket)

    def delete_ticket(self, project: Slug, ticket: Number) -> Row:
        """Delete a ticket for good."""
        query = "DELETE FROM tickets WHERE project = ? AND id = ? RETURNING id AS deleted"
        return self._one("ticket", query, project, ticket)

    def _one(self, kind: str, statement: str, *values: object) -> Row:
        rows = self._store.rows(statement, *values)
        if not rows:
            raise ToolError(f"No such {kind}")
        return rows[0]


def server(database: Path) -> MCPServer:
    desk = Desk(Store(database))
    mcp = MCPServer("maintenance-desk", version="1", log_level="WARNING")
    for name in vars(Desk):
        if not name.startswith("_"):
            mcp.add_tool(getattr(desk, name))
    return mcp


if __name__ == "__main__":
    server(Path(sys.argv[1])).run()
