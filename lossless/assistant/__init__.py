"""The assistant's ways in: the hook, the MCP server, and setting both up."""
