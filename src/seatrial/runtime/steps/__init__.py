"""Perform each step that the core decides on."""
