"""Tools from MCP servers. Only `session` and `stdio` import the SDK, which takes long to load."""
