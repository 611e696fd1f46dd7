"""Tools, one to a file."""
