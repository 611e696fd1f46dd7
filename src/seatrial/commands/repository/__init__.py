"""`cli scaffold`, `cli audit` and `cite check`."""
