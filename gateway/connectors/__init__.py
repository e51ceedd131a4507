"""MCP and HTTP targets behind one small interface."""
