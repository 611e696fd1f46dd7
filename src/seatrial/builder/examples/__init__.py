"""The user's own examples as cases. No model takes part, so the same file gives the same cases."""
