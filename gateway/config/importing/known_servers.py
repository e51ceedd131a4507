"""Servers that Counterseal knows something about."""

GITHUB = "github"

# By program. These packs describe the server's own tools.
PACKS = {
    "@modelcontextprotocol/server-filesystem": "filesystem",
    "mcp-server-filesystem": "filesystem",
    "@modelcontextprotocol/server-memory": "memory",
    "mcp-server-memory": "memory",
    "mcp-server-git": "git",
}
# By program or host. These packs speak to the service's API, in place of the server.
API_PACKS = {
    "@modelcontextprotocol/server-github": GITHUB,
    "mcp-server-github": GITHUB,
    "github-mcp-server": GITHUB,
    "ghcr.io/github/github-mcp-server": GITHUB,
    "mcp/github": GITHUB,
    "api.githubcopilot.com": GITHUB,
    "@stripe/mcp": "stripe",
    "mcp.stripe.com": "stripe",
    "gitea-mcp": "gitea",
    "docker.gitea.com/gitea-mcp-server": "gitea",
    "google-ads-mcp": "google-ads",
}
# These take only an OAuth client that was registered beforehand.
WITHOUT_REGISTRATION = {"mcp.asana.com", "mcp.box.com"}
# Without a header, these want a person to sign in.
OAUTH_HOSTS = {
    *WITHOUT_REGISTRATION,
    "mcp.atlassian.com",
    "mcp.canva.com",
    "mcp.linear.app",
    "mcp.monday.com",
    "mcp.neon.tech",
    "mcp.notion.com",
    "mcp.paypal.com",
    "mcp.sentry.dev",
    "mcp.stripe.com",
    "mcp.supabase.com",
    "mcp.vercel.com",
}


def api_pack_note(program_or_host: str) -> list[str]:
    if pack := API_PACKS.get(program_or_host):
        return [f"The pack {pack} verifies writes to this service, with tools of its own."]
    return []
