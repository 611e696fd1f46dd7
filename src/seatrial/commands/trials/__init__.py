"""`trial` and `improve`."""
