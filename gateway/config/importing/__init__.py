"""From an MCP client's own configuration to the settings of targets. Nothing here is stored."""
