"""`batch`."""
