"""Runs that a run starts."""
