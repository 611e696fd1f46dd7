"""The table as JSON Schema, for `schema` and for the MCP server."""
