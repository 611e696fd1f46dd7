"""`mcp`, `acp` and `worker`."""
