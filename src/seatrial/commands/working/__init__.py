"""`run`, `do` and `chat`."""
