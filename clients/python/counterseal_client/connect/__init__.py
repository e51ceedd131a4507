"""`counterseal-connect`: the gateway for MCP clients that speak only stdio."""
