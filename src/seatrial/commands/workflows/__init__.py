"""The `workflow` commands."""
