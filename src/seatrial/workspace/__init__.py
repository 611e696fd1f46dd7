"""The workspace and its staged copy: what the model sees, and how its changes get out."""
