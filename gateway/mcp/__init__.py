"""The MCP endpoint. It translates; the gate decides."""
