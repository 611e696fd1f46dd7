"""Checks that serve any repository."""
