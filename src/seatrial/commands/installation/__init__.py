"""`doctor`, `describe` and `schema`."""
