"""`new` and `check`."""
