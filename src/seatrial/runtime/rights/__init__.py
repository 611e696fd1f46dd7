"""What a run may do, who granted it, and the keys that it must not show."""
