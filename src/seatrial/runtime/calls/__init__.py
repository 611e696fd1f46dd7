"""A tool call, from the model's arguments to its recorded result."""
