"""The `skill` commands."""
