"""A run that is taken up again for each message."""
