"""Each command's data as lines for a person."""
