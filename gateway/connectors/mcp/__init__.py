"""A small MCP client. Unlike the SDK's, it knows whether a request left."""
