"""The MCP server, through which a model searches for itself."""
