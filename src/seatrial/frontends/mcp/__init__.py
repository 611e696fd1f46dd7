"""Our commands, or one agent, as the tools of an MCP server."""
